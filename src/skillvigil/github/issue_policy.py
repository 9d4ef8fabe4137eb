"""The rules for which runs and cases count as evidence that a skill is broken, fixed or removed."""

from datetime import UTC, datetime
from pathlib import PurePosixPath

from skillvigil.github.issue_markers import IssueMarker
from skillvigil.records.formats import CaseRecord, RunInfo, RunRecord, SkillRecord

_PULL_REQUEST_EVENTS = ("pull_request", "merge_group")


def reason_to_skip_issues(run: RunInfo, default_branch: str | None) -> str | None:
    """Returns why this run may not change issues, which describe only the default branch."""
    if run.probe == "only":
        return "the run only replayed probes"
    if run.event.startswith(_PULL_REQUEST_EVENTS):
        return "the run is of a pull request"
    if run.ref and default_branch and run.ref != f"refs/heads/{default_branch}":
        return f"the run is of {run.ref}, and the default branch is {default_branch}"
    return None


def proves_broken(case: CaseRecord) -> bool:
    return case.status == "fail" and case.blame == "skill"


def proves_fixed(case: CaseRecord) -> bool:
    return case.status == "pass" and case.via == "agent"


def all_cases_pass(skill: SkillRecord) -> bool:
    tried = [case for case in skill.cases if case.status != "skip"]
    return bool(tried) and all(map(proves_fixed, tried))


def has_every_case(run: RunInfo) -> bool:
    return all(flag.startswith(("--skill ", "--changed-since ")) for flag in run.filters)


def is_cases_only(run: RunInfo, skill: SkillRecord) -> bool:
    """Whether it is a folder of cases with no SKILL.md. Results without a run id never name files."""
    return bool(run.id) and not skill.file


def covers_path(record: RunRecord, path: str) -> bool:
    """Whether the run includes every skill at or under this path. A lost shard's skills count as errors."""
    return record.run.unfiltered and PurePosixPath(path).is_relative_to(record.run.path)


def skill_without_path(record: RunRecord) -> SkillRecord | None:
    """The skill at `.` in a run outside git. Paths are then relative to PATH, so its real path is unknown."""
    return None if record.run.commit else next((skill for skill in record.skills if skill.path == "."), None)


def is_older_than_marker(run: RunInfo, mark: IssueMarker) -> bool:
    return precedes(run, mark.workflow_run, milliseconds(mark.time) if mark.time else 0)


def precedes(run: RunInfo, workflow_run: int, started: int) -> bool:
    """Compares workflow run numbers before times: a re-run starts later but tests an earlier commit."""
    if run.workflow_run and workflow_run and run.workflow_run != workflow_run:
        return run.workflow_run < workflow_run
    time = start_time(run)
    return bool(time and started and milliseconds(time) < started)


def milliseconds(time: datetime) -> int:
    return int(time.timestamp() * 1000)


def start_time(run: RunInfo) -> datetime | None:
    try:
        time = datetime.fromisoformat(run.started_at)
    except ValueError:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
