"""Parses the criteria and the critic's choice from a model's reply, as JSON, a list or prose."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from skillvigil.common.text import one_line
from skillvigil.grading.judge_reply import find_json_objects

_MAX_CRITERIA = 30
_BULLET = re.compile(r"^[ \t]*(?:[-*•]|\d{1,3}[.)])[ \t]+(.+)", re.MULTILINE)
_FENCE = re.compile(r"(`{3,}|~{3,})([^`]*)")


def read_criteria(reply: str) -> list[str]:
    value = find_json(reply)
    if isinstance(value, dict):
        value = next((item for item in value.values() if isinstance(item, list)), None)
    items = value if isinstance(value, list) else _BULLET.findall(reply) or reply.splitlines()
    texts = (one_line(_longest_text(item), 600) for item in items)
    return list(dict.fromkeys(filter(None, texts)))[:_MAX_CRITERIA]


def read_kept_strategies(reply: str, total: int) -> list[int]:
    """Returns the 0-based indexes of the kept strategies; all of them if the reply keeps none."""
    value = find_json(reply)
    choice = {"keep": value} if isinstance(value, list) else value
    if not isinstance(choice, dict):
        lines = re.findall(r"(?i)\b(keep|drop)\W{0,4}(?:strateg\w+\W{1,3})?((?:\d+(?:[, #]|and)*)+)", reply)
        choice = {word: " ".join(n for w, n in lines if w.lower() == word) for word in ("keep", "drop")}
    keep, drop = (_find_numbers(choice.get(word)) for word in ("keep", "drop"))
    first = 0 if 0 in keep | drop else 1
    kept = [n for n in range(total) if (not keep or n + first in keep) and n + first not in drop]
    return kept or list(range(total))


def _longest_text(item: Any) -> str:
    values = item.values() if isinstance(item, dict) else [item]
    return max((value for value in values if isinstance(value, str)), key=len, default="")


def _find_numbers(value: Any) -> set[int]:
    items = value if isinstance(value, list) else [value]
    named = (next(iter(item.values()), "") if isinstance(item, dict) else item for item in items)
    return {int(number) for item in named for number in re.findall(r"\d{1,4}", str(item))}


def find_json(reply: str) -> Any:
    for text in (reply, *(body for _, _, body in fenced_blocks(reply))):
        with suppress(ValueError, RecursionError):
            return json.loads(text, strict=False)
    return next(find_json_objects(reply), None)


def fenced_blocks(reply: str) -> Iterator[tuple[str, str, str]]:
    """Yields each fenced block as (line above, info string, body). Fences may be nested."""
    above = info = fence = ""
    body: list[str] = []
    depth = 0
    for line in reply.replace("\r\n", "\n").split("\n"):
        marker = _FENCE.fullmatch(line.rstrip())
        if not fence:
            if marker:
                fence, info, body, depth = marker[1], marker[2].strip(), [], 0
            elif line.strip():
                above = line
            continue
        if marker and marker[1].startswith(fence):
            depth += 1 if marker[2] else -1
        if depth < 0:
            yield above, info, "".join(body)
            above = fence = ""
        else:
            body.append(f"{line}\n")
