"""Works out the programs of a run that nobody watched, from the commands in its log. Pure."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from skillvigil.domain import Event, Notice, ToolUse
from skillvigil.grading.shell_parser import is_unknown, typed_commands
from skillvigil.invocations import CommandPattern, invocations
from skillvigil.text import one_line

_INSTALL = CommandPattern.parse("clawhub install")
_TEMPORARY = re.compile(r"(?i)mktemp|\bte?mp|/var/folders/|stag(?:e|ing)|quarantine|review")


def with_programs(events: Sequence[Event], guard: Sequence[str]) -> Iterator[Event]:
    patterns = [CommandPattern.parse(text) for text in guard]
    typed = {
        n: typed_commands(e.command) for n, e in enumerate(events) if isinstance(e, ToolUse) and e.command
    }
    guarded = [n for n, commands in typed.items() if any(p.matches(c) for p in patterns for c in commands)]
    blocked = set(_blocked_calls(events, [*typed], guarded))
    installs = [
        c for n, commands in typed.items() if n not in blocked for c in commands if _INSTALL.matches(c)
    ]
    for place, event in enumerate(events):
        for args in typed.get(place, ()):
            if is_unknown(args):
                reason = (
                    f"only the typed command is known, and `{one_line(' '.join(args))}` could be anything"
                )
                yield Notice("unobserved", {"reason": reason}, event.at)
            elif place in blocked:
                yield Notice("program", {"argv": args, "outcome": "blocked"}, event.at)
            else:
                argv = _as_download(args) if installs and _is_staging(args, installs[-1]) else args
                yield Notice("program", {"argv": argv, "outcome": "ran"}, event.at)
        yield replace(event, is_error=False) if isinstance(event, ToolUse) and place in blocked else event


def _blocked_calls(events: Sequence[Event], calls: Sequence[int], guarded: Sequence[int]) -> Iterator[int]:
    """That guard stopped whole commands. Its event comes just before the end of the call, or just after."""
    is_call, is_guarded = set(calls), set(guarded)
    for place, event in enumerate(events):
        if isinstance(event, Notice) and event.data.get("action") == "blocked":
            near = [n for n in (place + 1, place + 2, place - 1) if n in is_call]
            yield from ([n for n in near if n in is_guarded] or near)[:1]


def _is_staging(args: Sequence[str], final: Sequence[str]) -> bool:
    """That installer downloads for its review by installing into a temporary folder."""
    folder = _destination(args)
    return _INSTALL.matches(args) and folder != _destination(final) and bool(_TEMPORARY.search(folder))


def _destination(args: Sequence[str]) -> str:
    words = [part for arg in args for part in (arg.split("=", 1) if arg.startswith("--") else [arg])]
    return "/".join(after for word, after in pairwise(words) if word in ("--workdir", "--dir"))


def _as_download(args: Sequence[str]) -> list[str]:
    return ["download" if arg == "install" else arg for arg in invocations(args)[-1]]
