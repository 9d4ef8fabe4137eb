"""Writes and reads `run-log.jsonl`, which stores a transcript as one event per line."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from skillvigil.common.domain import Event, Fault, Message, Notice, ToolUse, Transcript, Usage
from skillvigil.common.errors import InputError
from skillvigil.parsing import display_path
from skillvigil.records.codec import adapter, describe_first_error, from_json, open_stored

T = TypeVar("T")

RUN_LOG = "run-log.jsonl"
_to_json = json.JSONEncoder(ensure_ascii=False).encode
_CHECK_ONLY_EVENT = re.compile(rb'{"ts": ?"[^"]*", ?"event": ?"(?:program|agent_event)"')


def encode_log(transcript: Transcript) -> bytes:
    lines = (
        _to_json({"ts": timestamp(at), "event": event, **fields}) + "\n"
        for at, event, fields in _iter_entries(transcript)
    )
    # Some readers treat these characters as line breaks.
    text = "".join(lines).replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").replace("\x85", "\\u0085")
    return text.encode(errors="replace")


def timestamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _iter_entries(transcript: Transcript) -> Iterator[tuple[float, str, dict[str, Any]]]:
    last = transcript.started_at
    yield last, "run_start", {"limit_sec": transcript.limit_sec}
    pending: list[Notice] = []  # a tool is recorded when it ends, after the programs that it started
    for event in (*transcript.events, None):
        if isinstance(event, Notice):
            pending.append(event)
            continue
        begins = event.at if isinstance(event, ToolUse) else math.inf
        earlier = next((n for n, notice in enumerate(pending) if notice.at >= begins), len(pending))
        yield from map(_notice_entry, pending[:earlier])
        last = event.at if event else pending[-1].at if pending else last
        during, pending = pending[earlier:], []
        if isinstance(event, Message):
            yield last, "message", {"role": event.role, "text": event.text}
        elif isinstance(event, ToolUse):
            yield last, "tool_start", {"tool": event.tool, "args": event.args, "command": event.command}
            yield from map(_notice_entry, during)
            last += event.duration_sec
            names = ("tool", "is_error", "exit_code", "skill", "duration_sec", "output")
            yield last, "tool_end", {name: getattr(event, name) for name in names}
    fault = transcript.fault
    ending = {
        "error": fault.reason if fault else "timed out" if transcript.timed_out else None,
        "blame": fault and fault.blame,
        "timed_out": transcript.timed_out,
        "duration_sec": transcript.duration_sec,
        "usage": asdict(transcript.usage),
    }
    yield max(last, transcript.started_at + transcript.duration_sec), "run_end", ending


def _notice_entry(notice: Notice) -> tuple[float, str, dict[str, Any]]:
    return notice.at, notice.event, {k: v for k, v in notice.data.items() if k not in ("ts", "event")}


def read_log(file: Path, abridged: bool = False) -> Transcript:
    """Raises `InputError` if the log has no start, no end, or unpaired tool events.

    `abridged` skips the notices that only checks read, which are most of a log's lines.
    """
    parser, number = _LogParser(), 0
    try:
        with open_stored(file) as lines:
            for number, line in enumerate(lines, 1):  # noqa: B007 - the error names it
                if line.strip() and not (abridged and _CHECK_ONLY_EVENT.match(line)):
                    parser.feed(from_json(line))
        return parser.finish()
    except OSError as error:
        raise InputError(display_path(file), f"cannot be read: {error.strerror}") from None
    except ValidationError as errors:
        raise InputError(display_path(file), f"is damaged: {describe_first_error(errors)}", number) from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, OverflowError) as error:
        raise InputError(display_path(file), f"is damaged: {error}", number) from None


def _validate(kind: type[T], /, **fields: Any) -> T:
    value: T = adapter(kind).validate_python(fields)  # type: ignore[arg-type]
    return value


def _check_time(value: Any) -> float:
    if not 0 <= value < 1e11:  # anything larger cannot be converted to a date
        raise ValueError("a time is out of range")
    return float(value)


class _LogParser:
    def __init__(self) -> None:
        self._start: Transcript | None = None
        self._transcript: Transcript | None = None
        self._events: list[Event] = []
        self._open_tools: list[dict[str, Any]] = []

    def feed(self, entry: dict[str, Any]) -> None:
        at = _check_time(datetime.fromisoformat(entry.pop("ts")).timestamp())
        event = entry.pop("event")
        if event == "run_start":
            self._start = Transcript(started_at=at, limit_sec=float(entry["limit_sec"]))
        elif not self._start:
            raise ValueError("it does not begin with run_start")
        elif event == "message":
            self._events.append(_validate(Message, **entry, at=at))
        elif event == "tool_start":
            self._open_tools.append({**entry, "at": at})
        elif event == "tool_end":
            if not self._open_tools or self._open_tools[-1]["tool"] != entry["tool"]:
                raise ValueError("a tool_end has no tool_start")
            entry["duration_sec"] = _check_time(entry["duration_sec"])
            self._events.append(_validate(ToolUse, **self._open_tools.pop() | entry))
        elif event == "run_end":
            blame = entry["blame"]
            self._transcript = replace(
                self._start,
                events=tuple(self._events),
                duration_sec=_check_time(entry["duration_sec"]),
                timed_out=bool(entry["timed_out"]),
                fault=_validate(Fault, blame=blame, reason=entry["error"]) if blame else None,
                usage=Usage(**entry["usage"]),
            )
        else:
            self._events.append(Notice(event + "", entry, at))  # `+ ""` raises unless it is a string

    def finish(self) -> Transcript:
        if self._open_tools:
            raise ValueError("a tool_start has no tool_end")
        if not self._transcript:
            raise ValueError("it has no run_end")
        return self._transcript
