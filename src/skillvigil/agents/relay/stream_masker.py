"""Masks the API key in a provider's streamed reply, even if the key is split across events."""

import json
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace

from skillvigil.agents.relay.stream_deltas import Delta, Json, blocks_ended_by, find_deltas
from skillvigil.masking import MASK, Masker

MAX_BUFFERED = 1024**2  # bytes of buffered lines
_MAX_TEXTS = 64  # texts that may end in a partial key at the same time


@dataclass(slots=True, eq=False)
class _StreamLine:
    data: bytes
    event: Json = field(default_factory=dict)
    rewritten: bool = False

    def encoded(self) -> bytes:
        if not self.rewritten:
            return self.data
        return b"data: " + json.dumps(self.event).encode() + self.data[len(self.data.rstrip(b"\r\n")) :]


@dataclass(frozen=True, slots=True)
class _Piece:
    delta: Delta
    line: _StreamLine | None  # None once it has been sent


class StreamMasker:
    """Buffers a line only while its text may end in the start of the key. No line is dropped or moved."""

    def __init__(self, mask: Masker) -> None:
        self._mask = mask
        self._waiting: deque[_StreamLine] = deque()
        self._buffered_bytes = 0
        self._partial: dict[tuple[str, str], list[_Piece]] = {}

    def feed(self, data: bytes) -> bytes:
        """Takes one line, and returns the lines that can be sent now."""
        line = _StreamLine(data, _parse_event(data))
        self._waiting.append(line)
        self._buffered_bytes += len(data)
        for delta in find_deltas(line.event):
            self._add(delta, line)
        if ended := blocks_ended_by(line.event):
            self._partial = {key: pieces for key, pieces in self._partial.items() if key[0] not in ended}
        return self.flush() if self._buffered_bytes > MAX_BUFFERED else self._pop_ready()

    def flush(self) -> bytes:
        """Returns all buffered lines. If the key continues in a later line, that part is still masked."""
        for key, pieces in self._partial.items():
            tail = _join(pieces)[-self._mask.longest :]
            self._partial[key] = [_Piece(replace(pieces[-1].delta, holder={"": tail}, field=""), None)]
        return self._pop_ready()

    def _add(self, delta: Delta, line: _StreamLine) -> None:
        pieces = [*self._partial.pop((delta.block, delta.kind), ()), _Piece(delta, line)]
        if spans := self._mask.spans(_join(pieces)):
            _mask_spans(pieces, spans)
        remaining, kept = self._mask.partial_secret_length(_join(pieces)), []
        while remaining > 0:
            kept.append(pieces.pop())
            remaining -= len(kept[-1].delta.text)
        if kept:
            self._partial[delta.block, delta.kind] = kept[::-1]
        if len(self._partial) > _MAX_TEXTS:
            del self._partial[next(iter(self._partial))]

    def _pop_ready(self) -> bytes:
        needed = {piece.line for pieces in self._partial.values() for piece in pieces}
        ready = []
        while self._waiting and self._waiting[0] not in needed:
            line = self._waiting.popleft()
            self._buffered_bytes -= len(line.data)
            # Latin-1 round-trips every byte, whatever the reply's encoding.
            ready.append(self._mask(line.encoded().decode("latin-1")).encode("latin-1"))
        return b"".join(ready)


def _parse_event(line: bytes) -> Json:
    if line.startswith(b"data:"):
        with suppress(ValueError, RecursionError):
            event = json.loads(line.removeprefix(b"data:"))
            return event if isinstance(event, dict) else {}
    return {}


def _join(pieces: list[_Piece]) -> str:
    return "".join(piece.delta.text for piece in pieces)


def _mask_spans(pieces: list[_Piece], spans: list[tuple[int, int]]) -> None:
    """Removes each span from the pieces, and puts the mask in the piece where the span ends."""
    offset = 0
    for piece in pieces:
        text, kept, position = piece.delta.text, [], 0
        for start, end in ((start - offset, end - offset) for start, end in spans):
            if start < len(text) and end > 0:
                kept += [text[position : max(0, start)], MASK if end <= len(text) else ""]
                position = end
        offset += len(text)
        if kept:
            piece.delta.holder[piece.delta.field] = "".join(kept) + text[position:]
            if piece.line:
                piece.line.rewritten = True
