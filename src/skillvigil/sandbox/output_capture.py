"""Captures a command's output, keeping only the start and the end if it is too long."""

from skillvigil.common.text import cut_mark, cut_middle
from skillvigil.masking import Masker

MAX_STORED_OUTPUT = 1024 * 1024


class OutputCapture:
    def __init__(self, mask: Masker, limit: int = MAX_STORED_OUTPUT) -> None:
        self._mask = mask
        self._limit = limit
        self._end = limit // 2 - 32
        self._head = bytearray()
        self._tail = bytearray()
        self._dropped = 0

    def __call__(self, data: bytes) -> None:
        kept = self._limit // 2 + self._mask.longest
        room = max(0, kept - len(self._head))
        self._head += data[:room]
        self._tail += data[room:]
        if (excess := len(self._tail) - kept) > 0:
            del self._tail[:excess]
            self._dropped += excess

    def text(self) -> str:
        if not self._dropped:
            return cut_middle(self._decode_and_mask(self._head + self._tail), self._limit)
        # A secret cut in half would not be masked, so each end has an extra margin that is dropped here.
        margin = self._mask.longest
        head, tail = (self._decode_and_mask(end).encode() for end in (self._head, self._tail))
        head, tail = head[: max(0, len(head) - margin)], tail[margin:]
        mark = cut_mark(self._dropped + 2 * margin + sum(max(0, len(e) - self._end) for e in (head, tail)))
        return head[: self._end].decode(errors="ignore") + mark + tail[-self._end :].decode(errors="ignore")

    def unmasked(self) -> str:
        """The raw output, for checks. Truncated output is still masked, because a cut may split a secret."""
        if len(self._head) + len(self._tail) > self._limit or self._dropped:
            return self.text()
        return (self._head + self._tail).decode(errors="replace")

    def _decode_and_mask(self, data: bytearray) -> str:
        return self._mask(data.decode(errors="replace"))
