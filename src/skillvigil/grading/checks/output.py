"""The `output` check, which tests all of the agent's messages, not only the last."""

from typing import Self

from pydantic import ConfigDict, model_validator

from skillvigil.grading.checks.base import Answer, TextCheck, Trial, printed_by_scripts


class Output(TextCheck):
    """The agent's messages, taken together, satisfy `contains`, `not_contains` and `matches`."""

    model_config = ConfigDict(
        json_schema_extra={"anyOf": [{"required": [key]} for key in TextCheck.model_fields]}
    )

    @model_validator(mode="after")
    def _require_a_condition(self) -> Self:
        if not (self.contains or self.not_contains or self.matches):
            raise ValueError("needs `contains`, `not_contains` or `matches`")
        return self

    async def run(self, trial: Trial) -> Answer:
        return await self.check_text("the answer", trial.raw_transcript.answers, trial.services.mask)

    def from_scripts(self, trial: Trial) -> bool | None:
        return printed_by_scripts(trial, self.contains, self.matches)
