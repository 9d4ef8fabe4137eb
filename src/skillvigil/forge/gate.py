"""Which patches count as a repair. All pure."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from skillvigil.engine.planning.plan import Target
from skillvigil.errors import InputError
from skillvigil.forge.answers import hard_coded
from skillvigil.forge.files import Files, changes_between
from skillvigil.forge.patches import lines_changed
from skillvigil.records.formats import CaseRecord
from skillvigil.skills import frontmatter
from skillvigil.text import one_line

MAX_FILES = 4  # in one cycle


def broken(cases: Sequence[CaseRecord]) -> list[CaseRecord]:
    return [case for case in cases if case.status == "fail" and case.blame == "skill"]


def is_spoiled(case: CaseRecord) -> bool:
    """By a provider or the machine."""
    return case.status == "error" and case.blame != "case"


def still_broken(before: Sequence[CaseRecord], now: Sequence[CaseRecord]) -> list[CaseRecord]:
    keys = {(case.id, case.agent) for case in broken(before)}
    return [case for case in now if (case.id, case.agent) in keys and case.status != "pass"]


def left_open(
    first: Sequence[CaseRecord], before: Sequence[CaseRecord], after: Sequence[CaseRecord]
) -> list[CaseRecord]:
    """The cases that a patch must keep or mend, but whose run said nothing of the skill."""
    passing = (case for case in before if case.status in ("pass", "flaky"))
    deciding = {(case.id, case.agent) for case in (*passing, *broken(first))}
    return [case for case in after if is_spoiled(case) and (case.id, case.agent) in deciding]


def objection_to_patch(
    before: Files, after: Files, target: Target, answers: Mapping[str, str], max_lines: int
) -> str | None:
    """What can be seen without a run."""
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
    if found := hard_coded(before, after, answers):
        return f'it hard-codes "{one_line(found[0], 80)}", the expected answer of {found[1]}'
    rests_on_the_text = any(case.judged and not case.expect for case in target.cases)
    if (
        rests_on_the_text
        and not target.facts.unreadable
        and _criteria(before, name) != _criteria(after, name)
    ):
        return 'it changes what the judge goes by: "Done when", or else the description'
    return None


def objection_to_results(
    first: Sequence[CaseRecord], before: Sequence[CaseRecord], after: Sequence[CaseRecord]
) -> str | None:
    """`first` are the results with no patch at all, and `before` those with the patches accepted so far."""
    now = {(case.id, case.agent): case for case in after}
    for old in before:
        new = now.get((old.id, old.agent))
        if not new:
            return f"it loses the case {old.id}"
        if old.status in ("pass", "flaky") and new.status not in ("pass", "flaky"):
            return f"it breaks {old.id}, which passed: {new.reason}"
    left = still_broken(first, after)
    if left and len(left) >= len(still_broken(first, before)):
        return f"it mends no case: {left[0].id}: {left[0].reason}"
    return None


def _criteria(files: Files, name: str) -> object:
    try:
        text = frontmatter.split(files[name].as_read, Path(name))
    except (InputError, KeyError):
        return None
    beside = files["instruction.md"].as_read if "instruction.md" in files else ""
    return frontmatter.done_when(f"{text.body}\n\n{beside}") or text.fields.get("description")
