"""What a check is, and the text matching that several share."""

from asyncio import to_thread
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from typing import Annotated, ClassVar, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field

from skillvigil.documents import Strict, listed
from skillvigil.domain import Blame, Brief, Case, Diff, Fault, Oracle, Skill, Transcript, Usage
from skillvigil.grading.judge import Judge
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

    def need_judge(self) -> Judge:
        if not self.judge:
            raise CannotRun("no judge was available", "judge")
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


class TextCheck(Check):
    contains: Needles = Field((), description="Texts that must all be there.")
    not_contains: Needles = Field((), description="Texts that must not be there.")
    matches: Patterns = Field((), description="Regular expressions that must all match.")

    def wanted(self) -> Wanted:
        return Wanted(self.contains, self.matches)

    async def test(self, subject: str, text: str) -> Answer:
        looks = _as_it_looks(text)
        faults = [f'lacks "{one_line(needle)}"' for needle in self.contains if needle not in looks]
        faults += [f'holds "{one_line(needle)}"' for needle in self.not_contains if needle in looks]
        for pattern in self.matches:
            if not await to_thread(finds, Search(pattern), text):
                faults.append(f"does not match `{pattern}`")
        return not faults, f"{subject} {' and '.join(faults) or 'is as expected'}"
