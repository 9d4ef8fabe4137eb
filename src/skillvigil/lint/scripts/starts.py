"""Plans the starts of a skill's scripts: a syntax check, `--help`, and each command that its text gives."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from skillvigil.lint.scripts.sources import Script
from skillvigil.shell.synopsis import is_placeholder
from skillvigil.skills.commands import DocumentedCommand

PLACEHOLDER = "placeholder"  # is given in place of `<file>` or `$ID`
INPUTS = "‹inputs›"  # stands for the folder of the inputs that we make up

# These run a script in a way that we do not imitate.
_NOT_STARTED_BY = ("source", ".", "bun", "deno", "tsx", "ts-node", "zsh")
_INPUT_FLAG = re.compile(r"-i|--(?:input|in|source|src|data|file)(?:[-_](?:file|path|dir))?")
_INPUT_FILE = re.compile(r"(?i)\.(json|csv|tsv|txt|md|ya?ml|xml|html|log|py|js|ts|sql)›?$")
_INPUT_FOLDER = re.compile(r"(?i)^(?:‹|/?path/to/)(?:project|repo|target|source|src|input|code)(?!.*name)")
_CONTENTS = {"json": "{}", "csv": "a,b\n1,2\n", "yml": "a: 1\n", "yaml": "a: 1\n", "xml": "<a/>"}


@dataclass(frozen=True, slots=True)
class Start:
    script: Script
    purpose: Literal["syntax", "help", "command"]
    args: tuple[str, ...] = ()
    command: DocumentedCommand | None = None
    module: str = ""  # if it is run with `python -m`
    is_documented: bool = False  # some command in the text runs the script
    inputs: Mapping[str, str] = field(default_factory=dict)  # the contents of files, by path


def plan_starts(scripts: Sequence[Script], commands: Sequence[DocumentedCommand]) -> list[Start]:
    starts = []
    for script in scripts:
        all_uses = [command for command in commands if command.script == script.path]
        uses = [command for command in all_uses if command.launcher not in _NOT_STARTED_BY]
        # `python train.py` runs the user's filled-in copy of `assets/train.py`.
        if script.is_in_sample_folder:
            uses = [command for command in uses if script.path in command.text or command.module]
        if not script.language or (script.is_sample and not uses):
            continue
        if script.language == "shell" and not any(command.launcher == "zsh" for command in all_uses):
            starts.append(Start(script, "syntax"))
        is_imported = script.language == "shell" and _is_sourced(script, scripts)
        if uses or (script.is_program and not all_uses and not is_imported):
            module = "" if any(not use.module for use in uses) else next((use.module for use in uses), "")
            starts.append(Start(script, "help", ("--help",), module=module, is_documented=bool(uses)))
            starts += (_start_for(script, command) for command in _distinct(uses))
    return starts


def _is_sourced(script: Script, scripts: Sequence[Script]) -> bool:
    sourcing = re.compile(rf"(?m)(?:\bsource|^[ \t]*+\.) .{{0,200}}{re.escape(script.file.name)}")
    return any(sourcing.search(other.text) for other in scripts if script.file.name in other.text)


def _distinct(commands: Sequence[DocumentedCommand]) -> Iterator[DocumentedCommand]:
    """Leaves out a command that differs from an earlier one only in its free text, numbers or paths."""
    seen = set()
    for command in commands:
        shape = tuple(
            arg if re.fullmatch(r"-.*|[A-Za-z][\w-]*", arg, re.ASCII) else "" for arg in command.args
        )
        key = (shape, command.module, command.is_whole)
        is_mention = not (command.args or command.is_whole)
        if key not in seen and not is_mention and command.args != ("--help",):
            seen.add(key)
            yield command


def _start_for(script: Script, command: DocumentedCommand) -> Start:
    args: list[str] = []
    inputs: dict[str, str] = {}
    for before, arg in pairwise(("", *command.args)):
        flag, equals, value = arg.partition("=") if arg.startswith("-") else ("", "", arg)
        is_input = not inputs and (_INPUT_FLAG.fullmatch(flag or before) or not (flag or before))
        file = _INPUT_FILE.search(value) if is_input else None
        if file or (is_input and _INPUT_FOLDER.match(value)):
            suffix = file[1].lower() if file else "py"
            path = f"{INPUTS}/{PLACEHOLDER}.{suffix}"
            inputs[path] = _CONTENTS.get(suffix, "a = 1\n")
            value = path if file else INPUTS
        elif is_placeholder(value):
            value = PLACEHOLDER
        args.append(PLACEHOLDER if is_placeholder(flag) else flag + equals + value)
    return Start(script, "command", tuple(args), command, command.module, True, inputs)
