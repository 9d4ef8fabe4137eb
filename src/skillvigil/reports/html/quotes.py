"""Locates a quote in a text or a transcript, matching it the same way that grading does."""

from collections.abc import Mapping, Sequence

from skillvigil.common.domain import Event, Message, ToolUse
from skillvigil.common.text import collapse_spaces, printable

Marked = tuple[str, str, str]  # (text before, the quote as it appears, text after)


def locate(quote: str, text: str) -> Marked | None:
    """Splits the printable text around the quote. Differences in whitespace are ignored."""
    wanted, text = collapse_spaces(printable(quote)), printable(text)
    if not wanted:
        return None
    start = text.find(wanted)
    end = start + len(wanted)
    if start < 0:
        folded = collapse_spaces(text)
        if (at := folded.find(wanted)) < 0:
            return None
        start = _original_index(at, folded, text)
        end = _original_index(at + len(wanted) - 1, folded, text) + 1
    return text[:start], text[start:end], text[end:]


def _original_index(at: int, folded: str, text: str) -> int:
    """Returns the index in `text` of the character `folded[at]`."""
    from_its_word = text.split(maxsplit=folded.count(" ", 0, at))[-1]
    return len(text) - len(from_its_word) + at - (folded.rfind(" ", 0, at) + 1)


def find_quotes(events: Sequence[Event], quotes: Mapping[str, str]) -> dict[int, tuple[str, Marked]]:
    """Maps an event's index to the name and position of the first of `quotes` that it contains."""
    marked: dict[int, tuple[str, Marked]] = {}
    for name, quote in quotes.items():
        found = {
            index: parts
            for index, event in enumerate(events if quote else ())
            if (text := _quotable_text(event)) and (parts := locate(quote, text))
        }
        for index in [index for index in found if not _reads_a_skill(events[index])] or found:
            marked.setdefault(index, (name, found[index]))
    return marked


def _quotable_text(event: Event) -> str:
    """The event's text, unless it is the prompt or the skill's own text, which are not evidence."""
    if isinstance(event, ToolUse):
        return "" if event.skill else str(event.output)
    return event.text if isinstance(event, Message) and event.role == "agent" else ""


def _reads_a_skill(event: Event) -> bool:
    return isinstance(event, ToolUse) and "skill.md" in str(event.args).lower()
