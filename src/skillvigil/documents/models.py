"""Checks what was read against a model, and says where in the file a fault is."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import yaml
from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from skillvigil.documents.files import read_text, shown
from skillvigil.documents.jsons import strict_json
from skillvigil.documents.yamls import tree_of
from skillvigil.errors import InputError
from skillvigil.text import did_you_mean, word_key

Place = Sequence[str | int]
M = TypeVar("M", bound=BaseModel)


def listed(value: Any) -> Any:
    """Where a list is expected, one text is a list of one."""
    return [value] if isinstance(value, str) else value


Texts = Annotated[tuple[str, ...], BeforeValidator(listed)]


def respelt(data: Mapping[Any, Any], known: Iterable[str]) -> dict[Any, Any]:
    """With `Should-Trigger` and `shouldTrigger` as `should_trigger`. Raises `ValueError` if it has both."""
    spellings = _by_word(tuple(known))
    result: dict[Any, Any] = {}
    for key, value in data.items():
        ours = spellings.get(key) or spellings.get(word_key(str(key)), key)
        if ours in result:
            raise ValueError(f"the key {ours!r} appears twice, in two spellings")
        result[ours] = value
    return result


@cache
def _by_word(known: tuple[str, ...]) -> dict[str, str]:
    return {spelling: key for key in known for spelling in (key, word_key(key))}


@cache
def _kinds_of(model: type[BaseModel]) -> dict[str, Any]:
    """The type that each of a model's keys takes."""
    kinds = {}
    for name, field in model.model_fields.items():
        alias = field.validation_alias or name
        for key in alias.choices if isinstance(alias, AliasChoices) else [alias]:
            kinds[str(key)] = field.annotation
    return kinds


def _tidied(model: type[BaseModel], data: Mapping[Any, Any]) -> dict[Any, Any]:
    """Keys and fixed words in our spelling, and a list of one for an entry that stands alone."""
    kinds = _kinds_of(model)
    tidy = respelt(data, kinds)
    for key, value in tidy.items():
        origin = get_origin(kinds.get(key))
        if origin is Literal and isinstance(value, str):
            tidy[key] = _by_word(get_args(kinds[key])).get(word_key(value), value)
        elif origin is tuple and isinstance(value, dict) and get_args(kinds[key])[0] is not str:
            tidy[key] = [value]
    return tidy


class Strict(BaseModel):
    """A part of one of our own files: an unknown key is an error, and an empty one is absent."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = _kinds_of(cls)
        # As in Compose files, a key such as `x-common` only holds anchors.
        tidy = {key: value for key, value in _tidied(cls, data).items() if not str(key).startswith("x-")}
        for key in tidy:
            if key not in known:
                hint = did_you_mean(str(key), known) or f"; the keys here are {', '.join(known) or 'none'}"
                if tidy[key] is None:
                    hint += "; if it is the rest of a text, put that text in quotes"
                raise PydanticCustomError(
                    "unknown_key", "unknown key '{key}'{hint}", {"key": key, "hint": hint}
                )
        return {key: value for key, value in tidy.items() if value is not None}


class Lenient(BaseModel):
    """A part of another tool's file: unknown keys are kept in `model_extra`, for a warning."""

    model_config = ConfigDict(
        frozen=True, extra="allow", defer_build=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _without_empty_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in _tidied(cls, data).items() if value is not None}


def validate(model: type[M], data: Any, file: Path | None, place: Place = ()) -> M:
    try:
        return model.model_validate({} if data is None else data)
    except ValidationError as errors:
        error = errors.errors()[0]
        inner = (*place, *error["loc"])
        if error["type"] == "unknown_key":
            raise problem_at(file, inner, error["msg"], error["ctx"]["key"]) from None
        raise problem_at(file, inner, _plain(error)) from None


def problem_at(file: Path | None, place: Place, cause: str, key: str | None = None) -> InputError:
    trail = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place).lstrip(".")
    message = f"{trail}: {cause}" if trail else cause
    if file is None:
        return InputError("settings", message)
    return InputError(shown(file), message, line_of(file, place if key is None else (*place, key)))


def line_of(file: Path, place: Place) -> int | None:
    """The line of a value in a YAML or JSON file or in front matter, or of its nearest parent."""
    try:
        node = _tree(read_text(file), file)
    except (InputError, yaml.YAMLError):
        return None
    line = node.start_mark.line if node else 0
    for step in (word_key(step) if isinstance(step, str) else step for step in place):
        if found := next(((at, child) for name, at, child in _children(node) if name == step), None):
            line, node = found
    return line + 1


@lru_cache(maxsize=1)  # a file with many faults is composed once
def _tree(text: str, file: Path) -> yaml.Node | None:
    if ".json" in file.name.lower():
        # JSON may be indented with tabs, and spells an emoji as two escapes. YAML refuses both.
        text = re.sub(r"\\u[dD][89a-fA-F]", r"\\u00", strict_json(text).replace("\t", " "))
    elif file.suffix.lower() == ".md":
        text = "---".join(re.split(r"(?m)^---", text, maxsplit=2)[:2])
    return tree_of(text, file)


def _children(node: yaml.Node | None) -> Iterator[tuple[str | int, int, yaml.Node]]:
    if isinstance(node, yaml.MappingNode):
        yield from ((word_key(str(key.value)), key.start_mark.line, value) for key, value in node.value)
    elif isinstance(node, yaml.SequenceNode):
        yield from ((index, item.start_mark.line, item) for index, item in enumerate(node.value))


def _plain(error: ErrorDetails) -> str:
    """Pydantic's message, in the words of YAML and not of Python."""
    words = {
        "model_type": "should be a mapping of keys to values",
        "dict_type": "should be a mapping of keys to values",
        "tuple_type": "should be a list",
        "list_type": "should be a list",
        "string_type": "should be text; put it in quotes if it holds a colon or braces",
        "string_pattern_mismatch": "is empty",
        "missing": "is required",
        "int_parsing": "should be a whole number, in plain digits",
        "float_parsing": "should be a number, in plain digits",
        "bool_parsing": "should be true or false",
    }
    if error["type"] == "tuple_type" and isinstance(error["input"], dict):
        return "should be text or a list; put it in quotes if it holds a colon or braces"
    return words.get(error["type"], error["msg"].removeprefix("Value error, ").removeprefix("Input "))
