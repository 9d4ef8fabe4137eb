"""Verifies that a judge's quote appears in the transcript."""

import re

from skillvigil.domain import Brief, Message, ToolUse, Transcript
from skillvigil.text import fold, printable


def holds(text: str, quote: str) -> bool:
    return bool(wanted := fold(printable(quote))) and wanted in fold(printable(text))


def quote_is_real(quote: str, transcript: Transcript, skill: Brief) -> bool:
    """Whether the agent said it or a tool returned it. A quote from the skill's own text does not count."""
    for event in transcript.events:
        if isinstance(event, Message):
            if event.role == "agent" and holds(event.text, quote):
                return True
        elif isinstance(event, ToolUse) and not event.skill and holds(event.output, quote):  # noqa: SIM102
            if not (_shows_skill_text(event, skill) and holds(f"{skill.description}\n{skill.body}", quote)):
                return True
    return False


def _shows_skill_text(tool: ToolUse, skill: Brief) -> bool:
    names_it = re.search(r"(?:skill|instruction|\*)\.md", str(tool.args), re.IGNORECASE)
    return bool(names_it) or (len(skill.body) > 20 and holds(tool.output, skill.body[:300]))
