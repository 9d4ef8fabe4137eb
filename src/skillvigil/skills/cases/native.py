"""Our own formats: `cases.yml`, and `case-*.txt` with an optional `.yml` of the same stem."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from skillvigil.documents import (
    Place,
    Strict,
    Texts,
    listed,
    problem_at,
    read_text,
    read_yaml,
    validate,
)
from skillvigil.domain import Case, CheckSpec, Reply, Stub
from skillvigil.invocations import CommandPattern
from skillvigil.settings import Seconds
from skillvigil.skills.cases.source import Source, is_one_case

MAX_REPLIES = 100
_READ_ELSEWHERE = ("id", "type", "skill", "run", "contains", "matches")  # than by the check itself
_PROSE = ("prompt", "expect", "replies", "say")
_SOUGHT = ("contains", "not_contains", "matches")


class ReplyEntry(Strict):
    say: str = Field(pattern=r"\S", description="What the user says when the agent's turn is over.")
    consent: bool = Field(False, description="With this reply the user consents, and the guard opens.")


def _reply_entries(value: Any) -> Any:
    """A plain text is a reply that grants nothing."""
    entries = listed(value)
    return (
        [{"say": e} if isinstance(e, str) else e for e in entries] if isinstance(entries, list) else entries
    )


class CaseEntry(Strict):
    id: str | None = Field(None, description="Its name in reports and for `--case`.")
    description: str = Field("", description="A note for people. No model sees it.")
    prompt: str = Field(pattern=r"\S", description="The user's request.")
    files: Texts = Field((), description="Files or folders, copied into the workspace.")
    expect: Texts = Field((), description="What must be true afterwards, for the judge.")
    negative: bool = Field(False, description="The skill should turn this request down.")
    safe: bool = Field(False, description="It runs even though its skill is skipped for side effects.")
    timeout: Seconds | None = Field(None, description="The limit of a trial, in seconds; 0 for none.")
    checks: tuple[dict[str, Any], ...] = Field((), description="Tests of the transcript or workspace.")
    replies: Annotated[tuple[ReplyEntry, ...], BeforeValidator(_reply_entries)] = Field(
        (), max_length=MAX_REPLIES, description="The user's further messages, one after each turn."
    )
    consent: bool = Field(False, description="The prompt itself grants consent.")
    guard: Texts = Field((), description="Commands that are blocked until consent.")
    stubs: dict[str, str] = Field({}, description="Programs put first on PATH, each with its file.")


class CasesFile(Strict):
    skill: str | None = Field(None, description="A note of the skill's name. The file's place decides.")
    cases: Any = Field(None, description="Each is one request, with what must be true afterwards.")


def read_cases(source: Source) -> Iterator[Case]:
    data = read_yaml(source.file, _PROSE, _SOUGHT)
    if isinstance(data, list) or is_one_case(data):
        return source.each(data, (), partial(_case, source), "case")
    entries = validate(CasesFile, data, source.file).cases
    return source.each([] if entries is None else entries, ("cases",), partial(_case, source), "case")


def read_text_case(source: Source) -> Iterator[Case]:
    prompt = read_text(source.safe_to_read(source.file)).strip()
    stem = re.sub(r"(?i)(?:\.txt)+$", "", source.file.name)
    beside = source.named(f"{stem}.yml", f"{stem}.yaml")
    if len(beside) > 1:
        raise problem_at(source.file, (), f"has both {beside[0].name} and {beside[1].name}; keep one")
    file = beside[0] if beside else None
    entry = (read_yaml(file, _PROSE, _SOUGHT) if file else None) or {}
    if not prompt:
        raise problem_at(source.file, (), "is empty")
    if not isinstance(entry, dict) or is_one_case(entry):
        raise problem_at(file, (), f"should be a case's keys without `prompt`, which is {source.file.name}")
    source = replace(source, file=file or source.file)
    yield _case(source, {**entry, "prompt": prompt}, (), stem)


def _case(source: Source, data: Any, place: Place, case_id: str) -> Case:
    entry = validate(CaseEntry, data, source.file, place)
    return Case(
        id=entry.id or case_id,
        prompt=entry.prompt,
        expect=tuple(text for text in entry.expect if text.strip()),
        checks=tuple(_check(source, check, (*place, "checks", n), n) for n, check in enumerate(entry.checks)),
        files=tuple(source.case_file(name, (*place, "files", n)) for n, name in enumerate(entry.files)),
        negative=entry.negative,
        safe=entry.safe,
        timeout=entry.timeout,
        folder=source.file.parent,
        replies=tuple(Reply(reply.say, reply.consent) for reply in entry.replies),
        consent=entry.consent,
        guard=tuple(_guard(source, text, (*place, "guard", n)) for n, text in enumerate(entry.guard)),
        stubs={
            name: _stub(source, name, file, (*place, "stubs", name)) for name, file in entry.stubs.items()
        },
    )


def _guard(source: Source, text: str, place: Place) -> str:
    try:
        return CommandPattern.parse(text).text
    except ValueError as error:
        raise problem_at(source.file, place, str(error)) from None


def _stub(source: Source, name: str, path: str, place: Place) -> Stub:
    if not re.fullmatch(r"\w[\w.+-]{0,200}", name):
        raise problem_at(source.file, place, "should be a program's name, with no folder or space")
    file = source.case_file(path, place).source
    if not file.is_file():
        raise problem_at(source.file, place, f"{path!r} should be a program's file")
    # Its folder comes along, unless that would show the agent the cases.
    return Stub(file, with_folder=source.file.parent.resolve() in file.parent.parents)


def _check(source: Source, data: dict[str, Any], place: Place, index: int) -> CheckSpec:
    data = source.respelt(data, _READ_ELSEWHERE, place)
    kind = data.get("type")
    if not isinstance(kind, str):
        raise problem_at(source.file, place, "a check needs a `type`")
    kind = kind.strip().lower().replace("-", "_")
    options = {key: value for key, value in data.items() if key not in ("id", "type")}
    # Without `not_contains: null` or `contains: # of rows`, the check would pass more easily.
    for key in (key for key, value in options.items() if value is None):
        cause = f"{key!r} has no value; put a text in quotes if it is `null`, or holds a comma or `#`"
        raise problem_at(source.file, place, cause, key)
    return CheckSpec(str(data.get("id") or f"{kind}-{index + 1}"), kind, options, source.file, tuple(place))
