"""What `plan.json`, `trial.json` and `results.json` hold. Fields may be added, never renamed or dropped."""

from collections import Counter
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated

from pydantic import Field, computed_field

from skillvigil.domain import (
    WORST_FIRST,
    Blame,
    CheckResult,
    Outcome,
    SkipKind,
    Status,
    Symptom,
    Usage,
    Verdict,
)
from skillvigil.errors import Exit

FORMAT = 1


@dataclass(frozen=True, slots=True, kw_only=True)
class RunInfo:
    id: str
    started_at: str  # ISO 8601, UTC
    commit: str | None = None
    ref: str = ""  # with `event`, what GitHub Actions ran it for
    event: str = ""
    workflow_run: int = 0  # its number in Actions, which a later attempt keeps
    attempt: int = 0
    path: str = "."  # PATH, from the repository's root
    filters: tuple[str, ...] = ()  # the flags that chose among skills or cases
    shard: tuple[int, int] | None = None
    agents: tuple[str, ...] = ("builtin",)
    model: str = ""
    judge_model: str = ""
    sandbox: str = "none"
    confirm: int = 2
    command: str = "skillvigil run"  # runs it again, but for the selection
    notes: tuple[str, ...] = ()
    duration_sec: float = 0
    provisional: bool = False  # it stands in for shards, and gives way to any that reports

    @property
    def unfiltered(self) -> bool:
        return not self.filters and (self.shard is None or self.shard[1] == 1)


@dataclass(frozen=True, slots=True, kw_only=True)
class PlannedCase:
    id: str
    prompt: str = ""
    expect: tuple[str, ...] = ()
    background: str = ""
    negative: bool = False
    judged: bool = True
    decided: Outcome | None = None  # set when no agent is to start


@dataclass(frozen=True, slots=True, kw_only=True)
class PlannedSkill:
    name: str
    path: str
    file: str = ""  # its SKILL.md, from the repository's root
    shard: int = 1
    cases: tuple[PlannedCase, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class PlanRecord:
    format: int = FORMAT
    run: RunInfo
    skills: tuple[PlannedSkill, ...]
    elsewhere: tuple[PlannedSkill, ...] = ()  # in other shards, so that a merge knows what is missing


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
    command: str | None = None  # the one that tells most, with its output
    exit_code: int | None = None
    output: str = ""
    offline: bool = False
    lacks_credential: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class TrialSummary:
    dir: str
    duration_sec: float
    status: Status = "error"
    started_at: float = 0
    usage: Usage = Usage()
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
    prompt: str = ""
    command: str | None = None
    exit_code: int | None = None
    output: str = ""
    rerun: str = ""
    checks: tuple[CheckResult, ...] = ()
    verdict: Verdict | None = None
    trials: tuple[TrialSummary, ...] = ()

    @property
    def outcome(self) -> Outcome:
        return Outcome(**{field.name: getattr(self, field.name) for field in fields(Outcome)})

    @property
    def duration_sec(self) -> float:
        return sum(trial.duration_sec for trial in self.trials)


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

    @computed_field  # type: ignore[prop-decorator]
    @property
    def agents(self) -> dict[str, Status]:
        """Its row of the skill-by-agent table: with each agent, the worst of its cases."""
        worst: dict[str, Status] = {}
        for case in self.cases:
            worst[case.agent] = min(case.status, worst.get(case.agent, "skip"), key=WORST_FIRST.index)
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
        if self.counts["fail"]:
            return Exit.FAILED
        tested_nothing = all(case.status == "skip" for case in cases)
        lacked_something = any(case.skip_kind in ("requirement", "budget") for case in cases)
        if self.counts["error"] or (self.run.unfiltered and tested_nothing and lacked_something):
            return Exit.UNTESTED
        return Exit.OK
