"""Reads the text, YAML and JSON files that people write, within limits and with exact errors."""

import json
import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from skillvigil.errors import InputError, LimitError
from skillvigil.text import did_you_mean, encodable

MAX_BYTES = 2 * 1024 * 1024
MAX_NESTING = 64
MAX_EXPANDED = 4 * MAX_BYTES

Place = Sequence[str | int]
M = TypeVar("M", bound=BaseModel)


def listed(value: Any) -> Any:
    """Where a list is expected, one text is a list of one."""
    return [value] if isinstance(value, str) else value


Texts = Annotated[tuple[str, ...], BeforeValidator(listed)]


class Strict(BaseModel):
    """A part of one of our own files: an unknown key is an error, and an empty one is absent."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data:
            if key not in known:
                hint = did_you_mean(str(key), known) or f"; the keys here are {', '.join(known) or 'none'}"
                raise PydanticCustomError(
                    "unknown_key", "unknown key '{key}'{hint}", {"key": key, "hint": hint}
                )
        return {key: value for key, value in data.items() if value is not None}


class Lenient(BaseModel):
    """A part of another tool's file: unknown keys are kept in `model_extra`, for a warning."""

    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _without_empty_keys(cls, data: Any) -> Any:
        return {k: v for k, v in data.items() if v is not None} if isinstance(data, dict) else data


class _Loader(yaml.CSafeLoader):
    """Leaves scalars as typed, so that `01234`, `1.10` and `no` are not 668, 1.1 and false.

    The models that read them know which are numbers and switches.
    """

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    problem = f"the key {key.value!r} appears twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def shown(file: Path) -> str:
    """The shortest name by which the user can open the file."""
    with suppress(ValueError):
        file = file.relative_to(Path.cwd())
    return encodable(str(file))


