"""Truncates Markdown to one of GitHub's size limits, cutting only between blocks."""

from collections.abc import Iterable

from skillvigil.common.text import pluralize

BODY_LIMIT = 65_000  # bytes; GitHub takes 65,536 characters in an issue or a comment
_NOTE_BYTES = 120


def fit_to_limit(blocks: Iterable[str], limit: int) -> str:
    """Joins blocks into at most `limit` bytes. A long section is cut to leave room for later ones."""
    sections: list[list[str]] = []
    for block in blocks:
        if block.startswith("## ") or not sections:
            sections.append([])
        sections[-1].append(block)
    sizes = [sum(map(block_size, section)) for section in sections]
    kept: list[str] = []
    for index, section in enumerate(sections):
        shown = _truncate(section, limit - min(sum(sizes[index + 1 :]), limit // 4))
        limit -= sum(map(block_size, shown))
        kept += shown
    return "".join(f"{block}\n\n" for block in kept).removesuffix("\n")


def block_size(block: str) -> int:
    return len(block.encode(errors="replace")) + 2


def _truncate(blocks: list[str], room: int) -> list[str]:
    if sum(map(block_size, blocks)) <= room:
        return blocks
    if room < _NOTE_BYTES:
        return []
    kept = []
    for block in blocks:
        room -= block_size(block)
        if room < _NOTE_BYTES:
            break
        kept.append(block)
    missing = pluralize(len(blocks) - len(kept), "part")
    return [*kept, f"_Left out for length: {missing}. See `summary.md` in the run folder._"]
