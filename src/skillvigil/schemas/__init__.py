"""Generates the JSON Schemas of the settings, cases and results files."""

import json
from collections.abc import Callable
from typing import Any

from skillvigil.schemas import inputs, results

# By the name that `skillvigil schema` takes.
SCHEMAS: dict[str, Callable[[], dict[str, Any]]] = {
    "settings": inputs.settings,
    "cases": inputs.cases,
    "results": results.results,
}


def file_name(name: str) -> str:
    return f"{name}.schema.json"


def schema_text(name: str) -> str:
    note = {"$comment": f"Generated. `skillvigil schema {name}` prints the one of the installed version."}
    return json.dumps(note | SCHEMAS[name](), indent=1) + "\n"
