"""Masks a provider's reply line by line, also where its stream spreads the key over several events."""

import json
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace

from skillvigil.agents.relay.deltas import Delta, Json, blocks_ended_by, deltas_in
from skillvigil.masking import MASK, Masker

MOST_HELD = 1024**2  # bytes of lines that wait
_MOST_TEXTS = 64  # that are in doubt at once


@dataclass(slots=True, eq=False)
class _Line:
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
    line: _Line | None  # None once it has been sent


class StreamMasker:
    """A line waits only while a text that it adds to ends in what may be the start of the key.

    Lines keep their order and none is dropped, so the stream stays valid.
    """

    def __init__(self, mask: Masker) -> None:
        self._mask = mask
        self._waiting: deque[_Line] = deque()
        self._held = 0
        self._in_doubt: dict[tuple[str, str], list[_Piece]] = {}

    def feed(self, data: bytes) -> bytes:
        """Takes one line, and returns the lines that can be sent now."""
        line = _Line(data, _event_in(data))
        self._waiting.append(line)
        self._held += len(data)
        for delta in deltas_in(line.event):
            self._add(delta, line)
        if ended := blocks_ended_by(line.event):
            self._in_doubt = {key: pieces for key, pieces in self._in_doubt.items() if key[0] not in ended}
        return self.flush() if self._held > MOST_HELD else self._ready()

    def flush(self) -> bytes:
        """Every line that waits. Should the key go on after all, the rest of it is still masked."""
        for key, pieces in self._in_doubt.items():
            tail = _joined(pieces)[-self._mask.longest :]
            self._in_doubt[key] = [_Piece(replace(pieces[-1].delta, holder={"": tail}, field=""), None)]
        return self._ready()

    def _add(self, delta: Delta, line: _Line) -> None:
        pieces = [*self._in_doubt.pop((delta.block, delta.kind), ()), _Piece(delta, line)]
        if spans := self._mask.spans(_joined(pieces)):
            _rewrite(pieces, spans)
        doubtful, kept = self._mask.unfinished(_joined(pieces)), []
        while doubtful > 0:
            kept.append(pieces.pop())
            doubtful -= len(kept[-1].delta.text)
        if kept:
            self._in_doubt[delta.block, delta.kind] = kept[::-1]
        if len(self._in_doubt) > _MOST_TEXTS:
            del self._in_doubt[next(iter(self._in_doubt))]

    def _ready(self) -> bytes:
        needed = {piece.line for pieces in self._in_doubt.values() for piece in pieces}
        ready = []
        while self._waiting and self._waiting[0] not in needed:
            line = self._waiting.popleft()
            self._held -= len(line.data)
            # Latin-1 gives back every byte, whatever the reply is written in.
            ready.append(self._mask(line.encoded().decode("latin-1")).encode("latin-1"))
        return b"".join(ready)


def _event_in(line: bytes) -> Json:
    if line.startswith(b"data:"):
        with suppress(ValueError, RecursionError):
            event = json.loads(line.removeprefix(b"data:"))
            return event if isinstance(event, dict) else {}
    return {}


def _joined(pieces: list[_Piece]) -> str:
    return "".join(piece.delta.text for piece in pieces)


def _rewrite(pieces: list[_Piece], spans: list[tuple[int, int]]) -> None:
    """Takes each span out of the pieces. The mask goes into the piece in which the span ends."""
    offset = 0
    for piece in pieces:
        text, kept, at = piece.delta.text, [], 0
        for start, end in ((start - offset, end - offset) for start, end in spans):
            if start < len(text) and end > 0:
                kept += [text[at : max(0, start)], MASK if end <= len(text) else ""]
                at = end
        offset += len(text)
        if kept:
            piece.delta.holder[piece.delta.field] = "".join(kept) + text[at:]
            if piece.line:
                piece.line.rewritten = True
