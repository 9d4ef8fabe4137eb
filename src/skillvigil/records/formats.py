"""The formats of `plan.json`, `trial.json` and `results.json`. Add fields; never rename or drop one."""

from collections import Counter
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

from pydantic import Field, computed_field

from skillvigil.common.domain import (
    STATUSES_WORST_FIRST,
    Blame,
    CheckResult,
    Fault,
    NetworkMode,
    Outcome,
    SkipKind,
    Status,
    Symptom,
    Usage,
    Verdict,
)
from skillvigil.common.errors import Exit
from skillvigil.grading.evidence import Evidence, Host, MadeFile
from skillvigil.records.confidence_intervals import Estimate
from skillvigil.trial.repeats import RepeatRule

FORMAT = 1
_UNWANTED_SKIPS = ("requirement", "budget", "case", "probe")  # of cases that were meant to be tested


def parse_time(text: str | None) -> datetime | None:
    """Returns None for a stored time that is missing, damaged or absurd."""
    try:
        time = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    return time.replace(tzinfo=time.tzinfo or UTC) if 1970 < time.year < 9000 else None


@dataclass(frozen=True, slots=True, kw_only=True)
class RunInfo:
    id: str
    started_at: str  # ISO 8601, UTC
    commit: str | None = None
    ref: str = ""  # `ref` and `event` come from GitHub Actions
    event: str = ""
    workflow_run: int = 0  # the Actions run id, which is the same for every attempt
    attempt: int = 0
    path: str = "."  # PATH, relative to the repository root
    filters: tuple[str, ...] = ()  # the flags that selected skills or cases
    shard: tuple[int, int] | None = None
    agents: tuple[str, ...] = ("builtin",)
    model: str = ""
    judge_model: str = ""
    sandbox: str = "none"
    confirm: int = 2
    repeat: int = 1
    probe: str = "off"
    http: str = "live"
    against: str | None = None  # the commit at which failing cases were run again
    command: str = "skillvigil run"  # the rerun command, without the selection flags
    notes: tuple[str, ...] = ()
    duration_sec: float = 0
    provisional: bool = False  # a placeholder for shards' results, replaced by any that arrive
    cancelled: bool = False
    unsearched: tuple[str, ...] = ()  # the folders in which skills could not be looked for
    namesakes: tuple[str, ...] | None = None  # the names that several skills under PATH have; None if unknown

    @property
    def unfiltered(self) -> bool:
        return not self.filters and (self.shard is None or self.shard[1] == 1)

    @property
    def has_every_case(self) -> bool:
        """Whether each skill in the run comes with all of its cases."""
        return all(flag.startswith(("--skill ", "--changed-since ")) for flag in self.filters)

    @property
    def start_time(self) -> datetime | None:
        return parse_time(self.started_at)

    def searched(self, path: str) -> bool:
        """Whether a skill at this path would have been found, before any filter was applied."""
        is_under = PurePosixPath(path).is_relative_to
        return is_under(self.path) and not any(map(is_under, self.unsearched))


@dataclass(frozen=True, slots=True, kw_only=True)
class PlannedCase:
    id: str
    prompt: str = ""
    expect: tuple[str, ...] = ()
    background: str = ""
    negative: bool = False
    judged: bool = True
    needs_script: bool = False
    should_trigger: bool | None = None
    decided: Outcome | None = None  # set if the outcome is known without a trial


@dataclass(frozen=True, slots=True, kw_only=True)
class PlannedSkill:
    name: str
    path: str
    file: str = ""  # its SKILL.md, relative to the repository root
    shard: int = 1
    cases: tuple[PlannedCase, ...] = ()
    scripts: tuple[str, ...] = ()  # relative to its folder
    changed_scripts: tuple[str, ...] = ()  # with `--changed-since`
    owners: tuple[str, ...] = ()  # from CODEOWNERS, with `owners: true`


@dataclass(frozen=True, slots=True, kw_only=True)
class PlanRecord:
    format: int = FORMAT
    run: RunInfo
    skills: tuple[PlannedSkill, ...]
    elsewhere: tuple[PlannedSkill, ...] = ()  # in other shards, so that a merge knows what is missing


