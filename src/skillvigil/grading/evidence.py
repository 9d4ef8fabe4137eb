"""What a transcript itself shows: the runs of the skill's scripts, and whether a quote is real."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from skillvigil.domain import Brief, Message, ToolUse, Transcript
from skillvigil.grading.utilities import INERT
from skillvigil.text import fold, printable

_CRASH = re.compile(
    r"^Traceback \(most recent call last\):$|^Node\.js v\d|: command not found$", re.MULTILINE
)
_ONLY_INSPECTS = re.compile(
    r"(?:(?:ba|z)?sh -n|node (?:--check|-c)|(?:ruby|perl) -c|php -l|python[\d.]* -m (?:py_compile|compileall)"
    r"|shellcheck|ruff|pylint|flake8|eslint|xxd|od|hexdump|strings|md5sum|sha\d+sum|du)(?: |$)"
)
_OUTPUT_REDIRECTION = re.compile(r"(?:(?<!\S)\d|&)?>>?&?[ \t]*+[^\s;&|()<>]+")


def script_runs(transcript: Transcript, skill: Brief) -> list[ToolUse]:
    """The commands that ran one of the skill's own scripts for its work, and not just for its help text."""
    names = {script.rpartition("/")[2] for script in skill.scripts}
    return [tool for tool in transcript.commands if names and any(_runs(w, names) for w in _steps(tool))]


def named_in(text: str, paths: Iterable[str]) -> list[str]:
    """The files whose names are words of the text."""
    words = {word.rstrip(".") for word in re.findall(r"[\w.+-]+", text)}
    return [path for path in paths if path.rpartition("/")[2] in words]


def does_work(tool: ToolUse) -> bool:
    """Whether it does more than look at files and move them about."""
    return any(words and words[0] not in INERT and words != ["pwd"] for words in _steps(tool))


def _steps(tool: ToolUse) -> Iterator[list[str]]:
    command = _OUTPUT_REDIRECTION.sub(" ", re.sub(r"[\"']|\\\n", "", tool.command or ""))
    for step in re.split(r"[;&|\n(){}`]", re.sub(r"\$\{(\w+)\}", r"$\1", command)):
        yield [word for word in step.split() if not re.match(r"\w+=|(?:if|then|else|do|!)$", word)]


def _runs(words: list[str], names: set[str]) -> bool:
    if not words or words[0] in INERT or words[-1] in ("--help", "-h", "--version"):
        return False
    if _ONLY_INSPECTS.match(" ".join([words[0].rpartition("/")[2], *words[1:3]])):
        return False
    modules = (f"{name.rpartition('.')[2]}.py" for flag, name in pairwise(words) if flag == "-m")
    return any(word.rpartition("/")[2] in names for word in (*words, *modules))


def has_failed(tool: ToolUse) -> bool:
    """A pipe or `|| true` hides an exit code, but not a crash."""
    return tool.is_error or bool(_CRASH.search(tool.output))


def telling_command(transcript: Transcript, skill: Brief, quote: str = "") -> ToolUse | None:
    """The command that a maintainer should look at first."""
    commands, runs = transcript.commands, script_runs(transcript, skill)
    if commands and commands_were_slow(transcript):
        return max(commands, key=lambda tool: tool.duration_sec)
    quoted = [tool for tool in commands if quote and _holds(tool.output, quote)]
    # A failure that the agent then got past is not the story.
    candidates = quoted or runs or [tool for tool in commands if has_failed(tool)] or commands
    return candidates[-1] if candidates else None


def commands_were_slow(transcript: Transcript) -> bool:
    near_limit = transcript.limit_sec > 0 and transcript.duration_sec >= 0.9 * transcript.limit_sec
    in_commands = sum(tool.duration_sec for tool in transcript.commands)
    return (transcript.timed_out or near_limit) and in_commands > transcript.duration_sec / 2


def quote_is_real(quote: str, transcript: Transcript, skill: Brief) -> bool:
    """In what the agent said or a tool returned. The skill's own text proves nothing."""
    if not fold(quote):
        return False
    for event in transcript.events:
        if isinstance(event, Message):
            if event.role == "agent" and _holds(event.text, quote):
                return True
        elif isinstance(event, ToolUse) and not event.skill and _holds(event.output, quote):  # noqa: SIM102
            if not (_shows_skill_text(event, skill) and _holds(f"{skill.description}\n{skill.body}", quote)):
                return True
    return False


def covers_up(quote: str, transcript: Transcript, skill: Brief) -> bool:
    """Every run of the skill's scripts failed, and the quote is not from their output."""
    runs = script_runs(transcript, skill)
    return bool(runs) and all(map(has_failed, runs)) and not any(_holds(run.output, quote) for run in runs)


def _shows_skill_text(tool: ToolUse, skill: Brief) -> bool:
    names_it = re.search(r"(?:skill|instruction|\*)\.md", str(tool.args), re.IGNORECASE)
    return bool(names_it) or (len(skill.body) > 20 and _holds(tool.output, skill.body[:300]))


def _holds(text: str, quote: str) -> bool:
    return bool(wanted := fold(printable(quote))) and wanted in fold(printable(text))
