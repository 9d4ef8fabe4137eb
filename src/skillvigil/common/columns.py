"""Aligns rows in columns for a terminal."""

from collections.abc import Sequence
from unicodedata import east_asian_width

from skillvigil.common.text import to_nfc


def columns(rows: Sequence[Sequence[str]], indent: int = 0) -> str:
    widths = [max(map(display_width, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(pad, row, widths)).rstrip() for row in rows)
    return "\n".join(" " * indent + line for line in lines)


def display_width(text: str) -> int:
    """A Korean, Chinese or Japanese letter takes two columns."""
    return len(text) if text.isascii() else sum(1 + (east_asian_width(c) in "WF") for c in to_nfc(text))


def pad(text: str, width: int) -> str:
    return text + " " * (width - display_width(text))
