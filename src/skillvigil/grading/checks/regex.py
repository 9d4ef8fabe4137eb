"""The `regex` check, which takes a JavaScript regular expression, as in `claude plugin eval`."""

import re
from asyncio import to_thread
from itertools import islice
from typing import Self

from pydantic import Field, model_validator

from skillvigil.grading.checks.base import (
    Answer,
    Check,
    NonEmptyStr,
    RevealedAnswer,
    Trial,
    match_offsets,
    printed_by_scripts,
    validate_pattern,
    written_by_scripts,
)
from skillvigil.grading.checks.targets import OneFile, Target, describe_target, read_target
from skillvigil.skills.cases.bounded_regex import TimedRegex
from skillvigil.skills.cases.js_regex import translate_js_regex


class Regex(Check):
    """The target contains the pattern, does not contain it, or contains it exactly N times."""

    pattern: NonEmptyStr = Field(description="A JavaScript regular expression.")
    flags: str = Field("", description="Its flags, such as `i` or `m`.")
    match: str = Field("contains", description="`contains`, `not_contains` or `count:N`.")
    target: Target = Field("last_message", description="`last_message`, `files` or `{source: file, path}`.")

    @model_validator(mode="after")
    def _validate(self) -> Self:
        if not re.fullmatch(r"contains|not_contains|count:\d{1,9}", self.match):
            raise ValueError("`match` should be contains, not_contains or count:N")
        validate_pattern(translate_js_regex(self.pattern, self.flags))
        return self

    def needs_initial_files(self) -> bool:
        return self.target == "files"

    def revealed_answer(self) -> RevealedAnswer:
        return (
            RevealedAnswer()
            if self.match in ("not_contains", "count:0")
            else RevealedAnswer(patterns=(self.pattern,))
        )

    def from_scripts(self, trial: Trial) -> bool | None:
        if isinstance(self.target, OneFile):
            return written_by_scripts(trial, self.target.path)
        sought = [translate_js_regex(self.pattern, self.flags)] if self.revealed_answer().patterns else []
        return printed_by_scripts(trial, (), sought) if self.target == "last_message" else None

    async def run(self, trial: Trial) -> Answer:
        subject, text = describe_target(self.target), await read_target(self.target, trial)
        if text is None:
            return False, f"{subject} does not exist"
        wanted = int(self.match.partition(":")[2] or 0)
        matches = islice(
            match_offsets(TimedRegex(translate_js_regex(self.pattern, self.flags)), text), wanted + 1
        )
        found = await to_thread(lambda: len([*matches]))
        if self.match.startswith("count"):
            times = f"more than {wanted}" if found > wanted else found
            return found == wanted, f"{subject} matches `{self.pattern}` {times} times, of {wanted} wanted"
        detail = f"{subject} {'matches' if found else 'does not match'} `{self.pattern}`"
        return bool(found) == (self.match == "contains"), detail
