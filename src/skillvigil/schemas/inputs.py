"""The schemas of `skillvigil.yml` and `cases.yml`."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from skillvigil.agents import ALIASES, READY_MADE, TYPES
from skillvigil.grading.checks import CHECKS
from skillvigil.schemas.as_typed import TEXT, AsTyped, or_empty, or_entry
from skillvigil.settings import Settings
from skillvigil.skills.cases.native import CaseEntry, CasesFile
from skillvigil.skills.cases.source import MAX_CASES, MAX_CRITERIA

_ANY_FILE = ["object", "array", "null"]


def settings() -> dict[str, Any]:
    schema = Settings.model_json_schema(schema_generator=AsTyped)
    schema["$defs"]["AgentSettings"]["properties"]["type"]["enum"] = [*TYPES, *ALIASES, None]
    # Examples, since any entry under `agents` may be named too.
    schema["properties"]["agent"]["items"]["examples"] = READY_MADE
    return {"$schema": AsTyped.schema_dialect, **or_empty(schema), "title": "skillvigil.yml"}


def cases() -> dict[str, Any]:
    models: list[type[BaseModel]] = [CasesFile, CaseEntry, *CHECKS.values()]
    refs, schema = models_json_schema([(model, "validation") for model in models], schema_generator=AsTyped)
    parts = schema["$defs"]
    keys = parts[CaseEntry.__name__]["properties"]
    keys["expect"]["maxItems"] = MAX_CRITERIA
    reply = {"anyOf": [{"type": TEXT, "pattern": r"\S"}, keys["replies"]["items"]]}
    keys["replies"] |= {"type": [*keys["replies"]["type"], *TEXT], "pattern": r"\S", "items": reply}
    parts["Check"] = _check_schema({kind: parts.pop(model.__name__) for kind, model in CHECKS.items()})
    check = {"$ref": "#/$defs/Check"}
    keys["checks"] = or_entry(keys["checks"] | {"items": check}, check)
    case = refs[CaseEntry, "validation"]
    entries = {"type": ["array", "null"], "items": case, "maxItems": MAX_CASES}
    file = parts.pop(CasesFile.__name__)
    description = CasesFile.model_fields["cases"].description
    file["properties"]["cases"] = or_entry(entries, case) | {"description": description}
    # The file may also be the bare list, or one case.
    is_one_case = {"type": "object", "required": ["prompt"]}
    forms = {"type": _ANY_FILE, "if": is_one_case, "then": case, "else": file | {"type": _ANY_FILE}}
    return {"$schema": AsTyped.schema_dialect, "title": "cases.yml", **entries, **forms, "$defs": parts}


def _check_schema(kinds: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Uses `if`/`then`, so that an editor completes and validates the keys of the chosen check type."""
    named = [{"const": kind, "description": own.get("description", kind)} for kind, own in kinds.items()]
    shared = {
        "type": {"description": "The kind of check.", "anyOf": named},
        "id": or_empty({"description": "Its name in reports.", "type": TEXT}),
    }
    by_type = []
    for kind, own in kinds.items():
        # A key with no value is rejected: ignoring it would make the check easier to pass.
        keys = {name: key | {"not": {"type": "null"}} for name, key in own["properties"].items()}
        then = own | {"title": kind, "properties": {name: {} for name in shared} | keys}
        by_type.append({"if": {"properties": {"type": {"const": kind}}, "required": ["type"]}, "then": then})
    return {"type": "object", "properties": shared, "required": ["type"], "allOf": by_type}
