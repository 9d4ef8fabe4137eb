"""The schemas of `skillvigil.yml` and `cases.yml`."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from skillvigil.agents import AGENT_TYPES, ALIASES, BUILT_IN_AGENTS
from skillvigil.grading.checks import CHECKS
from skillvigil.schemas.lenient_schema import TEXT, LenientSchemaGenerator, allow_null, allow_single
from skillvigil.settings import Settings
from skillvigil.skills.cases.case_source import MAX_CASES, MAX_CRITERIA
from skillvigil.skills.cases.cases_yml import CaseEntry, CasesFile
from skillvigil.skills.cases.http_mocks import MAX_MOCKS, MockEntry

_ANY_FILE = ["object", "array", "null"]


def settings() -> dict[str, Any]:
    schema = Settings.model_json_schema(schema_generator=LenientSchemaGenerator)
    schema["$defs"]["AgentSettings"]["properties"]["type"]["enum"] = [*AGENT_TYPES, *ALIASES, None]
    schema["$defs"]["SkillSettings"]["properties"]["network"]["anyOf"].insert(0, {"enum": ["open", "none"]})
    # Examples, since any entry under `agents` may be named too.
    schema["properties"]["agent"]["items"]["examples"] = BUILT_IN_AGENTS
    return {"$schema": LenientSchemaGenerator.schema_dialect, **allow_null(schema), "title": "skillvigil.yml"}


def cases() -> dict[str, Any]:
    models: list[type[BaseModel]] = [CasesFile, CaseEntry, MockEntry, *CHECKS.values()]
    refs, schema = models_json_schema(
        [(model, "validation") for model in models], schema_generator=LenientSchemaGenerator
    )
    parts = schema["$defs"]
    keys = parts[CaseEntry.__name__]["properties"]
    keys["expect"]["maxItems"] = MAX_CRITERIA
    reply = {"anyOf": [{"type": TEXT, "pattern": r"\S"}, keys["replies"]["items"]]}
    keys["replies"] |= {"type": [*keys["replies"]["type"], *TEXT], "pattern": r"\S", "items": reply}
    parts["Check"] = _check_schema({kind: parts.pop(model.__name__) for kind, model in CHECKS.items()})
    check = {"$ref": "#/$defs/Check"}
    keys["checks"] = allow_single(keys["checks"] | {"items": check}, check)
    mock = refs[MockEntry, "validation"]
    keys["http"] = allow_single(keys["http"] | {"items": mock, "maxItems": MAX_MOCKS, "type": "array"}, mock)
    case = refs[CaseEntry, "validation"]
    entries = {"type": ["array", "null"], "items": case, "maxItems": MAX_CASES}
    file = parts.pop(CasesFile.__name__)
    description = CasesFile.model_fields["cases"].description
    file["properties"]["cases"] = allow_single(entries, case) | {"description": description}
    # The file may also be the bare list, or one case.
    is_one_case = {"type": "object", "required": ["prompt"]}
    forms = {"type": _ANY_FILE, "if": is_one_case, "then": case, "else": file | {"type": _ANY_FILE}}
    return {
        "$schema": LenientSchemaGenerator.schema_dialect,
        "title": "cases.yml",
        **entries,
        **forms,
        "$defs": parts,
    }


def _check_schema(kinds: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Uses `if`/`then`, so that an editor completes and validates the keys of the chosen check type."""
    named = [{"const": kind, "description": own.get("description", kind)} for kind, own in kinds.items()]
    shared = {
        "type": {"description": "The kind of check.", "anyOf": named},
        "id": allow_null({"description": "Its name in reports.", "type": TEXT}),
    }
    by_type = []
    for kind, own in kinds.items():
        # A key with no value is rejected: ignoring it would make the check easier to pass.
        keys = {name: key | {"not": {"type": "null"}} for name, key in own["properties"].items()}
        then = own | {"title": kind, "properties": {name: {} for name in shared} | keys}
        by_type.append({"if": {"properties": {"type": {"const": kind}}, "required": ["type"]}, "then": then})
    return {"type": "object", "properties": shared, "required": ["type"], "allOf": by_type}