@dataclass(frozen=True, slots=True)
class ProbeStep:
    command: str
    exit_code: int | None = None
    shape: tuple[str, ...] = ()  # empty for a command that only prepares the others


@dataclass(frozen=True, slots=True)
class Probe:
    fingerprint: str
    passed_at: int  # seconds since the epoch
    steps: tuple[ProbeStep, ...]
    checks: tuple[str, ...] | None = None  # the ids of those that the commands satisfied; None if unknown


@dataclass(frozen=True, slots=True, kw_only=True)
class History:
    statuses: tuple[Status, ...]  # the oldest first, ending with this run's unless it only replayed probes
    tokens: tuple[int, ...]
    failing_since: str | None = None
    last_pass_at: str | None = None
    last_pass_commit: str | None = None
    last_tested_at: str | None = None  # the last run that passed it, by probe too, or failed it
    untested_since: str | None = None  # the first of the latest runs in a row that ended as `error` or `skip`
    inconclusive_since: str | None = None  # set after enough runs without a clear result for an issue
    noisy: bool = False  # flaky results are common among the repository's healthy cases


@dataclass(frozen=True, slots=True)
class Change:
    """What has changed since a failing case was recorded."""

    source: Literal["service", "skill"]
    recorded: str  # the date of the recording
    details: tuple[str, ...] = ()  # how the service's answers differ, or how the skill fails on the recording


@dataclass(frozen=True, slots=True, kw_only=True)
class Gain:
    """Each figure with the skill minus the same without it. Tokens and seconds are the agent's, per trial."""

    with_skill: tuple[int, int]  # passes and trials
    without_skill: tuple[int, int]
    pass_rate: Estimate
    tokens: Estimate
    seconds: Estimate
    conclusive: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Triggering:
    tp: int
    fp: int
    fn: int
    tn: int
    precision: Estimate | None
    recall: Estimate | None
    taken_by: dict[str, int]  # the skills that were loaded in its place


@dataclass(frozen=True, slots=True, kw_only=True)
class TrialRecord:
    format: int = FORMAT
    skill: str
    case: str
    agent: str
    number: int
    dir: str
    outcome: Outcome
    started_at: float = 0
    duration_sec: float = 0
    usage: Usage = Usage()
    checks: tuple[CheckResult, ...] = ()
    verdict: Verdict | None = None
    command: str | None = None  # the most informative command, with its output
    exit_code: int | None = None
    output: str = ""
    offline: bool = False
    lacks_credential: bool = False
    agent_tokens: int = 0
    loaded: tuple[str, ...] = ()  # the paths of the skills that the agent loaded
    via: Literal["agent", "probe"] = "agent"
    probe: Probe | None = None  # recorded from this trial
    trouble_signs: tuple[str, ...] = ()  # the errors and missing values in the output of a pass
    rule: RepeatRule | None = None  # None means the run's default
    passed_without_credential: bool = False  # in an earlier run
    excuse: Fault | None = None  # why a failure would not be the skill's fault
    evidence: Evidence | None = None  # None in records from releases that collected none
    unseen: tuple[str, ...] = ()  # the files whose images the judge did not receive
    unread: tuple[str, ...] = ()  # one error for each file that could not be read for the judge

    @computed_field  # type: ignore[prop-decorator]
    @property
    def files(self) -> tuple[MadeFile, ...]:
        return self.evidence.files if self.evidence else ()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def hosts(self) -> tuple[Host, ...]:
        return self.evidence.hosts if self.evidence else ()


@dataclass(frozen=True, slots=True, kw_only=True)
class TrialSummary:
    dir: str
    duration_sec: float
    status: Status = "error"
    started_at: float = 0
    usage: Usage = Usage()
    agent_tokens: int = 0
    loaded: tuple[str, ...] = ()
    triggered: bool | None = None  # in a trigger case
    files: tuple[MadeFile, ...] = ()
    hosts: tuple[Host, ...] = ()
    run_folder: Annotated[Path | None, Field(exclude=True)] = None  # where `dir` is, on this machine


