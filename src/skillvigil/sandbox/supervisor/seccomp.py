"""A seccomp filter that pauses selected system calls until the supervisor answers (seccomp_unotify(2)).

All descendants inherit it. Unlike a shim on PATH, it also sees `./script.sh`. Unlike tracing every
process, it does not interfere with signals or debuggers.
"""

import ctypes
import errno
import fcntl
import os
import struct
import sys

# For each architecture: its AUDIT_ARCH value, then its system call numbers.
NETWORK_CALLS = ("connect", "bind", "sendto", "sendmmsg", "recvfrom")
WRITE_CALLS = ("write", "writev")
_NAMES = (
    *("architecture", "seccomp", "execve", "execveat", "write", "prctl", "openat", "open"),
    *(*NETWORK_CALLS, "clock_nanosleep", "wait4", "writev"),
)
_MACHINES = {
    "x86_64": (0xC000003E, 317, 59, 322, 1, 157, 257, 2, 42, 49, 44, 307, 45, 230, 61, 20),
    # It has no plain `open`.
    "aarch64": (0xC00000B7, 277, 221, 281, 64, 167, 56, 0xFFFF, 203, 200, 206, 269, 207, 115, 260, 66),
}
_PIDFD_OPEN, _PIDFD_GETFD = 434, 438
# The sizes of a DNS question, and of a request to a proxy. Sending anything else is not paused.
_MIN_MESSAGE, _MAX_MESSAGE = 17, 1024
AT_FDCWD = -100
MAX_SHELL_ERROR = 512
_SET_DUMPABLE, _SET_NO_NEW_PRIVS = 4, 38
_SET_MODE_FILTER, _SPEC_ALLOW, _NEW_LISTENER, _WAIT_KILLABLE = 1, 4, 8, 32
_RECEIVE, _SEND, _SET_FLAGS, _CONTINUE, _SYNC_WAKE_UP = 0xC0502100, 0xC0182101, 0x40082104, 1, 1
_NOTIFICATION = struct.Struct("=QIIiIQ6Q")
_ALLOW = 0x7FFF0000
_PAGE = 4096
_MAX_ARGUMENT_BYTES = 8 * 1024**2  # more than the kernel accepts

Report = dict[str, object]  # a message to the runner

libc = ctypes.CDLL(None, use_errno=True)


class Syscall:
    """A paused system call. `open` is normalized to `openat`, and `execve` to `execveat`."""

    def __init__(self, listener: int, number: int, thread: int, name: str, args: list[int]) -> None:
        self.listener = listener
        self.number = number
        self.thread = thread
        self.name = f"{name}at" if name in ("open", "execve") else name
        self.args = [AT_FDCWD, *args] if name in ("open", "execve") else args

    def answer(self, error: int = 0) -> None:
        """Lets the call go ahead, or fails it with `error`."""
        self._reply(error, 0 if error else _CONTINUE)

    def finish(self, error: int) -> None:
        """Ends a call that the supervisor has made in its place."""
        self._reply(error, 0)

    def _reply(self, error: int, flags: int) -> None:
        reply = struct.pack("=QqiI", self.number, 0, -error, flags)
        try:
            fcntl.ioctl(self.listener, _SEND, reply)
        except OSError:  # it was killed while it waited
            return

    def base_folder(self) -> str:
        number = ctypes.c_int(self.args[0]).value
        return f"/proc/{self.thread}/cwd" if number == AT_FDCWD else f"/proc/{self.thread}/fd/{number}"


