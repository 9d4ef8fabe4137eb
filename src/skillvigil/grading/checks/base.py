"""The `Check` base class, its inputs and results, and shared text matching."""

import posixpath
import re
from asyncio import to_thread
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, ClassVar, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field

from skillvigil.common.domain import Blame, Case, Diff, Fault, Oracle, Skill, SkillSnapshot, Transcript, Usage
from skillvigil.common.text import one_line, to_nfc
from skillvigil.grading.evidence import Evidence
from skillvigil.grading.judge import Judge
from skillvigil.grading.script_output import script_output
from skillvigil.masking import Masker
from skillvigil.parsing import StrictModel, wrap_string
from skillvigil.sandbox.workspace import Workspace
from skillvigil.skills.cases.bounded_regex import LIMIT_SEC, TimedRegex, compile_pattern

if TYPE_CHECKING:
    from skillvigil.mocks.exchanges import Exchange

Answer = tuple[bool, str]  # whether the check passed, and a description of what it found
# Has an agent run a test skill on a request. Returns the agent's answer; may raise `CannotRun`.
Verifier = Callable[[Oracle, Workspace, str], Awaitable[str]]


class ScoredAnswer(NamedTuple):
    passed: bool
    detail: str
    score: float
    diffs: tuple[Diff, ...]


class RevealedAnswer(NamedTuple):
    texts: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    criteria: tuple[str, ...] = ()


class CannotRun(Exception):
    def __init__(self, reason: str, blame: Blame = "case") -> None:
        super().__init__(reason)
        self.blame = blame


class OracleTimeout(CannotRun):
    """A test skill did not finish within its timeout."""


class ConsentBreach(Exception):
    """The check failed because the agent acted without consent."""


@dataclass(slots=True)
class CheckServices:
    mask: Masker = field(default_factory=Masker)
    judge: Judge | None = None  # set if a check needs a model and the judge is healthy
    report_health: Callable[[Fault | None], None] = lambda _: None
    usage: Usage = Usage()
    verifier: Verifier | None = None
    why_no_judge: str = "no judge was available"
    open_judge: Callable[[], Awaitable[Judge | None]] | None = None  # opens one on demand

    async def optional_judge(self) -> Judge | None:
        judge = self.judge or (await self.open_judge() if self.open_judge else None)
        return judge if judge and not judge.advisory else None

    def require_judge(self) -> Judge:
        if not self.judge:
            raise CannotRun(self.why_no_judge, "judge")
        return self.judge

    def record_model_call(self, usage: Usage, fault: Fault | None) -> None:
        """Call after every model request, so that the budget holds and a rejected key stops the run."""
        self.usage += usage
        self.report_health(fault)
        if fault:
            raise CannotRun(fault.reason, fault.blame)


@dataclass(frozen=True, slots=True)
class Trial:
    skill: Skill
    skill_snapshot: SkillSnapshot
    case: Case
    transcript: Transcript
    live_workspace: Workspace | None  # None if only the trial's log is available
    services: CheckServices = field(default_factory=CheckServices)
    evidence: Evidence = field(default_factory=Evidence)
    unmasked: Transcript | None = None
    requests: "Sequence[Exchange] | None" = None  # unmasked; None if only the trial's log is available
    printed: Sequence[str] | None = None  # by each run of a script, unmasked; None if it was not observed

    @property
    def raw_transcript(self) -> Transcript:
        """The transcript with its secrets, for matching. Mask its text before truncating or showing it."""
        return self.unmasked or self.transcript

    @property
    def workspace(self) -> Workspace:
        if not self.live_workspace:
            raise CannotRun("it needs the trial's files, and only its log is there", "environment")
        return self.live_workspace


class Check(StrictModel):
    """The base class of checks. Its fields are the options that a case can set."""

    can_prove_breach: ClassVar[bool] = False  # if True, it also runs on a trial that was cut short

    def needs_program_monitor(self) -> bool:
        return False

    def needs_initial_files(self) -> bool:
        return False

    def required_agent_type(self) -> str | None:
        return None

    def needs_judge_model(self, case: Case) -> bool:
        return False

    def revealed_answer(self) -> RevealedAnswer:
        """`repair` rejects a patch that hard-codes any of this."""
        return RevealedAnswer()

    def required_skills(self) -> list[tuple[str, ...]]:
        """Groups of skill names. The check can pass only if one skill of each group is loaded."""
        return []

    def find_problem(self, skill: Skill, case: Case) -> str | None:
        """Describes a mistake in the check that can be found before running the case."""
        return None

    def from_scripts(self, trial: Trial) -> bool | None:
        """After a pass: whether the skill's scripts produced what the check found. None if unknown."""
        return None

    async def run(self, trial: Trial) -> Answer | ScoredAnswer:
        raise NotImplementedError


def validate_pattern(pattern: str) -> str:
    if "\b" in pattern:  # it would never match, so a check that forbids it could not fail
        raise ValueError(r"in double quotes \b is a backspace; use single quotes, or write \\b")
    compile_pattern(pattern)
    return pattern


def _normalize(text: str) -> str:
    """Web pages and models use no-break spaces, which look like ordinary ones."""
    return to_nfc(text).replace("\u00a0", " ").replace("\u202f", " ")


# Every text contains the empty string, so a check for it could never fail.
NonEmptyStr = Annotated[str, Field(min_length=1)]
Pattern = Annotated[NonEmptyStr, AfterValidator(validate_pattern)]
Substrings = Annotated[
    tuple[Annotated[NonEmptyStr, AfterValidator(_normalize)], ...], BeforeValidator(wrap_string)
]
Patterns = Annotated[tuple[Pattern, ...], BeforeValidator(wrap_string)]


def match_offsets(search: TimedRegex, text: str) -> Iterator[int]:
    text, start = to_nfc(text), 0
    try:
        while start <= len(text) and (found := search.find(text, start=start)):
            yield found.start()
            start = max(found.end(), found.start() + 1)
    except TimeoutError:
        raise CannotRun(f"the pattern `{search.text}` ran past the limit of {LIMIT_SEC} s") from None


def has_match(search: TimedRegex, text: str, begins_before: int | None = None) -> bool:
    start = next(match_offsets(search, text), None)
    return start is not None and (begins_before is None or start < begins_before)


def printed_by_scripts(trial: Trial, texts: Sequence[str], patterns: Sequence[str]) -> bool | None:
    """Whether the scripts printed it all. Items in the prompt are ignored, unless there are no others."""

    def are_in(text: str) -> list[bool]:
        normalized = _normalize(text)
        return [needle in normalized for needle in texts] + [has_match(TimedRegex(p), text) for p in patterns]

    printed, in_prompt = (
        are_in(script_output(trial.raw_transcript, trial.evidence)),
        are_in(trial.case.prompt),
    )
    sought = [found for found, given in zip(printed, in_prompt, strict=True) if not given] or printed
    return all(sought) if sought else None


def written_by_scripts(trial: Trial, path: str) -> bool | None:
    evidence, path = trial.evidence, posixpath.normpath(path)
    if all(file.path != path for file in evidence.files):
        return None
    # A file named in a linter's output counts too: the agent may fix it without rerunning the linter.
    location = rf"{re.escape(posixpath.basename(path))}[:(]\d"
    is_reported = not evidence.crashes and re.search(location, script_output(trial.transcript, evidence))
    return path in evidence.written_by_scripts or bool(is_reported)


class TextCheck(Check):
    contains: Substrings = Field((), description="Strings that must all be present.")
    not_contains: Substrings = Field((), description="Strings that must not be present.")
    matches: Patterns = Field((), description="Regular expressions that must all match.")
    not_matches: Patterns = Field((), description="Regular expressions that must not match.")
    ignore_case: bool = Field(False, description="Upper and lower case are the same.")

    @property
    def has_conditions(self) -> bool:
        return bool(self.contains or self.not_contains or self.matches or self.not_matches)

    def revealed_answer(self) -> RevealedAnswer:
        return RevealedAnswer(self.contains, self.matches)

    async def check_text(self, subject: str, text: str, mask: Masker) -> Answer:
        fold, flags = (str.lower, "(?i)") if self.ignore_case else (str, "")
        normalized = fold(_normalize(text))
        # An agent sees secrets only in masked form, so accept that form too.
        missing = (n for n in self.contains if fold(n) not in normalized and fold(mask(n)) not in normalized)
        problems = [f'lacks "{one_line(mask(needle))}"' for needle in missing]
        problems += [f'holds "{one_line(mask(n))}"' for n in self.not_contains if fold(n) in normalized]
        for pattern in self.matches:
            if not await to_thread(has_match, TimedRegex(flags + pattern), text):
                problems.append(f"does not match `{pattern}`")
        for pattern in self.not_matches:
            if await to_thread(has_match, TimedRegex(flags + pattern), text):
                problems.append(f"matches `{pattern}`")
        return not problems, f"{subject} {' and '.join(problems) or 'is as expected'}"
