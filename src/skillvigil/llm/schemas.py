"""JSON Schemas in the strict form that providers ask for: every key required, and no other."""

from typing import Any


def object_schema(**properties: Any) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }
