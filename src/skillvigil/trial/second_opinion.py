"""Decides whether passing checks need the judge too, since the agent may have hidden the skill's bug."""

from skillvigil.common.domain import Case, SkillSnapshot, ToolUse, Transcript
from skillvigil.grading.command_analysis import paths_mentioned_in, split_command
from skillvigil.grading.evidence import Evidence
from skillvigil.grading.mcp_calls import unrecovered_calls
from skillvigil.grading.script_output import output_is_mixed
from skillvigil.trial.skill_edits import is_template

_VIEWERS = {"cat", "head", "tail", "nl", "sed", "awk", "grep", "rg", "less"}


def reason_for_second_opinion(
    skill: SkillSnapshot, case: Case, transcript: Transcript, evidence: Evidence
) -> str | None:
    """A capable agent notices a wrong result, looks for the bug, and then gives the right answer itself."""
    if case.negative:
        return None
    edited = (run.path for run in evidence.runs if run.edited and not is_template(run.path, skill.body))
    if path := next(edited, None):
        return f"The agent ran {path} after an edit"
    if evidence.crashes:
        return f"The agent went on after {evidence.crashes[0].path} had crashed"
    if failed := unrecovered_calls(transcript):
        return f"The agent went on after {failed[-1].tool} had failed"
    first_runs = {run.path: run for run in reversed(evidence.unedited_runs)}
    for run in first_runs.values():
        if tool := run.command_in(transcript):
            later = (other for other in transcript.tools if other.at > tool.at)
            if any(_reads_script(other, run.path) for other in later):
                return f"The agent read {run.path} after it had run it"
    if evidence.scripts_failed and output_is_mixed(transcript, evidence):
        return "The agent mixed other output with that of a failed script"
    return None


def _reads_script(tool: ToolUse, script: str) -> bool:
    if tool.command is None:  # an agent CLI's own tool for files
        return not tool.skill and bool(paths_mentioned_in(str(tool.args), [script]))
    if not paths_mentioned_in(tool.command, [script]):
        return False
    viewed = " ".join(word for words in split_command(tool) if words[0] in _VIEWERS for word in words[1:])
    return "$" in viewed or bool(paths_mentioned_in(viewed, [script]))
