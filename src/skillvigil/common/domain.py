"""The immutable values that discovery, trials and grading pass to each other."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from skillvigil.common.mcp_servers import McpSetup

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
NetworkMode = Literal["open", "none", "allow", "mocks", "replay", "record"]
HttpMode = Literal["live", "record", "replay"]
Headers = tuple[tuple[str, str], ...]
Severity = Literal["critical", "warning", "info"]

MAX_SHARDS = 256  # the jobs of one matrix in GitHub Actions
TRIGGER_CHECKS = {"skill_used": True, "skill_not_used": False}
STATUSES_WORST_FIRST: tuple[Status, ...] = ("fail", "error", "flaky", "pass", "skip")


@dataclass(frozen=True, slots=True)
class SkillRequirements:
    """The requirements and flags that a skill declares. They decide whether it can be tested."""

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
    path: str  # POSIX path from the repository's root; identifies the skill
    folder: Path
    file: Path
    description: str = ""
    body: str = ""
    needs: SkillRequirements = SkillRequirements()
    model_invocable: bool = True
    loose: bool = False  # not a real skill, but a folder of cases that belong to no single skill


@dataclass(frozen=True, slots=True)
class SkillSnapshot:
    """Everything that grading needs from a skill. It is stored with the run, for later regrading."""

    name: str
    path: str
    description: str
    body: str
    done_when: str = ""
    scripts: tuple[str, ...] = ()  # relative to the skill's folder
    requirements: str = ""  # text about its dependencies, from front matter, manifests and other pages


@dataclass(frozen=True, slots=True)
class Leeway:
    """A check may fail, while the costs of the graders that failed add up to at most 1."""

    grader: int  # a grader may consist of several checks
    cost: float


@dataclass(frozen=True, slots=True)
class CheckSpec:
    """A check as written in a case file. `grading.checks` validates and runs it."""

    id: str
    type: str
    options: Mapping[str, Any]
    file: Path | None = None
    place: tuple[str | int, ...] = ()
    needs_skills: bool = False  # left out of baseline trials, which have no skills
    leeway: Leeway | None = None


@dataclass(frozen=True, slots=True)
class CaseFile:
    source: Path
    target: str  # relative to the workspace
    text: str | None = None  # its content, if `source` is the case file that spells it out


@dataclass(frozen=True, slots=True)
class Stub:
    """A fake program that is put first on PATH."""

    file: Path
    with_folder: bool  # also copy the other files in its folder


@dataclass(frozen=True, slots=True)
class Scaffold:
    """A script that fills the workspace before the agent starts."""

    suite: Path  # the folder that it may read
    script: str  # relative to `suite`


@dataclass(frozen=True, slots=True)
class SetupCommand:
    """A shell command that prepares the workspace before the agent starts."""

    text: str
    may_fail: bool = False
    timeout: float | None = None


@dataclass(frozen=True, slots=True)
class UserReply:
    """A scripted user message, sent after the agent's turn."""

    say: str
    consent: bool = False


@dataclass(frozen=True, slots=True)
class Mock:
    """An answer to the HTTP requests that match `url`, `method` and `request`. None matches any."""

    url: str
    method: str | None = None
    request: str | None = None  # the request's body
    status: int = 200
    headers: Headers = ()
    body: str | bytes | Path = ""


@dataclass(frozen=True, slots=True)
class Network:
    """What a trial can reach."""

    mode: NetworkMode = "open"
    allow: tuple[str, ...] | None = None  # the real hosts; None means all
    mocks: tuple[Mock, ...] = ()
    watched: tuple[str, ...] = ()  # the addresses that checks name
    recorded_on: date | None = None  # set if the mocks are a recording

    @property
    def is_mocked(self) -> bool:
        return self.mode in ("mocks", "replay")

    @property
    def is_intercepted(self) -> bool:
        return self.is_mocked or self.mode == "record"

    @property
    def is_open(self) -> bool:
        return self.mode == "open"

    @property
    def reaches_hosts(self) -> bool:
        return self.allow != ()


