"""Decides whether a patch is accepted as a repair."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from skillvigil.common.errors import InputError
from skillvigil.common.text import one_line
from skillvigil.forge.folder_contents import Files, changes_between
from skillvigil.forge.portability import newly_unportable
from skillvigil.forge.run_cases import is_untested
from skillvigil.planning.plan import Target
from skillvigil.records.formats import CaseRecord
from skillvigil.repair.hard_coded_answers import find_hard_coded_answer
from skillvigil.repair.patches import lines_changed
from skillvigil.skills import frontmatter

MAX_FILES = 4  # in one cycle
_Cases = Sequence[CaseRecord]


def broken_cases(cases: _Cases) -> list[CaseRecord]:
    return [case for case in cases if case.status == "fail" and case.blame == "skill"]


def still_broken(before: _Cases, now: _Cases) -> list[CaseRecord]:
    keys = {(case.id, case.agent) for case in broken_cases(before)}
    return [case for case in now if (case.id, case.agent) in keys and case.status != "pass"]


def untested_required(first: _Cases, before: _Cases, after: _Cases) -> list[CaseRecord]:
    """The cases that a patch must fix or keep passing, but that could not be tested."""
    passing = (case for case in before if case.status in ("pass", "flaky"))
    required = {(case.id, case.agent) for case in (*passing, *broken_cases(first))}
    return [case for case in after if is_untested(case) and (case.id, case.agent) in required]


def check_patch(
    before: Files, after: Files, target: Target, answers: Mapping[str, str], max_lines: int
) -> str | None:
    changes, name = changes_between(before, after), target.skill.file.name
    if not changes:
        return "it changes nothing"
    if name not in after:
        return f"it removes {name}"
    for path, new in changes.items():
        if any(file and file.text is None for file in (before.get(path), new)):
            return f"{path} is not a text file"
    if len(changes) > MAX_FILES:
        return f"it changes {len(changes)} files, past the limit of {MAX_FILES}"
    if (lines := lines_changed(before, after)) > max_lines:
        return f"it changes {lines:,} lines, past the limit of {max_lines:,}"
    if found := find_hard_coded_answer(before, after, answers):
        return f'it hard-codes "{one_line(found[0], 80)}", the expected answer of {found[1]}'
    if relied_on := newly_unportable(before, after):
        return f"it relies on {relied_on}, which only a trial provides"
    judged_by_text = not target.facts.unreadable and any(c.judged and not c.expect for c in target.cases)
    if judged_by_text and _judge_criteria(before, name) != _judge_criteria(after, name):
        return 'it changes what the judge goes by: "Done when", or else the description'
    return None


def check_results(first: _Cases, before: _Cases, after: _Cases) -> str | None:
    """`first` are the results with no patch at all, and `before` those with the patches accepted so far."""
    now = {(case.id, case.agent): case for case in after}
    for old in before:
        new = now.get((old.id, old.agent))
        if not new:
            return f"it loses the case {old.id}"
        if old.status in ("pass", "flaky") and new.status not in ("pass", "flaky"):
            return f"it breaks {old.id}, which passed: {new.reason}"
    remaining = still_broken(first, after)
    if remaining and len(remaining) >= len(still_broken(first, before)):
        return f"it mends no case: {remaining[0].id}: {remaining[0].reason}"
    return None


def _judge_criteria(files: Files, name: str) -> object:
    try:
        text = frontmatter.split(files[name].normalized_text, Path(name))
    except (InputError, KeyError):
        return None
    instructions = files["instruction.md"].normalized_text if "instruction.md" in files else ""
    return frontmatter.done_when(f"{text.body}\n\n{instructions}") or text.fields.get("description")
