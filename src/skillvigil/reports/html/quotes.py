"""Where a quote stands in a text, or in a transcript. It is matched as grading matches it."""

from collections.abc import Mapping, Sequence

from skillvigil.domain import Event, Message, ToolUse
from skillvigil.text import fold, printable

Marked = tuple[str, str, str]  # the text before a quote, the quote as it stands there, and the text after


def locate(quote: str, text: str) -> Marked | None:
    """Any run of whitespace may stand for any other. The parts add up to the printable text."""
    wanted, text = fold(printable(quote)), printable(text)
    if not wanted:
        return None
    start = text.find(wanted)
    end = start + len(wanted)
    if start < 0:
        folded = fold(text)
        if (at := folded.find(wanted)) < 0:
            return None
        start, end = _unfolded(at, folded, text), _unfolded(at + len(wanted) - 1, folded, text) + 1
    return text[:start], text[start:end], text[end:]


def _unfolded(at: int, folded: str, text: str) -> int:
    """Where in `text` the letter `folded[at]` is."""
    from_its_word = text.split(maxsplit=folded.count(" ", 0, at))[-1]
    return len(text) - len(from_its_word) + at - (folded.rfind(" ", 0, at) + 1)


def marks(events: Sequence[Event], quotes: Mapping[str, str]) -> dict[int, tuple[str, Marked]]:
    """By an event's place, the name of the first of `quotes` that it holds, and where."""
    marked: dict[int, tuple[str, Marked]] = {}
    for name, quote in quotes.items():
        found = {
            place: parts
            for place, event in enumerate(events if quote else ())
            if (text := _said(event)) and (parts := locate(quote, text))
        }
        for place in [place for place in found if not _reads_a_skill(events[place])] or found:
            marked.setdefault(place, (name, found[place]))
    return marked


def _said(event: Event) -> str:
    """The prompt and the skill's own text prove nothing, whatever they hold."""
    if isinstance(event, ToolUse):
        return "" if event.skill else str(event.output)
    return event.text if isinstance(event, Message) and event.role == "agent" else ""


def _reads_a_skill(event: Event) -> bool:
    return isinstance(event, ToolUse) and "skill.md" in str(event.args).lower()
