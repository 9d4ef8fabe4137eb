"""Verifies that a judge's quote appears in the transcript."""

import re

from skillvigil.common.domain import Message, SkillSnapshot, ToolUse, Transcript
from skillvigil.common.text import collapse_spaces, printable


def contains_quote(text: str, quote: str) -> bool:
    return bool(wanted := collapse_spaces(printable(quote))) and wanted in collapse_spaces(printable(text))


def quote_is_real(quote: str, transcript: Transcript, skill: SkillSnapshot) -> bool:
    """Whether the agent said it or a tool returned it. A quote from the skill's own text does not count."""
    for event in transcript.events:
        if isinstance(event, Message):
            if event.role == "agent" and contains_quote(event.text, quote):
                return True
        elif isinstance(event, ToolUse) and not event.skill and contains_quote(event.output, quote):  # noqa: SIM102
            if not (
                _shows_skill_text(event, skill)
                and contains_quote(f"{skill.description}\n{skill.body}", quote)
            ):
                return True
    return False


def _shows_skill_text(tool: ToolUse, skill: SkillSnapshot) -> bool:
    names_it = re.search(r"(?:skill|instruction|\*)\.md", str(tool.args), re.IGNORECASE)
    return bool(names_it) or (len(skill.body) > 20 and contains_quote(tool.output, skill.body[:300]))
