"""Asks a model for cases, and lets through only what a case may safely hold."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from skillvigil.documents import Strict, Texts, validate
from skillvigil.domain import Fault, Skill, Usage
from skillvigil.errors import InputError
from skillvigil.grading.judge import Judge
from skillvigil.grading.replies import InvalidReply, json_objects
from skillvigil.llm.schemas import object_schema
from skillvigil.text import cut_middle, encodable, one_line, printable

MOST_CASES = 20
_MOST_FILES = 200
_MOST_TEXT = 100_000

_INSTRUCTIONS = files(__package__).joinpath("drafter.md").read_text(encoding="utf-8")
_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
_CASE = object_schema(
    id=_TEXT, prompt=_TEXT, expect=_TEXTS, contains=_TEXTS, files=_TEXTS, negative={"type": "boolean"}
)
_SCHEMA = object_schema(cases={"type": "array", "items": _CASE})
_LEADS_OUT = re.compile(r"(?<![\w.])\.\.[/\\]|(?<!\w)~[a-z]*/|\$\{?HOME\b|\bfile:/")
_ABSOLUTE = re.compile(r"(?<![\w/:.<>)}\]*-])/+(?:\./+)*([\w-][\w.-]{0,100})")


class _Draft(Strict):
    """No script, stub, guard or consent: nothing that a model wrote is run, or lets more be run."""

    id: str = ""
    prompt: str = Field(pattern=r"\S", max_length=8000)
    expect: Annotated[Texts, Field(max_length=10)] = ()
    contains: Annotated[Texts, Field(max_length=10)] = ()
    files: Annotated[Texts, Field(max_length=10)] = ()
    negative: bool = False


@dataclass(frozen=True, slots=True)
class Proposal:
    cases: Sequence[Any] = ()  # as the model wrote them
    fault: Fault | None = None
    usage: Usage = Usage()


async def propose(judge: Judge, skill: Skill, offered: Sequence[str], wanted: int) -> Proposal:
    """On the judge's model, which is the one that will have to understand the criteria."""
    about = {
        "name": skill.name,
        "description": skill.description,
        "text": cut_middle(judge.mask(skill.body), _MOST_TEXT),
        "files": offered[:_MOST_FILES],
        "cases_wanted": wanted,
    }
    prompts = (_INSTRUCTIONS, json.dumps(judge.mask.within(about), ensure_ascii=False))
    cases, fault, usage = await judge.ask("drafter", prompts, _SCHEMA, _cases_in)
    return Proposal(cases or (), fault, usage)


def _cases_in(reply: str) -> list[Any]:
    for found in json_objects(reply):
        if isinstance(cases := found.get("cases"), list) and cases:
            return cases[:MOST_CASES]
    raise InvalidReply('it holds no cases, as in {"cases": [...]}')


def id_of(drafted: Any, taken: Collection[str]) -> str:
    given = drafted.get("id") if isinstance(drafted, dict) else None
    stem = re.sub(r"[\W_]+", "-", one_line(given, 60).lower()).strip("-") if isinstance(given, str) else ""
    names = (f"{stem or 'case'}-{number}" for number in range(1 + bool(stem), len(taken) + 3))
    return stem if stem and stem not in taken else next(name for name in names if name not in taken)


def as_entry(drafted: Any, case_id: str, offered: Collection[str]) -> dict[str, Any]:
    """An entry of `cases.yml`. Raises `ValueError` with the reason to drop it."""
    try:
        draft = validate(_Draft, drafted, None)
    except InputError as error:
        raise ValueError(error.cause) from None
    prompt, expect, contains = "".join(_clean([draft.prompt])), _clean(draft.expect), _clean(draft.contains)
    if not (prompt and expect):
        raise ValueError("it needs a request and a criterion")
    if strangers := [name for name in draft.files if name not in offered]:
        raise ValueError(f"{strangers[0]!r} is not one of the skill's input files")
    if _names_a_place_outside(prompt):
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
    return [clean for text in texts if (clean := printable(encodable(text)).strip())]


def _names_a_place_outside(prompt: str) -> bool:
    """`/users/7` may be part of an address; `/etc/hosts` is a file."""
    tops = (top.rstrip(".") for top in _ABSOLUTE.findall(prompt))
    return bool(_LEADS_OUT.search(prompt)) or any(top == "Users" or Path("/", top).exists() for top in tops)
