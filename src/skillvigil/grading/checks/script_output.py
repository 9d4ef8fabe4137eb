"""The `script_output` check, which sees a wrong result even if the agent corrects it in its answer."""

from collections.abc import Sequence

from skillvigil.common.text import cut_middle
from skillvigil.grading.checks.base import Answer, CannotRun, Trial
from skillvigil.grading.checks.output import OutputCheck
from skillvigil.grading.script_output import observed_output, output_is_mixed, script_output

_MAX_QUOTED = 400
_MIXED = "the agent ran other programs in the script's command, so a forbidden text may be theirs"


class ScriptOutput(OutputCheck):
    """What the skill's own scripts printed satisfies every condition."""

    async def run(self, trial: Trial) -> Answer:
        if not trial.evidence.unedited_runs:
            raise CannotRun("the agent ran none of the skill's scripts as they are", "agent")
        if trial.printed is None:
            return await self._check_commands_output(trial)
        return await self._check_observed_output(trial, trial.printed)

    async def _check_observed_output(self, trial: Trial, printed: Sequence[str]) -> Answer:
        transcript, evidence, mask = trial.raw_transcript, trial.evidence, trial.services.mask
        text = observed_output(transcript, evidence, printed)
        passed, detail = await self.check_text("the scripts' output", text, mask)
        if not passed and output_is_mixed(transcript, evidence):  # the command's output is no clear proof
            detail += f". They printed: {cut_middle(mask(text).strip(), _MAX_QUOTED) or 'nothing'}"
        return passed, detail

    async def _check_commands_output(self, trial: Trial) -> Answer:
        transcript, evidence, mask = trial.raw_transcript, trial.evidence, trial.services.mask
        text = script_output(transcript, evidence, cut_after_failure=False)
        passed, detail = await self.check_text("the scripts' output", text, mask)
        if passed or not output_is_mixed(transcript, evidence):
            return passed, detail
        required = self.model_copy(update={"not_contains": (), "not_matches": ()})
        passed, detail = await required.check_text("the scripts' output", text, mask)
        if passed:
            raise CannotRun(_MIXED, "agent")
        return passed, detail

    def from_scripts(self, trial: Trial) -> bool | None:
        is_certain = trial.printed is not None or not output_is_mixed(trial.transcript, trial.evidence)
        return True if is_certain and (self.contains or self.matches) else None
