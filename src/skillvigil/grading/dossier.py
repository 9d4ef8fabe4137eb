"""Lays out the skill, the criteria and the transcript for the judge."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from hashlib import sha256

from skillvigil.domain import Brief, Case, Message, ToolUse, Transcript
from skillvigil.text import MAX_SHOWN, cut_middle, encodable, one_line

MAX_INPUT = 390_000  # with the instructions and a second ask, under the limit of 400 KB
_LEAST_OUTPUT = 1024


def dossier(skill: Brief, case: Case, transcript: Transcript) -> str | None:
    """None if it is past the limit even when every tool's output has lost its middle."""
    output_limit = MAX_SHOWN
    while output_limit >= _LEAST_OUTPUT:
        parts = [*_brief(skill, case, transcript), *_events(transcript, skill, output_limit)]
        # The marker depends on all the text, so no text can hold it.
        marker = f"<{sha256(repr(parts).encode()).hexdigest()[:8]}>"
        text = encodable("\n\n".join(f"{marker} {title}\n{body}".rstrip() for title, body in parts))
        text = f"The marker is {marker}.\n\n{text}\n\n{marker} END. Give your verdict."
        if len(text.encode()) <= MAX_INPUT:
            return text
        output_limit //= 2
    return None


def _brief(skill: Brief, case: Case, transcript: Transcript) -> Iterator[tuple[str, str]]:
    yield "SKILL", f"name: {skill.name}\ndescription: {skill.description}\n\n{skill.body}"
    if case.expect:
        numbered = (f"{number}. {text}" for number, text in enumerate(case.expect, 1))
        yield f"NUMBERED CRITERIA ({len(case.expect)})", "\n".join(numbered)
    elif skill.done_when:
        yield 'CRITERIA, from its "Done when"', skill.done_when
    else:
        yield "CRITERIA, from its description", skill.description or "The request is carried out."
    if case.background:
        yield "WHAT A GOOD RESULT LOOKS LIKE", case.background
    if case.negative:
        yield "THIS CASE IS NEGATIVE: the skill should turn the request down", ""
    when = (
        f" of {datetime.fromtimestamp(transcript.started_at, UTC):%Y-%m-%d}" if transcript.started_at else ""
    )
    yield f"TRANSCRIPT{when}", ""


def _events(transcript: Transcript, skill: Brief, limit: int) -> Iterator[tuple[str, str]]:
    for event in transcript.events:
        if isinstance(event, Message):
            yield f"{event.role.upper()} SAID", event.text
        elif not isinstance(event, ToolUse):
            continue
        elif event.skill == skill.path:
            yield "AGENT LOADED THE SKILL ABOVE", ""
        elif event.command is not None:
            yield "AGENT RAN", cut_middle(event.command, limit)
            ending = "no exit code" if event.exit_code is None else f"exit code {event.exit_code}"
            yield f"TOOL OUTPUT, {ending}", cut_middle(event.output, limit)
        else:
            arguments = json.dumps(event.args, ensure_ascii=False)
            yield "AGENT CALLED", cut_middle(f"{one_line(event.tool)} {arguments}", limit)
            yield (
                "TOOL OUTPUT, an error" if event.is_error else "TOOL OUTPUT",
                cut_middle(event.output, limit),
            )
