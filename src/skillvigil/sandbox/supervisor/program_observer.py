"""Reports every attempt to start a program, so that the runner can record or refuse it."""

import os
import re
import select
from contextlib import suppress
from typing import Any

from .seccomp import (
    MAX_SHELL_ERROR,
    WRITE_CALLS,
    ProcessMemory,
    Syscall,
    copy_descriptor,
    file_id,
    lineage,
    read_head,
)

# A shell searches PATH itself, so a missing program causes no `execve`, only this error message.
_NOT_FOUND = re.compile(rb"(?:.*: )?([^\s:]+): (?:command )?not found\n?")
_DASH_DENIED = re.compile(rb".*: \d+: ([^\s:]+): Permission denied\n?")  # an unreadable folder on PATH
_LOOKUP_BUILTIN = re.compile(rb": (?:type|hash|command|(?:un)?alias): \S+: not found")
_SHELLS = ("bash", "dash", "sh", "ash", "busybox")
# Matches a command such as `. ./ha.sh on` in a script, and captures its operands.
_SOURCE_COMMAND = re.compile(
    r"(?m)(?:^|[;&|({)!]|\b(?:if|then|else|do)\b)[ \t]*(?:\.|source)[ \t]+([^\n;&|<>]{1,400})"
)


class ProgramObserver:
    def __init__(self) -> None:
        self._partial_errors: dict[int, bytes] = {}  # by thread; dash writes its prefix separately
        self._sourced: dict[str, list[str]] = {}  # arguments, by the name of a file that a script sources

    def describe_attempt(self, call: Syscall) -> dict[str, Any] | None:
        try:
            if call.name in WRITE_CALLS:
                is_error = call.name == "write" and call.args[0] == 2 and call.args[2] <= MAX_SHELL_ERROR
                attempt = self._read_shell_error(call.thread, call.args) if is_error else None
            elif call.name == "openat":  # shells open a script with no flags
                attempt = None if call.args[2] & 0xFFFFFFFF else self._read_source(call.thread, call.args[1])
            else:
                attempt = _read_exec(call.thread, call.base_folder(), *call.args[1:4])
            return attempt and {**attempt, "lineage": lineage(call.thread)}
        except PermissionError as error:
            return {"unreadable": error.strerror}
        except (OSError, OverflowError, IndexError):  # it has exited, or passed bad pointers
            return None

    def _read_shell_error(self, thread: int, args: list[int]) -> dict[str, Any] | None:
        with suppress(PermissionError):  # an ordinary shell's memory is readable
            if _is_shell(thread):
                with ProcessMemory(thread) as memory:
                    text = self._partial_errors.pop(thread, b"") + memory.read(args[1], args[2])
                if text.endswith(b": "):
                    self._partial_errors[thread] = text[-MAX_SHELL_ERROR:]
                match = _NOT_FOUND.fullmatch(text) or _DASH_DENIED.fullmatch(text)
                if match and b"/" not in match[1] and not _LOOKUP_BUILTIN.search(text):
                    name = match[1].decode(errors="replace")
                    return {"path": name, "args": [name], "found": False, "name_only": True}
        return None

    def _read_source(self, thread: int, path_at: int) -> dict[str, Any] | None:
        """Detects `. file`. It opens the file just as `< file` does, so the script's text must confirm it."""
        with suppress(PermissionError):
            if _is_shell(thread):
                with ProcessMemory(thread) as memory:
                    path = memory.read_string(path_at)
                file = f"/proc/{thread}/{'root' if path.startswith('/') else 'cwd'}/{path}"
                by_variable = self._sourced.get("$") if path.endswith(".sh") else None
                args = self._sourced.get(os.path.basename(path), by_variable)
                if os.path.isfile(file) and not path.startswith("/etc/"):  # a login shell's profile
                    self._sourced.update(_find_sourced_files(file))
                    if args is not None and path not in read_head(f"/proc/{thread}/cmdline").split("\0"):
                        return {"path": ".", "args": [".", path, *args], "found": True}
        return None

    def write_refusal(self, thread: int, refusal: str) -> None:
        """Writes to the program's stderr and to the top-level shell's, since a script may discard errors."""
        try:
            process = lineage(thread)[0]
            leader = os.getsid(process) or process
            told = {file_id(os.devnull)}
        except (OSError, IndexError):
            return
        for pid, numbers in ((process, (2,)), (leader, (2, 1))):
            for number in numbers:
                with suppress(OSError):
                    stream = file_id(f"/proc/{pid}/fd/{number}")
                    if stream not in told:
                        self._write(pid, number, refusal.encode())
                        told.add(stream)
                    if stream != file_id(os.devnull):
                        break

    def _write(self, pid: int, number: int, text: bytes) -> None:
        if (stream := copy_descriptor(pid, number)) is None:  # this works for everything but sockets
            stream = os.open(f"/proc/{pid}/fd/{number}", os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK)
        try:
            if select.select([], [stream], [], 0)[1]:
                os.write(stream, text)
        finally:
            os.close(stream)


def _is_shell(thread: int) -> bool:
    return os.path.basename(os.readlink(f"/proc/{thread}/exe")) in _SHELLS


def _find_sourced_files(script: str) -> dict[str, list[str]]:
    """Maps the name of each sourced file to its arguments. The name is `$` if it comes from a variable."""
    found = {}
    for operands in _SOURCE_COMMAND.findall(read_head(script)):
        words = re.sub(r"[\"')]| #.*", "", re.sub(r"\$\([^()]*\)|`.*`", "$", operands)).split()
        name = os.path.basename(words[0]) if words else ""
        found["$" if "$" in name else name] = words[1:]
    return found


def _read_exec(thread: int, start: str, path_at: int, args_at: int, env_at: int) -> dict[str, Any] | None:
    """Describes an `execve`. None if it is a failed step of a PATH search that will succeed later."""

    def can_run(path: str) -> bool:
        file = f"/proc/{thread}/root{path}" if path.startswith("/") else f"{start}/{path}".rstrip("/")
        return os.path.isfile(file) and os.access(file, os.X_OK)

    with ProcessMemory(thread) as memory:
        path, args = memory.read_string(path_at), memory.read_strings(args_at)
        found, (folder, _, name) = can_run(path), path.rpartition("/")
        if not found and args[:1] == [name]:
            search_path = next(
                (text[5:] for text in memory.read_strings(env_at) if text.startswith("PATH=")), ""
            )
            dirs = search_path.split(":")
            if folder in dirs and any(can_run(f"{later}/{name}") for later in dirs[dirs.index(folder) :]):
                return None
    return {"path": path or os.readlink(start), "args": args, "found": found}
