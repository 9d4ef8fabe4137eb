"""Renders the badge: an SVG with the number of skills of each status, and the run's date."""

from collections.abc import Iterator
from html import escape

from skillvigil.common.domain import Status
from skillvigil.common.text import one_line
from skillvigil.records.formats import RunRecord

_GREY = "#444c58"
# White text on each of these has a contrast of at least 4.5.
_COUNTS: dict[Status, tuple[str, str]] = {
    "pass": ("passed", "#136c37"),
    "fail": ("failed", "#b81f2d"),
    "error": ("untested", "#7a35bd"),
    "flaky": ("flaky", "#845400"),
    "skip": ("skipped", "#667080"),
}
_CHARACTER_WIDTH = 6.4
_PADDING = 7


def render(record: RunRecord) -> Iterator[bytes]:
    counts = record.counts
    parts = [
        (f"{counts[status]:,} {word}", color) for status, (word, color) in _COUNTS.items() if counts[status]
    ] or [("none", _COUNTS["skip"][1])]
    if date := one_line(record.run.started_at[:10]):
        parts.append((date, _GREY))
    title = escape(f"skills: {', '.join(text for text, _ in parts)}")
    width, shapes = 0, []
    for text, color in [("skills", _GREY), *parts]:
        length = round(len(text) * _CHARACTER_WIDTH)
        # `textLength` fits the text to its box in whatever font the reader has.
        shapes.append(
            f'<rect x="{width}" width="{length + 2 * _PADDING}" height="20" fill="{color}"/>'
            f'<text x="{width + _PADDING}" y="14" textLength="{length}" lengthAdjust="spacingAndGlyphs">'
            f"{escape(text)}</text>"
        )
        width += length + 2 * _PADDING
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="20" role="img">'
        f'<title>{title}</title><clipPath id="corners"><rect width="{width}" height="20" rx="3"/></clipPath>'
        '<g clip-path="url(#corners)" fill="#fff" font-family="Verdana,sans-serif" font-size="11">'
        f"{''.join(shapes)}</g></svg>\n"
    ).encode()
