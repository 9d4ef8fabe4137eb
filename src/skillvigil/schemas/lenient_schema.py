"""Widens pydantic's JSON Schema to all the YAML spellings that skillvigil accepts.

An editor reads `1.10` as a number and `"60"` as text, while we convert each to its key's type. A JSON
Schema keyword constrains only values of its own type, so another spelling is one more entry in `type`.
"""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from skillvigil.parsing import wrap_string

TEXT = ["string", "number", "boolean"]
_NULL = {"type": "null"}
_BOOLEAN_WORDS = ("true", "false", "yes", "no", "on", "off", "t", "f", "y", "n", "1", "0")


class UntitledSchemaGenerator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class LenientSchemaGenerator(UntitledSchemaGenerator):
    schema_dialect = "http://json-schema.org/draft-07/schema#"  # the newest that every editor knows

    def str_schema(self, schema: Any) -> JsonSchemaValue:
        return super().str_schema(schema) | {"type": TEXT}

    def int_schema(self, schema: Any) -> JsonSchemaValue:
        return super().int_schema(schema) | _or_text("integer", r"[-+]?[\d_]+(\.0+)?", "a whole number")

    def float_schema(self, schema: Any) -> JsonSchemaValue:
        return super().float_schema(schema) | _or_text("number", r"[-+]?[\d_.]+([eE][-+]?\d+)?", "a number")

    def bool_schema(self, schema: Any) -> JsonSchemaValue:
        words = ("".join(f"[{letter}{letter.upper()}]" for letter in word) for word in _BOOLEAN_WORDS)
        boolean = _or_text("boolean", "|".join(words), "true or false")
        return boolean | {"type": [*boolean["type"], "integer"], "minimum": 0, "maximum": 1}

    def nullable_schema(self, schema: Any) -> JsonSchemaValue:
        return allow_null(self.generate_inner(schema["schema"]))

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        """A key with no value counts as absent. Editors insert defaults, so empty ones are dropped."""
        described = allow_null(super().default_schema(schema))
        if described.get("default") in (None, "", [], {}):
            described.pop("default", None)
        return described

    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        described = super().function_before_schema(schema)
        if schema["function"]["function"] is wrap_string:  # a single text may replace the list
            return {**described["items"], **described, "type": ["array", *_types(described["items"])]}
        return described

    def tuple_schema(self, schema: Any) -> JsonSchemaValue:
        described = super().tuple_schema(schema)
        return allow_single(described, described["items"]) if "$ref" in described["items"] else described

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        return super().model_schema(schema) | {"patternProperties": {"^x-": {}}}  # for YAML anchors

    def dict_schema(self, schema: Any) -> JsonSchemaValue:
        described = super().dict_schema(schema)
        described.pop("propertyNames", None)  # a key is text, whatever it looks like
        for pattern, values in described.pop("patternProperties", {}).items():  # it would allow other keys
            described |= {"propertyNames": {"pattern": pattern}, "additionalProperties": values}
        return described


def allow_null(schema: JsonSchemaValue) -> JsonSchemaValue:
    if "anyOf" in schema:
        return schema | {"anyOf": [*(one for one in schema["anyOf"] if one != _NULL), _NULL]}
    if "type" not in schema:
        return {"anyOf": [schema, _NULL]}
    if "const" in schema or "enum" in schema:
        choices = schema.get("enum") or [schema["const"]]
        schema = {key: value for key, value in schema.items() if key != "const"}
        schema["enum"] = [*dict.fromkeys([*choices, None])]
    return schema | {"type": [*dict.fromkeys([*_types(schema), "null"])]}


def allow_single(schema: JsonSchemaValue, entry: JsonSchemaValue) -> JsonSchemaValue:
    """Also accepts a single mapping in place of the list."""
    return schema | {"type": [*_types(schema), "object"], "if": {"type": "object"}, "then": entry}


def _types(schema: JsonSchemaValue) -> list[str]:
    return [schema["type"]] if isinstance(schema["type"], str) else list(schema["type"])


def _or_text(kind: str, pattern: str, wanted: str) -> JsonSchemaValue:
    message = f"Should be {wanted}."
    return {"type": [kind, "string"], "pattern": f"^({pattern})$", "patternErrorMessage": message}
