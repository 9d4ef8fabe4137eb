"""Separates what the skill's own scripts printed from the rest of their commands' output."""

import re
from collections.abc import Sequence

from skillvigil.common.domain import ToolUse, Transcript
from skillvigil.grading.command_analysis import paths_mentioned_in, split_command
from skillvigil.grading.evidence import Evidence, ScriptRun
from skillvigil.grading.judge_quotes import contains_quote
from skillvigil.shell.passive_programs import PASSIVE_PROGRAMS

# A traceback quotes the script's source, which may well hold the words that a working run would print.
_SOURCE_LINES = re.compile(
    r'(?m)^(  File ".*", line \d+.*\n)(?:    .*\n)+|^(\S+:\d+\n).*\n *\^+\n|^(\S+: line \d+: )`.*'
)
_ERROR_LINE = re.compile(r"(?m)^(?:[\w.]*(?:Error|Exception)\b|Node\.js v|.*?: line \d+: ).*")
_SILENT = {"cd", "mkdir", "export", "set", "cp", "mv", "rm", "ln", "chmod", "touch", "test", "[", "true"}


def script_output(transcript: Transcript, evidence: Evidence, cut_after_failure: bool = True) -> str:
    """What follows a script that exited non-zero may be a fallback's output, so by default it is cut off."""
    outputs: dict[int | None, str] = {}
    for run in evidence.unedited_runs:
        if tool := run.command_in(transcript):
            output = outputs.get(run.command) or _without_echoes(tool)
            before, after = _other_steps(tool, run, evidence) if run.ending == "crashed" else (False, False)
            may_need_fallback = run.went_wrong if cut_after_failure else run.ending == "crashed"
            if before:  # only its error lines can be told from the earlier steps' output
                output = "\n".join(_ERROR_LINE.findall(output))
            elif after or (run.followed and may_need_fallback):
                output = output[: max((line.end() for line in _ERROR_LINE.finditer(output)), default=0)]
            outputs[run.command] = _SOURCE_LINES.sub(r"\1\2\3", output)
    return "\n".join([*outputs.values(), *_shown_files(transcript, evidence)])


def observed_output(transcript: Transcript, evidence: Evidence, printed: Sequence[str]) -> str:
    """As `script_output`, for a trial in which what each script printed was observed."""
    texts = [_SOURCE_LINES.sub(r"\1\2\3", text) for text in printed]
    # The observer misses output that goes through splice(2), so prefer the commands' output if unmixed.
    of_commands = script_output(transcript, evidence, cut_after_failure=False)
    if not output_is_mixed(transcript, evidence) and all(text.strip() in of_commands for text in texts):
        return of_commands
    return "\n".join([*texts, *_shown_files(transcript, evidence)])


def _shown_files(transcript: Transcript, evidence: Evidence) -> list[str]:
    """The outputs of the commands that only show a file which a script wrote."""
    return [tool.output for tool in transcript.commands if _prints_only(tool, evidence.written_by_scripts)]


def _prints_only(tool: ToolUse, paths: Sequence[str]) -> bool:
    steps = [words for words in split_command(tool) if words[0] not in _SILENT] if paths else []
    return bool(steps) and all(
        words[0] in ("cat", "head", "tail", "grep", "jq") and paths_mentioned_in(words[-1], paths)
        for words in steps
    )


def output_is_mixed(transcript: Transcript, evidence: Evidence) -> bool:
    """Whether another program may have printed some of what `script_output` returns."""
    tools = ((run.command_in(transcript), run) for run in evidence.unedited_runs if run.ending != "crashed")
    return any(any(_other_steps(tool, run, evidence)) for tool, run in tools if tool)


def _other_steps(tool: ToolUse, run: ScriptRun, evidence: Evidence) -> tuple[bool, bool]:
    """Returns whether other programs in the command may have printed before the script, and after it."""
    steps = [words for words in split_command(tool) if words[0] not in {*_SILENT, "echo", "printf"}]
    paths = {other.path for other in evidence.runs if other.command == run.command}
    own = [
        words[0] not in PASSIVE_PROGRAMS and bool(paths_mentioned_in(" ".join(words), paths))
        for words in steps
    ]
    if not any(own):  # it ran through a variable or a wrapper
        return False, any(words[0] in PASSIVE_PROGRAMS for words in steps)
    first = own.index(True)
    return first > 0, not all(own[first:])


def _without_echoes(tool: ToolUse) -> str:
    """Drops the lines that the agent itself echoed, as in `run.sh || echo 06236`."""
    echoed = [" ".join(words[1:]) for words in split_command(tool) if words[0] in ("echo", "printf")]
    typed = "\n".join(echoed).replace("\\n", "\n")
    if not typed:
        return tool.output
    lines = tool.output.split("\n")
    ending = [line for line in lines[-50:] if not contains_quote(typed, line)]
    return "\n".join([*lines[:-50], *ending])