@dataclass(frozen=True, slots=True)
class Oracle:
    """A test skill (one that grades another skill's output), with its own settings."""

    skill: Skill
    limit_sec: float = 180  # 0 means no timeout
    variables: Mapping[str, str] = field(default_factory=dict)
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)
    home_files: Mapping[str, Path] = field(default_factory=dict)
    setup: tuple[str, ...] = ()
    network: Network = Network()

    @property
    def script(self) -> bool:
        """Whether it grades with `scripts/verify` instead of a model."""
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
    replies: tuple[UserReply, ...] = ()
    consent: bool = False  # the prompt itself grants consent
    guard: tuple[str, ...] = ()  # commands that are blocked until consent
    stubs: Mapping[str, Stub] = field(default_factory=dict)  # by their names on PATH
    smoke: bool = False  # generated, because the skill has no cases
    needs_script: bool = False  # it says nothing about the skill unless one of the skill's scripts runs
    oracles: Mapping[str, Oracle] = field(default_factory=dict)  # by the name that the checks use
    among: tuple[str, ...] = ()  # paths of a plugin's skills; the agent gets all of them, with no hint
    variables: Mapping[str, str] = field(default_factory=dict)
    scaffold: Scaffold | None = None
    safe: bool = False  # it runs although its skill has side effects
    lacks_recording: bool = False  # in a run that replays
    network: Network = Network()
    setup: tuple[SetupCommand, ...] = ()
    sources: tuple[Path, ...] = ()  # the files that define it, unless that is the usual list in `evals/`
    mcp: "McpSetup | None" = None

    @property
    def judged(self) -> bool:
        return bool(self.expect) or not self.checks

    @property
    def is_imported(self) -> bool:
        """Whether it is from another tool's eval file. `case-*.txt` and a plugin's suite are not."""
        return bool(self.sources) and not self.among and self.sources[0].suffix.lower() != ".txt"

    @property
    def tests_triggering(self) -> bool:
        """Whether the case tests that the agent picks or ignores the skill by its description alone."""
        counts_loads = any(check.options.get("tool") == "Skill" for check in self.checks)
        return bool(self.among) or counts_loads or any(check.type in TRIGGER_CHECKS for check in self.checks)

    @property
    def should_trigger(self) -> bool | None:
        """Whether the agent should load the case's own skill; None if no check says."""
        wanted = (TRIGGER_CHECKS.get(check.type) for check in self.checks if not check.options)
        return next((answer for answer in wanted if answer is not None), None)

    @property
    def must_not_trigger(self) -> bool:
        return self.should_trigger is False


_MAX_TOKENS = 10**13


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0  # the part of the input that the provider read from its cache
    cache_write_tokens: int = 0  # the part that it wrote there
    cost_usd: float | None = None  # None if any part of it is unknown
    known_cost_usd: float = 0
    unpriced_requests: int = 0  # those that had no price, or no token counts

    def __post_init__(self) -> None:
        """Clamps the counts: a provider may report any number, and the statistics need a finite one."""
        for name in ("input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens"):
            if not (type(reported := getattr(self, name)) is int and 0 <= reported <= _MAX_TOKENS):
                object.__setattr__(self, name, int(min(reported, _MAX_TOKENS)) if reported > 0 else 0)
        if self.cost_usd is None and not (self.total or self.unpriced_requests):  # no model was asked
            object.__setattr__(self, "cost_usd", 0.0)

    def __add__(self, other: "Usage") -> "Usage":
        known = round(self.known_cost_usd + other.known_cost_usd, 12)
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
            None if self.cost_usd is None or other.cost_usd is None else known,
            known,
            self.unpriced_requests + other.unpriced_requests,
        )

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
    """Any other event in a trial. It is logged under the name in `event`."""

    event: str
    data: Mapping[str, Any] = field(default_factory=dict)
    at: float = 0


Event = Message | ToolUse | Notice


@dataclass(frozen=True, slots=True)
class Fault:
    """A failure that kept a trial from being graded. Only a plugin's own MCP server blames the skill."""

    blame: Blame
    reason: str
    provider: bool = False  # a model's provider failed
    fatal: bool = False  # every later trial would fail in the same way


@dataclass(frozen=True, slots=True)
class Transcript:
    """What one agent did in one trial. Secrets are masked, except in the copy that checks compare."""

    events: tuple[Event, ...] = ()
    started_at: float = 0
    duration_sec: float = 0
    limit_sec: float = 0  # 0 means no timeout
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
    cannot_run: Blame | None = None  # who is to blame, if the check could not give a result
    breach: bool = False  # the agent acted without consent
    score: float | None = None  # from a test skill
    diffs: tuple[Diff, ...] = ()  # the worst first
    from_scripts: bool | None = None  # whether the match came from the skill's scripts; None if unknown


@dataclass(frozen=True, slots=True)
class Criterion:
    text: str
    met: bool


@dataclass(frozen=True, slots=True)
class Verdict:
    """The judge's reply. Its quote has been verified against the transcript or a file."""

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
    breach: bool = False  # the agent acted without consent; one such trial is enough to fail
    stopped: bool = False  # the case got no trial because the run was stopped early
    host: str = ""  # the host behind a failure: it gave no answer, 429 or any 5xx
    shared_file: str = ""  # the file outside the skill's folder in which it failed, from the repository root


def parse_shard(text: str) -> tuple[int, int]:
    parts = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise ValueError(f"{text!r} is not I/N with I from 1 to N, such as 2/4")
    if int(parts[2]) > MAX_SHARDS:
        raise ValueError(f"{parts[2]} is past the limit of {MAX_SHARDS} shards")
    return int(parts[1]), int(parts[2])
