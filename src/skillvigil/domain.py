"""The frozen values that the stages hand on."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

Status = Literal["pass", "fail", "flaky", "error", "skip"]
Blame = Literal["skill", "case", "agent", "judge", "environment"]
Symptom = Literal[
    "success",
    "auth-failure",
    "network-error",
    "cli-missing",
    "wrong-output",
    "timeout",
    "partial-success",
    "unknown",
]
SkipKind = Literal["forced", "deprecated", "login", "side-effects", "requirement", "budget", "case", "probe"]
Severity = Literal["critical", "warning", "info"]

MAX_SHARDS = 256  # the jobs of one matrix in GitHub Actions
TRIGGER_CHECKS = {"skill_used": True, "skill_not_used": False}
WORST_FIRST: tuple[Status, ...] = ("fail", "error", "flaky", "pass", "skip")


@dataclass(frozen=True, slots=True)
class Needs:
    """What a skill says of itself that decides whether it can be tested."""

    programs: tuple[str, ...] = ()
    any_program: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    mcp_servers: tuple[str, ...] = ()
    systems: tuple[str, ...] = ()
    login: bool = False
    side_effects: bool = False
    deprecated: bool = False


@dataclass(frozen=True, slots=True)
class Skill:
    name: str
    path: str  # from the repository's root, with slashes: the skill's identity
    folder: Path
    file: Path
    description: str = ""
    body: str = ""
    needs: Needs = Needs()
    model_invocable: bool = True
    loose: bool = False  # a folder of cases that belong to no one skill


@dataclass(frozen=True, slots=True)
class Brief:
    """All that grading knows of a skill. A run stores it, so that it can be graded again anywhere."""

    name: str
    path: str
    description: str
    body: str
    done_when: str = ""
    scripts: tuple[str, ...] = ()  # from the skill's folder
    requirements: str = ""  # what its front matter, manifests and other pages say that it needs


@dataclass(frozen=True, slots=True)
class CheckSpec:
    """A check as written. `grading.checks` gives it its meaning."""

    id: str
    type: str
    options: Mapping[str, Any]
    file: Path | None = None
    place: tuple[str | int, ...] = ()
    needs_skills: bool = False  # it is left out of a run without them


@dataclass(frozen=True, slots=True)
class CaseFile:
    source: Path
    target: str  # from the workspace


@dataclass(frozen=True, slots=True)
class Stub:
    """A stand-in for a program."""

    file: Path
    with_folder: bool  # the files beside it come along


@dataclass(frozen=True, slots=True)
class Scaffold:
    """A script that fills the workspace before the agent starts."""

    suite: Path  # the folder that it may read
    script: str  # from there


@dataclass(frozen=True, slots=True)
class Reply:
    """What the user says when the agent's turn is over."""

    say: str
    consent: bool = False


@dataclass(frozen=True, slots=True)
class Oracle:
    """A test skill, with what its own settings give it."""

    skill: Skill
    limit_sec: float = 180  # 0 for none
    variables: Mapping[str, str] = field(default_factory=dict)
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    home_files: Mapping[str, Path] = field(default_factory=dict)
    setup: tuple[str, ...] = ()

    @property
    def script(self) -> bool:
        """Whether it decides by `scripts/verify`, with no model."""
        file = self.skill.folder / "scripts/verify"
        return os.access(file, os.X_OK) and file.is_file()


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    prompt: str
    expect: tuple[str, ...] = ()
    background: str = ""  # an expected result in prose, beside the criteria in `expect`
    checks: tuple[CheckSpec, ...] = ()
    files: tuple[CaseFile, ...] = ()
    negative: bool = False
    timeout: float | None = None
    folder: Path | None = None  # where its check scripts live
    problem: str | None = None  # why it cannot run
    replies: tuple[Reply, ...] = ()
    consent: bool = False  # the prompt itself grants it
    guard: tuple[str, ...] = ()  # commands that are blocked until consent
    stubs: Mapping[str, Stub] = field(default_factory=dict)  # by their names on PATH
    smoke: bool = False  # nobody wrote it
    oracles: Mapping[str, Oracle] = field(default_factory=dict)  # by what its checks call them
    among: tuple[str, ...] = ()  # the paths of a plugin's skills: the agent gets these, and no hint
    variables: Mapping[str, str] = field(default_factory=dict)
    scaffold: Scaffold | None = None
    safe: bool = False  # it runs although its skill has side effects

    @property
    def judged(self) -> bool:
        return bool(self.expect) or not self.checks

    @property
    def tests_triggering(self) -> bool:
        """The agent must pick the skill, or leave it, by its description alone."""
        counts_loads = any(check.options.get("tool") == "Skill" for check in self.checks)
        return bool(self.among) or counts_loads or any(check.type in TRIGGER_CHECKS for check in self.checks)

    @property
    def should_trigger(self) -> bool | None:
        """None if the case says nothing of whether its own skill is picked."""
        wanted = (TRIGGER_CHECKS.get(check.type) for check in self.checks if not check.options)
        return next((answer for answer in wanted if answer is not None), None)

    @property
    def must_not_trigger(self) -> bool:
        return self.should_trigger is False


