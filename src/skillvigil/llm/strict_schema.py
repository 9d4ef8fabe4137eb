"""Builds the strict JSON Schemas that providers require: every key required, no extra keys."""

from typing import Any


def object_schema(**fields: Any) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": [*fields], "additionalProperties": False}
