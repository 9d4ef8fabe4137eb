"""Decides which issues to open, update, reopen and close after a run."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal, get_args

from skillvigil.github import issue_policy
from skillvigil.github.issue_markers import CaseAgentPair, IssueMarker
from skillvigil.github.issue_matching import FiledIssue, match_issues
from skillvigil.github.issue_models import Issue
from skillvigil.github.issue_outage import Outage, find_outage, is_healthy
from skillvigil.records.formats import RunInfo, RunRecord, SkillRecord

REOPEN_WITHIN = timedelta(days=30)

# Most urgent first: if a publish reaches its write limit, the last steps are postponed.
IssueAction = Literal["open", "reopen", "retitle", "fixed", "removed", "duplicate", "refresh", "dismissed"]


@dataclass(frozen=True, slots=True)
class IssueChange:
    step: IssueAction
    mark: IssueMarker  # the issue's marker after the change
    filed: FiledIssue | None = None  # None for a new issue
    subject: SkillRecord | Outage | None = None  # what is failing
    kept: int | None = None  # for a duplicate, the number of the issue that stays open


def decide_changes(
    record: RunRecord, issues: Iterable[Issue], scope: str, now: datetime
) -> list[IssueChange]:
    """`issues` are those that skillvigil filed, including closed ones if `wants_closed_issues`."""
    run, time = record.run, issue_policy.start_time(record.run)
    now = max(now, time or now)
    matches = match_issues(record, issues, scope)
    outage = find_outage(record)
    changes = list(_decide_for_outage(record, outage, matches.outages, scope, now))
    for skill in record.skills:
        filed = matches.by_path.get(skill.path, [])
        if not any(issue_policy.is_older_than_marker(run, f.mark) for f in filed):
            changes += _decide_for_skill(run, skill, filed, outage, scope, now)
    removed = (f for f in _only_open(matches.removed) if not issue_policy.is_older_than_marker(run, f.mark))
    changes += (IssueChange("removed", f.mark, f) for f in removed)
    changes.sort(key=lambda change: get_args(IssueAction).index(change.step))
    return [replace(c, mark=replace(c.mark, time=time, workflow_run=run.workflow_run)) for c in changes]


def needs_closed_issues(record: RunRecord) -> bool:
    return any(skill.broken for skill in record.skills) or bool(find_outage(record))


def _decide_for_skill(
    run: RunInfo,
    skill: SkillRecord,
    filed: list[FiledIssue],
    outage: Outage | None,
    scope: str,
    now: datetime,
) -> Iterator[IssueChange]:
    in_outage = outage.symptoms if outage else ()
    failing = [
        case for case in skill.cases if issue_policy.proves_broken(case) and case.symptom not in in_outage
    ]
    dismissed = _dismissed_by_symptom(filed)
    if reportable := [case for case in failing if case.symptom not in dismissed]:
        pairs = {(case.id, case.agent) for case in reportable}
        pairs.update(pair for f in _only_open(filed) for pair in _unresolved(run, skill, f.mark.pairs))
        all_must_pass = any(not f.mark.pairs for f in _only_open(filed)) and not issue_policy.has_every_case(
            run
        )
        mark = IssueMarker(
            kind="loose" if issue_policy.is_cases_only(run, skill) else "skill",
            scope=scope,
            path=skill.path,
            name=skill.name,
            symptom=reportable[0].symptom,
            pairs=() if all_must_pass else tuple(sorted(pairs)),
        )
        yield from _report_failure(mark, {case.symptom for case in reportable}, skill, filed, now)
        return
    yield from (
        IssueChange("fixed", f.mark, f) for f in _only_open(filed) if _is_fixed(run, skill, f.mark.pairs)
    )
    if failing:
        closed = dismissed[failing[0].symptom]
        yield IssueChange("dismissed", closed.mark, closed)


def _decide_for_outage(
    record: RunRecord, outage: Outage | None, filed: list[FiledIssue], scope: str, now: datetime
) -> Iterator[IssueChange]:
    run = record.run
    if any(issue_policy.is_older_than_marker(run, f.mark) for f in filed):
        return
    if not all(issue_policy.covers_path(record, f.mark.path) for f in _only_open(filed)):
        return
    if not outage:
        yield from (IssueChange("fixed", f.mark, f) for f in _only_open(filed) if is_healthy(record))
        return
    dismissed = _dismissed_by_symptom(filed)
    if reportable := [symptom for symptom in outage.symptoms if symptom not in dismissed]:
        mark = IssueMarker(kind="outage", scope=scope, path=run.path, name="outage", symptom=reportable[0])
        yield from _report_failure(mark, reportable, outage, filed, now)
    else:
        closed = dismissed[outage.symptoms[0]]
        yield IssueChange("dismissed", closed.mark, closed)


def _report_failure(
    mark: IssueMarker,
    symptoms: Collection[str],
    subject: SkillRecord | Outage,
    filed: list[FiledIssue],
    now: datetime,
) -> Iterator[IssueChange]:
    """Opens, reopens or updates one issue, and closes its duplicates."""
    if open_issues := _only_open(filed):
        kept = min(open_issues, key=lambda f: (f.mark.symptom not in symptoms, f.issue.number))
        if kept.mark.symptom in symptoms:
            yield IssueChange("refresh", replace(mark, symptom=kept.mark.symptom), kept, subject)
        else:
            yield IssueChange("retitle", mark, kept, subject)
        duplicates = (f for f in open_issues if f is not kept)
        yield from (IssueChange("duplicate", f.mark, f, kept=kept.issue.number) for f in duplicates)
        return
    completed = (f for f in filed if not f.issue.dismissed)
    recent = [f for f in completed if f.issue.closed_at and now - f.issue.closed_at <= REOPEN_WITHIN]
    last = max(recent, key=lambda f: (f.issue.closed_at, f.issue.number), default=None)
    yield IssueChange("reopen" if last else "open", mark, last, subject)


def _is_fixed(run: RunInfo, skill: SkillRecord, pairs: Sequence[CaseAgentPair]) -> bool:
    if pairs and _passed_pairs(skill).issuperset(pairs):
        return True
    # If the issue names no case, or a case that was removed, the whole skill must pass.
    return (
        issue_policy.has_every_case(run)
        and issue_policy.all_cases_pass(skill)
        and not _unresolved(run, skill, pairs)
    )


def _unresolved(run: RunInfo, skill: SkillRecord, pairs: Iterable[CaseAgentPair]) -> set[CaseAgentPair]:
    """The (case, agent) pairs that have neither passed nor been removed."""
    ids = {case.id for case in skill.cases}
    remaining = {pair for pair in pairs if pair[0] in ids or not issue_policy.has_every_case(run)}
    return remaining - _passed_pairs(skill)


def _passed_pairs(skill: SkillRecord) -> set[CaseAgentPair]:
    return {(case.id, case.agent) for case in skill.cases if issue_policy.proves_fixed(case)}


def _dismissed_by_symptom(filed: Sequence[FiledIssue]) -> dict[str, FiledIssue]:
    """Maps symptoms to dismissed issues, except symptoms that also have an open issue."""
    wanted = {f.mark.symptom for f in _only_open(filed)}
    return {f.mark.symptom: f for f in filed if f.issue.dismissed and f.mark.symptom not in wanted}


def _only_open(filed: Iterable[FiledIssue]) -> list[FiledIssue]:
    return [f for f in filed if f.issue.is_open]