def read_text(file: Path, limit: int = MAX_BYTES) -> str:
    try:
        if file.stat().st_size > limit:
            raise LimitError(shown(file), f"is larger than the limit of {limit >> 20} MiB")
        if not file.is_file():
            raise InputError(shown(file), "is not a regular file")
        text = file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(shown(file), f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(shown(file), "is not UTF-8 text; save it as UTF-8", line) from None
    if "\0" in text:
        raise InputError(shown(file), "holds NUL bytes, so it is not text; save it as UTF-8")
    return text


def read_yaml(file: Path) -> Any:
    return parse_yaml(read_text(file), file)


def parse_yaml(text: str, file: Path, first_line: int = 1) -> Any:
    try:
        _refuse_bombs(text, file, first_line)
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        cause = error.problem or ""
        if "nesting depth" in cause:  # libyaml reads ahead, and may reach its own limit before ours
            raise _too_deep(file, first_line + (mark.line if mark else 0)) from None
        if error.context:
            began = f" from line {error.context_mark.line + first_line}" if error.context_mark else ""
            cause += f" ({error.context}{began})"
        cause += _likely_cause(text, mark.line) if mark else ""
        line = mark.line + first_line if mark else None
        raise InputError(shown(file), f"invalid YAML: {cause}", line) from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:  # from tags like !!int
        raise InputError(shown(file), f"invalid YAML: {str(error).splitlines()[0]}") from None


def read_json(file: Path) -> Any:
    text = read_text(file)
    depth = 0
    for token in re.finditer(r'"(?:[^"\\]|\\.)*+"?|([\[{])|([\]}])', text):
        depth += bool(token[1]) - bool(token[2])
        if depth > MAX_NESTING:
            raise _too_deep(file, text.count("\n", 0, token.start()) + 1)
    try:
        return json.loads(text, parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        raise InputError(
            shown(file), f"invalid JSON: {error.msg}, column {error.colno}", error.lineno
        ) from None


def validate(model: type[M], data: Any, file: Path | None, place: Place = ()) -> M:
    try:
        return model.model_validate({} if data is None else data)
    except ValidationError as errors:
        error = errors.errors()[0]
        inner = (*place, *error["loc"])
        if error["type"] == "unknown_key":
            raise problem_at(file, inner, error["msg"], error["ctx"]["key"]) from None
        raise problem_at(file, inner, _plain(error["type"], error["msg"])) from None


def problem_at(file: Path | None, place: Place, cause: str, key: str | None = None) -> InputError:
    trail = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place).lstrip(".")
    message = f"{trail}: {cause}" if trail else cause
    if file is None:
        return InputError("settings", message)
    return InputError(shown(file), message, line_of(file, place if key is None else (*place, key)))


def line_of(file: Path, place: Place) -> int | None:
    """The line of a value in a YAML or JSON file, or of its nearest parent."""
    try:
        node = _tree(read_text(file))
    except (InputError, yaml.YAMLError):
        return None
    line = node.start_mark.line if node else 0
    for step in place:
        if found := next(((at, child) for name, at, child in _children(node) if name == step), None):
            line, node = found
    return line + 1


@lru_cache(maxsize=1)  # a file with many faults is composed once
def _tree(text: str) -> yaml.Node | None:
    # JSON spells an emoji as two escapes, which YAML refuses.
    node: yaml.Node | None = yaml.compose(re.sub(r"\\u[dD][89a-fA-F]", r"\\u00", text), _Loader)
    return node


def _children(node: yaml.Node | None) -> Iterator[tuple[str | int, int, yaml.Node]]:
    if isinstance(node, yaml.MappingNode):
        yield from ((key.value, key.start_mark.line, value) for key, value in node.value)
    elif isinstance(node, yaml.SequenceNode):
        yield from ((index, item.start_mark.line, item) for index, item in enumerate(node.value))


def _plain(kind: str, message: str) -> str:
    """Pydantic's message, in the words of YAML and not of Python."""
    words = {
        "model_type": "should be a mapping of keys to values",
        "dict_type": "should be a mapping of keys to values",
        "tuple_type": "should be a list",
        "list_type": "should be a list",
        "string_type": "should be text; put it in quotes if it holds a colon or braces",
        "missing": "is required",
    }
    return words.get(kind, message.removeprefix("Value error, ").removeprefix("Input "))


def _likely_cause(text: str, line: int) -> str:
    """What an editor or a web page put there, and a person cannot see or does not suspect."""
    nearby = "\n".join(text.split("\n")[max(0, line - 1) : line + 1])
    signs = {
        r"^ *\t": "indent with spaces, not tabs",
        "\u00a0": "this line or the one before has a no-break space; type a plain one",
        "^```": "remove the Markdown fence",
    }
    return next(
        (f"; {advice}" for sign, advice in signs.items() if re.search(sign, nearby, re.MULTILINE)), ""
    )


def _too_deep(file: Path, line: int) -> LimitError:
    return LimitError(shown(file), f"is nested deeper than the limit of {MAX_NESTING}", line)


def _refuse_bombs(text: str, file: Path, first_line: int) -> None:
    """Measures the document as it would be with its aliases expanded, without building it."""
    size = 0
    anchors: dict[str | None, tuple[int, int]] = {}  # size and height
    opened: list[tuple[str | None, int]] = []  # anchor, and the size before it
    heights = [0]
    for event in yaml.parse(text, _Loader):
        line = first_line + (event.start_mark.line if event.start_mark else 0)
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            heights.append(0)
            anchors[event.anchor] = (MAX_EXPANDED + 1, 0)  # an alias inside its own anchor has no end
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            height = heights.pop() + 1
            anchors[anchor] = (size - before, height)
            heights[-1] = max(heights[-1], height)
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = (len(event.value) + 1, 0)
            size += len(event.value) + 1
        elif isinstance(event, yaml.AliasEvent):
            expanded, height = anchors.get(event.anchor, (0, 0))
            size += expanded
            heights[-1] = max(heights[-1], height)
        if len(opened) + heights[-1] > MAX_NESTING:
            raise _too_deep(file, line)
        if size > MAX_EXPANDED:
            raise LimitError(
                shown(file), f"its aliases expand past the limit of {MAX_EXPANDED >> 20} MiB", line
            )
