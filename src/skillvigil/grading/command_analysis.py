"""Classifies a transcript's commands by their text and output."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from skillvigil.common.domain import ToolUse, Transcript
from skillvigil.grading.evidence import Evidence
from skillvigil.grading.judge_quotes import contains_quote
from skillvigil.shell.command_matching import launched_commands, program_name
from skillvigil.shell.parser import parse_commands
from skillvigil.shell.passive_programs import PASSIVE_PROGRAMS

_CRASH = re.compile(r"^Traceback \(most recent call last\):$|^Node\.js v\d|: command not found$", re.M)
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


def paths_mentioned_in(text: str, paths: Iterable[str]) -> list[str]:
    words = {word.rstrip(".") for word in re.findall(r"[\w.+-]+", text)}
    return [path for path in paths if path.rpartition("/")[2] in words]


def split_command(tool: ToolUse) -> list[list[str]]:
    return parse_commands(tool.command or "")


def does_work(tool: ToolUse) -> bool:
    """Whether the command does more than inspect or move files."""
    return any(words[0] not in PASSIVE_PROGRAMS and words != ["pwd"] for words in split_command(tool))


def is_install_command(words: Sequence[str]) -> bool:
    calls = launched_commands(words)
    return any(_INSTALLS.match(" ".join([program_name(call[0]), *call[1:6]])) for call in calls)


def guess_scripts_run(tool: ToolUse, scripts: Sequence[str]) -> list[str]:
    """The scripts that the command seems to run, ignoring `--help`. Used when runs cannot be observed."""
    names = set()
    for words in split_command(tool):
        program = " ".join([words[0].rpartition("/")[2], *words[1:3]])
        if not (words[0] in PASSIVE_PROGRAMS or words[-1] in HELP_FLAGS or _ONLY_INSPECTS.match(program)):
            names |= {word.rpartition("/")[2] for word in words}
            names |= {f"{name.rpartition('.')[2]}.py" for flag, name in pairwise(words) if flag == "-m"}
    return [script for script in scripts if script.rpartition("/")[2] in names]


def has_failed(tool: ToolUse) -> bool:
    """Also looks for a crash in the output, because a pipe or `|| true` hides the exit code."""
    return tool.is_error or bool(_CRASH.search(tool.output))


def most_relevant_command(transcript: Transcript, evidence: Evidence, quote: str = "") -> ToolUse | None:
    """The command that a maintainer should look at first."""
    commands = transcript.commands
    if commands and commands_were_slow(transcript):
        return max(commands, key=lambda tool: tool.duration_sec)
    # In order of preference. A failure that the agent recovered from matters less.
    choices = (
        [run.command_in(transcript) for run in evidence.crashes],
        [tool for tool in commands if quote and contains_quote(tool.output, quote)],
        [run.command_in(transcript) for run in evidence.unedited_runs],
        [tool for tool in commands if has_failed(tool)],
        commands,
    )
    return next((tool for choice in choices for tool in reversed(choice) if tool), None)


def commands_were_slow(transcript: Transcript, install_sec: float = 0) -> bool:
    near_limit = transcript.limit_sec > 0 and transcript.duration_sec >= 0.9 * transcript.limit_sec
    in_commands = sum(tool.duration_sec for tool in transcript.commands) - install_sec
    return (transcript.timed_out or near_limit) and in_commands > transcript.duration_sec / 2


def trial_completed(transcript: Transcript, evidence: Evidence) -> bool:
    """False if the trial had a fault or ran out of time. That decides its status without checks or judge."""
    too_slow = transcript.timed_out or commands_were_slow(transcript, evidence.install_sec)
    return not (transcript.fault or too_slow)
