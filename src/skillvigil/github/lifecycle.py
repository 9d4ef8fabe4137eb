"""From a run and our issues to what should change. The table of docs/issues.md. Pure."""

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

# The most urgent first: what is past the limits of one publish is taken from the end.
Step = Literal["open", "reopen", "retitle", "fixed", "removed", "duplicate", "refresh", "dismissed"]


@dataclass(frozen=True, slots=True)
class Change:
    step: Step
    mark: Mark  # what the issue is about afterwards
    filed: Filed | None = None  # none for a new issue
    subject: SkillRecord | Outage | None = None  # what is failing
    kept: int | None = None  # the issue that a duplicate gives way to


def decide(record: RunRecord, issues: Iterable[Issue], scope: str, now: datetime) -> list[Change]:
    """`issues` are ours. Closed ones matter only if `wants_closed_issues`."""
    run = record.run
    now = max(now, standing.time_of(run) or now)
    matches = match(record, issues, scope)
    outage = find_outage(record)
    changes = list(_for_outage(record, outage, matches.outages, scope, now))
    for skill in record.skills:
        filed = matches.by_path.get(skill.path, [])
        if not any(standing.is_older(run, f.mark) for f in filed):
            changes += _for_skill(run, skill, filed, outage.symptoms if outage else (), scope, now)
    changes += (
        Change("removed", f.mark, f) for f in _open(matches.removed) if not standing.is_older(run, f.mark)
    )
    changes.sort(key=lambda change: get_args(Step).index(change.step))
    time = standing.time_of(run)
    return [replace(c, mark=replace(c.mark, time=time, workflow_run=run.workflow_run)) for c in changes]


def wants_closed_issues(record: RunRecord) -> bool:
    return any(skill.broken for skill in record.skills) or bool(find_outage(record))


def _for_skill(
    run: RunInfo,
    skill: SkillRecord,
    filed: Sequence[Filed],
    in_outage: Collection[str],
    scope: str,
    now: datetime,
) -> Iterator[Change]:
    failing = [case for case in skill.cases if standing.proves_broken(case) and case.symptom not in in_outage]
    dismissed = _dismissed(filed)
    news = [case for case in failing if case.symptom not in dismissed]
    if news:
        pairs = {(case.id, case.agent) for case in news}
        pairs.update(pair for f in _open(filed) for pair in _unsettled(run, skill, f.mark.pairs))
        needs_whole = any(not f.mark.pairs for f in _open(filed)) and not standing.has_every_case(run)
        mark = Mark(
            kind="loose" if standing.is_loose(run, skill) else "skill",
            scope=scope,
            path=skill.path,
            name=skill.name,
            symptom=news[0].symptom,
            pairs=() if needs_whole else tuple(sorted(pairs)),
        )
        yield from _report(mark, {case.symptom for case in news}, skill, filed, now)
        return
    yield from (Change("fixed", f.mark, f) for f in _open(filed) if _is_fixed(run, skill, f.mark.pairs))
    if failing:
        excuse = dismissed[failing[0].symptom]
        yield Change("dismissed", excuse.mark, excuse)


def _for_outage(
    record: RunRecord, outage: Outage | None, filed: Sequence[Filed], scope: str, now: datetime
) -> Iterator[Change]:
    run = record.run
    if any(standing.is_older(run, f.mark) for f in filed):
        return
    if not all(standing.looked_at(record, f.mark.path) for f in _open(filed)):
        return
    if not outage:
        yield from (Change("fixed", f.mark, f) for f in _open(filed) if is_healthy(record))
        return
    dismissed = _dismissed(filed)
    if news := [symptom for symptom in outage.symptoms if symptom not in dismissed]:
        mark = Mark(kind="outage", scope=scope, path=run.path, name="outage", symptom=news[0])
        yield from _report(mark, news, outage, filed, now)
    else:
        excuse = dismissed[outage.symptoms[0]]
        yield Change("dismissed", excuse.mark, excuse)


def _report(
    mark: Mark,
    symptoms: Collection[str],
    subject: SkillRecord | Outage,
    filed: Sequence[Filed],
    now: datetime,
) -> Iterator[Change]:
    """Leaves exactly one issue open."""
    if already := _open(filed):
        kept = min(already, key=lambda f: (f.mark.symptom not in symptoms, f.issue.number))
        if kept.mark.symptom in symptoms:
            yield Change("refresh", replace(mark, symptom=kept.mark.symptom), kept, subject)
        else:
            yield Change("retitle", mark, kept, subject)
        for other in already:
            if other is not kept:
                yield Change("duplicate", other.mark, other, kept=kept.issue.number)
        return
    recent = [
        f
        for f in filed
        if not f.issue.dismissed and f.issue.closed_at and now - f.issue.closed_at <= REOPEN_WITHIN
    ]
    last = max(recent, key=lambda f: (f.issue.closed_at, f.issue.number), default=None)
    yield Change("reopen" if last else "open", mark, last, subject)


def _is_fixed(run: RunInfo, skill: SkillRecord, pairs: Sequence[Pair]) -> bool:
    if pairs and _passed(skill).issuperset(pairs):
        return True
    # The issue names no case, or one that has been removed since: then the whole skill must pass.
    return standing.has_every_case(run) and standing.passes(skill) and not _unsettled(run, skill, pairs)


def _unsettled(run: RunInfo, skill: SkillRecord, pairs: Iterable[Pair]) -> set[Pair]:
    """Those that neither pass now nor have been removed."""
    ids = {case.id for case in skill.cases}
    remaining = {pair for pair in pairs if pair[0] in ids or not standing.has_every_case(run)}
    return remaining - _passed(skill)


def _passed(skill: SkillRecord) -> set[Pair]:
    return {(case.id, case.agent) for case in skill.cases if standing.proves_fixed(case)}


def _dismissed(filed: Sequence[Filed]) -> dict[str, Filed]:
    """By symptom. An issue that is open for a symptom outweighs one that was dismissed for it."""
    wanted = {f.mark.symptom for f in _open(filed)}
    return {f.mark.symptom: f for f in filed if f.issue.dismissed and f.mark.symptom not in wanted}


def _open(filed: Iterable[Filed]) -> list[Filed]:
    return [f for f in filed if f.issue.is_open]
