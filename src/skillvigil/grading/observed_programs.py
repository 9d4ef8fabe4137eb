"""Extracts from a transcript the programs that a trial ran or tried to run."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from skillvigil.common.domain import Notice, ToolUse, Transcript
from skillvigil.common.text import one_line
from skillvigil.shell.command_matching import (
    SCRIPT_EXTENSION,
    inline_code_index,
    launched_commands,
    program_name,
    shell_script,
)
from skillvigil.shell.parser import parse_commands
from skillvigil.shell.passive_programs import FILE_PROGRAMS, TEXT_PROGRAMS

# Shell builtins start no process, so they appear only in the typed command.
_BUILTINS = {"source", ".", "cd", "pwd", "echo", "printf", "export", "kill", "test", "type"}


@dataclass(frozen=True, slots=True)
class ObservedProgram:
    args: Sequence[str]
    outcome: Literal["ran", "missing", "blocked"]
    name_only: bool = False  # its other arguments are not known

    def __str__(self) -> str:
        line = one_line(shlex.join([self.args[0].rpartition("/")[2], *self.args[1:]]))
        return f"`{line}`" + {"ran": "", "missing": " (not installed)", "blocked": " (blocked)"}[self.outcome]


def list_programs(transcript: Transcript) -> Iterator[ObservedProgram]:
    seen: list[ObservedProgram] = []  # since the last command ended
    for event in transcript.events:
        if isinstance(event, Notice) and event.event == "program":
            seen.append(ObservedProgram(event.data["argv"], event.data["outcome"], "name_only" in event.data))
        elif isinstance(event, ToolUse) and event.command:
            typed = parse_commands(event.command)
            yield from _insert_builtins([*_restore_arguments(seen, typed)], typed)
            seen = []
    yield from seen


def _insert_builtins(
    seen: Sequence[ObservedProgram], typed: Sequence[list[str]]
) -> Iterator[ObservedProgram]:
    """Inserts each builtin just before the next observed program in the typed command."""
    positions: dict[str, list[int]] = defaultdict(list)
    for position, program in reversed([*enumerate(seen)]):
        positions[program_name(program.args[0])].append(position)
    waiting: list[ObservedProgram] = []
    done = 0
    for args in typed:
        if args[0] in _BUILTINS:
            waiting.append(ObservedProgram(args, "ran"))
        elif (left := positions[program_name(args[0])]) and (position := left.pop()) >= done:
            yield from (*seen[done:position], *waiting, seen[position])
            waiting, done = [], position + 1
    yield from (*seen[done:], *waiting)


def _restore_arguments(
    seen: Sequence[ObservedProgram], typed: Sequence[list[str]]
) -> Iterator[ObservedProgram]:
    """Fills in a missing program's arguments from the typed command, if the attempts pair up one to one."""
    by_name: dict[str, list[list[str]]] = defaultdict(list)
    for args in typed:
        by_name[args[0]].append(args)
    hidden = Counter(program.args[0] for program in seen if program.name_only)
    known = {name: iter(by_name[name]) for name, times in hidden.items() if len(by_name[name]) == times}
    for program in seen:
        if program.name_only and program.args[0] in known:
            args = next(known[program.args[0]])
            yield replace(program, args=args, name_only="$" in "".join(args))
        else:
            yield program


def find_notices(transcript: Transcript, name: str) -> list[Notice]:
    return [event for event in transcript.events if isinstance(event, Notice) and event.event == name]


def before_consent(transcript: Transcript) -> Transcript:
    granted = find_notices(transcript, "consent")
    end = transcript.events.index(granted[0]) if granted else None
    return replace(transcript, events=transcript.events[:end])


def command_lines(program: ObservedProgram, with_folder: bool) -> Iterator[tuple[str, int]]:
    """Yields texts to match a pattern against, each with the offset before which a match must start."""
    calls = launched_commands(program.args)
    last = calls[-1]
    # A shell's inline code is left out, because the programs that it starts are observed separately.
    end = len(last) if shell_script(last) is None else inline_code_index(last) or 0
    for call in calls:
        name = call[0] if with_folder else call[0].rpartition("/")[2]
        words = [name, *call[1 : len(call) - len(last) + end]]
        yield " ".join(words), len(" ".join(words[: len(call) - len(last) + 1]))
    name = program_name(last[0])
    operands = "".join(f" {arg}" for arg in last[1 : inline_code_index(last)] if _is_real_operand(name, arg))
    yield operands, len(operands)


def _is_real_operand(name: str, arg: str) -> bool:
    is_program = SCRIPT_EXTENSION.search(arg) or re.search(r"(?:^|/)(?:bin|scripts)/", arg)
    if name in TEXT_PROGRAMS:
        return "/" in arg and not is_program and not re.search(r"\s", arg)
    return not (name in FILE_PROGRAMS and is_program)
