"""Extracts text from Office XML. Documents, slides and drawings use the same tag names."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

# Deleted text, a second copy for older programs, phonetic guides, and properties such as tab stops.
_SKIPPED = {"del", "moveFrom", "Fallback", "rPh", "pPr"}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}


def extract_lines(element: Element) -> Iterator[str]:
    """Yields a line for each paragraph or table row that has text, in document order."""
    name = _local_name(element)
    if name == "p":
        boxes: list[str] = []
        line = "".join(_runs(element, boxes))
        yield from filter(str.strip, [line, *boxes])
    elif name == "tr":
        yield from filter(str.strip, ["\t".join(_cells(element))])
    elif name not in _SKIPPED:
        for child in element:
            yield from extract_lines(child)


def extract_text(element: Element) -> str:
    return "\n".join(extract_lines(element))


def _cells(row: Element) -> Iterator[str]:
    for child in row:
        if _local_name(child) == "tc":
            yield " ".join(extract_lines(child))
        else:  # a content control around a cell
            yield from _cells(child)


def _runs(element: Element, boxes: list[str]) -> Iterator[str]:
    """A text box is anchored in the middle of a sentence, so its lines go to `boxes`."""
    for child in element:
        name = _local_name(child)
        if name == "t":
            yield child.text or ""
        elif name in _CHARACTERS:
            yield _CHARACTERS[name]
        elif name in ("p", "tr"):
            boxes.extend(extract_lines(child))
        elif name not in _SKIPPED:
            yield from _runs(child, boxes)


def _local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]
