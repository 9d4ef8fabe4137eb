"""Defines and parses the judge's JSON reply."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, get_args

from skillvigil.common.domain import Criterion, Symptom, Verdict
from skillvigil.llm.strict_schema import object_schema
from skillvigil.masking import Masker

_SURROGATE_CLEANER = Masker()  # a JSON escape can produce a lone surrogate, which cannot be stored
_BLAMES = ("skill", "agent", "case", "environment")

# The evidence comes first, so that the verdict is written after it.
VERDICT_SCHEMA = object_schema(
    evidence_quote={"type": "string"},
    criteria={"type": "array", "items": object_schema(text={"type": "string"}, met={"type": "boolean"})},
    reason={"type": "string"},
    verdict={"type": "string", "enum": ["pass", "fail", "skip"]},
    blame={"type": "string", "enum": [*_BLAMES]},
    symptom_class={"type": "string", "enum": [*get_args(Symptom)]},
    confidence={"type": "number"},
)


class InvalidReply(Exception):
    """The message tells both the judge and the user what was wrong."""


def read_verdict(text: str) -> Verdict:
    """Ignores any prose or code fence around the JSON."""
    found = [item for item in find_json_objects(text) if "verdict" in item]
    if not found:
        raise InvalidReply("it holds no JSON object with a verdict" if text.strip() else "it is empty")
    # A judge may echo a verdict injected by the transcript, and its own cannot be told from that one.
    if len({str(item["verdict"]).lower() for item in found}) > 1:
        raise InvalidReply("it holds several verdicts that differ")
    data = found[-1]
    verdict: Any = str(data["verdict"]).strip().lower()
    symptom: Any = str(data.get("symptom_class")).strip().lower().replace("_", "-")
    reason, quote, criteria = data.get("reason"), data.get("evidence_quote"), data.get("criteria") or []
    if verdict not in ("pass", "fail", "skip"):
        raise InvalidReply("its verdict is not pass, fail or skip")
    if not isinstance(reason, str) or not isinstance(quote, str | None):
        raise InvalidReply("its reason and evidence_quote must be text")
    if not isinstance(criteria, list) or not all(_is_criterion(item) for item in criteria):
        raise InvalidReply('each of its criteria must be {"text": ..., "met": true or false}')
    blame: Any = str(data.get("blame") or "skill").strip().lower()
    if blame not in _BLAMES and verdict == "fail":
        raise InvalidReply(f"its blame is not one of {', '.join(_BLAMES)}")
    confidence = data.get("confidence")
    return Verdict(
        verdict=verdict,
        symptom=symptom if symptom in get_args(Symptom) else "unknown",
        reason=reason,
        confidence=confidence if isinstance(confidence, int | float) and 0 <= confidence <= 1 else 0,
        quote=quote or "",
        criteria=tuple(Criterion(str(item.get("text", "")), item["met"]) for item in criteria),
        blame=blame if blame in _BLAMES else "skill",
    )


def find_json_objects(text: str) -> Iterator[dict[str, Any]]:
    """The outermost JSON objects in a text."""
    decoder = json.JSONDecoder(strict=False)
    end = 0
    for opening in islice(re.finditer(r'\{\s*+"', text), 1000):
        if opening.start() >= end:
            try:
                value, end = decoder.raw_decode(text, opening.start())
                value = _SURROGATE_CLEANER.mask_json(value)
            except (ValueError, RecursionError):
                continue
            yield value


def _is_criterion(item: Any) -> bool:
    return isinstance(item, dict) and isinstance(item.get("met"), bool)