@dataclass(frozen=True, slots=True, kw_only=True)
class CaseRecord:
    id: str
    agent: str
    status: Status
    symptom: Symptom = "unknown"
    blame: Blame | None = None
    reason: str = ""
    evidence: str = ""
    skip_kind: SkipKind | None = None
    advisory: bool = False
    breach: bool = False
    stopped: bool = False
    prompt: str = ""
    command: str | None = None
    exit_code: int | None = None
    output: str = ""
    rerun: str = ""
    checks: tuple[CheckResult, ...] = ()
    verdict: Verdict | None = None
    trials: tuple[TrialSummary, ...] = ()
    via: Literal["agent", "probe"] = "agent"
    probe: Probe | None = None
    trouble_signs: tuple[str, ...] = ()  # of its cleanest passing trial
    should_trigger: bool | None = None
    preexisting: bool = False  # it also fails at the `--against` commit
    against: tuple[TrialSummary, ...] = ()
    baseline: tuple[TrialSummary, ...] = ()
    history: History | None = None
    scripts_ran: tuple[str, ...] | None = ()  # in any of its trials; None if that could not be observed
    diff: str = ""  # `diff`, `files` and `notes` come from the most representative trial
    files: tuple[MadeFile, ...] = ()
    notes: tuple[str, ...] = ()
    lacks_credential: bool | None = None
    host: str = ""  # the host behind a failure, with its port: it gave no answer, 429 or any 5xx
    shared_file: str = ""  # the file outside the skill's folder in which it failed, from the repository root
    pending: bool = False  # a first failure at a host, or timeout: it gets an issue if the next run fails too
    network: NetworkMode = "open"  # what its trials could reach
    change: Change | None = None  # for a live failure of a case that has a recording
    recorded: tuple[TrialSummary, ...] = ()  # the trials that were run to find `change`

    @property
    def outcome(self) -> Outcome:
        return Outcome(**{field.name: getattr(self, field.name) for field in fields(Outcome)})

    @property
    def duration_sec(self) -> float:
        return sum(trial.duration_sec for trial in self.trials)


@dataclass(frozen=True, slots=True)
class ScriptUse:
    path: str  # relative to the skill's folder
    ran: bool | None  # None if that could not be observed


@dataclass(frozen=True, slots=True, kw_only=True)
class SkillRecord:
    name: str
    path: str
    status: Status
    symptom: Symptom = "unknown"
    blame: Blame | None = None
    reason: str = ""
    file: str = ""
    cases: tuple[CaseRecord, ...] = ()
    gain: Gain | None = None
    triggering: Triggering | None = None
    scripts: tuple[ScriptUse, ...] = ()
    changed_scripts: tuple[str, ...] = ()  # with `--changed-since`
    owners: tuple[str, ...] = ()  # from CODEOWNERS, with `owners: true`

    @computed_field  # type: ignore[prop-decorator]
    @property
    def agents(self) -> dict[str, Status]:
        """For each agent, the worst status among the skill's cases."""
        worst: dict[str, Status] = {}
        for case in self.cases:
            so_far = worst.get(case.agent, "skip")
            worst[case.agent] = min(case.status, so_far, key=STATUSES_WORST_FIRST.index)
        return worst

    @property
    def broken(self) -> bool:
        return self.status == "fail" and self.blame == "skill"


@dataclass(frozen=True, slots=True, kw_only=True)
class RunRecord:
    format: int = FORMAT
    run: RunInfo = field(default_factory=lambda: RunInfo(id="", started_at=""))
    usage: Usage = Usage()
    skills: tuple[SkillRecord, ...]

    @property
    def counts(self) -> Counter[Status]:
        return Counter(skill.status for skill in self.skills)

    @property
    def exit_code(self) -> Exit:
        cases = [case for skill in self.skills for case in skill.cases]
        if any(case.status == "fail" and not case.preexisting for case in cases):
            return Exit.FAILED
        tested_nothing = all(case.status == "skip" for case in cases)
        was_wanted = any(case.trials or case.skip_kind in _UNWANTED_SKIPS for case in cases)
        all_skipped = self.run.unfiltered and tested_nothing and was_wanted
        if all_skipped or any(case.status == "error" for case in cases):
            return Exit.UNTESTED
        return Exit.OK
