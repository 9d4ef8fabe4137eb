"""Asks a model to draft cases, and to review one that failed.

It asks the judge's model, which will have to understand the criteria.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from skillvigil.common.domain import Fault, Skill, ToolUse, Usage
from skillvigil.common.text import cut_middle, one_line
from skillvigil.draft.drafted_case import CASES_SCHEMA, DraftedCase
from skillvigil.grading.judge import Judge
from skillvigil.grading.judge_reply import InvalidReply, find_json_objects
from skillvigil.llm.strict_schema import object_schema

MAX_DRAFTED_CASES = 20
_MAX_FILES = 200
_MAX_CHARS = 100_000
_MAX_PAGE_CHARS = 80_000  # of all linked pages
_MAX_COMMANDS = 12
_MAX_OUTPUT = 6_000

_CASE_KEYS = files(__package__).joinpath("case_keys.md").read_text(encoding="utf-8")
_DRAFTER = files(__package__).joinpath("drafter.md").read_text(encoding="utf-8") + f"\n{_CASE_KEYS}"
_REVIEWER = files(__package__).joinpath("reviewer.md").read_text(encoding="utf-8") + f"\n{_CASE_KEYS}"
# Nothing reads `doubts` or `defence`. The model writes them first, so that it has weighed them.
_DRAFT_SCHEMA = object_schema(doubts={"type": "array", "items": {"type": "string"}}, cases=CASES_SCHEMA)
_REVIEW_SCHEMA = object_schema(
    defence={"type": "string"},
    reason={"type": "string"},
    at_fault={"type": "string", "enum": ["skill", "case"]},
    cases=CASES_SCHEMA,
)


@dataclass(frozen=True, slots=True)
class Review:
    blames_skill: bool
    reason: str
    mended: Any = None  # an unvalidated draft


def describe_skill(
    judge: Judge, skill: Skill, pages: Mapping[str, str], scripts: Sequence[Mapping[str, str]]
) -> dict[str, Any]:
    share = _MAX_PAGE_CHARS // max(1, len(pages))
    return {
        "name": skill.name,
        "description": skill.description,
        "text": cut_middle(judge.mask(skill.body), _MAX_CHARS),
        "pages": {path: cut_middle(judge.mask(text), share) for path, text in pages.items()},
        "scripts": scripts,
    }


async def propose_cases(
    judge: Judge, skill: Mapping[str, Any], untested: Sequence[str], offered: Sequence[str], wanted: int
) -> tuple[list[Any] | None, Fault | None, Usage]:
    """Returns unvalidated drafts."""
    request = {
        **skill,
        "scripts_without_a_case": untested,
        "files": offered[:_MAX_FILES],
        "cases_wanted": wanted,
    }
    prompts = (_DRAFTER, _to_prompt(judge, request))
    return await judge.ask("drafter", prompts, _DRAFT_SCHEMA, _parse_cases)


async def review_failure(
    judge: Judge, skill: Mapping[str, Any], case: DraftedCase, failure: str, commands: Sequence[ToolUse]
) -> tuple[Review | None, Fault | None, Usage]:
    ran = [
        {"command": tool.command, "exit_code": tool.exit_code, "output": cut_middle(tool.output, _MAX_OUTPUT)}
        for tool in commands[:_MAX_COMMANDS]
    ]
    request = {**skill, "case": case.as_drafted, "why_it_failed": failure, "commands": ran}
    return await judge.ask("reviewer", (_REVIEWER, _to_prompt(judge, request)), _REVIEW_SCHEMA, _parse_review)


def _to_prompt(judge: Judge, request: Mapping[str, Any]) -> str:
    return json.dumps(judge.mask.mask_json(request), ensure_ascii=False)


def _parse_cases(reply: str) -> list[Any]:
    for found in find_json_objects(reply):
        if isinstance(cases := found.get("cases"), list) and cases:
            return cases[:MAX_DRAFTED_CASES]
    raise InvalidReply('it holds no cases, as in {"cases": [...]}')


def _parse_review(reply: str) -> Review:
    for found in find_json_objects(reply):
        if found.get("at_fault") in ("skill", "case") and isinstance(found.get("reason"), str):
            cases = found.get("cases")
            mended = cases[0] if isinstance(cases, list) and cases else None
            return Review(found["at_fault"] == "skill", one_line(found["reason"], 500), mended)
    raise InvalidReply('it needs a `reason`, and `at_fault` as "skill" or "case"')
