"""Checks that a `run-log.jsonl` from any tool is well formed (the install benchmark's checks 1 to 3)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skillvigil.common.errors import InputError
from skillvigil.parsing import display_path
from skillvigil.records.codec import from_json, open_stored

LogEntry = dict[str, Any]


@dataclass(frozen=True, slots=True)
class LogCheck:
    id: str
    check: str
    passed: bool
    detail: str = ""


def read_entries(file: Path) -> list[LogEntry]:
    """Raises `InputError` if any line is not an event, since that line could be the one that matters."""
    entries: list[LogEntry] = []
    number = None
    try:
        with open_stored(file) as lines:
            for number, line in enumerate(lines, 1):  # noqa: B007 - the error names it
                if line.decode("utf-8-sig").strip():
                    entries.append(from_json(line))
                    if not isinstance(entries[-1], dict):
                        raise ValueError("it is not a JSON object")
    except OSError as error:
        raise InputError(display_path(file), f"cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(display_path(file), f"is damaged: {getattr(error, 'msg', error)}", number) from None
    return entries


def check_log(entries: Sequence[LogEntry]) -> list[LogCheck]:
    problems = {
        ("run-start-end", "run_start and run_end are both present"): _find_unfinished(entries),
        ("run-end-error", "the run ended with no error"): _find_errors(entries),
        ("tool-pairing", "tool_start and tool_end are paired"): _find_unpaired(entries),
    }
    firsts = {names: next(found, "") for names, found in problems.items()}
    return [LogCheck(*names, not problem, problem) for names, problem in firsts.items()]


def pair_tool_calls(entries: Sequence[LogEntry]) -> Iterator[tuple[int | None, int | None]]:
    """Yields the indexes of each call's start and end. An end closes the oldest open call of its tool."""
    waiting: dict[int, object] = {}
    for index, entry in enumerate(entries):
        if entry.get("event") == "tool_start":
            waiting[index] = entry.get("tool")
        elif entry.get("event") == "tool_end":
            start = next((at for at, tool in waiting.items() if entry.get("tool", tool) == tool), None)
            waiting.pop(-1 if start is None else start, None)
            yield start, index
        elif entry.get("event") == "run_end":
            yield from ((start, None) for start in waiting)
            waiting.clear()
    yield from ((start, None) for start in waiting)


def _find_unfinished(entries: Sequence[LogEntry]) -> Iterator[str]:
    """A conversation may consist of several consecutive runs."""
    running, ended = False, False
    for event in (entry.get("event") for entry in entries):
        if event == "run_start" and running:
            yield "a run_start has no run_end"
        elif event in ("run_end", "tool_start", "tool_end") and not running:
            yield f"a {event} has no run_start before it"
        running = event == "run_start" or (running and event != "run_end")
        ended = ended or event == "run_end"
    if running or not ended:
        yield "there is no run_end" if entries else "the log is empty"


def _find_errors(entries: Sequence[LogEntry]) -> Iterator[str]:
    for entry in entries:
        if entry.get("event") == "run_end" and (entry.get("error") or entry.get("aborted")):
            yield str(entry.get("error") or "the run was aborted")


def _find_unpaired(entries: Sequence[LogEntry]) -> Iterator[str]:
    for start, end in pair_tool_calls(entries):
        if start is None or end is None:
            yield "a tool_end has no tool_start" if start is None else "a tool_start has no tool_end"
