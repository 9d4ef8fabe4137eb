"""What the skill's own scripts printed, told apart from the rest of a command's output. Pure."""

import re

from skillvigil.domain import ToolUse, Transcript
from skillvigil.grading.commands import steps_of
from skillvigil.grading.evidence import Evidence
from skillvigil.grading.quotes import holds

# A traceback quotes the script's source, which may well hold the words that a working run would print.
_SOURCE_LINES = re.compile(
    r'(?m)^(  File ".*", line \d+.*\n)(?:    .*\n)+|^(\S+:\d+\n).*\n *\^+\n|^(\S+: line \d+: )`.*'
)
_LAST_WORDS = re.compile(
    r"(?s).*(?:^[\w.]*(?:Error|Exception)\b|^Node\.js v|: line \d+: )[^\n]*", re.MULTILINE
)


def script_output(transcript: Transcript, evidence: Evidence) -> str:
    outputs: dict[int | None, str] = {}
    for run in evidence.shipped:
        if tool := run.command_in(transcript):
            output = outputs.get(run.command) or _without_echoes(tool)
            if run.went_wrong and run.followed:  # what comes after its error is the other code's
                output = error[0] if (error := _LAST_WORDS.match(output[:20_000])) else ""
            outputs[run.command] = _SOURCE_LINES.sub(r"\1\2\3", output)
    return "\n".join(outputs.values())


def _without_echoes(tool: ToolUse) -> str:
    """As in `run.sh || echo 06236`."""
    echoed = [" ".join(words[1:]) for words in steps_of(tool) if words[0] in ("echo", "printf")]
    typed = "\n".join(echoed).replace("\\n", "\n")
    if not typed:
        return tool.output
    lines = tool.output.split("\n")
    ending = [line for line in lines[-50:] if not holds(typed, line)]
    return "\n".join([*lines[:-50], *ending])
