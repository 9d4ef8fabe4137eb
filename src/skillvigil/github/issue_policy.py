"""The rules for which runs and cases count as evidence that a skill is broken, fixed or removed."""

from collections.abc import Callable, Collection
from datetime import datetime
from typing import Literal

from skillvigil.github.issue_markers import AwaitedSkill, CaseAgentPair, IssueMarker
from skillvigil.records.formats import CaseRecord, RunInfo, RunRecord, SkillRecord, parse_time

Cause = tuple[Literal["host", "file"], str]

MIN_SHARING = 3  # the skills that must fail for one cause to share an issue
_PULL_REQUEST_EVENTS = ("pull_request", "merge_group")


def reason_to_skip_issues(run: RunInfo, default_branch: str | None) -> str | None:
    """Returns why this run may not change issues, which describe only the default branch."""
    if run.probe == "only":
        return "the run only replayed probes"
    if run.http == "replay":
        return "the run used recordings in place of the services"
    if run.event.startswith(_PULL_REQUEST_EVENTS):
        return "the run is of a pull request"
    if run.ref and default_branch and run.ref != f"refs/heads/{default_branch}":
        return f"the run is of {run.ref}, and the default branch is {default_branch}"
    return None


def proves_broken(case: CaseRecord) -> bool:
    return case.status == "fail" and case.blame == "skill"


def pair_of(case: CaseRecord) -> CaseAgentPair:
    return case.id, case.agent


def cause_of(case: CaseRecord) -> Cause | None:
    """The host comes first, since a shared file that fails at a host only made the request."""
    if not proves_broken(case):
        return None
    return ("host", case.host) if case.host else ("file", case.shared_file) if case.shared_file else None


def passed_since(mark: IssueMarker) -> Callable[[CaseRecord], bool]:
    """A probe proves no fix. It counts only if it repeats a full pass that came after the failure."""

    def has_passed(case: CaseRecord) -> bool:
        if case.status != "pass" or case.via == "agent" or mark.passes:
            return case.status == "pass"
        full_pass = parse_time(case.history.last_pass_at) if case.history else None
        return bool(full_pass and mark.time and full_pass > mark.time)

    return has_passed


def all_cases_pass(skill: SkillRecord) -> bool:
    return {case.status for case in skill.cases} - {"skip"} == {"pass"}


def still_awaited(
    run: RunInfo, skill: SkillRecord, awaited: AwaitedSkill, is_settled: Callable[[CaseRecord], bool]
) -> tuple[CaseAgentPair, ...] | None:
    """Returns the pairs to go on waiting for, where empty means the whole skill, or None if none is left."""
    settled = {pair_of(case) for case in skill.cases if is_settled(case)}
    if not run.has_every_case:
        return (tuple(sorted(set(awaited.pairs) - settled)) or None) if awaited.pairs else ()
    ids = {case.id for case in skill.cases}
    left = {pair for pair in awaited.pairs if pair[0] in ids}
    if not awaited.pairs or len(left) < len(set(awaited.pairs)):
        # A missing case may have been renamed, or its file may be unreadable, so the others stand in for it.
        others = (c for c in skill.cases if c.status != "pass" and not _was_already_untested(c, awaited))
        left.update(map(pair_of, others))
        if not (left or settled):
            return awaited.pairs
    return tuple(sorted(left - settled)) or None


def _was_already_untested(case: CaseRecord, awaited: AwaitedSkill) -> bool:
    if awaited.untested is not None:
        return case.status in ("skip", "error") and case.id in awaited.untested
    return case.status == "skip" and (not awaited.pairs or case.skip_kind in ("login", "side-effects"))


def untested_ids(
    run: RunInfo, skill: SkillRecord, pairs: Collection[CaseAgentPair], earlier: tuple[str, ...] | None
) -> tuple[str, ...] | None:
    if not run.has_every_case:
        return earlier
    ids = {case.id for case in skill.cases if case.status in ("skip", "error")}
    return tuple(sorted(ids - {case for case, _ in pairs}))


def is_cases_only(run: RunInfo, skill: SkillRecord) -> bool:
    """Whether it is a folder of cases with no SKILL.md. Results without a run id never name files."""
    return bool(run.id) and not skill.file


def covers_path(record: RunRecord, path: str) -> bool:
    """Whether the run includes every skill at or under this path. A lost shard's skills count as errors."""
    return record.run.unfiltered and record.run.searched(path)


def skill_without_path(record: RunRecord) -> SkillRecord | None:
    """The skill at `.` in a run outside git. Paths are then relative to PATH, so its real path is unknown."""
    return None if record.run.commit else next((skill for skill in record.skills if skill.path == "."), None)


def is_older_than_marker(run: RunInfo, mark: IssueMarker) -> bool:
    return precedes(run, mark.workflow_run, milliseconds(mark.time) if mark.time else 0)


def precedes(run: RunInfo, workflow_run: int, started: int) -> bool:
    """Compares workflow run numbers before times: a re-run starts later but tests an earlier commit."""
    if run.workflow_run and workflow_run and run.workflow_run != workflow_run:
        return run.workflow_run < workflow_run
    time = run.start_time
    return bool(time and started and milliseconds(time) < started)


def milliseconds(time: datetime) -> int:
    return int(time.timestamp() * 1000)
