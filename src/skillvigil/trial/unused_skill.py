"""Finds reasons why a failure is not the skill's fault, such as an agent that never used it."""

from skillvigil.common.domain import Fault
from skillvigil.grading.checks.base import Trial
from skillvigil.grading.checks.skill_used import SkillUsed
from skillvigil.grading.mcp_calls import find_mcp_excuse
from skillvigil.grading.observed_programs import find_notices
from skillvigil.masking import MASK


def find_excuse(trial: Trial, *, was_told: bool, small_model: bool) -> Fault | None:
    """`was_told` means that the agent was told which skill to use."""
    transcript, case, mask = trial.transcript, trial.case, trial.services.mask
    ran = bool(trial.evidence.runs)
    loaded = ran or any(SkillUsed().loads_skill(tool, trial) for tool in transcript.tools)
    # A small model may pick another skill, or invent a result.
    if small_model and not (ran if trial.skill_snapshot.scripts else loaded):
        return Fault("agent", "the embedded model did not put the skill to use")
    arguments = (str(tool.args) for tool in transcript.tools)
    used = loaded or any("SKILL_DIR" in text or f"{trial.skill.path}/" in text for text in arguments)
    if was_told and not (used or case.negative or find_notices(transcript, "tools_unreported")):
        return Fault("agent", "the agent never loaded or ran the skill that it was told to use")
    typed_a_mask = any(MASK in (tool.command or "") for tool in trial.raw_transcript.commands)
    if typed_a_mask and any(map(mask.contains_secret, (case.prompt, trial.skill.body))):
        reason = "a secret in the prompt or the skill's text was masked, and the agent typed the mask"
        return Fault("case", reason)
    return None if trial.evidence.crashes else find_mcp_excuse(transcript)  # no server explains a crash
