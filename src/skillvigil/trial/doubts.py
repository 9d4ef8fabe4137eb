"""Why passing checks may say more about the agent than about the skill. Pure."""

from skillvigil.domain import Brief, Case, ToolUse, Transcript
from skillvigil.grading.commands import named_in, steps_of
from skillvigil.grading.evidence import Evidence
from skillvigil.grading.script_output import output_is_mixed
from skillvigil.trial.edits import is_template

_VIEWERS = {"cat", "head", "tail", "nl", "sed", "awk", "grep", "rg", "less"}


def doubt_about_checks(skill: Brief, case: Case, transcript: Transcript, evidence: Evidence) -> str | None:
    """A capable agent notices a wrong result, looks for the bug, and then gives the right answer itself."""
    if case.negative:
        return None
    edited = (run.path for run in evidence.runs if run.edited and not is_template(run.path, skill.body))
    if path := next(edited, None):
        return f"The agent ran {path} after an edit"
    if evidence.crashes:
        return f"The agent went on after {evidence.crashes[0].path} had crashed"
    for run in {run.path: run for run in reversed(evidence.shipped)}.values():  # the first of each script
        if tool := run.command_in(transcript):
            later = (other for other in transcript.tools if other.at > tool.at)
            if any(_opens(other, run.path) for other in later):
                return f"The agent read {run.path} after it had run it"
    if evidence.ended_badly and output_is_mixed(transcript, evidence):
        return "The agent mixed other output with that of a failed script"
    return None


def _opens(tool: ToolUse, script: str) -> bool:
    if tool.command is None:  # an agent CLI's own tool for files
        return not tool.skill and bool(named_in(str(tool.args), [script]))
    if not named_in(tool.command, [script]):
        return False
    viewed = " ".join(word for words in steps_of(tool) if words[0] in _VIEWERS for word in words[1:])
    return "$" in viewed or bool(named_in(viewed, [script]))
