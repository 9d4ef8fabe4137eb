"""Shortens long texts at the ends of lines, and says truly how much is missing."""

import re

from skillvigil.common.text import cut_mark, cut_middle

_MARK = re.compile(r"\n\[\.\.\. (\d[\d,]{0,20}) bytes cut \.\.\.\]\n")
_MAX_FRAGMENT = 500  # a longer part of a line is worth more than a clean cut


def cut_between_lines(text: str, limit: int) -> str:
    """Like `cut_middle`, but it also tidies and counts the cuts that the text already has."""
    short = cut_middle(text, limit)
    if " bytes cut " not in short:
        return short
    kept, *rest = _MARK.split(short)
    uncounted = _size_before_cuts(text) - _size_before_cuts(short)
    done = []
    for count, after in zip(rest[::2], rest[1::2], strict=True):
        head, _, end = kept.rpartition("\n")
        start, _, tail = after.partition("\n")
        missing = _number(count) + uncounted
        if head.strip() and len(end) <= _MAX_FRAGMENT:
            missing += _size(end) + 1
        else:
            head = f"{kept}…"
        if tail.strip() and len(start) <= _MAX_FRAGMENT:
            missing += _size(start) + 1
        else:
            tail = f"…{after}"
        done += [head, cut_mark(missing)]
        kept, uncounted = tail, 0
    return "".join([*done, kept])


def _size_before_cuts(text: str) -> int:
    parts = _MARK.split(text)
    return sum(map(_size, parts[::2])) + sum(map(_number, parts[1::2]))


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _number(digits: str) -> int:
    return int(digits.replace(",", ""))
