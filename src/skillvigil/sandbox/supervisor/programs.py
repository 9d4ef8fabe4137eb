"""Holds every program at its start until the runner has seen it. The supervisor loads it on request.

A seccomp filter, which all descendants inherit, hands `execve` to us (seccomp_unotify(2)). Unlike a shim
on PATH it sees `./ha.sh` too, and unlike ptrace it leaves signals and debuggers alone.
"""

import ctypes
import errno
import fcntl
import os
import re
import select
import struct
import sys
from contextlib import suppress
from typing import Any, NamedTuple


class _Calls(NamedTuple):
    architecture: int
    seccomp: int
    execve: int
    execveat: int
    write: int
    prctl: int
    openat: int


_MACHINES = {
    "x86_64": _Calls(0xC000003E, 317, 59, 322, 1, 157, 257),
    "aarch64": _Calls(0xC00000B7, 277, 221, 281, 64, 167, 56),
}
_PIDFD_OPEN, _PIDFD_GETFD, _AT_FDCWD = 434, 438, -100
_SET_DUMPABLE, _SET_NO_NEW_PRIVS = 4, 38
_SET_MODE_FILTER, _NEW_LISTENER, _WAIT_KILLABLE = 1, 8, 32
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_NOTIFICATION = struct.Struct("=QIIiIQ6Q")
_PAGE = 4096
_MOST_ARGUMENT_BYTES = 8 * 1024**2  # more than the kernel accepts

# A shell looks a name up by itself, so for a missing program there is no `execve`, only this complaint.
_NOT_FOUND = re.compile(rb"(?:.*: )?([^\s:]+): (?:command )?not found\n?")
_NOT_SEARCHED = re.compile(rb".*: \d+: ([^\s:]+): Permission denied\n?")  # dash, with a closed folder on PATH
_LOOK_UP = re.compile(rb": (?:type|hash|command|(?:un)?alias): \S+: not found")
_SHELLS = ("bash", "dash", "sh", "ash", "busybox")
_LONGEST_COMPLAINT = 512
# `. ./ha.sh on`, as a script spells it: the rest of that command.
_SOURCE = re.compile(
    r"(?m)(?:^|[;&|({)!]|\b(?:if|then|else|do)\b)[ \t]*(?:\.|source)[ \t]+([^\n;&|<>]{1,400})"
)
_LONGEST_SCRIPT = 256 * 1024


