"""What a transcript's commands show, by their text and output alone. Pure."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from skillvigil.domain import ToolUse, Transcript
from skillvigil.grading.evidence import Evidence
from skillvigil.grading.quotes import holds
from skillvigil.grading.shell_parser import typed_commands
from skillvigil.grading.utilities import INERT
from skillvigil.invocations import invocations, program_name

_CRASH = re.compile(
    r"^Traceback \(most recent call last\):$|^Node\.js v\d|: command not found$", re.MULTILINE
)
_ONLY_INSPECTS = re.compile(
    r"(?:(?:ba|z)?sh -n|node (?:--check|-c)|(?:ruby|perl) -c|php -l|python[\d.]* -m (?:py_compile|compileall)"
    r"|shellcheck|ruff|pylint|flake8|eslint|xxd|od|hexdump|strings|md5sum|sha\d+sum|du)(?: |$)"
)
_INSTALLS = re.compile(
    r"(?:(?:pip|pipx|uv pip|uv tool|npm|pnpm|yarn|bun|gem|bundle|cargo|go|brew|apt|apt-get|conda|mamba"
    r"|micromamba|poetry|composer|playwright|tlmgr)(?: -\S+)* install"
    r"|(?:npm|pnpm|bun) (?:i|ci|add)|(?:yarn|poetry|uv) add|uv sync|apt(?:-get)? update)(?: |$)"
)
HELP_FLAGS = ("--help", "-h", "--version")


def named_in(text: str, paths: Iterable[str]) -> list[str]:
    """The files whose names are words of the text."""
    words = {word.rstrip(".") for word in re.findall(r"[\w.+-]+", text)}
    return [path for path in paths if path.rpartition("/")[2] in words]


def steps_of(tool: ToolUse) -> list[list[str]]:
    return typed_commands(tool.command or "")


def does_work(tool: ToolUse) -> bool:
    """Whether it does more than look at files and move them about."""
    return any(words[0] not in INERT and words != ["pwd"] for words in steps_of(tool))


def installs(words: Sequence[str]) -> bool:
    calls = invocations(words)
    return any(_INSTALLS.match(" ".join([program_name(call[0]), *call[1:6]])) for call in calls)


def scripts_named(tool: ToolUse, scripts: Sequence[str]) -> list[str]:
    """Those that its text seems to run, and not just for their help. For when running cannot be observed."""
    names = set()
    for words in steps_of(tool):
        program = " ".join([words[0].rpartition("/")[2], *words[1:3]])
        if not (words[0] in INERT or words[-1] in HELP_FLAGS or _ONLY_INSPECTS.match(program)):
            names |= {word.rpartition("/")[2] for word in words}
            names |= {f"{name.rpartition('.')[2]}.py" for flag, name in pairwise(words) if flag == "-m"}
    return [script for script in scripts if script.rpartition("/")[2] in names]


def has_failed(tool: ToolUse) -> bool:
    """A pipe or `|| true` hides an exit code, but not a crash."""
    return tool.is_error or bool(_CRASH.search(tool.output))


def telling_command(transcript: Transcript, evidence: Evidence, quote: str = "") -> ToolUse | None:
    """The command that a maintainer should look at first."""
    commands = transcript.commands
    if commands and commands_were_slow(transcript):
        return max(commands, key=lambda tool: tool.duration_sec)
    # A failure that the agent then got past is not the story.
    choices = (
        [run.command_in(transcript) for run in evidence.crashes],
        [tool for tool in commands if quote and holds(tool.output, quote)],
        [run.command_in(transcript) for run in evidence.shipped],
        [tool for tool in commands if has_failed(tool)],
        commands,
    )
    return next((tool for choice in choices for tool in reversed(choice) if tool), None)


def commands_were_slow(transcript: Transcript, install_sec: float = 0) -> bool:
    near_limit = transcript.limit_sec > 0 and transcript.duration_sec >= 0.9 * transcript.limit_sec
    in_commands = sum(tool.duration_sec for tool in transcript.commands) - install_sec
    return (transcript.timed_out or near_limit) and in_commands > transcript.duration_sec / 2


def reached_its_end(transcript: Transcript, evidence: Evidence) -> bool:
    """Otherwise an earlier row of the table decides, and no check or judge is worth running."""
    too_slow = transcript.timed_out or commands_were_slow(transcript, evidence.install_sec)
    return not (transcript.fault or too_slow)
