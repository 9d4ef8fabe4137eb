"""The `script_output` check, which sees a wrong result even if the agent corrects it in its answer."""

from skillvigil.grading.checks.base import Answer, CannotRun, Trial
from skillvigil.grading.checks.output import OutputCheck
from skillvigil.grading.script_output import script_output


class ScriptOutput(OutputCheck):
    """What the skill's own scripts printed satisfies every condition."""

    async def run(self, trial: Trial) -> Answer:
        if not trial.evidence.unedited_runs:
            raise CannotRun("the agent ran none of the skill's scripts as they are", "agent")
        printed = script_output(trial.raw_transcript, trial.evidence)
        return await self.check_text("the scripts' output", printed, trial.services.mask)

    def from_scripts(self, trial: Trial) -> bool | None:
        return True if self.contains or self.matches else None
