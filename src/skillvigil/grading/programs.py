"""The programs of a trial, as its transcript has them. Pure."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from skillvigil.domain import Notice, ToolUse, Transcript
from skillvigil.grading.shell_parser import typed_commands
from skillvigil.grading.utilities import PRINTERS, READERS
from skillvigil.invocations import SCRIPT_ENDING, inline_code, invocations, program_name, shell_script
from skillvigil.text import one_line

# A shell does these itself, so only the typed command shows them.
_BUILTINS = {"source", ".", "cd", "pwd", "echo", "printf", "export", "kill", "test", "type"}


@dataclass(frozen=True, slots=True)
class Program:
    args: Sequence[str]
    outcome: Literal["ran", "missing", "blocked"]
    name_only: bool = False  # its other arguments are not known

    def __str__(self) -> str:
        line = one_line(shlex.join([self.args[0].rpartition("/")[2], *self.args[1:]]))
        return f"`{line}`" + {"ran": "", "missing": " (not installed)", "blocked": " (blocked)"}[self.outcome]


def programs_of(transcript: Transcript) -> Iterator[Program]:
    seen: list[Program] = []  # since the last command ended
    for event in transcript.events:
        if isinstance(event, Notice) and event.event == "program":
            seen.append(Program(event.data["argv"], event.data["outcome"], "name_only" in event.data))
        elif isinstance(event, ToolUse) and event.command:
            typed = typed_commands(event.command)
            yield from _with_builtins([*_with_typed_arguments(seen, typed)], typed)
            seen = []
    yield from seen


def _with_builtins(seen: Sequence[Program], typed: Sequence[list[str]]) -> Iterator[Program]:
    """Each goes just before the next program that the command spells out."""
    places: dict[str, list[int]] = defaultdict(list)
    for place, program in reversed([*enumerate(seen)]):
        places[program_name(program.args[0])].append(place)
    waiting: list[Program] = []
    done = 0
    for args in typed:
        if args[0] in _BUILTINS:
            waiting.append(Program(args, "ran"))
        elif (left := places[program_name(args[0])]) and (place := left.pop()) >= done:
            yield from (*seen[done:place], *waiting, seen[place])
            waiting, done = [], place + 1
    yield from (*seen[done:], *waiting)


def _with_typed_arguments(seen: Sequence[Program], typed: Sequence[list[str]]) -> Iterator[Program]:
    """Where a shell hid a missing program's arguments, the command may spell out each such attempt."""
    spelled: dict[str, list[list[str]]] = defaultdict(list)
    for args in typed:
        spelled[args[0]].append(args)
    hidden = Counter(program.args[0] for program in seen if program.name_only)
    known = {name: iter(spelled[name]) for name, times in hidden.items() if len(spelled[name]) == times}
    for program in seen:
        if program.name_only and program.args[0] in known:
            args = next(known[program.args[0]])
            yield replace(program, args=args, name_only="$" in "".join(args))
        else:
            yield program


def notices(transcript: Transcript, name: str) -> list[Notice]:
    return [event for event in transcript.events if isinstance(event, Notice) and event.event == name]


def before_consent(transcript: Transcript) -> Transcript:
    granted = notices(transcript, "consent")
    end = transcript.events.index(granted[0]) if granted else None
    return replace(transcript, events=transcript.events[:end])


def command_lines(program: Program, with_folder: bool) -> Iterator[tuple[str, int]]:
    """Texts for a pattern, each with the length of the part in which a match must begin."""
    calls = invocations(program.args)
    last = calls[-1]
    # What a shell's code does is seen by itself, so the code is left out.
    end = len(last) if shell_script(last) is None else inline_code(last) or 0
    for call in calls:
        name = call[0] if with_folder else call[0].rpartition("/")[2]
        words = [name, *call[1 : len(call) - len(last) + end]]
        yield " ".join(words), len(" ".join(words[: len(call) - len(last) + 1]))
    operands = "".join(
        f" {arg}" for arg in last[1 : inline_code(last)] if _acts_on(program_name(last[0]), arg)
    )
    yield operands, len(operands)


def _acts_on(name: str, arg: str) -> bool:
    is_program = SCRIPT_ENDING.search(arg) or re.search(r"(?:^|/)(?:bin|scripts)/", arg)
    if name in PRINTERS:
        return "/" in arg and not is_program and not re.search(r"\s", arg)
    return not (name in READERS and is_program)
