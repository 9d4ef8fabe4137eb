"""Describes script runs, edits to the skill, files and notes, in wording that all reports share."""

from collections import defaultdict
from collections.abc import Iterator

from skillvigil.common.text import one_line, pluralize
from skillvigil.records.formats import CaseRecord, RunRecord, SkillRecord
from skillvigil.reports.wording import Entry, entries

_MAX_FILES = 20


def scripts_ran(skill: SkillRecord) -> str:
    """Says how many of the skill's scripts ran in any case. Runs by a probe count too."""
    has_trials = any(case.trials for case in skill.cases)
    return _describe_count([script.ran for script in skill.scripts]) if skill.scripts and has_trials else ""


def scripts_ran_in(skill: SkillRecord, case: CaseRecord) -> str:
    if not skill.scripts or not case.trials:
        return ""
    ran = case.scripts_ran
    return _describe_count([None if ran is None else script.path in ran for script in skill.scripts])


def _describe_count(ran: list[bool | None]) -> str:
    share = f"{ran.count(True):,} of {len(ran):,} scripts ran"
    if None not in ran:
        return share
    return f"at least {share}" if any(ran) else "script runs were not observed"


def changes_not_run(record: RunRecord) -> Iterator[tuple[str, str]]:
    """A skill's path and a sentence, for each changed script that no case was seen to run."""
    for skill in record.skills:
        ran = {script.path: script.ran for script in skill.scripts}
        for path in skill.changed_scripts:
            name = one_line(path, 300)
            if ran.get(path) is None:
                yield skill.path, f"{name} changed, and whether any case ran it was not observed."
            elif not ran[path]:
                why = " The skill was skipped." if skill.status == "skip" else ""
                yield skill.path, f"{name} changed, but no case ran it, so the change was not run.{why}"


def evidence_unless_diff(case: CaseRecord) -> str:
    """Returns the evidence, unless it only repeats the diff, possibly truncated."""
    is_diff = case.diff and case.diff.startswith(case.evidence.partition("\n[... ")[0])
    return "" if is_diff else case.evidence


def first_evidence(group: list[Entry]) -> str:
    return next((case.evidence for _, case in group if case.evidence), "")


def passes_with_edits(record: RunRecord) -> Iterator[Entry]:
    return ((skill, case) for skill, case in entries(record, "pass") if case.diff)


def file_lines(case: CaseRecord, limit: int = _MAX_FILES) -> list[str]:
    lines = [
        f"{one_line(file.path, 120)} ({pluralize(file.size, 'byte')}{'' if file.kept else ', not kept'})"
        for file in case.files[:limit]
    ]
    return [*lines, f"and {len(case.files) - limit:,} more, in results.json"] if case.files[limit:] else lines


def by_note(record: RunRecord) -> dict[str, list[Entry]]:
    """Groups the cases that reports do not show individually by their notes."""
    groups: dict[str, list[Entry]] = defaultdict(list)
    for skill, case in entries(record, "error", "pass", "skip"):
        for note in case.notes:
            groups[note].append((skill, case))
    return groups
