"""The `output` check, which tests the agent's messages."""

import re
from typing import Self

from pydantic import ConfigDict, Field, model_validator

from skillvigil.grading.checks.base import Answer, TextCheck, Trial, printed_by_scripts
from skillvigil.grading.checks.targets import last_message

CONDITIONS = ("contains", "not_contains", "matches", "not_matches")


class OutputCheck(TextCheck):
    """A check of a text that always exists, so that it needs a condition."""

    model_config = ConfigDict(json_schema_extra={"anyOf": [{"required": [key]} for key in CONDITIONS]})

    @model_validator(mode="after")
    def _require_a_condition(self) -> Self:
        if not self.has_conditions:
            raise ValueError("needs `contains`, `not_contains`, `matches` or `not_matches`")
        return self


class Output(OutputCheck):
    """The agent's messages, taken together, satisfy every condition."""

    last: bool = Field(False, description="Tests only the last message.")

    async def run(self, trial: Trial) -> Answer:
        text = last_message(trial) if self.last else trial.raw_transcript.answers
        return await self.check_text(
            "the last message" if self.last else "the answer", text, trial.services.mask
        )

    def from_scripts(self, trial: Trial) -> bool | None:
        if self.ignore_case:
            patterns = (*map(re.escape, self.contains), *self.matches)
            return printed_by_scripts(trial, (), [f"(?i){pattern}" for pattern in patterns])
        return printed_by_scripts(trial, self.contains, self.matches)
