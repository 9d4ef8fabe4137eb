"""A change to an issue, and the steps of an issue's life that every kind of issue shares."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Literal

from skillvigil.github.issue_markers import IssueMarker
from skillvigil.github.issue_matching import FiledIssue
from skillvigil.github.issue_outage import Outage
from skillvigil.records.formats import RunInfo, RunRecord, SkillRecord, parse_time
from skillvigil.records.past_runs import PASSES_IF_IN_DOUBT

REOPEN_WITHIN = timedelta(days=30)
FLAPPING_RUNS = 10  # two reopenings within this many runs make an issue a flapping one

# Most urgent first: if a publish reaches its write limit, the last steps are postponed.
IssueAction = Literal[
    "open",
    "reopen",
    "extend",  # more skills join a list
    "retitle",
    "fixed",
    "removed",
    "continued",  # every listed skill that has not passed now has another issue
    "duplicate",
    "unmute",  # a pass ends a person's dismissal
    "refresh",
    "track",  # only the marker changes
    "dismissed",
]
CLOSING: tuple[IssueAction, ...] = ("fixed", "removed", "continued", "duplicate")


@dataclass(frozen=True, slots=True)
class SkillList:
    """The subject of an issue that lists skills, which its marker names."""

    others: tuple[int, ...] = ()  # the issues of skills that fail for the same cause, but had one already


@dataclass(frozen=True, slots=True)
class IssueChange:
    step: IssueAction
    mark: IssueMarker  # the issue's marker after the change
    filed: FiledIssue | None = None  # None for a new issue
    subject: SkillRecord | Outage | SkillList | None = None  # what the body is rewritten from
    kept: int | None = None  # for a duplicate, the number of the issue that stays open


@dataclass(frozen=True, slots=True)
class PublishedRun:
    record: RunRecord
    scope: str
    now: datetime

    @property
    def run(self) -> RunInfo:
        return self.record.run


def only_open(filed: Iterable[FiledIssue]) -> list[FiledIssue]:
    return [f for f in filed if f.issue.is_open]


def open_or_reopen(
    published: PublishedRun,
    mark: IssueMarker,
    subject: SkillRecord | Outage | SkillList,
    filed: Iterable[FiledIssue],
    failing: Sequence[SkillRecord] = (),
) -> IssueChange:
    """`failing` are the skills whose history can show flapping. Without any, the issue never flaps."""
    now = published.now
    completed = (f for f in filed if not f.issue.dismissed)
    recent = [f for f in completed if f.issue.closed_at and now - f.issue.closed_at <= REOPEN_WITHIN]
    last = max(recent, key=lambda f: (f.issue.closed_at, f.issue.number), default=None)
    if not last:
        return IssueChange("open", mark, None, subject)
    flapping = bool(failing and last.mark.reopened_at and _is_recent(last.mark.reopened_at, failing, now))
    mark = replace(
        mark,
        reopened_at=published.run.start_time or now,
        recovered_at=_last_recovery(last.mark, subject),
        hold="flapping" if flapping else mark.hold,
    )
    return IssueChange("reopen", mark, last, subject)


def update_open(
    mark: IssueMarker,
    subject: SkillRecord | Outage | SkillList,
    kept: FiledIssue,
    filed: Iterable[FiledIssue],
) -> Iterator[IssueChange]:
    """Rewrites one open issue, and closes the others as its duplicates."""
    mark = replace(mark, reopened_at=kept.mark.reopened_at, recovered_at=kept.mark.recovered_at)
    mark = replace(mark, hold=kept.mark.hold or mark.hold)
    yield IssueChange("refresh" if mark.symptom == kept.mark.symptom else "retitle", mark, kept, subject)
    duplicates = (f for f in only_open(filed) if f is not kept)
    yield from (IssueChange("duplicate", f.mark, f, kept=kept.issue.number) for f in duplicates)


def record_pass(published: PublishedRun, filed: FiledIssue) -> Iterator[IssueChange]:
    """Closes an open issue, or counts the pass if it is held. Ends the dismissal of a closed one."""
    mark, run = filed.mark, published.run
    is_same_run = run.workflow_run == mark.workflow_run if run.workflow_run else run.start_time == mark.time
    if filed.is_muted:
        yield IssueChange("unmute", replace(mark, unmuted=filed.issue.closed_at or published.now), filed)
    elif not filed.issue.is_open or (mark.passes and is_same_run):
        return  # a run that is published or attempted twice is one pass
    elif mark.hold and mark.passes + 1 < PASSES_IF_IN_DOUBT:
        yield IssueChange("track", replace(mark, passes=mark.passes + 1), filed)
    else:
        recovered_at = (run.start_time or published.now) if mark.kind == "skill" else None
        yield IssueChange("fixed", replace(mark, hold="", passes=0, recovered_at=recovered_at), filed)


def restart_passes(filed: FiledIssue, skills: Iterable[SkillRecord]) -> Iterator[IssueChange]:
    """A flaky or pending result ends a held issue's passes in a row. An untested run does not."""
    if filed.mark.passes and any(case.status in ("fail", "flaky") for s in skills for case in s.cases):
        yield IssueChange("track", replace(filed.mark, passes=0), filed)


def _last_recovery(closed: IssueMarker, subject: object) -> datetime | None:
    """If a person closed the issue, only the history can show that its cases have passed since."""
    cases = subject.cases if isinstance(subject, SkillRecord) else ()
    histories = (case.history for case in cases if (case.id, case.agent) in closed.pairs)
    passes = [parse_time(history.last_pass_at) if history else None for history in histories]
    later = [time for time in passes if time and closed.time and time > closed.time]
    return max(later) if later and later == passes else closed.recovered_at


def _is_recent(reopened_at: datetime, skills: Iterable[SkillRecord], now: datetime) -> bool:
    """Whether the last reopening is within FLAPPING_RUNS. If the history is too short, the time decides."""
    trends = [case.history.statuses for skill in skills for case in skill.cases if case.history]
    if all(len(trend) <= FLAPPING_RUNS for trend in trends):
        return now - reopened_at <= REOPEN_WITHIN
    steps = (enumerate(pairwise(trend[::-1][: FLAPPING_RUNS + 1])) for trend in trends)
    return any(ago and status == "fail" != before for trend in steps for ago, (status, before) in trend)
