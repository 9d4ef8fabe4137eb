"""The `script_output` check, which sees a wrong result even if the agent corrects it in its answer."""

from skillvigil.common.text import cut_middle
from skillvigil.grading.checks.base import Answer, CannotRun, Trial
from skillvigil.grading.checks.output import OutputCheck
from skillvigil.grading.script_output import observed_output, output_is_mixed, script_output

_MAX_QUOTED = 400
_MIXED = "the agent ran other programs in the script's command, so a forbidden text may be theirs"


class ScriptOutput(OutputCheck):
    """What the skill's own scripts printed satisfies every condition."""

    async def run(self, trial: Trial) -> Answer:
        transcript, evidence, mask = trial.raw_transcript, trial.evidence, trial.services.mask
        if not evidence.unedited_runs:
            raise CannotRun("the agent ran none of the skill's scripts as they are", "agent")
        if trial.printed is not None:
            printed = observed_output(transcript, evidence, trial.printed)
            passed, detail = await self.check_text("the scripts' output", printed, mask)
            if not passed and output_is_mixed(transcript, evidence):  # the command's output is no clear proof
                detail += f". They printed: {cut_middle(mask(printed).strip(), _MAX_QUOTED) or 'nothing'}"
            return passed, detail
        printed = script_output(transcript, evidence, cut_after_failure=False)
        answer = await self.check_text("the scripts' output", printed, mask)
        if answer[0] or not output_is_mixed(transcript, evidence):
            return answer
        required = self.model_copy(update={"not_contains": (), "not_matches": ()})
        answer = await required.check_text("the scripts' output", printed, mask)
        if answer[0]:
            raise CannotRun(_MIXED, "agent")
        return answer

    def from_scripts(self, trial: Trial) -> bool | None:
        is_certain = trial.printed is not None or not output_is_mixed(trial.transcript, trial.evidence)
        return True if is_certain and (self.contains or self.matches) else None
