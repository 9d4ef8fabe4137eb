"""Rows as aligned columns, for a terminal."""

from collections.abc import Sequence


def columns(rows: Sequence[Sequence[str]], indent: int = 0) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n".join(" " * indent + line for line in lines)