_MOST_TOKENS = 10**13


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0

    def __post_init__(self) -> None:
        """A provider may claim any number, and the statistics need one that a float can hold."""
        for name in ("input_tokens", "output_tokens"):
            if not (type(claimed := getattr(self, name)) is int and 0 <= claimed <= _MOST_TOKENS):
                object.__setattr__(self, name, int(min(claimed, _MOST_TOKENS)) if claimed > 0 else 0)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens)

    @property
    def total(self) -> int:
        return self.input_tokens + self.output_tokens


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["user", "agent"]
    text: str
    at: float = 0  # seconds since the epoch


@dataclass(frozen=True, slots=True)
class ToolUse:
    tool: str
    args: Mapping[str, Any]
    output: str
    is_error: bool = False
    command: str | None = None  # set when the tool is a shell
    exit_code: int | None = None
    skill: str | None = None  # the path of the skill that this loaded
    duration_sec: float = 0
    at: float = 0


@dataclass(frozen=True, slots=True)
class Notice:
    """Anything else that happened in a trial. It is kept in the log under its own name."""

    event: str
    data: Mapping[str, Any] = field(default_factory=dict)
    at: float = 0


Event = Message | ToolUse | Notice


@dataclass(frozen=True, slots=True)
class Fault:
    """Something other than the skill that kept a trial from a verdict."""

    blame: Blame
    reason: str
    provider: bool = False  # a model's provider failed
    fatal: bool = False  # and will for every later trial


@dataclass(frozen=True, slots=True)
class Transcript:
    """What one agent did in one trial. Secrets are masked, except in the copy that checks compare."""

    events: tuple[Event, ...] = ()
    started_at: float = 0
    duration_sec: float = 0
    limit_sec: float = 0  # 0 for none
    timed_out: bool = False
    fault: Fault | None = None
    usage: Usage = Usage()

    @property
    def answers(self) -> str:
        return "\n\n".join(e.text for e in self.events if isinstance(e, Message) and e.role == "agent")

    @property
    def tools(self) -> list[ToolUse]:
        return [event for event in self.events if isinstance(event, ToolUse)]

    @property
    def commands(self) -> list[ToolUse]:
        return [tool for tool in self.tools if tool.command is not None]


@dataclass(frozen=True, slots=True)
class Diff:
    """One difference that a test skill found."""

    location: str
    type: str
    severity: Severity
    expected: str = ""
    actual: str = ""


@dataclass(frozen=True, slots=True)
class CheckResult:
    id: str
    passed: bool
    detail: str
    type: str = ""
    cannot_run: Blame | None = None  # whose fault it is, if the check gave no answer
    breach: bool = False  # of consent
    score: float | None = None  # from a test skill
    diffs: tuple[Diff, ...] = ()  # the worst first
    from_scripts: bool | None = None  # whether the skill's scripts gave what it found; None if it cannot say


@dataclass(frozen=True, slots=True)
class Criterion:
    text: str
    met: bool


@dataclass(frozen=True, slots=True)
class Verdict:
    """A judge's reply, after its quote was found in the transcript or a file."""

    verdict: Literal["pass", "fail", "skip"]
    symptom: Symptom
    reason: str
    confidence: float
    quote: str
    criteria: tuple[Criterion, ...] = ()
    advisory: bool = False
    blame: Literal["skill", "agent", "case", "environment"] = "skill"


@dataclass(frozen=True)
class Outcome:
    status: Status
    symptom: Symptom = "unknown"
    blame: Blame | None = None
    reason: str = ""
    evidence: str = ""
    skip_kind: SkipKind | None = None
    advisory: bool = False
    breach: bool = False  # of consent: one trial is proof enough
