"""Validates parsed data against a pydantic model, and locates errors in the source file."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import yaml
from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from skillvigil.common.errors import InputError
from skillvigil.common.text import did_you_mean, word_key
from skillvigil.parsing.json_parser import to_strict_json
from skillvigil.parsing.text_files import display_path, read_text
from skillvigil.parsing.yaml_parser import compose_yaml

KeyPath = Sequence[str | int]
M = TypeVar("M", bound=BaseModel)


def wrap_string(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


StringList = Annotated[tuple[str, ...], BeforeValidator(wrap_string)]


def empty_as_true(data: Any, keys: Iterable[str]) -> Any:
    """For keys that stop a skill. `skip:` has no value if its reason was left out, or starts with `#`."""
    if not isinstance(data, dict):
        return data
    words = set(map(word_key, keys))
    return {k: "true" if value is None and word_key(str(k)) in words else value for k, value in data.items()}


def normalize_keys(data: Mapping[Any, Any], known: Iterable[str]) -> dict[Any, Any]:
    """Renames `Should-Trigger` or `shouldTrigger` to `should_trigger`. Raises `ValueError` on duplicates."""
    spellings = _spelling_map(tuple(known))
    result: dict[Any, Any] = {}
    for key, value in data.items():
        canonical = spellings.get(key) or spellings.get(word_key(str(key)), key)
        if canonical in result:
            raise ValueError(f"the key {canonical!r} appears twice, in two spellings")
        result[canonical] = value
    return result


@cache
def _spelling_map(known: tuple[str, ...]) -> dict[str, str]:
    return {spelling: key for key in known for spelling in (key, word_key(key))}


@cache
def _field_types(model: type[BaseModel]) -> dict[str, Any]:
    types = {}
    for name, field in model.model_fields.items():
        alias = field.validation_alias or name
        for key in alias.choices if isinstance(alias, AliasChoices) else [alias]:
            types[str(key)] = field.annotation
    return types


def _normalize(model: type[BaseModel], data: Mapping[Any, Any]) -> dict[Any, Any]:
    """Normalizes the spelling of keys and literal values, and wraps a single entry in a list."""
    types = _field_types(model)
    fields = normalize_keys(data, types)
    for key, value in fields.items():
        origin = get_origin(types.get(key))
        if origin is Literal and isinstance(value, str):
            fields[key] = _spelling_map(get_args(types[key])).get(word_key(value), value)
        elif origin is tuple and isinstance(value, dict) and get_args(types[key])[0] is not str:
            fields[key] = [value]
    return fields


class StrictModel(BaseModel):
    """Base for skillvigil's own formats: an unknown key is an error, and a null value counts as absent."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = _field_types(cls)
        # As in Compose files, a key such as `x-common` only holds anchors.
        fields = {key: value for key, value in _normalize(cls, data).items() if not str(key).startswith("x-")}
        for key in fields:
            if key not in known:
                hint = did_you_mean(str(key), known) or f"; the keys here are {', '.join(known) or 'none'}"
                if fields[key] is None:
                    hint += "; if it is the rest of a text, put that text in quotes"
                context = {"key": key, "hint": hint}
                raise PydanticCustomError("unknown_key", "unknown key '{key}'{hint}", context)
        return {key: value for key, value in fields.items() if value is not None}


class LenientModel(BaseModel):
    """Base for other tools' formats: unknown keys are kept in `model_extra`, for a warning."""

    model_config = ConfigDict(
        frozen=True, extra="allow", defer_build=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_null_values(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in _normalize(cls, data).items() if value is not None}


def validate(model: type[M], data: Any, file: Path | None, place: KeyPath = ()) -> M:
    try:
        return model.model_validate({} if data is None else data)
    except ValidationError as errors:
        error = errors.errors()[0]
        inner = (*place, *error["loc"])
        if error["type"] == "unknown_key":
            raise error_at(file, inner, error["msg"], error["ctx"]["key"]) from None
        raise error_at(file, inner, _describe_error(error)) from None


def error_at(file: Path | None, place: KeyPath, cause: str, key: str | None = None) -> InputError:
    key_path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place).lstrip(".")
    message = f"{key_path}: {cause}" if key_path else cause
    if file is None:
        return InputError("settings", message)
    return InputError(display_path(file), message, _find_line(file, place if key is None else (*place, key)))


def _find_line(file: Path, place: KeyPath) -> int | None:
    """Returns the line of a value, or of its nearest parent, in YAML, JSON or front matter."""
    try:
        node = _parse_tree(read_text(file), file)
    except (InputError, yaml.YAMLError):
        return None
    line = node.start_mark.line if node else 0
    for step in (word_key(step) if isinstance(step, str) else step for step in place):
        if found := next(((at, child) for name, at, child in _children(node) if name == step), None):
            line, node = found
    return line + 1


@lru_cache(maxsize=1)  # a file with many errors is parsed once
def _parse_tree(text: str, file: Path) -> yaml.Node | None:
    if ".json" in file.name.lower():
        # JSON allows tab indentation and surrogate pair escapes. YAML rejects both.
        text = re.sub(r"\\u[dD][89a-fA-F]", r"\\u00", to_strict_json(text).replace("\t", " "))
    elif file.suffix.lower() == ".md":
        text = "---".join(re.split(r"(?m)^---", text, maxsplit=2)[:2])
    return compose_yaml(text, file)


def _children(node: yaml.Node | None) -> Iterator[tuple[str | int, int, yaml.Node]]:
    if isinstance(node, yaml.MappingNode):
        yield from ((word_key(str(key.value)), key.start_mark.line, value) for key, value in node.value)
    elif isinstance(node, yaml.SequenceNode):
        yield from ((index, item.start_mark.line, item) for index, item in enumerate(node.value))


def _describe_error(error: ErrorDetails) -> str:
    messages = {
        "model_type": "should be a mapping of keys to values",
        "dict_type": "should be a mapping of keys to values",
        "tuple_type": "should be a list",
        "list_type": "should be a list",
        "string_type": "should be text; put it in quotes if it holds a colon or braces",
        "string_pattern_mismatch": "is empty",
        "missing": "is required",
        "int_parsing": "should be a whole number, in plain digits",
        "float_parsing": "should be a number, in plain digits",
        "date_from_datetime_parsing": "should be a date such as 2026-03-01",
        "bool_parsing": "should be true or false",
    }
    if error["type"] in ("too_long", "string_too_long"):
        unit = "entries" if error["type"] == "too_long" else "characters"
        return f"has more than the limit of {error['ctx']['max_length']:,} {unit}"
    if error["type"] in ("too_short", "string_too_short") and not error["input"]:
        return "is empty"
    if error["type"] == "tuple_type" and isinstance(error["input"], dict):
        return "should be text or a list; put it in quotes if it holds a colon or braces"
    return messages.get(error["type"], error["msg"].removeprefix("Value error, ").removeprefix("Input "))
