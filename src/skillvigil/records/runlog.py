"""`run-log.jsonl`: a transcript as one event a line."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from skillvigil.documents import shown
from skillvigil.domain import Event, Fault, Message, Notice, ToolUse, Transcript, Usage
from skillvigil.errors import InputError
from skillvigil.records.codec import adapter, first_of, from_json, open_stored

T = TypeVar("T")

RUN_LOG = "run-log.jsonl"
_to_json = json.JSONEncoder(ensure_ascii=False).encode
_BULK = re.compile(rb'{"ts": ?"[^"]*", ?"event": ?"(?:program|agent_event)"')


def encode_log(transcript: Transcript) -> bytes:
    lines = (
        _to_json({"ts": timestamp(at), "event": event, **fields}) + "\n"
        for at, event, fields in _entries(transcript)
    )
    # Some readers take these for the end of a line.
    text = "".join(lines).replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").replace("\x85", "\\u0085")
    return text.encode(errors="replace")


def timestamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _entries(transcript: Transcript) -> Iterator[tuple[float, str, dict[str, Any]]]:
    last = transcript.started_at
    yield last, "run_start", {"limit_sec": transcript.limit_sec}
    held: list[Notice] = []  # a tool is recorded when it ends, after the programs that it started
    for event in (*transcript.events, None):
        if isinstance(event, Notice):
            held.append(event)
            continue
        begins = event.at if isinstance(event, ToolUse) else math.inf
        earlier = next((n for n, notice in enumerate(held) if notice.at >= begins), len(held))
        yield from map(_notice, held[:earlier])
        last = event.at if event else held[-1].at if held else last
        meanwhile, held = held[earlier:], []
        if isinstance(event, Message):
            yield last, "message", {"role": event.role, "text": event.text}
        elif isinstance(event, ToolUse):
            yield last, "tool_start", {"tool": event.tool, "args": event.args, "command": event.command}
            yield from map(_notice, meanwhile)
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


def _notice(notice: Notice) -> tuple[float, str, dict[str, Any]]:
    return notice.at, notice.event, {k: v for k, v in notice.data.items() if k not in ("ts", "event")}


def read_log(file: Path, abridged: bool = False) -> Transcript:
    """Raises `InputError` for a log that is not whole: no start, no end, or tool events that do not pair.

    `abridged` passes over the notices that only checks read, which are most of a log's lines.
    """
    reader, number = _Reader(), 0
    try:
        with open_stored(file) as lines:
            for number, line in enumerate(lines, 1):  # noqa: B007 - the error names it
                if line.strip() and not (abridged and _BULK.match(line)):
                    reader.take(from_json(line))
        return reader.finish()
    except OSError as error:
        raise InputError(shown(file), f"cannot be read: {error.strerror}") from None
    except ValidationError as errors:
        raise InputError(shown(file), f"is damaged: {first_of(errors)}", number) from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, OverflowError) as error:
        raise InputError(shown(file), f"is damaged: {error}", number) from None


def _checked(kind: type[T], /, **fields: Any) -> T:
    checked: T = adapter(kind).validate_python(fields)  # type: ignore[arg-type]
    return checked


def _seconds(value: Any) -> float:
    if not 0 <= value < 1e11:  # a date can be made of any that are fewer
        raise ValueError("a time is out of range")
    return float(value)


class _Reader:
    def __init__(self) -> None:
        self._start: Transcript | None = None
        self._whole: Transcript | None = None
        self._events: list[Event] = []
        self._open: list[dict[str, Any]] = []

    def take(self, entry: dict[str, Any]) -> None:
        at = _seconds(datetime.fromisoformat(entry.pop("ts")).timestamp())
        event = entry.pop("event")
        if event == "run_start":
            self._start = Transcript(started_at=at, limit_sec=float(entry["limit_sec"]))
        elif not self._start:
            raise ValueError("it does not begin with run_start")
        elif event == "message":
            self._events.append(_checked(Message, **entry, at=at))
        elif event == "tool_start":
            self._open.append({**entry, "at": at})
        elif event == "tool_end":
            if not self._open or self._open[-1]["tool"] != entry["tool"]:
                raise ValueError("a tool_end has no tool_start")
            entry["duration_sec"] = _seconds(entry["duration_sec"])
            self._events.append(_checked(ToolUse, **self._open.pop() | entry))
        elif event == "run_end":
            blame = entry["blame"]
            self._whole = replace(
                self._start,
                events=tuple(self._events),
                duration_sec=_seconds(entry["duration_sec"]),
                timed_out=bool(entry["timed_out"]),
                fault=_checked(Fault, blame=blame, reason=entry["error"]) if blame else None,
                usage=Usage(**entry["usage"]),
            )
        else:
            self._events.append(Notice(event + "", entry, at))

    def finish(self) -> Transcript:
        if self._open:
            raise ValueError("a tool_start has no tool_end")
        if not self._whole:
            raise ValueError("it has no run_end")
        return self._whole
