"""Decides which issues to open, update, reopen and close after a run."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal, get_args

from skillvigil.github import standing
from skillvigil.github.markers import Mark, Pair
from skillvigil.github.matching import Filed, match
from skillvigil.github.outage import Outage, find_outage, is_healthy
from skillvigil.github.posts import Issue
from skillvigil.records.formats import RunInfo, RunRecord, SkillRecord

REOPEN_WITHIN = timedelta(days=30)

# Most urgent first: if a publish reaches its write limit, the last steps are postponed.
Step = Literal["open", "reopen", "retitle", "fixed", "removed", "duplicate", "refresh", "dismissed"]


@dataclass(frozen=True, slots=True)
class Change:
    step: Step
    mark: Mark  # the issue's marker after the change
    filed: Filed | None = None  # None for a new issue
    subject: SkillRecord | Outage | None = None  # what is failing
    kept: int | None = None  # for a duplicate, the number of the issue that stays open


def decide(record: RunRecord, issues: Iterable[Issue], scope: str, now: datetime) -> list[Change]:
    """`issues` are those that skillvigil filed, including closed ones if `wants_closed_issues`."""
    run, time = record.run, standing.time_of(record.run)
    now = max(now, time or now)
    matches = match(record, issues, scope)
    outage = find_outage(record)
    changes = list(_decide_for_outage(record, outage, matches.outages, scope, now))
    for skill in record.skills:
        filed = matches.by_path.get(skill.path, [])
        if not any(standing.is_older(run, f.mark) for f in filed):
            changes += _decide_for_skill(run, skill, filed, outage, scope, now)
    removed = (f for f in _only_open(matches.removed) if not standing.is_older(run, f.mark))
    changes += (Change("removed", f.mark, f) for f in removed)
    changes.sort(key=lambda change: get_args(Step).index(change.step))
    return [replace(c, mark=replace(c.mark, time=time, workflow_run=run.workflow_run)) for c in changes]


def wants_closed_issues(record: RunRecord) -> bool:
    return any(skill.broken for skill in record.skills) or bool(find_outage(record))


def _decide_for_skill(
    run: RunInfo, skill: SkillRecord, filed: list[Filed], outage: Outage | None, scope: str, now: datetime
) -> Iterator[Change]:
    in_outage = outage.symptoms if outage else ()
    failing = [case for case in skill.cases if standing.proves_broken(case) and case.symptom not in in_outage]
    dismissed = _dismissed_by_symptom(filed)
    if reportable := [case for case in failing if case.symptom not in dismissed]:
        pairs = {(case.id, case.agent) for case in reportable}
        pairs.update(pair for f in _only_open(filed) for pair in _unresolved(run, skill, f.mark.pairs))
        all_must_pass = any(not f.mark.pairs for f in _only_open(filed)) and not standing.has_every_case(run)
        mark = Mark(
            kind="loose" if standing.is_loose(run, skill) else "skill",
            scope=scope,
            path=skill.path,
            name=skill.name,
            symptom=reportable[0].symptom,
            pairs=() if all_must_pass else tuple(sorted(pairs)),
        )
        yield from _report_failure(mark, {case.symptom for case in reportable}, skill, filed, now)
        return
    yield from (Change("fixed", f.mark, f) for f in _only_open(filed) if _is_fixed(run, skill, f.mark.pairs))
    if failing:
        closed = dismissed[failing[0].symptom]
        yield Change("dismissed", closed.mark, closed)


def _decide_for_outage(
    record: RunRecord, outage: Outage | None, filed: list[Filed], scope: str, now: datetime
) -> Iterator[Change]:
    run = record.run
    if any(standing.is_older(run, f.mark) for f in filed):
        return
    if not all(standing.looked_at(record, f.mark.path) for f in _only_open(filed)):
        return
    if not outage:
        yield from (Change("fixed", f.mark, f) for f in _only_open(filed) if is_healthy(record))
        return
    dismissed = _dismissed_by_symptom(filed)
    if reportable := [symptom for symptom in outage.symptoms if symptom not in dismissed]:
        mark = Mark(kind="outage", scope=scope, path=run.path, name="outage", symptom=reportable[0])
        yield from _report_failure(mark, reportable, outage, filed, now)
    else:
        closed = dismissed[outage.symptoms[0]]
        yield Change("dismissed", closed.mark, closed)


def _report_failure(
    mark: Mark, symptoms: Collection[str], subject: SkillRecord | Outage, filed: list[Filed], now: datetime
) -> Iterator[Change]:
    """Opens, reopens or updates one issue, and closes its duplicates."""
    if open_issues := _only_open(filed):
        kept = min(open_issues, key=lambda f: (f.mark.symptom not in symptoms, f.issue.number))
        if kept.mark.symptom in symptoms:
            yield Change("refresh", replace(mark, symptom=kept.mark.symptom), kept, subject)
        else:
            yield Change("retitle", mark, kept, subject)
        duplicates = (f for f in open_issues if f is not kept)
        yield from (Change("duplicate", f.mark, f, kept=kept.issue.number) for f in duplicates)
        return
    completed = (f for f in filed if not f.issue.dismissed)
    recent = [f for f in completed if f.issue.closed_at and now - f.issue.closed_at <= REOPEN_WITHIN]
    last = max(recent, key=lambda f: (f.issue.closed_at, f.issue.number), default=None)
    yield Change("reopen" if last else "open", mark, last, subject)


def _is_fixed(run: RunInfo, skill: SkillRecord, pairs: Sequence[Pair]) -> bool:
    if pairs and _passed_pairs(skill).issuperset(pairs):
        return True
    # If the issue names no case, or a case that was removed, the whole skill must pass.
    return standing.has_every_case(run) and standing.passes(skill) and not _unresolved(run, skill, pairs)


def _unresolved(run: RunInfo, skill: SkillRecord, pairs: Iterable[Pair]) -> set[Pair]:
    """The (case, agent) pairs that have neither passed nor been removed."""
    ids = {case.id for case in skill.cases}
    remaining = {pair for pair in pairs if pair[0] in ids or not standing.has_every_case(run)}
    return remaining - _passed_pairs(skill)


def _passed_pairs(skill: SkillRecord) -> set[Pair]:
    return {(case.id, case.agent) for case in skill.cases if standing.proves_fixed(case)}


def _dismissed_by_symptom(filed: Sequence[Filed]) -> dict[str, Filed]:
    """Maps symptoms to dismissed issues, except symptoms that also have an open issue."""
    wanted = {f.mark.symptom for f in _only_open(filed)}
    return {f.mark.symptom: f for f in filed if f.issue.dismissed and f.mark.symptom not in wanted}


def _only_open(filed: Iterable[Filed]) -> list[Filed]:
    return [f for f in filed if f.issue.is_open]