class SeccompFilter:
    def __init__(
        self, *, programs: bool, stderr_writes: bool, output: bool, reads: bool, network: bool
    ) -> None:
        """Each flag pauses some calls: exec, short errors, all printing, read-only opens, `NETWORK_CALLS`."""
        system = os.uname()
        if sys.platform != "linux" or system.machine not in _MACHINES:
            raise OSError(f"it needs Linux on x86_64 or aarch64, not {system.sysname} on {system.machine}")
        if [int(part) for part in system.release.replace("-", ".").split(".")[:2] if part.isdigit()] < [5, 5]:
            raise OSError(f"it needs Linux 5.5 or later, not {system.release}")
        self._numbers = dict(zip(_NAMES, _MACHINES[system.machine], strict=True))
        self._names = {number: name for name, number in self._numbers.items()}
        self._code = _assemble(_build_program(self._numbers, programs, stderr_writes, output, reads, network))
        self.idle_calls = self._numbers["clock_nanosleep"], self._numbers["wait4"]

    def install(self) -> int:
        """Filters the calling process permanently. Returns the listener, which another process must serve."""
        libc.prctl(_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        instructions = ctypes.create_string_buffer(self._code)
        program = struct.pack("HP", len(self._code) // 8, ctypes.addressof(instructions))
        for extra in (_WAIT_KILLABLE, 0):  # the first needs Linux 5.19
            flags = _NEW_LISTENER | _SPEC_ALLOW | extra
            listener: int = libc.syscall(self._numbers["seccomp"], _SET_MODE_FILTER, flags, program)
            if listener >= 0:
                # Halves the cost of a pause from Linux 6.6 on, and fails harmlessly before.
                libc.ioctl(listener, ctypes.c_ulong(_SET_FLAGS), ctypes.c_ulong(_SYNC_WAKE_UP))
                return listener
        raise OSError(f"seccomp refused a listener: {os.strerror(ctypes.get_errno() or errno.EINVAL)}")

    def receive(self, listener: int) -> Syscall | None:
        notification = bytearray(_NOTIFICATION.size)
        try:
            fcntl.ioctl(listener, _RECEIVE, notification)
        except OSError:  # its process was killed
            return None
        number, thread, _, system_call, _, _, *args = _NOTIFICATION.unpack(notification)
        return Syscall(listener, number, thread, self._names[system_call], args)


_Operation = tuple[int, int] | tuple[int, int, str | None, str | None]
_Step = str | _Operation


def _build_program(
    numbers: dict[str, int], programs: bool, stderr_writes: bool, output: bool, reads: bool, network: bool
) -> list[_Step]:
    """Classic BPF. Each step is a label, or an (opcode, operand[, label if true, label if false])."""
    load, equals, exceeds, has_bits, ret = 0x20, 0x15, 0x25, 0x45, 0x06
    # Shells open a script with no flags. Most other programs pass one, and so are not paused.
    other_flags = os.O_ACCMODE | os.O_DIRECTORY | os.O_PATH if reads else 0xFFFFFFFF
    network_steps: list[_Step] = [
        *((equals, numbers[name], "notify", None) for name in ("connect", "bind", "sendmmsg")),
        *((equals, numbers["sendto"], "sendto", None), (equals, numbers["recvfrom"], "recvfrom", None)),
    ]
    return [
        *((load, 4), (equals, numbers["architecture"], None, "allow"), (load, 0)),
        *(network_steps if network else ()),
        *(() if programs else [(ret, _ALLOW)]),
        *((equals, numbers["execve"], "notify", None), (equals, numbers["execveat"], "notify", None)),
        *((equals, numbers["openat"], "openat", None), (equals, numbers["open"], "open", None)),
        *((equals, numbers[name], "output", None) for name in WRITE_CALLS if output),
        (equals, numbers["prctl"], "prctl", None if stderr_writes else "allow"),
        *((equals, numbers["write"], None, "allow"), (load, 16), (equals, 2, None, "allow"), (load, 32)),
        (exceeds, MAX_SHELL_ERROR, "allow", "notify"),
        *("output", (load, 16), (equals, 1, "notify", None), (equals, 2, "notify", "allow")),
        *("openat", (load, 32), (has_bits, other_flags, "allow", "notify")),
        *("open", (load, 24), (has_bits, other_flags, "allow", "notify")),
        *("sendto", (load, 32), (exceeds, _MAX_MESSAGE, "allow", None)),
        (exceeds, _MIN_MESSAGE - 1, "notify", "allow"),
        # A resolver asks for the sender's address, and a download does not.
        *("recvfrom", (load, 48), (equals, 0, "allow", "notify")),
        # Ignore PR_SET_DUMPABLE 0: it would hide the arguments of all of an agent CLI's commands.
        *("prctl", (load, 16), (equals, _SET_DUMPABLE, None, "allow"), (load, 24)),
        *((equals, 0, None, "allow"), (ret, 0x00050000)),  # succeeds, and does nothing
        *("notify", (ret, 0x7FC00000), "allow", (ret, _ALLOW)),
    ]


def _assemble(steps: list[_Step]) -> bytes:
    labels: dict[str, int] = {}
    operations: list[_Operation] = []
    for step in steps:
        if isinstance(step, str):
            labels[step] = len(operations)
        else:
            operations.append(step)
    code = b""
    for index, step in enumerate(operations):
        jumps = [labels[label] - index - 1 if label else 0 for label in step[2:] or (None, None)]
        code += struct.pack("=HBBI", step[0], *jumps, step[1])
    return code


class ProcessMemory:
    def __init__(self, thread: int) -> None:
        self._file = os.open(f"/proc/{thread}/mem", os.O_RDONLY)

    def __enter__(self) -> "ProcessMemory":
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._file)

    def read(self, address: int, size: int) -> bytes:
        if not (data := os.pread(self._file, size, address)):
            raise ProcessLookupError
        return data

    def read_string(self, address: int) -> str:
        data = bytearray()
        while len(data) < _MAX_ARGUMENT_BYTES:
            part, end, _ = self.read(address + len(data), _PAGE).partition(b"\0")
            data += part
            if end:
                break
        return data.decode(errors="replace")

    def read_strings(self, address: int) -> list[str]:
        texts: list[str] = []
        size = 0
        while address and (pointer := int.from_bytes(self.read(address + 8 * len(texts), 8), "little")):
            texts.append(self.read_string(pointer))
            if (size := size + len(texts[-1]) + 8) > _MAX_ARGUMENT_BYTES:
                raise OverflowError
        return texts


def copy_descriptor(process: int, number: int) -> int | None:
    """Duplicates another process's file descriptor. Most containers forbid that."""
    handle = libc.syscall(_PIDFD_OPEN, process, 0)  # conda's Pythons lack `os.pidfd_open`
    if handle < 0:
        return None
    copy: int = libc.syscall(_PIDFD_GETFD, handle, number, 0)
    os.close(handle)
    return copy if copy >= 0 else None


def file_id(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino


def process_of(thread: int) -> int:
    with open(f"/proc/{thread}/status", "rb") as status:
        return int(status.read().partition(b"\nTgid:")[2].split()[0])


def lineage(thread: int) -> list[int]:
    """The pid and its ancestors, up to the supervisor. For an orphan, the session leader replaces them."""
    found = [process_of(thread)]
    try:
        while True:
            with open(f"/proc/{found[-1]}/stat", "rb") as stat:
                _, parent, _, session = stat.read().rpartition(b")")[2].split()[:4]
            if int(parent) in (os.getpid(), 0):
                return found if int(session) in found else [*found, int(session)]
            found.append(int(parent))
    except (OSError, ValueError):  # an ancestor may end at any time
        return found


def read_head(file: str, size: int = 256 * 1024) -> str:
    """Reads the start of a file without blocking, since it may be a pipe with no writer."""
    with open(file, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as stream:
        return (stream.read(size) or b"").decode(errors="replace")
