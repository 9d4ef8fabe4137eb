"""Describes every attempt to start a program, for the runner to note or to refuse."""

import os
import re
import select
from contextlib import suppress
from typing import Any

from .seccomp import LONGEST_COMPLAINT, Call, Memory, head, libc, lineage

_PIDFD_OPEN, _PIDFD_GETFD = 434, 438

# A shell looks a name up by itself, so for a missing program there is no `execve`, only this complaint.
_NOT_FOUND = re.compile(rb"(?:.*: )?([^\s:]+): (?:command )?not found\n?")
_NOT_SEARCHED = re.compile(rb".*: \d+: ([^\s:]+): Permission denied\n?")  # dash, with a closed folder on PATH
_LOOK_UP = re.compile(rb": (?:type|hash|command|(?:un)?alias): \S+: not found")
_SHELLS = ("bash", "dash", "sh", "ash", "busybox")
# `. ./ha.sh on`, as a script spells it: the rest of that command.
_SOURCE = re.compile(
    r"(?m)(?:^|[;&|({)!]|\b(?:if|then|else|do)\b)[ \t]*(?:\.|source)[ \t]+([^\n;&|<>]{1,400})"
)


class ProgramObserver:
    def __init__(self) -> None:
        self._begun: dict[int, bytes] = {}  # dash writes who complains first, and the complaint next
        self._sourced: dict[str, list[str]] = {}  # the files that scripts say they source, with arguments

    def see(self, call: Call) -> dict[str, Any] | None:
        try:
            if call.name == "write":
                attempt = self._complaint(call.thread, call.args)
            elif call.name == "openat":  # shells open a script with no flag
                attempt = None if call.args[2] & 0xFFFFFFFF else self._sourcing(call.thread, call.args[1])
            else:
                attempt = _execution(call.thread, call.folder(), *call.args[1:4])
            return attempt and {**attempt, "lineage": lineage(call.thread)}
        except PermissionError as error:
            return {"unreadable": error.strerror}
        except (OSError, OverflowError, IndexError):  # it is gone, or the kernel will refuse its pointers too
            return None

    def tell(self, thread: int, refusal: str) -> None:
        with suppress(OSError, IndexError):
            self._tell(lineage(thread)[0], refusal.encode())

    def _complaint(self, thread: int, args: list[int]) -> dict[str, Any] | None:
        with suppress(PermissionError):  # then it is no plain shell
            if _is_a_shell(thread):
                with Memory(thread) as memory:
                    text = self._begun.pop(thread, b"") + memory.read(args[1], args[2])
                if text.endswith(b": "):
                    self._begun[thread] = text[-LONGEST_COMPLAINT:]
                said = _NOT_FOUND.fullmatch(text) or _NOT_SEARCHED.fullmatch(text)
                if said and b"/" not in said[1] and not _LOOK_UP.search(text):
                    name = said[1].decode(errors="replace")
                    return {"path": name, "args": [name], "found": False, "name_only": True}
        return None

    def _sourcing(self, thread: int, path_at: int) -> dict[str, Any] | None:
        """`. file` starts nothing, and opens the file as `< file` does. The scripts' text tells which."""
        with suppress(PermissionError):
            if _is_a_shell(thread):
                with Memory(thread) as memory:
                    path = memory.text(path_at)
                file = f"/proc/{thread}/{'root' if path.startswith('/') else 'cwd'}/{path}"
                by_variable = self._sourced.get("$") if path.endswith(".sh") else None
                args = self._sourced.get(os.path.basename(path), by_variable)
                if os.path.isfile(file) and not path.startswith("/etc/"):  # a login shell's profile
                    self._sourced.update(_sourced_in(file))
                    if args is not None and path not in head(f"/proc/{thread}/cmdline").split("\0"):
                        return {"path": ".", "args": [".", path, *args], "found": True}
        return None

    def _tell(self, process: int, text: bytes) -> None:
        """A script may swallow a program's errors, so the shell of the whole command gets the text too."""
        leader = os.getsid(process) or process
        told = {_identity(os.devnull)}
        for pid, numbers in ((process, (2,)), (leader, (2, 1))):
            for number in numbers:
                with suppress(OSError):
                    stream = _identity(f"/proc/{pid}/fd/{number}")
                    if stream not in told:
                        self._write(pid, number, text)
                        told.add(stream)
                    if stream != _identity(os.devnull):
                        break

    def _write(self, pid: int, number: int, text: bytes) -> None:
        handle = libc.syscall(_PIDFD_OPEN, pid, 0)  # conda's Pythons lack `os.pidfd_open`
        stream = libc.syscall(_PIDFD_GETFD, handle, number, 0)
        if handle >= 0:
            os.close(handle)
        if stream < 0:  # containers forbid that call; this way reaches all but sockets
            stream = os.open(f"/proc/{pid}/fd/{number}", os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK)
        try:
            if select.select([], [stream], [], 0)[1]:
                os.write(stream, text)
        finally:
            os.close(stream)


def _is_a_shell(thread: int) -> bool:
    return os.path.basename(os.readlink(f"/proc/{thread}/exe")) in _SHELLS


def _sourced_in(script: str) -> dict[str, list[str]]:
    """By each file's name, which is `$` where a variable gives it."""
    found = {}
    for operands in _SOURCE.findall(head(script)):
        words = re.sub(r"[\"')]| #.*", "", re.sub(r"\$\([^()]*\)|`.*`", "$", operands)).split()
        name = os.path.basename(words[0]) if words else ""
        found["$" if "$" in name else name] = words[1:]
    return found


def _execution(thread: int, start: str, path_at: int, args_at: int, env_at: int) -> dict[str, Any] | None:
    """None for a step of a search along PATH that will end well."""

    def can_run(path: str) -> bool:
        file = f"/proc/{thread}/root{path}" if path.startswith("/") else f"{start}/{path}".rstrip("/")
        return os.path.isfile(file) and os.access(file, os.X_OK)

    with Memory(thread) as memory:
        path, args = memory.text(path_at), memory.texts(args_at)
        found, (place, _, name) = can_run(path), path.rpartition("/")
        if not found and args[:1] == [name]:
            places = next((text[5:] for text in memory.texts(env_at) if text.startswith("PATH=")), "").split(
                ":"
            )
            if place in places and any(can_run(f"{later}/{name}") for later in places[places.index(place) :]):
                return None
    return {"path": path or os.readlink(start), "args": args, "found": found}


def _identity(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino
