"""What a check is, and the text matching that several share."""

import posixpath
import re
from asyncio import to_thread
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, ClassVar, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field

from skillvigil.documents import Strict, listed
from skillvigil.domain import Blame, Brief, Case, Diff, Fault, Oracle, Skill, Transcript, Usage
from skillvigil.grading.evidence import Evidence
from skillvigil.grading.judge import Judge
from skillvigil.grading.script_output import script_output
from skillvigil.masking import Masker
from skillvigil.patterns import LIMIT_SEC, Search, compiled
from skillvigil.sandbox.workspace import Workspace
from skillvigil.text import composed, one_line

Answer = tuple[bool, str]  # whether it passed, and what was seen
# Has an agent follow a test skill in a workspace, on a request. Returns what it said; may raise `CannotRun`.
Verifier = Callable[[Oracle, Workspace, str], Awaitable[str]]


class Scored(NamedTuple):
    """A test skill's answer."""

    passed: bool
    detail: str
    score: float
    diffs: tuple[Diff, ...]


class Wanted(NamedTuple):
    """What a check gives away of the right answer."""

    texts: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    criteria: tuple[str, ...] = ()


class CannotRun(Exception):
    def __init__(self, reason: str, blame: Blame = "case") -> None:
        super().__init__(reason)
        self.blame = blame


class Breach(Exception):
    """The check failed, because the agent went ahead without consent."""


@dataclass(slots=True)
class Services:
    """What the run lends to the checks of one trial, and what they spent."""

    mask: Masker = field(default_factory=Masker)
    judge: Judge | None = None  # there, if it is healthy, when a check's `asks_a_model` says so
    note_health: Callable[[Fault | None], None] = lambda _: None
    usage: Usage = Usage()
    verifier: Verifier | None = None
    why_no_judge: str = "no judge was available"
    open_judge: Callable[[], Awaitable[Judge | None]] | None = None  # where no case is known to need one

    async def optional_judge(self) -> Judge | None:
        judge = self.judge or (await self.open_judge() if self.open_judge else None)
        return judge if judge and not judge.advisory else None

    def need_judge(self) -> Judge:
        if not self.judge:
            raise CannotRun(self.why_no_judge, "judge")
        return self.judge

    def account(self, usage: Usage, fault: Fault | None) -> None:
        """Follows every ask of a model, so that the budget and the stop on a dead key hold."""
        self.usage += usage
        self.note_health(fault)
        if fault:
            raise CannotRun(fault.reason, fault.blame)


@dataclass(frozen=True, slots=True)
class Trial:
    skill: Skill
    brief: Brief
    case: Case
    transcript: Transcript
    kept: Workspace | None  # None for a trial that is known only from its log
    services: Services = field(default_factory=Services)
    evidence: Evidence = field(default_factory=Evidence)
    unmasked: Transcript | None = None

    @property
    def as_it_was(self) -> Transcript:
        """With its secrets, to compare. Mask any of it before it is cut or shown."""
        return self.unmasked or self.transcript

    @property
    def workspace(self) -> Workspace:
        if not self.kept:
            raise CannotRun("it needs the trial's files, and only its log is there", "environment")
        return self.kept


class Check(Strict):
    """Its fields are the keys that a case may give it."""

    proves_a_breach: ClassVar[bool] = False  # even of a trial that was cut short

    def watches_programs(self) -> bool:
        return False

    def lists_files(self) -> bool:
        """Whether it must know which files were there before the agent came."""
        return False

    def needs_agent(self) -> str | None:
        """The one type of agent with which it means anything."""
        return None

    def asks_a_model(self, case: Case) -> bool:
        return False

    def wanted(self) -> Wanted:
        """`repair` refuses a patch that spells it out."""
        return Wanted()

    def needs_loaded(self) -> list[tuple[str, ...]]:
        """It cannot pass unless one skill of each of these groups is loaded."""
        return []

    def problem(self, skill: Skill, case: Case) -> str | None:
        """What can be seen to be wrong before any model is paid."""
        return None

    def from_scripts(self, trial: Trial) -> bool | None:
        """After a pass: whether the skill's scripts gave what it looked for. None if it cannot say."""
        return None

    async def run(self, trial: Trial) -> Answer | Scored:
        raise NotImplementedError


