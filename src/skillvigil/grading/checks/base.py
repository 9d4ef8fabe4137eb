"""What a check is, and the text matching that several share."""

from dataclasses import dataclass
from typing import Annotated

import regex
from pydantic import AfterValidator, BeforeValidator, Field

from skillvigil.documents import Strict, listed
from skillvigil.domain import Blame, Brief, Case, Skill, Transcript
from skillvigil.sandbox.workspace import Workspace
from skillvigil.text import one_line

REGEX_LIMIT_SEC = 2

Answer = tuple[bool, str]  # whether it passed, and what was seen


class CannotRun(Exception):
    def __init__(self, reason: str, blame: Blame = "case") -> None:
        super().__init__(reason)
        self.blame = blame


@dataclass(frozen=True, slots=True)
class Trial:
    skill: Skill
    brief: Brief
    case: Case
    transcript: Transcript
    workspace: Workspace


class Check(Strict):
    """Its fields are the keys that a case may give it."""

    def problem(self, skill: Skill, case: Case) -> str | None:
        """What can be seen to be wrong before any model is paid."""
        return None

    async def run(self, trial: Trial) -> Answer:
        raise NotImplementedError


def _compiles(pattern: str) -> str:
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"is not a regular expression: {error}") from None
    return pattern


# An empty text is in everything, so it would make a check that cannot fail.
Needle = Annotated[str, Field(min_length=1)]
Pattern = Annotated[Needle, AfterValidator(_compiles)]
Needles = Annotated[tuple[Needle, ...], BeforeValidator(listed)]
Patterns = Annotated[tuple[Pattern, ...], BeforeValidator(listed)]


def search(pattern: str, text: str) -> bool:
    try:
        return regex.search(pattern, text, regex.MULTILINE, timeout=REGEX_LIMIT_SEC) is not None
    except (TimeoutError, MemoryError):
        raise CannotRun(f"the pattern `{pattern}` ran past the limit of {REGEX_LIMIT_SEC} s") from None


class TextCheck(Check):
    contains: Needles = Field((), description="Texts that must all be there.")
    not_contains: Needles = Field((), description="Texts that must not be there.")
    matches: Patterns = Field((), description="Regular expressions that must all match.")

    def test(self, subject: str, text: str) -> Answer:
        faults = [f'lacks "{one_line(needle)}"' for needle in self.contains if needle not in text]
        faults += [f'holds "{one_line(needle)}"' for needle in self.not_contains if needle in text]
        faults += [f"does not match `{pattern}`" for pattern in self.matches if not search(pattern, text)]
        return not faults, f"{subject} {' and '.join(faults) or 'is as expected'}"
