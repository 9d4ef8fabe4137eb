"""The `regex` check, which takes a JavaScript regular expression, as in `claude plugin eval`."""

import re
from asyncio import to_thread
from itertools import islice
from typing import Self

from pydantic import Field, model_validator

from skillvigil.grading.checks.base import (
    Answer,
    Check,
    Needle,
    Trial,
    Wanted,
    compiling,
    places_of,
    printed_by_scripts,
    written_by_scripts,
)
from skillvigil.grading.checks.targets import OneFile, Target, name_of, text_of
from skillvigil.javascript import as_python
from skillvigil.patterns import Search


class Regex(Check):
    """The target contains the pattern, does not contain it, or contains it exactly N times."""

    pattern: Needle = Field(description="A JavaScript regular expression.")
    flags: str = Field("", description="Its flags, such as `i` or `m`.")
    match: str = Field("contains", description="`contains`, `not_contains` or `count:N`.")
    target: Target = Field("last_message", description="`last_message`, `files` or `{source: file, path}`.")

    @model_validator(mode="after")
    def _validate(self) -> Self:
        if not re.fullmatch(r"contains|not_contains|count:\d{1,9}", self.match):
            raise ValueError("`match` should be contains, not_contains or count:N")
        compiling(as_python(self.pattern, self.flags))
        return self

    def lists_files(self) -> bool:
        return self.target == "files"

    def wanted(self) -> Wanted:
        return Wanted() if self.match in ("not_contains", "count:0") else Wanted(patterns=(self.pattern,))

    def from_scripts(self, trial: Trial) -> bool | None:
        if isinstance(self.target, OneFile):
            return written_by_scripts(trial, self.target.path)
        sought = [as_python(self.pattern, self.flags)] if self.wanted().patterns else []
        return printed_by_scripts(trial, (), sought) if self.target == "last_message" else None

    async def run(self, trial: Trial) -> Answer:
        subject, text = name_of(self.target), await text_of(self.target, trial)
        if text is None:
            return False, f"{subject} does not exist"
        wanted = int(self.match.partition(":")[2] or 0)
        matches = islice(places_of(Search(as_python(self.pattern, self.flags)), text), wanted + 1)
        found = await to_thread(lambda: len([*matches]))
        if self.match.startswith("count"):
            times = f"more than {wanted}" if found > wanted else found
            return found == wanted, f"{subject} matches `{self.pattern}` {times} times, of {wanted} wanted"
        detail = f"{subject} {'matches' if found else 'does not match'} `{self.pattern}`"
        return bool(found) == (self.match == "contains"), detail
