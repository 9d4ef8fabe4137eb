"""Holds the two ends of a command's output, however long it is."""

from skillvigil.masking import Masker
from skillvigil.text import cut_mark, cut_middle

MAX_STORED = 1024 * 1024


class Capture:
    def __init__(self, mask: Masker, limit: int = MAX_STORED) -> None:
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
            return cut_middle(self._masked(self._head + self._tail), self._limit)
        # Half a secret is not recognised. Each end was kept longer by a margin that goes after masking.
        margin = self._mask.longest
        head, tail = self._masked(self._head).encode(), self._masked(self._tail).encode()
        head, tail = head[: max(0, len(head) - margin)], tail[margin:]
        mark = cut_mark(self._dropped + 2 * margin + sum(max(0, len(e) - self._end) for e in (head, tail)))
        return head[: self._end].decode(errors="ignore") + mark + tail[-self._end :].decode(errors="ignore")

    def unmasked(self) -> str:
        """For the checks. Output that had to be cut is masked all the same, as a cut may halve a secret."""
        if len(self._head) + len(self._tail) > self._limit or self._dropped:
            return self.text()
        return (self._head + self._tail).decode(errors="replace")

    def _masked(self, data: bytearray) -> str:
        return self._mask(data.decode(errors="replace"))
