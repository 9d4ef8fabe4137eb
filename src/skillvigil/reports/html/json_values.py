"""Helpers that keep the HTML page's JSON small and its text printable."""

from math import isfinite
from zlib import crc32

from skillvigil.common.text import printable
from skillvigil.reports.html.cutting import cut_between_lines

Json = dict[str, object]

MIB = 1024 * 1024


def clip(text: str, limit: int = 4000) -> str:
    return text and cut_between_lines(printable(text), limit)


def identifier(name: str) -> str:
    """A name for links. A checksum keeps names distinct if they had to be cut or cleaned."""
    shown = clip(name, 1000)
    return shown if shown == name else f"{shown}~{crc32(name.encode(errors='surrogatepass')):08x}"


def sparse(**fields: object) -> Json:
    """Drops falsy fields, which the page's script treats the same as absent ones."""
    return {name: value for name, value in fields.items() if value}


def milliseconds(seconds: float) -> int:
    """JSON has no NaN, and one would blank the whole page."""
    return round(seconds * 1000) if isfinite(seconds) else 0
