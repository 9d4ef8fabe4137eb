"""Formats the bodies of the issues that list skills."""

from collections.abc import Iterator

from skillvigil.common.text import pluralize
from skillvigil.github.issue_changes import SkillList
from skillvigil.github.issue_markers import IssueMarker, ListedSkill
from skillvigil.github.issue_policy import cause_of, pair_of
from skillvigil.records.formats import CaseRecord, RunRecord
from skillvigil.reports import wording
from skillvigil.reports.escaping import inline
from skillvigil.reports.markdown import case_blocks
from skillvigil.reports.statistics_text import format_time

_MAX_CASES = 5  # shown for one skill
_REMEDIES = {
    "requirement": "Give the skill what it needs, or set `skip` for it in skillvigil.yml.",
    "skip": "Rewrite the case so that the judge can tell whether the skill worked.",
    "flaky": "Fix what makes the skill unreliable, or make the case's expectations more exact.",
    "case": "Fix the case. `skillvigil lint` may show what is wrong with it.",
    "agent": "Check the agent's key and model, and that the skill's description leads the agent to use it.",
    "judge": "Check the judge's key and model.",
    "environment": "Repair the runner or the service. If that is gone for good, change or remove the skill.",
}


def shared_blocks(mark: IssueMarker, subject: SkillList, record: RunRecord) -> Iterator[str]:
    place = f"{'at the host' if mark.kind == 'host' else 'in the file'} **{inline(mark.name)}**"
    yield f"This is the one issue for {pluralize(len(mark.skills), 'skill')} that failed {place}."
    if subject.others:
        numbers = ", ".join(f"#{number}" for number in subject.others[:50])
        yield f"Skills that fail there too, but already had an issue: {numbers}."
    listed = _with_cases(mark, record)
    failures = (
        (s, case) for s, cases in listed for case in cases if cause_of(case) == (mark.kind, mark.name)
    )
    if example := min(failures, key=lambda entry: not entry[1].change, default=None):
        yield "## Proof"
        yield from case_blocks(f"{example[0].name} / {wording.case_title(record, example[1])}", example[1])
    yield "## Skills"
    for skill, cases in listed:
        lines = (_case_line(record, case) for case in cases[:_MAX_CASES])
        yield "\n".join([_skill_line(skill, "failing", cases), *lines])


def untested_blocks(mark: IssueMarker, record: RunRecord) -> Iterator[str]:
    yield (
        f"The latest runs gave no clear result for {pluralize(len(mark.skills), 'skill')}. "
        "A skill that is listed here could be broken without anyone hearing of it."
    )
    for skill, cases in _with_cases(mark, record):
        remedies = (
            f"  - What to do: {remedy}" for remedy in dict.fromkeys(filter(None, map(_remedy, cases)))
        )
        lines = (_case_line(record, case) for case in cases[:_MAX_CASES])
        yield "\n".join([_skill_line(skill, "untested", cases), *lines, *remedies])


def _with_cases(mark: IssueMarker, record: RunRecord) -> list[tuple[ListedSkill, list[CaseRecord]]]:
    """Each listed skill, with this run's results for the cases that it is listed for."""
    cases = {skill.path: skill.cases for skill in record.skills}
    return [
        (
            skill,
            [case for case in cases.get(skill.path, ()) if not skill.pairs or pair_of(case) in skill.pairs],
        )
        for skill in mark.skills
    ]


def _skill_line(skill: ListedSkill, state: str, cases: list[CaseRecord]) -> str:
    since = f", {state} since {inline(format_time(skill.since))}" if skill.since else ""
    more = f"; the first {_MAX_CASES} of {len(cases):,} cases" if len(cases) > _MAX_CASES else ""
    return f"- **{inline(skill.name)}** ({inline(skill.path)}){since}{more if cases else '; not in this run'}"


def _case_line(record: RunRecord, case: CaseRecord) -> str:
    blame = f", blame: {case.blame}" if case.blame not in (None, "skill") else ""
    return (
        f"  - {inline(wording.case_title(record, case))} ({case.status}{blame}): {inline(case.reason, 300)}"
    )


def _remedy(case: CaseRecord) -> str | None:
    if case.status == "skip":
        return {"requirement": _REMEDIES["requirement"], "case": _REMEDIES["skip"]}.get(case.skip_kind or "")
    return _REMEDIES.get("flaky" if case.status == "flaky" else case.blame or "")
