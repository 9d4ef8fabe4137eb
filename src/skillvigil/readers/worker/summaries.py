"""The line that says what a document is."""

from collections.abc import Mapping

from skillvigil.readers.formats import Format
from skillvigil.text import count


def summarize(kind: Format, counts: Mapping[str, int]) -> str:
    return ", ".join([kind.value, *(count(number, noun) for noun, number in counts.items() if number)])
