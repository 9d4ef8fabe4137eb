"""Asks a model to draft cases, and validates that each one is safe to run."""

import json
import re
from collections.abc import Collection, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from skillvigil.common.domain import Fault, Skill, Usage
from skillvigil.common.errors import InputError
from skillvigil.common.text import cut_middle, one_line, printable, replace_surrogates
from skillvigil.grading.judge import Judge
from skillvigil.grading.judge_reply import InvalidReply, find_json_objects
from skillvigil.llm.strict_schema import object_schema
from skillvigil.parsing import StrictModel, StringList, validate

MAX_DRAFTED_CASES = 20
_MAX_FILES = 200
_MAX_CHARS = 100_000

_INSTRUCTIONS = files(__package__).joinpath("drafter.md").read_text(encoding="utf-8")
_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
_CASE = object_schema(
    id=_TEXT, prompt=_TEXT, expect=_TEXTS, contains=_TEXTS, files=_TEXTS, negative={"type": "boolean"}
)
_SCHEMA = object_schema(cases={"type": "array", "items": _CASE})
_ESCAPES = re.compile(r"(?<![\w.])\.\.[/\\]|(?<!\w)~[a-z]*/|\$\{?HOME\b|\bfile:/")
_ABSOLUTE_PATH = re.compile(r"(?<![\w/:.<>)}\]*-])/+(?:\./+)*([\w-][\w.-]{0,100})")


class _DraftedCase(StrictModel):
    """Allows no script, stub, guard or consent, so nothing that a model wrote can run or grant permission."""

    id: str = ""
    prompt: str = Field(pattern=r"\S", max_length=8000)
    expect: Annotated[StringList, Field(max_length=10)] = ()
    contains: Annotated[StringList, Field(max_length=10)] = ()
    files: Annotated[StringList, Field(max_length=10)] = ()
    negative: bool = False


async def propose_cases(
    judge: Judge, skill: Skill, offered: Sequence[str], wanted: int
) -> tuple[list[Any] | None, Fault | None, Usage]:
    """Returns unvalidated drafts. Asks the judge's model, which will have to understand the criteria."""
    request = {
        "name": skill.name,
        "description": skill.description,
        "text": cut_middle(judge.mask(skill.body), _MAX_CHARS),
        "files": offered[:_MAX_FILES],
        "cases_wanted": wanted,
    }
    prompts = (_INSTRUCTIONS, json.dumps(judge.mask.mask_json(request), ensure_ascii=False))
    return await judge.ask("drafter", prompts, _SCHEMA, _parse_cases)


def _parse_cases(reply: str) -> list[Any]:
    for found in find_json_objects(reply):
        if isinstance(cases := found.get("cases"), list) and cases:
            return cases[:MAX_DRAFTED_CASES]
    raise InvalidReply('it holds no cases, as in {"cases": [...]}')


def make_case_id(drafted: Any, taken: Collection[str]) -> str:
    given = drafted.get("id") if isinstance(drafted, dict) else None
    stem = re.sub(r"[\W_]+", "-", one_line(given, 60).lower()).strip("-") if isinstance(given, str) else ""
    names = (f"{stem or 'case'}-{number}" for number in range(1 + bool(stem), len(taken) + 3))
    return stem if stem and stem not in taken else next(name for name in names if name not in taken)


def to_case_entry(drafted: Any, case_id: str, offered: Collection[str]) -> dict[str, Any]:
    """Converts a draft to an entry of `cases.yml`. Raises `ValueError` with the reason to drop it."""
    try:
        draft = validate(_DraftedCase, drafted, None)
    except InputError as error:
        raise ValueError(error.cause) from None
    prompt, expect, contains = "".join(_clean([draft.prompt])), _clean(draft.expect), _clean(draft.contains)
    if not (prompt and expect):
        raise ValueError("it needs a request and a criterion")
    if unknown := [name for name in draft.files if name not in offered]:
        raise ValueError(f"{unknown[0]!r} is not one of the skill's input files")
    if _has_outside_path(prompt):
        raise ValueError("its request names a path outside the skill")
    entry = {
        "id": case_id,
        "prompt": prompt,
        "files": list(dict.fromkeys(draft.files)),
        "negative": draft.negative,
        "expect": expect,
        "checks": [{"type": "output", "contains": contains}] if contains else [],
    }
    return {key: value for key, value in entry.items() if value}


def _clean(texts: Sequence[str]) -> list[str]:
    return [clean for text in texts if (clean := printable(replace_surrogates(text)).strip())]


def _has_outside_path(prompt: str) -> bool:
    """`/users/7` may be part of a URL, so an absolute path counts only if its top folder exists."""
    tops = (top.rstrip(".") for top in _ABSOLUTE_PATH.findall(prompt))
    return bool(_ESCAPES.search(prompt)) or any(top == "Users" or Path("/", top).exists() for top in tops)
