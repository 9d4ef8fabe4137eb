"""`output`: a test of all that the agent answered, not only its last message."""

from typing import Self

from pydantic import ConfigDict, model_validator

from skillvigil.grading.checks.base import Answer, TextCheck, Trial, printed_by_scripts


class Output(TextCheck):
    """All the agent's answers hold, lack or match the given texts."""

    model_config = ConfigDict(
        json_schema_extra={"anyOf": [{"required": [key]} for key in TextCheck.model_fields]}
    )

    @model_validator(mode="after")
    def _tests_something(self) -> Self:
        if not (self.contains or self.not_contains or self.matches):
            raise ValueError("needs `contains`, `not_contains` or `matches`")
        return self

    async def run(self, trial: Trial) -> Answer:
        return await self.test("the answer", trial.as_it_was.answers, trial.services.mask)

    def from_scripts(self, trial: Trial) -> bool | None:
        return printed_by_scripts(trial, self.contains, self.matches)
