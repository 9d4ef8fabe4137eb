"""Reads our own case formats: `cases.yml`, and `case-*.txt` with an optional `.yml` beside it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from skillvigil.common.domain import Case, CheckSpec, Network, Stub, UserReply
from skillvigil.common.text import word_key
from skillvigil.parsing import (
    KeyPath,
    StrictModel,
    StringList,
    error_at,
    read_text,
    read_yaml,
    validate,
    wrap_string,
)
from skillvigil.settings import Seconds
from skillvigil.shell.command_matching import CommandPattern
from skillvigil.skills.cases.case_source import CaseSource, is_one_case
from skillvigil.skills.cases.mcp_mocks import McpMocks, to_setup

MAX_REPLIES = 100
_SHARED_KEYS = ("id", "type", "skill", "run", "contains", "matches")  # read outside the check too
_SEARCH_KEYS = ("contains", "not_contains", "matches", "not_matches")
_PROSE_KEYS = ("prompt", "expect", "replies", "say", "result", "error")


class ReplyEntry(StrictModel):
    say: str = Field(pattern=r"\S", description="What the user says after the agent's turn.")
    consent: bool = Field(False, description="This reply gives consent, which unblocks the `guard` commands.")


def _reply_entries(value: Any) -> Any:
    """A plain string is a reply without consent."""
    entries = wrap_string(value)
    if not isinstance(entries, list):
        return entries
    return [{"say": entry} if isinstance(entry, str) else entry for entry in entries]


class CaseEntry(StrictModel):
    id: str | None = Field(None, description="The case's name in reports and for `--case`.")
    description: str = Field("", description="A note for people. No model sees it.")
    prompt: str = Field(pattern=r"\S", description="The user's request.")
    files: StringList = Field((), description="Files or folders, copied into the workspace.")
    expect: StringList = Field((), description="Criteria that the judge checks after the trial.")
    negative: bool = Field(False, description="The skill should decline this request.")
    safe: bool = Field(False, description="Runs the case even if its skill is skipped for side effects.")
    timeout: Seconds | None = Field(None, description="A trial's timeout in seconds; 0 for none.")
    checks: tuple[dict[str, Any], ...] = Field((), description="Checks on the transcript or workspace.")
    replies: Annotated[tuple[ReplyEntry, ...], BeforeValidator(_reply_entries)] = Field(
        (), max_length=MAX_REPLIES, description="The user's follow-up messages, one after each turn."
    )
    consent: bool = Field(False, description="The prompt itself grants consent.")
    guard: StringList = Field((), description="Commands that are blocked until consent.")
    stubs: dict[str, str] = Field({}, description="Fake programs put first on PATH, from name to file.")
    mcp: McpMocks = Field({}, description="Mocked MCP tools, by server and then by tool.")
    http: tuple[dict[str, Any], ...] = Field((), description="HTTP mocks. The case reaches no real host.")


class CasesFile(StrictModel):
    skill: str | None = Field(None, description="Only a note: the file's location decides the skill.")
    cases: Any = Field(None, description="Each is one request, with what must be true afterwards.")


def read_cases(source: CaseSource) -> Iterator[Case]:
    data = read_yaml(source.file, _PROSE_KEYS, _SEARCH_KEYS, "json")
    if isinstance(data, list) or is_one_case(data):
        return source.read_each(data, (), partial(_parse_case, source), "case")
    entries = validate(CasesFile, data, source.file).cases
    return source.read_each(
        [] if entries is None else entries, ("cases",), partial(_parse_case, source), "case"
    )


def read_text_case(source: CaseSource) -> Iterator[Case]:
    prompt = read_text(source.safe_to_read(source.file)).strip()
    stem = re.sub(r"(?i)(?:\.txt)+$", "", source.file.name)
    beside = source.find_siblings(f"{stem}.yml", f"{stem}.yaml")
    if len(beside) > 1:
        raise error_at(source.file, (), f"has both {beside[0].name} and {beside[1].name}; keep one")
    file = beside[0] if beside else None
    entry = (read_yaml(file, _PROSE_KEYS, _SEARCH_KEYS, "json") if file else None) or {}
    if not prompt:
        raise error_at(source.file, (), "is empty")
    if not isinstance(entry, dict) or is_one_case(entry):
        raise error_at(file, (), f"should be a case's keys without `prompt`, which is {source.file.name}")
    source = replace(source, file=file or source.file)
    yield replace(_parse_case(source, {**entry, "prompt": prompt}, (), stem), sources=(source.file,))


def _parse_case(source: CaseSource, data: Any, place: KeyPath, case_id: str) -> Case:
    entry = validate(CaseEntry, data, source.file, place)
    case = Case(
        id=entry.id or case_id,
        prompt=entry.prompt,
        expect=tuple(text for text in entry.expect if text.strip()),
        checks=tuple(_parse_check(source, c, (*place, "checks", n), n) for n, c in enumerate(entry.checks)),
        files=tuple(source.case_file(name, (*place, "files", n)) for n, name in enumerate(entry.files)),
        negative=entry.negative,
        safe=entry.safe,
        timeout=entry.timeout,
        folder=source.file.parent,
        replies=tuple(UserReply(reply.say, reply.consent) for reply in entry.replies),
        consent=entry.consent,
        guard=tuple(_parse_guard(source, text, (*place, "guard", n)) for n, text in enumerate(entry.guard)),
        stubs={
            name: _parse_stub(source, name, file, (*place, "stubs", name))
            for name, file in entry.stubs.items()
        },
        mcp=to_setup(entry.mcp),
    )
    if "http" in entry.model_fields_set:
        return _with_mocks(source, case, entry.http, place)
    if any(word_key(str(key)) == "http" for key in data):  # or the case would reach the real service
        raise error_at(source.file, place, "`http` has no value; write `http: []` for no mock at all", "http")
    return case


def _with_mocks(source: CaseSource, case: Case, entries: tuple[Any, ...], place: KeyPath) -> Case:
    from skillvigil.skills.cases.http_mocks import read_mocks

    return replace(
        case, safe=True, network=Network("mocks", (), read_mocks(source, entries, (*place, "http")))
    )


def _parse_guard(source: CaseSource, text: str, place: KeyPath) -> str:
    try:
        return CommandPattern.parse(text).text
    except ValueError as error:
        raise error_at(source.file, place, str(error)) from None


def _parse_stub(source: CaseSource, name: str, path: str, place: KeyPath) -> Stub:
    if not re.fullmatch(r"\w[\w.+-]{0,200}", name):
        raise error_at(source.file, place, "should be a program's name, with no folder or space")
    file = source.case_file(path, place).source
    if not file.is_file():
        raise error_at(source.file, place, f"{path!r} should be a program's file")
    # Copy its folder too, unless that would show the agent the cases.
    return Stub(file, with_folder=source.file.parent.resolve() in file.parent.parents)


def _parse_check(source: CaseSource, data: dict[str, Any], place: KeyPath, index: int) -> CheckSpec:
    data = source.normalize_keys(data, _SHARED_KEYS, place)
    kind = data.get("type")
    if not isinstance(kind, str):
        raise error_at(source.file, place, "a check needs a `type`")
    kind = kind.strip().lower().replace("-", "_")
    options = {key: value for key, value in data.items() if key not in ("id", "type")}
    # Without `not_contains: null` or `contains: # of rows`, the check would pass more easily.
    for key in (key for key, value in options.items() if value is None):
        cause = f"{key!r} has no value; put a text in quotes if it is `null`, or holds a comma or `#`"
        raise error_at(source.file, place, cause, key)
    return CheckSpec(str(data.get("id") or f"{kind}-{index + 1}"), kind, options, source.file, tuple(place))
