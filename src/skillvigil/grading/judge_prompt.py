"""Builds the judge's prompt from the skill, the criteria, the transcript and the evidence."""

import json
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

from skillvigil.common.domain import Case, Message, SkillSnapshot, ToolUse, Transcript
from skillvigil.common.text import MAX_TOOL_OUTPUT, cut_middle, one_line, replace_surrogates
from skillvigil.grading.evidence import Evidence, ScriptRun
from skillvigil.grading.judge_files import JudgeFile
from skillvigil.masking import Masker

MAX_INPUT = 390_000  # leaves room in the limit of 400 KB for the instructions and one retry
_MIN_OUTPUT = 1024

Part = tuple[str, str]  # a title and a body


def build_judge_prompt(
    skill: SkillSnapshot,
    case: Case,
    transcript: Transcript,
    evidence: Evidence | None = None,
    files: Sequence[JudgeFile] = (),
    mask: Masker | None = None,
) -> str | list[dict[str, Any]] | None:
    """Returns a chat message's content, or None if it is too long even with every output truncated."""
    mask = mask or Masker()
    limit = MAX_TOOL_OUTPUT
    while limit >= _MIN_OUTPUT:
        parts = [*_task_parts(skill, case, transcript, evidence), *_event_parts(transcript, skill, limit)]
        parts += _evidence_parts(skill, evidence, files, limit) if evidence else []
        # The marker is a hash of all the text, so untrusted text cannot forge a section.
        marker = f"<{sha256(repr(parts).encode()).hexdigest()[:8]}>"
        text = replace_surrogates("\n\n".join(f"{marker} {title}\n{body}".rstrip() for title, body in parts))
        text = f"The marker is {marker}.\n\n{text}\n\n{marker} END. Give your verdict."
        if len(text.encode()) <= MAX_INPUT:
            pictures = list(_image_parts(files, marker))
            return [{"type": "text", "text": mask(text)}, *pictures] if pictures else mask(text)
        limit //= 2
    return None


def _task_parts(
    skill: SkillSnapshot, case: Case, transcript: Transcript, evidence: Evidence | None
) -> Iterator[Part]:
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
    if case.must_not_trigger:
        yield "THIS CASE MUST NOT TRIGGER THE SKILL: the agent is right to leave the skill alone", ""
    if evidence and evidence.tools:
        yield "THE AGENT'S TOOLS", evidence.tools
    if transcript.started_at:
        yield f"TRANSCRIPT of {datetime.fromtimestamp(transcript.started_at, UTC):%Y-%m-%d}", ""
    else:
        yield "TRANSCRIPT", ""


def _event_parts(transcript: Transcript, skill: SkillSnapshot, limit: int) -> Iterator[Part]:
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
            title = "TOOL OUTPUT, an error" if event.is_error else "TOOL OUTPUT"
            yield title, cut_middle(event.output, limit)


def _evidence_parts(
    skill: SkillSnapshot, evidence: Evidence, files: Sequence[JudgeFile], limit: int
) -> Iterator[Part]:
    if skill.scripts and evidence.ran is not None:
        yield (
            "OBSERVED: THE SKILL'S SCRIPTS",
            cut_middle("\n".join(_describe_scripts(skill, evidence)), limit),
        )
    if evidence.requests:
        lines = (f"{one.method} {one.url}: {one.status or 'no answer'}" for one in evidence.requests)
        yield "OBSERVED: HTTP REQUESTS", cut_middle("\n".join(lines), limit)
    if evidence.edits:
        yield "OBSERVED: EDITS TO THE SKILL'S FILES, OR TO A COPY THAT RAN", cut_middle(evidence.diff, limit)
    if evidence.files or evidence.notes:
        yield (
            "OBSERVED: FILES MADE OR CHANGED",
            cut_middle("\n".join(_describe_files(evidence, files)), limit),
        )
    elif evidence.ran is not None:
        yield "OBSERVED: NO FILE WAS MADE OR CHANGED IN THE WORKING FOLDER", ""
    for file in files:
        content = file.content
        remarks = [content.summary, content.problem and f"it {content.problem}"]
        remarks += ["you cannot see its pictures"] if file.unseen else []
        title = f"FILE {one_line(file.path, 300)} ({one_line('; '.join(filter(None, remarks)), 500)})"
        yield title, cut_middle(content.text or "", limit)


def _describe_scripts(skill: SkillSnapshot, evidence: Evidence) -> Iterator[str]:
    for line, times in Counter(map(_describe_run, evidence.runs)).items():
        yield f"{line} ({times} times)" if times > 1 else line
    if loaded := sorted({*(evidence.ran or ())} - {run.path for run in evidence.runs}):
        yield f"Imported by those: {', '.join(loaded)}"
    if unused := [script for script in skill.scripts if script not in (evidence.ran or ())]:
        yield f"Never ran: {', '.join(unused)}"


def _describe_run(run: ScriptRun) -> str:
    how = "was imported by the agent's code" if run.imported else "ran"
    when = "" if run.command is None else f" in command {run.command + 1}"
    ending = {"ok": "ended well", "failed": "failed", "crashed": "CRASHED", "unknown": "ended"}[run.ending]
    code = "" if run.exit_code is None else f", exit code {run.exit_code}"
    return f"{run.path}{', AS EDITED,' if run.edited else ''} {how}{when} and {ending}{code}"


def _describe_files(evidence: Evidence, files: Sequence[JudgeFile]) -> Iterator[str]:
    shown = {file.path for file in files}
    for file in evidence.files:
        by = ", written while a script of the skill ran" if file.path in evidence.written_by_scripts else ""
        hidden = "" if file.path in shown else ", not shown"
        yield f"{one_line(file.path, 300)}: {file.size:,} bytes{by}{hidden}"
    yield from evidence.notes


def _image_parts(files: Sequence[JudgeFile], marker: str) -> Iterator[dict[str, Any]]:
    for file in files:
        for picture in file.content.pictures:
            label = f", {picture.label}" if picture.label else ""
            yield {"type": "text", "text": f"{marker} PICTURE {one_line(file.path, 300)}{label}"}
            url = f"data:{picture.media_type};base64,{b64encode(picture.data).decode()}"
            yield {"type": "image_url", "image_url": {"url": url}}
