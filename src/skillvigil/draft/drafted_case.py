"""Checks that a case which a model drafted is safe to run, and converts it to an entry of `cases.yml`."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from skillvigil.common.errors import InputError
from skillvigil.common.text import one_line, printable, replace_surrogates
from skillvigil.llm.strict_schema import object_schema
from skillvigil.parsing import StrictModel, StringList, validate

_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
CASES_SCHEMA = {
    "type": "array",
    "items": object_schema(
        id=_TEXT,
        inputs={"type": "array", "items": object_schema(path=_TEXT, content=_TEXT)},
        files=_TEXTS,
        http={
            "type": "array",
            "items": object_schema(url=_TEXT, method=_TEXT, status={"type": "integer"}, body=_TEXT),
        },
        prompt=_TEXT,
        working=_TEXT,
        script_prints=_TEXTS,
        script_never_prints=_TEXTS,
        writes={"type": "array", "items": object_schema(path=_TEXT, matches=_TEXTS, lacks=_TEXTS)},
        contains=_TEXTS,
        expect=_TEXTS,
        negative={"type": "boolean"},
    ),
}
_RESERVED = re.compile(r"(?i)\.|\.\.|\.git(?:modules|attributes)?")  # git would obey the last three
_ESCAPES = re.compile(r"(?<![\w.])\.\.[/\\]|(?<!\w)~[a-z]*/|\$\{?HOME\b|\bfile:/")
_ABSOLUTE_PATH = re.compile(r"(?<![\w/:.<>)}\]*-])/+(?:\./+)*([\w-][\w.-]{0,100})")

_Few = Annotated[StringList, Field(max_length=10)]


class _Input(StrictModel):
    path: str = Field(max_length=200)
    content: str = Field(max_length=20_000)


class _Mock(StrictModel):
    url: str = Field(max_length=2000)
    method: str = Field("", max_length=10)
    status: int = 200
    body: str = Field("", max_length=20_000)


class _WrittenFile(StrictModel):
    path: str = Field(max_length=200)
    matches: _Few = ()
    lacks: _Few = ()


class _Fields(StrictModel):
    """Allows no script, stub, guard or consent, so a model's text runs only if the agent runs it."""

    id: str = ""
    inputs: tuple[_Input, ...] = Field((), max_length=10)
    files: _Few = ()
    http: tuple[_Mock, ...] = Field((), max_length=10)
    prompt: str = Field(pattern=r"\S", max_length=8000)
    working: str = Field("", max_length=4000)
    script_prints: _Few = ()
    script_never_prints: _Few = ()
    writes: tuple[_WrittenFile, ...] = Field((), max_length=10)
    contains: _Few = ()
    expect: _Few = ()
    negative: bool = False


@dataclass(frozen=True, slots=True)
class DraftedCase:
    as_drafted: Any
    entry: Mapping[str, Any]  # its `files` are the skill's own, without the inputs
    inputs: Mapping[str, str]  # the contents of new files, by their paths in `evals/`

    @property
    def entry_with_inputs(self) -> dict[str, Any]:
        files = [*self.inputs, *self.entry.get("files", ())]
        entry = {**self.entry, "files": files}
        order = ("id", "description", "prompt", "files", "http", "negative", "expect", "checks")
        return {key: entry[key] for key in order if entry.get(key)}


def make_case_id(drafted: Any, taken: Collection[str]) -> str:
    given = drafted.get("id") if isinstance(drafted, dict) else None
    stem = re.sub(r"[\W_]+", "-", one_line(given, 60).lower()).strip("-") if isinstance(given, str) else ""
    names = (f"{stem or 'case'}-{number}" for number in range(1 + bool(stem), len(taken) + 3))
    return stem if stem and stem not in taken else next(name for name in names if name not in taken)


def read_draft(drafted: Any, case_id: str, offered: Collection[str], taken: Collection[str]) -> DraftedCase:
    """`taken` holds the paths of other cases' inputs. Raises `ValueError` with the reason to drop it."""
    try:
        draft = validate(_Fields, drafted, None)
    except InputError as error:
        raise ValueError(error.cause) from None
    prompt, expect, checks = "".join(_clean([draft.prompt])), _clean(draft.expect), _to_checks(draft)
    if not (prompt and (expect or checks)):
        raise ValueError("it needs a request, and a criterion or a check")
    if unknown := [name for name in draft.files if name not in offered]:
        raise ValueError(f"{unknown[0]!r} is not one of the skill's input files")
    if _has_outside_path(prompt) or any(_has_outside_path(file.path) for file in draft.writes):
        raise ValueError("it names a path outside the skill")
    inputs: dict[str, str] = {}
    for file in draft.inputs:
        _check_input_path(file.path, (*taken, *inputs))
        inputs[file.path] = replace_surrogates(file.content)
    entry = {
        "id": case_id,
        "description": "".join(_clean([draft.working])),
        "prompt": prompt,
        "files": list(dict.fromkeys(draft.files)),
        "http": [_to_mock(mock) for mock in draft.http],
        "negative": draft.negative,
        "expect": expect,
        "checks": checks,
    }
    return DraftedCase(drafted, {key: value for key, value in entry.items() if value}, inputs)


def _to_mock(mock: _Mock) -> dict[str, Any]:
    body = replace_surrogates(mock.body)
    entry = {
        "url": printable(mock.url),
        "method": printable(mock.method),
        "status": mock.status,
        "body": body,
    }
    if body.lstrip().startswith(("{", "[")):
        entry["headers"] = {"content-type": "application/json"}
    return {key: value for key, value in entry.items() if value}


def _to_checks(draft: _Fields) -> list[dict[str, Any]]:
    def check(kind: str, path: str = "", **conditions: Sequence[str]) -> list[dict[str, Any]]:
        # The spaces at the ends of a pattern count.
        given = {
            key: [printable(replace_surrogates(t)) for t in texts if t.strip()]
            for key, texts in conditions.items()
        }
        options = {key: value for key, value in {"path": printable(path), **given}.items() if value}
        return [{"type": kind, **options}] if options else []

    return [
        *check("script_output", matches=draft.script_prints, not_contains=draft.script_never_prints),
        *(c for f in draft.writes for c in check("file", f.path, matches=f.matches, not_contains=f.lacks)),
        *check("output", contains=draft.contains),
    ]


def _check_input_path(path: str, taken: Collection[str]) -> None:
    top, *parts = path.split("/")
    is_plain = path.isprintable() and "\\" not in path and len(path.encode()) < 250
    if top != "inputs" or not (parts and all(parts) and is_plain) or any(map(_RESERVED.fullmatch, parts)):
        raise ValueError(f"{one_line(path)!r} is not a plain path under inputs/")
    # Some file systems ignore letter case, and a name cannot be both a file and a folder.
    own = f"{path.casefold()}/"
    if any(own.startswith(other) or other.startswith(own) for other in (f"{p.casefold()}/" for p in taken)):
        raise ValueError(f"{path!r} clashes with another input")


def _clean(texts: Sequence[str]) -> list[str]:
    return [clean for text in texts if (clean := printable(replace_surrogates(text)).strip())]


def _has_outside_path(prompt: str) -> bool:
    """`/users/7` may be part of a URL, so an absolute path counts only if its top folder exists."""
    tops = (top.rstrip(".") for top in _ABSOLUTE_PATH.findall(prompt))
    return bool(_ESCAPES.search(prompt)) or any(top == "Users" or Path("/", top).exists() for top in tops)
