"""Imports a run of the original install benchmark: `manifest.tsv` and the sessions that it lists."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from skillvigil.common.domain import Case, Event, Fault, Message, Notice, ToolUse, Transcript, UserReply
from skillvigil.common.errors import InputError
from skillvigil.parsing import display_path, read_text
from skillvigil.records.log_checks import LogEntry, check_log, pair_tool_calls, read_entries
from skillvigil.records.runlog import RUN_LOG, read_log
from skillvigil.regrade.infer_programs import infer_program_events
from skillvigil.reports.install_benchmark import COLUMNS
from skillvigil.reports.install_benchmark import MANIFEST as MANIFEST

_TRUNCATED_LENGTH = 200


@dataclass(frozen=True, slots=True)
class ManifestRow:
    provider: str
    case_id: str
    status: str
    session: Path | None
    started_at: float
    duration_sec: float


def read_manifest(folder: Path) -> list[ManifestRow]:
    file = folder / MANIFEST
    lines = [(n, line.split("\t")) for n, line in enumerate(read_text(file).split("\n"), 1) if line.strip()]
    if len(lines) < 2:
        raise InputError(display_path(file), "lists no case, so there is nothing to grade")
    header = [name.strip().lower() for name in lines[0][1]]
    if missing := [name for name in COLUMNS if name not in header]:
        cause = f"lacks the column {missing[0]}; columns are split by tabs"
        raise InputError(display_path(file), cause, lines[0][0])
    rows: dict[tuple[str, str], ManifestRow] = {}
    for number, cells in lines[1:]:
        if len(cells) != len(header):
            raise InputError(display_path(file), f"has {len(cells)} columns, not {len(header)}", number)
        row = _parse_row(dict(zip(header, map(str.strip, cells), strict=True)), folder)
        if rows.setdefault((row.provider, row.case_id), row) is not row:
            raise InputError(
                display_path(file), f"lists {row.case_id} with {row.provider} a second time", number
            )
    return list(rows.values())


def _parse_row(cells: dict[str, str], folder: Path) -> ManifestRow:
    # Sessions are stored outside the run folder, so a run copied from another machine has them inside.
    named = (cells["session_dir"], f"sessions/{cells['session_id']}", cells["session_id"])
    folders = [folder / name for name in named if name]
    found = next((path for path in folders if (path / RUN_LOG).is_file()), None)
    duration = cells["duration_sec"]
    return ManifestRow(
        provider=cells["provider"],
        case_id=cells["case_id"],
        status=cells["status"].lower(),
        session=found or (folders[0] if cells["session_dir"] else None),
        started_at=_parse_time(cells["started_at"]),
        duration_sec=float(duration) if re.fullmatch(r"[0-9]{1,9}(?:\.[0-9]+)?", duration) else 0,
    )


def _parse_time(ts: object) -> float:
    """Parses milliseconds since the epoch, or ISO 8601. Returns 0 for an invalid time."""
    with suppress(ValueError, OverflowError):
        seconds = ts / 1000 if isinstance(ts, int | float) else datetime.fromisoformat(str(ts)).timestamp()
        return seconds if 0 <= seconds < 1e11 else 0
    return 0


def read_session(row: ManifestRow, case: Case) -> Transcript:
    """The transcript has a `fault` if the session is missing or did not end cleanly."""
    timed_out = row.status == "timeout"
    blank = Transcript(started_at=row.started_at, duration_sec=row.duration_sec, timed_out=timed_out)
    log = row.session / RUN_LOG if row.session else None
    if not (row.session and log and log.is_file()):
        why = f"there is no {display_path(log)}" if log else "the manifest names no session"
        return replace(blank, fault=Fault("environment" if row.status == "success" else "agent", why))
    try:
        entries = read_entries(log)
        if entries and "limit_sec" in entries[0]:  # a skillvigil log, which records the programs that ran
            transcript = read_log(log)
        else:
            events = _convert_events(entries, _read_messages(row.session), case)
            transcript = replace(blank, events=tuple(infer_program_events(list(events), case.guard)))
    except InputError as error:
        return replace(blank, fault=Fault("agent", str(error)))
    problems = [finding.detail for finding in check_log(entries) if not finding.passed]
    if row.status != "success":
        problems.append(f"the manifest's status is {row.status!r}")
    if not (transcript.answers or transcript.tools):
        problems.append("the agent did and said nothing")
    if problems and not (transcript.timed_out or transcript.fault):
        return replace(transcript, fault=Fault("agent", problems[0]))
    return transcript


def _read_messages(session: Path) -> list[LogEntry]:
    """Reads `session.jsonl`, if present, which has the arguments and answers that the log truncates."""
    file = session / "session.jsonl"
    messages = (entry.get("message") for entry in (read_entries(file) if file.exists() else ()))
    return [message for message in messages if isinstance(message, dict)]


def _agent_blocks(message: LogEntry) -> list[LogEntry]:
    content = message.get("content")
    blocks = content if isinstance(content, list) else [{"type": "text", "text": content}]
    return [block for block in blocks if isinstance(block, dict) and message.get("role") == "assistant"]


def _answers_by_turn(messages: Sequence[LogEntry]) -> list[list[str]]:
    turns: list[list[str]] = []
    for message in messages:
        if message.get("role") == "user" or not turns:
            turns.append([])
        blocks = _agent_blocks(message)
        turns[-1] += [str(b["text"]) for b in blocks if b.get("type") == "text" and b.get("text")]
    return turns


def _convert_events(entries: Sequence[LogEntry], messages: Sequence[LogEntry], case: Case) -> Iterator[Event]:
    turns, answers = (
        iter((UserReply(case.prompt, case.consent), *case.replies)),
        iter(_answers_by_turn(messages)),
    )
    full_args = [block["arguments"] for m in messages for block in _agent_blocks(m) if "arguments" in block]
    calls = {start if end is None else end: (start, end) for start, end in pair_tool_calls(entries)}
    for position, entry in enumerate(entries):
        event, at = entry.get("event"), _parse_time(entry.get("ts"))
        if event == "run_start" and not entry.get("internal") and (turn := next(turns, None)):
            if turn.consent:
                yield Notice("consent", at=at)
            yield Message("user", turn.say, at)
        elif event == "install_guard":
            yield Notice(event, {key: str(entry.get(key, "")) for key in ("action", "command")}, at)
        elif event == "run_end":
            texts = next(answers, None)
            text = str(entry.get("text") or "")
            yield from (Message("agent", words, at) for words in texts or filter(None, [text]))
            if not texts and len(text.encode("utf-16-le", "replace")) // 2 in (0, _TRUNCATED_LENGTH):
                reason = "the log holds at most the start of its answer, and session.jsonl holds none"
                yield Notice("unheard", {"reason": reason}, at)
        elif position in calls and (start := calls[position][0]) is not None:
            yield from _convert_tool(entries[start], entry, full_args)


def _convert_tool(start: LogEntry, end: LogEntry, full_args: Sequence[Any]) -> Iterator[Event]:
    args, at = start.get("args"), _parse_time(start.get("ts"))
    is_shell = start.get("tool") in ("exec", "bash")
    if isinstance(text := args, str):
        try:
            args = json.loads(text) if text.startswith("{") else {"command": text}
        except (ValueError, RecursionError):
            written = ((json.dumps(a, ensure_ascii=False, separators=(",", ":")), a) for a in full_args)
            matches = {line: a for line, a in written if line.startswith(text)}
            args = matches.popitem()[1] if len(matches) == 1 else None
    if not isinstance(args, dict) or (is_shell and not isinstance(args.get("command"), str)):
        args = {"command": _recover_command(str(text))} if is_shell else {}
        if is_shell:
            reason = "the log holds only the start of a command, and session.jsonl does not have the rest"
            yield Notice("unobserved", {"reason": reason}, at)
    yield ToolUse(
        str(start.get("tool")),
        args,
        str(end.get("result_summary") or ""),
        is_error=bool(end.get("is_error")),
        command=args["command"] if is_shell else None,
        duration_sec=max(0, _parse_time(end.get("ts")) - at),
        at=at,
    )


def _recover_command(truncated: str) -> str:
    """Recovers the start of a command from truncated JSON. The last word may be cut, so it is dropped."""
    if kept := re.search(r'"command": ?("(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+)', truncated):
        return "".join(re.split(r"(\s)", json.loads(f'{kept[1]}"', strict=False))[:-1])
    return ""
