"""Aligns rows in columns for a terminal."""

from collections.abc import Sequence
from unicodedata import east_asian_width

from skillvigil.text import composed


def columns(rows: Sequence[Sequence[str]], indent: int = 0) -> str:
    widths = [max(map(width_of, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(padded, row, widths)).rstrip() for row in rows)
    return "\n".join(" " * indent + line for line in lines)


def width_of(text: str) -> int:
    """A Korean, Chinese or Japanese letter takes two columns."""
    return len(text) if text.isascii() else sum(1 + (east_asian_width(c) in "WF") for c in composed(text))


def padded(text: str, width: int) -> str:
    return text + " " * (width - width_of(text))
