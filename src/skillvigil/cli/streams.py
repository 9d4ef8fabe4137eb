"""Standard output and error, whose reader may go away and whose disk may be full."""

import io
import os
from typing import Any, TextIO


class SafeStream(io.FileIO):
    """Drops what follows a failed write, so that the work goes on."""

    failure: OSError | None = None

    def __init__(self, stream: TextIO | None) -> None:
        """`stream` is None if it was closed before we started."""
        super().__init__(stream.fileno() if stream else os.devnull, "w", closefd=not stream)

    def write(self, data: Any, /) -> int:
        if not self.failure:
            try:
                return super().write(data)
            except OSError as error:
                self.failure = error
        return len(data)

    def as_text(self) -> TextIO:
        return io.TextIOWrapper(io.BufferedWriter(self), "utf-8", "replace", line_buffering=True)