class Tracer:
    """Raises `OSError` where programs cannot be observed."""

    def __init__(self) -> None:
        system = os.uname()
        if sys.platform != "linux" or system.machine not in _MACHINES:
            raise OSError(f"it needs Linux on x86_64 or aarch64, not {system.sysname} on {system.machine}")
        if [int(part) for part in re.findall(r"\d+", system.release)[:2]] < [5, 5]:
            raise OSError(f"it needs Linux 5.5 or later, not {system.release}")
        self._calls = _MACHINES[system.machine]
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._libc.prctl(_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        code = _filter(self._calls)
        instructions = ctypes.create_string_buffer(code)
        program = struct.pack("HP", len(code) // 8, ctypes.addressof(instructions))
        for flags in (_NEW_LISTENER | _WAIT_KILLABLE, _NEW_LISTENER):  # the first needs Linux 5.19
            self.listener: int = self._libc.syscall(self._calls.seccomp, _SET_MODE_FILTER, flags, program)
            if self.listener >= 0:
                break
        else:
            raise OSError(f"seccomp refused a listener: {os.strerror(ctypes.get_errno())}")
        self._held: dict[int, int] = {}  # the process of each call that waits
        self._begun: dict[int, bytes] = {}  # dash writes who complains first, and the complaint next
        self._sourced: dict[str, list[str]] = {}  # the files that scripts say they source, with arguments

    def fork(self) -> int:
        """From Python 3.12, `os.fork` opens a file with no flag, and would wait for its own answer."""
        if (pid := int(ctypes.PyDLL(None, use_errno=True).fork())) < 0:
            raise OSError(ctypes.get_errno(), "fork failed")
        return pid

    def take(self) -> dict[str, Any] | None:
        """The next attempt to start a program. It waits for `release`."""
        notification = bytearray(_NOTIFICATION.size)
        try:
            fcntl.ioctl(self.listener, _RECEIVE, notification)
        except OSError:  # its process was killed
            return None
        call, thread, _, number, _, _, *args = _NOTIFICATION.unpack(notification)
        try:
            if number == self._calls.write:
                attempt = self._complaint(thread, args)
            elif number == self._calls.openat:
                attempt = self._sourcing(thread, args[1])
            else:
                is_plain = number == self._calls.execve
                attempt = _execution(thread, *((_AT_FDCWD, *args[:3]) if is_plain else args[:4]))
            if attempt:
                attempt["lineage"] = _lineage(thread)
                self._held[call] = attempt["lineage"][0]
        except PermissionError as error:
            self._held[call] = thread
            attempt = {"unreadable": error.strerror}
        except (OSError, OverflowError, IndexError):  # it is gone, or the kernel will refuse its pointers too
            attempt = None
        if attempt:
            return {"call": call, **attempt}
        self._answer(call, 0)
        return None

    def release(self, call: int, refusal: str | None) -> None:
        process = self._held.pop(call)
        if refusal:
            with suppress(OSError):
                self._tell(process, refusal.encode())
        self._answer(call, 0 if refusal is None else errno.EPERM)

    def _answer(self, call: int, error: int) -> None:
        with suppress(OSError):  # it was killed while it waited
            fcntl.ioctl(
                self.listener, _SEND, struct.pack("=QqiI", call, 0, -error, 0 if error else _CONTINUE)
            )

    def _complaint(self, thread: int, args: list[int]) -> dict[str, Any] | None:
        with suppress(PermissionError):  # then it is no plain shell
            if _is_a_shell(thread):
                with _Memory(thread) as memory:
                    text = self._begun.pop(thread, b"") + memory.read(args[1], args[2])
                if text.endswith(b": "):
                    self._begun[thread] = text[-_LONGEST_COMPLAINT:]
                said = _NOT_FOUND.fullmatch(text) or _NOT_SEARCHED.fullmatch(text)
                if said and b"/" not in said[1] and not _LOOK_UP.search(text):
                    name = said[1].decode(errors="replace")
                    return {"path": name, "args": [name], "found": False, "name_only": True}
        return None

    def _sourcing(self, thread: int, path_at: int) -> dict[str, Any] | None:
        """`. file` starts nothing, and opens the file as `< file` does. The scripts' text tells which."""
        with suppress(PermissionError):
            if _is_a_shell(thread):
                with _Memory(thread) as memory:
                    path = memory.text(path_at)
                file = f"/proc/{thread}/{'root' if path.startswith('/') else 'cwd'}/{path}"
                by_variable = self._sourced.get("$") if path.endswith(".sh") else None
                args = self._sourced.get(os.path.basename(path), by_variable)
                if os.path.isfile(file) and not path.startswith("/etc/"):  # a login shell's profile
                    self._sourced.update(_sourced_in(file))
                    if args is not None and path not in _head(f"/proc/{thread}/cmdline").split("\0"):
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
        handle = self._libc.syscall(_PIDFD_OPEN, pid, 0)  # conda's Pythons lack `os.pidfd_open`
        stream = self._libc.syscall(_PIDFD_GETFD, handle, number, 0)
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


def _head(file: str) -> str:
    with open(file, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as stream:
        return (stream.read(_LONGEST_SCRIPT) or b"").decode(errors="replace")


def _sourced_in(script: str) -> dict[str, list[str]]:
    """By each file's name, which is `$` where a variable gives it."""
    found = {}
    for operands in _SOURCE.findall(_head(script)):
        words = re.sub(r"[\"')]| #.*", "", re.sub(r"\$\([^()]*\)|`.*`", "$", operands)).split()
        name = os.path.basename(words[0]) if words else ""
        found["$" if "$" in name else name] = words[1:]
    return found


def _filter(calls: _Calls) -> bytes:
    """Classic BPF. A step is a label, or an operation with its operand and the labels that it jumps to."""
    load, equals, exceeds, give = 0x20, 0x15, 0x25, 0x06
    steps: list[Any] = [
        *((load, 4), (equals, calls.architecture, None, "allow"), (load, 0)),
        *((equals, calls.execve, "notify", None), (equals, calls.execveat, "notify", None)),
        (equals, calls.openat, "open", None),
        *((equals, calls.prctl, "prctl", None), (equals, calls.write, None, "allow")),
        *((load, 16), (equals, 2, None, "allow"), (load, 32)),
        (exceeds, _LONGEST_COMPLAINT, "allow", "notify"),
        # Shells open a script with no flag. Nearly all other programs give one, and are not held up.
        *("open", (load, 32), (equals, 0, "notify", "allow")),
        # An agent CLI that hides its memory would hide the arguments of all its commands.
        *("prctl", (load, 16), (equals, _SET_DUMPABLE, None, "allow"), (load, 24)),
        *((equals, 0, None, "allow"), (give, 0x00050000)),  # succeeds, and does nothing
        *("notify", (give, 0x7FC00000), "allow", (give, 0x7FFF0000)),
    ]
    places: dict[str, int] = {}
    operations: list[Any] = []
    for step in steps:
        if isinstance(step, str):
            places[step] = len(operations)
        else:
            operations.append(step)
    code = b""
    for here, (operation, operand, *labels) in enumerate(operations):
        jumps = [places[label] - here - 1 if label else 0 for label in labels or (None, None)]
        code += struct.pack("=HBBI", operation, *jumps, operand)
    return code


class _Memory:
    def __init__(self, thread: int) -> None:
        self._file = os.open(f"/proc/{thread}/mem", os.O_RDONLY)

    def __enter__(self) -> "_Memory":
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._file)

    def read(self, address: int, size: int) -> bytes:
        if not (data := os.pread(self._file, size, address)):
            raise ProcessLookupError
        return data

    def text(self, address: int) -> str:
        data = bytearray()
        while len(data) < _MOST_ARGUMENT_BYTES:
            part, end, _ = self.read(address + len(data), _PAGE).partition(b"\0")
            data += part
            if end:
                break
        return data.decode(errors="replace")

    def texts(self, address: int) -> list[str]:
        texts: list[str] = []
        size = 0
        while address and (pointer := int.from_bytes(self.read(address + 8 * len(texts), 8), "little")):
            texts.append(self.text(pointer))
            if (size := size + len(texts[-1]) + 8) > _MOST_ARGUMENT_BYTES:
                raise OverflowError
        return texts


def _execution(thread: int, folder: int, path_at: int, args_at: int, env_at: int) -> dict[str, Any] | None:
    """None for a step of a search along PATH that will end well."""
    folder = ctypes.c_int(folder).value
    start = f"/proc/{thread}/cwd" if folder == _AT_FDCWD else f"/proc/{thread}/fd/{folder}"

    def can_run(path: str) -> bool:
        file = f"/proc/{thread}/root{path}" if path.startswith("/") else f"{start}/{path}".rstrip("/")
        return os.path.isfile(file) and os.access(file, os.X_OK)

    with _Memory(thread) as memory:
        path, args = memory.text(path_at), memory.texts(args_at)
        found, (place, _, name) = can_run(path), path.rpartition("/")
        if not found and args[:1] == [name]:
            places = next((text[5:] for text in memory.texts(env_at) if text.startswith("PATH=")), "").split(
                ":"
            )
            if place in places and any(can_run(f"{later}/{name}") for later in places[places.index(place) :]):
                return None
    return {"path": path or os.readlink(start), "args": args, "found": found}


def _lineage(thread: int) -> list[int]:
    """The process, then its ancestors below us. An orphan's session stands in for those that it lost."""
    with open(f"/proc/{thread}/status", "rb") as status:
        lineage = [int(status.read().partition(b"\nTgid:")[2].split()[0])]
    with suppress(OSError, IndexError):  # an ancestor may end at any time
        while True:
            with open(f"/proc/{lineage[-1]}/stat", "rb") as stat:
                _, parent, _, session = stat.read().rpartition(b")")[2].split()[:4]
            if int(parent) in (os.getpid(), 0):
                return lineage if int(session) in lineage else [*lineage, int(session)]
            lineage.append(int(parent))
    return lineage


def _identity(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino
