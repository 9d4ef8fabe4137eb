"""Views of a text with escapes and invisible characters removed, which map back to the original."""

import html
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial

from skillvigil.common.text import CSI, UNPRINTABLE

Span = tuple[int, int]
_Replacement = tuple[int, int, int]  # a start, an end, and how many characters take their place: 0 or 1
_ListEdits = Callable[[str], Iterable[_Replacement]]

_MAX_JSON_LEVELS = 4
_ZERO_WIDTH = (
    "\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u2060-\u206f\u3164\ufe00-\ufe0f"
    "\ufeff\uffa0\ufff9-\ufffb\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
_INVISIBLE = re.compile(f"[{UNPRINTABLE}{_ZERO_WIDTH}]")
_NOT_PRINTED = re.compile(f"{CSI}|{_INVISIBLE.pattern}")
_NULS = re.compile("\0+")
_TERMINAL_CONTROL = re.compile("[\x08\x1b\x9b\x9d]")
_TERMINAL_SEQUENCES = re.compile(
    rf"{CSI}|\x9b[0-?]*[ -/]*[@-~]"
    r"|(?:\x1b[\]PX^_]|\x9d)[^\x07\x1b\x9c\x9d]*(?:[\x07\x9c]|\x1b\\)"  # OSC and the other strings
    r"|\x1b[ -/]*[0-~]"
    rf"|(?!\x08){_INVISIBLE.pattern}"
)
_BACKSPACES = re.compile("\x08+")
_SPACES = re.compile(r"\s+")
# JSON's escapes, and the two that Python's `repr` adds.
_ESCAPE = re.compile(
    r"""\\(?:["'\\/bfnrt]|x[0-9a-fA-F]{2}"""
    r"|u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|u[0-9a-fA-F]{4})"
)
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|sol|plus|equals|#0*[1-9]\d{1,2}|#[xX]0*[2-7][0-9a-fA-F]);")
_DIFF_MARKS = re.compile(r"\n[+>-]")
_LETTER_ESCAPES = dict(zip("bfnrt", "\b\f\n\r\t", strict=True))


class TextView:
    """Few texts contain a secret, so the mapping back to the original is computed lazily."""

    def __init__(self, text: str, source: "tuple[TextView, _ListEdits] | None" = None):
        self.text = text
        self._source = source

    def original(self, start: int, end: int) -> Span:
        """Maps a non-empty span of this view to the original text."""
        if not self._source:
            return start, end
        return self._source[0].original(self._source_span(start)[0], self._source_span(end - 1)[1])

    def without(self, pattern: re.Pattern[str]) -> "TextView":
        return self._derive(pattern.sub("", self.text), partial(_match_edits, pattern, 0))

    def collapse_whitespace(self) -> "TextView":
        return self._derive(_SPACES.sub(" ", self.text), partial(_match_edits, _SPACES, 1))

    def remove_whitespace(self) -> "TextView":
        return self._derive("".join(self.text.split()), partial(_match_edits, _SPACES, 0))

    def unescaped(self) -> "TextView":
        if "\\" not in self.text:
            return self
        return self._derive(_ESCAPE.sub(_decode_escape, self.text), partial(_match_edits, _ESCAPE, 1))

    def without_entities(self) -> "TextView":
        """With HTML's and XML's escapes undone."""
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0])[:1] or "?", self.text)
        return self._derive(text, partial(_match_edits, _ENTITY, 1))

    def apply_backspaces(self) -> "TextView":
        kept, position = [], 0
        for start, end, _ in _backspace_edits(self.text):
            kept.append(self.text[position:start])
            position = end
        return self._derive("".join(kept) + self.text[position:], _backspace_edits)

    def _derive(self, text: str, edits: _ListEdits) -> "TextView":
        return self if text == self.text else TextView(text, (self, edits))

    @cached_property
    def _edits(self) -> tuple[list[_Replacement], list[int]]:
        """Returns the edits, and the position in this view where each ends."""
        assert self._source
        source, list_edits = self._source
        edits, ends, removed = [(0, 0, 0), *list_edits(source.text)], [], 0
        for start, end, length in edits:
            removed += end - start - length
            ends.append(end - removed)
        return edits, ends

    def _source_span(self, index: int) -> Span:
        edits, ends = self._edits
        following = bisect_right(ends, index)
        if following < len(ends) and ends[following] == index + 1 and edits[following][2]:
            return edits[following][:2]
        start = edits[following - 1][1] + index - ends[following - 1]
        return start, start + 1


def iter_views(text: str) -> Iterator[TextView]:
    """Yields the text as is, as a report prints it and as a terminal shows it, at each JSON escape level."""
    view = TextView(text)
    for _ in range(1 + _MAX_JSON_LEVELS):
        yield view
        if "&" in view.text and (decoded := view.without_entities()) is not view:
            yield decoded
        if (unmarked := view.without(_DIFF_MARKS)) is not view:  # a diff of a secret that spans lines
            yield unmarked
        if _INVISIBLE.search(view.text):
            yield (printed := view.without(_NOT_PRINTED))
            if _TERMINAL_CONTROL.search(view.text):
                # In UTF-16 there are NULs inside the sequences too.
                shown = view.without(_NULS).without(_TERMINAL_SEQUENCES).apply_backspaces()
                if shown.text != printed.text:
                    yield (printed := shown)
            view = printed
        if (unescaped := view.unescaped()) is view:
            return
        view = unescaped


def strip_unprintable(text: str) -> str:
    return _NOT_PRINTED.sub("", text)


def _match_edits(pattern: re.Pattern[str], length: int, text: str) -> Iterator[_Replacement]:
    return ((match.start(), match.end(), length) for match in pattern.finditer(text))


def _backspace_edits(text: str) -> list[_Replacement]:
    """Returns an edit for each run of backspaces and the characters that it erases."""
    edits: list[_Replacement] = []
    for run in _BACKSPACES.finditer(text):
        start = run.start() - len(run[0])
        while edits and start < edits[-1][1]:
            earlier_start, earlier_end, _ = edits.pop()
            start -= earlier_end - earlier_start
        edits.append((max(0, start), run.end(), 0))
    return edits


def _decode_escape(match: re.Match[str]) -> str:
    escape = match[0]
    if len(escape) == 2:
        return _LETTER_ESCAPES.get(escape[1], escape[1])
    if len(escape) == 12:
        return bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be")
    return chr(int(escape[2:], 16))