def compiling(pattern: str) -> str:
    if "\b" in pattern:  # it would never match, so a check that forbids it could not fail
        raise ValueError(r"in double quotes \b is a backspace; use single quotes, or write \\b")
    compiled(pattern)
    return pattern


def _as_it_looks(text: str) -> str:
    """Web pages and models put in no-break spaces, which nobody can see."""
    return composed(text).replace("\u00a0", " ").replace("\u202f", " ")


# An empty text is in everything, so it would make a check that cannot fail.
Needle = Annotated[str, Field(min_length=1)]
Pattern = Annotated[Needle, AfterValidator(compiling)]
Needles = Annotated[tuple[Annotated[Needle, AfterValidator(_as_it_looks)], ...], BeforeValidator(listed)]
Patterns = Annotated[tuple[Pattern, ...], BeforeValidator(listed)]


def places_of(search: Search, text: str) -> Iterator[int]:
    """Where each match begins."""
    text, start = composed(text), 0
    try:
        while start <= len(text) and (found := search.within(text, start=start)):
            yield found.start()
            start = max(found.end(), found.start() + 1)
    except TimeoutError:
        raise CannotRun(f"the pattern `{search.text}` ran past the limit of {LIMIT_SEC} s") from None


def finds(search: Search, text: str, begins_before: int | None = None) -> bool:
    place = next(places_of(search, text), None)
    return place is not None and (begins_before is None or place < begins_before)


def printed_by_scripts(trial: Trial, texts: Sequence[str], patterns: Sequence[str]) -> bool | None:
    """What the prompt holds proves nothing, so it counts only if nothing else is sought."""

    def are_in(text: str) -> list[bool]:
        return [
            *(needle in _as_it_looks(text) for needle in texts),
            *(finds(Search(p), text) for p in patterns),
        ]

    printed, given = are_in(script_output(trial.as_it_was, trial.evidence)), are_in(trial.case.prompt)
    sought = [
        is_printed for is_printed, is_given in zip(printed, given, strict=True) if not is_given
    ] or printed
    return all(sought) if sought else None


def written_by_scripts(trial: Trial, path: str) -> bool | None:
    evidence, path = trial.evidence, posixpath.normpath(path)
    if all(file.path != path for file in evidence.files):
        return None
    # The agent may mend a file as a linter's report says, and not run the linter again.
    place = rf"{re.escape(posixpath.basename(path))}[:(]\d"
    is_reported = not evidence.crashes and re.search(place, script_output(trial.transcript, evidence))
    return path in evidence.written_by_scripts or bool(is_reported)


class TextCheck(Check):
    contains: Needles = Field((), description="Texts that must all be there.")
    not_contains: Needles = Field((), description="Texts that must not be there.")
    matches: Patterns = Field((), description="Regular expressions that must all match.")

    def wanted(self) -> Wanted:
        return Wanted(self.contains, self.matches)

    async def test(self, subject: str, text: str, mask: Masker) -> Answer:
        looks = _as_it_looks(text)
        # An agent is never shown a secret, so the mask is all that it can repeat.
        lacking = (needle for needle in self.contains if needle not in looks and mask(needle) not in looks)
        faults = [f'lacks "{one_line(mask(needle))}"' for needle in lacking]
        faults += [f'holds "{one_line(mask(needle))}"' for needle in self.not_contains if needle in looks]
        for pattern in self.matches:
            if not await to_thread(finds, Search(pattern), text):
                faults.append(f"does not match `{pattern}`")
        return not faults, f"{subject} {' and '.join(faults) or 'is as expected'}"
