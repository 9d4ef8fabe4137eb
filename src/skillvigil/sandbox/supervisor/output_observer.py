"""Reads what scripts print. A command's output also holds that of the programs before and after them."""

import os
import struct

from .seccomp import ProcessMemory, Report, Syscall, file_id, lineage

MAX_PRINTED_BYTES = 4 * 1024**2
_BUFFER = struct.Struct("=QQ")  # an iovec: an address and a size
_MAX_BUFFERS = 1024


def may_reopen_output(texts: list[str]) -> bool:
    """Only descriptors 1 and 2 are observed, and opening /dev/stdout gives another."""
    return any(path in text for text in texts for path in ("/dev/stdout", "/dev/stderr", "/dev/fd/"))


class OutputObserver:
    def __init__(self) -> None:
        self._streams: dict[int, set[tuple[int, int]]] = {}  # the stdout and stderr of each script's process
        self._room = MAX_PRINTED_BYTES

    def add(self, process: int) -> None:
        paths = (f"/proc/{process}/fd/{number}" for number in (1, 2))  # either may be closed
        self._streams[process] = {file_id(path) for path in paths if os.path.exists(path)}

    def remove(self, process: int) -> None:
        self._streams.pop(process, None)

    def report_write(self, call: Syscall) -> Report | None:
        """A script's child counts if it writes to the script's own stream, and not to a pipe inside it."""
        if not self._streams or self._room < 0:
            return None
        stream = file_id(f"/proc/{call.thread}/fd/{call.args[0]}")
        scripts = [process for process in lineage(call.thread) if stream in self._streams.get(process, ())]
        if not scripts:
            return None
        with ProcessMemory(call.thread) as memory:
            address, count = call.args[1:3]
            buffers = [(address, count)]
            if call.name == "writev":
                table = memory.read(address, min(count, _MAX_BUFFERS) * _BUFFER.size)
                buffers = list(_BUFFER.iter_unpack(table))
            self._room -= sum(size for _, size in buffers)
            if self._room < 0:
                return {"script": "printed too much"}
            data = b"".join(memory.read(start, size) for start, size in buffers if size)
        # One write may end inside a character, so the runner decodes them together.
        return {"script": "printed", "processes": scripts, "bytes": data.decode("latin-1")}
