"""Pydantic's schema of a model, widened to the YAML that `documents` lets through to it.

An editor takes `1.10` for a number and `"60"` for text, where we take each for what its key needs. A keyword
of JSON Schema binds only values of its own type, so a further form is one more name under `type`.
"""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from skillvigil.documents import listed

TEXT = ["string", "number", "boolean"]
_EMPTY = {"type": "null"}
_SWITCHES = ("true", "false", "yes", "no", "on", "off", "t", "f", "y", "n", "1", "0")


class AsTyped(GenerateJsonSchema):
    schema_dialect = "http://json-schema.org/draft-07/schema#"  # the newest that every editor knows

    def str_schema(self, schema: Any) -> JsonSchemaValue:
        return super().str_schema(schema) | {"type": TEXT}

    def int_schema(self, schema: Any) -> JsonSchemaValue:
        return super().int_schema(schema) | _or_text("integer", r"[-+]?[\d_]+(\.0+)?", "a whole number")

    def float_schema(self, schema: Any) -> JsonSchemaValue:
        return super().float_schema(schema) | _or_text("number", r"[-+]?[\d_.]+([eE][-+]?\d+)?", "a number")

    def bool_schema(self, schema: Any) -> JsonSchemaValue:
        words = ("".join(f"[{letter}{letter.upper()}]" for letter in word) for word in _SWITCHES)
        switch = _or_text("boolean", "|".join(words), "true or false")
        return switch | {"type": [*switch["type"], "integer"], "minimum": 0, "maximum": 1}

    def nullable_schema(self, schema: Any) -> JsonSchemaValue:
        return or_empty(self.generate_inner(schema["schema"]))

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        """A key with no value is absent. Editors type a default in, so an empty one is left out."""
        described = or_empty(super().default_schema(schema))
        if described.get("default") in (None, "", [], {}):
            described.pop("default", None)
        return described

    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        described = super().function_before_schema(schema)
        return or_one(described) if schema["function"]["function"] is listed else described

    def tuple_schema(self, schema: Any) -> JsonSchemaValue:
        described = super().tuple_schema(schema)
        return or_entry(described, described["items"]) if "$ref" in described["items"] else described

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        return super().model_schema(schema) | {"patternProperties": {"^x-": {}}}  # they hold anchors

    def dict_schema(self, schema: Any) -> JsonSchemaValue:
        described = super().dict_schema(schema)
        described.pop("propertyNames", None)  # a key is text, whatever it looks like
        for pattern, values in described.pop("patternProperties", {}).items():  # it would let other keys by
            described |= {"propertyNames": {"pattern": pattern}, "additionalProperties": values}
        return described

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def or_empty(schema: JsonSchemaValue) -> JsonSchemaValue:
    if "anyOf" in schema:
        return schema | {"anyOf": [*(one for one in schema["anyOf"] if one != _EMPTY), _EMPTY]}
    if "type" not in schema:
        return {"anyOf": [schema, _EMPTY]}
    if "const" in schema or "enum" in schema:
        choices = schema.get("enum") or [schema["const"]]
        schema = {key: value for key, value in schema.items() if key != "const"}
        schema["enum"] = [*dict.fromkeys([*choices, None])]
    return schema | {"type": [*dict.fromkeys([*_types(schema), "null"])]}


def or_one(schema: JsonSchemaValue) -> JsonSchemaValue:
    """A list, or one of its texts alone."""
    return {**schema["items"], **schema, "type": ["array", *_types(schema["items"])]}


def or_entry(schema: JsonSchemaValue, entry: JsonSchemaValue) -> JsonSchemaValue:
    """A list, or one of its mappings alone."""
    return schema | {"type": [*_types(schema), "object"], "if": {"type": "object"}, "then": entry}


def _types(schema: JsonSchemaValue) -> list[str]:
    return [schema["type"]] if isinstance(schema["type"], str) else list(schema["type"])


def _or_text(kind: str, pattern: str, wanted: str) -> JsonSchemaValue:
    return {
        "type": [kind, "string"],
        "pattern": f"^({pattern})$",
        "patternErrorMessage": f"Should be {wanted}.",
    }
