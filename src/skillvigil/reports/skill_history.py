"""A skill's trend and the time of its last test, from the histories of its cases."""

from collections.abc import Iterable
from itertools import zip_longest

from skillvigil.common.domain import STATUSES_WORST_FIRST, Status
from skillvigil.records.formats import CaseRecord, RunInfo, SkillRecord


def case_trend(case: CaseRecord) -> tuple[Status, ...]:
    """The oldest first, and this run's last. Earlier releases left errors and skips out of the history."""
    past = case.history.statuses if case.history else ()
    return past if past[-1:] == (case.status,) else (*past, case.status)


def skill_trend(skill: SkillRecord) -> list[Status]:
    """The worst status of the skill's cases in each run, the oldest first."""
    newest_first = zip_longest(*(reversed(case_trend(case)) for case in skill.cases), fillvalue="skip")
    worst = [min(statuses, key=STATUSES_WORST_FIRST.index) for statuses in newest_first]
    return worst[::-1] or [skill.status]


def last_tested(skill: SkillRecord, run: RunInfo) -> str | None:
    """None if no test is on record. A case that cannot be tested holds the skill's time back."""
    if skill.status not in ("error", "skip"):
        return run.started_at or None
    untested = (case for case in skill.cases if case.status == skill.status)
    times = [(case.history and case.history.last_tested_at) or "" for case in untested] or [""]
    return (min(times) if skill.status == "error" else max(times)) or None


def untested_since(cases: Iterable[CaseRecord]) -> str | None:
    """The earliest such time. A case's first run does not count, because it says nothing new."""
    histories = (case.history for case in cases if case.history and len(case.history.statuses) > 1)
    return min((past.untested_since for past in histories if past.untested_since), default=None)


def is_pending(skill: SkillRecord) -> bool:
    """Whether every failure of the skill still waits for the next run to confirm it."""
    return skill.status == "fail" and all(case.pending for case in skill.cases if case.status == "fail")
