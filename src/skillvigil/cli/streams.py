"""Standard output and error, whose reader may go away."""

import io
import os
from typing import Any, TextIO


class _Outlet(io.FileIO):
    """Drops what follows a failed write, so that `| head` changes neither the work nor the exit code."""

    _failed = False

    def write(self, data: Any, /) -> int:
        if not self._failed:
            try:
                return super().write(data)
            except OSError as error:
                self._failed = True
                if not isinstance(error, BrokenPipeError):
                    raise
        return len(data)


def reopened(stream: TextIO | None) -> TextIO:
    """`stream` is None if it was closed before we started."""
    outlet = _Outlet(stream.fileno(), "w", closefd=False) if stream else _Outlet(os.devnull, "w")
    return io.TextIOWrapper(io.BufferedWriter(outlet), "utf-8", "replace", line_buffering=True)
