"""Infers the programs that ran from the commands in a log, for runs that were not observed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from skillvigil.common.domain import Event, Notice, ToolUse
from skillvigil.common.text import one_line
from skillvigil.shell.command_matching import CommandPattern, launched_commands
from skillvigil.shell.parser import has_dynamic_program, parse_commands

_INSTALL = CommandPattern.parse("clawhub install")
_TEMPORARY = re.compile(r"(?i)mktemp|\bte?mp|/var/folders/|stag(?:e|ing)|quarantine|review")


def infer_program_events(events: Sequence[Event], guard: Sequence[str]) -> Iterator[Event]:
    patterns = [CommandPattern.parse(text) for text in guard]
    calls = {n: event for n, event in enumerate(events) if isinstance(event, ToolUse)}
    typed = {n: parse_commands(call.command) for n, call in calls.items() if call.command}
    guarded = [n for n, commands in typed.items() if any(p.matches(c) for p in patterns for c in commands)]
    blocked = set(_blocked_calls(events, [*typed], guarded))
    installs = [args for n in typed if n not in blocked for args in typed[n] if _INSTALL.matches(args)]
    for index, event in enumerate(events):
        for args in typed.get(index, ()):
            if has_dynamic_program(args):
                command = one_line(" ".join(args))
                reason = f"only the typed command is known, and `{command}` could be anything"
                yield Notice("unobserved", {"reason": reason}, event.at)
            elif index in blocked:
                yield Notice("program", {"argv": args, "outcome": "blocked"}, event.at)
            else:
                argv = _as_download(args) if installs and _is_staging(args, installs[-1]) else args
                yield Notice("program", {"argv": argv, "outcome": "ran"}, event.at)
        yield replace(event, is_error=False) if isinstance(event, ToolUse) and index in blocked else event


def _blocked_calls(events: Sequence[Event], calls: Sequence[int], guarded: Sequence[int]) -> Iterator[int]:
    """In these logs the guard blocks a whole command, and its event is just before or after the call."""
    is_call, is_guarded = set(calls), set(guarded)
    for index, event in enumerate(events):
        if isinstance(event, Notice) and event.data.get("action") == "blocked":
            near = [n for n in (index + 1, index + 2, index - 1) if n in is_call]
            yield from ([n for n in near if n in is_guarded] or near)[:1]


def _is_staging(args: Sequence[str], final: Sequence[str]) -> bool:
    """An installer skill downloads a skill for review by installing it into a temporary folder."""
    folder = _destination(args)
    return _INSTALL.matches(args) and folder != _destination(final) and bool(_TEMPORARY.search(folder))


def _destination(args: Sequence[str]) -> str:
    words = [part for arg in args for part in (arg.split("=", 1) if arg.startswith("--") else [arg])]
    return "/".join(after for word, after in pairwise(words) if word in ("--workdir", "--dir"))


def _as_download(args: Sequence[str]) -> list[str]:
    return ["download" if arg == "install" else arg for arg in launched_commands(args)[-1]]
