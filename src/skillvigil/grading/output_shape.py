"""Computes the shape of a command's output: the structure that stays the same when the data changes."""

import json
import re
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from skillvigil.grading.error_signs import find_error_values, has_error_message

_MAX_PARTS = 24
_TYPES = {dict: "object", list: "list", str: "text", bool: "boolean", int: "number", float: "number"}
# What a program that exits with 0 prints instead of a value that it did not find.
_MISSING_VALUE = re.compile(r"\b(?:None|null|nil|undefined|NaN|Traceback)\b|(?i:<!doctype html|<html\b)")


def output_shape(output: str) -> tuple[str, ...]:
    """For JSON, the path and type of every part; for other text, only that there is some."""
    if not output.strip():
        return ("empty",)
    values, prose = _split_json_from_text(output)
    parts = {part for value in values for part in _describe_json(value, "")}
    if prose:
        parts |= {"text", *(f"the word {word}" for word in _MISSING_VALUE.findall(prose))}
        parts |= {"an error message"} if has_error_message(prose) else set()
    # These come first, so that they are named even in a shape that is cut short.
    signs = {f"an error in {path}" for value in values for path in find_error_values(value)}
    ordered = [*sorted(signs), *sorted(parts)]
    if len(ordered) <= _MAX_PARTS:
        return tuple(ordered)
    return (*ordered[:_MAX_PARTS], f"more parts ({sha256(ascii(ordered).encode()).hexdigest()[:8]})")


def is_sign_of_trouble(part: str) -> bool:
    """Whether this part of a shape is an error, or a value that is missing or empty."""
    is_missing = part == "empty" or part.rpartition(": ")[2].startswith(("null", "empty "))
    return is_missing or part.startswith(("the word ", "an error "))


def describe_shape_change(before: tuple[str, ...], after: tuple[str, ...]) -> str:
    gone, new = [p for p in before if p not in after], [p for p in after if p not in before]
    return f"its output had [{', '.join(gone[:5])}] and now has [{', '.join(new[:5])}]"


def _split_json_from_text(output: str) -> tuple[list[Any], str]:
    """Returns the JSON values that start a line, and the other text. Warnings and JSON Lines are common."""
    decoder, values, prose, end, failures = json.JSONDecoder(), [], [], 0, 0
    for opening in re.finditer(r"^[\[{]", output, re.MULTILINE):
        if opening.start() < end or failures > 100:
            continue
        try:
            value, after = decoder.raw_decode(output, opening.start())
        except (ValueError, RecursionError):
            failures += 1
            continue
        values.append(value)
        prose.append(output[end : opening.start()])
        end = after
    return values, "".join([*prose, output[end:]]).strip()


def _describe_json(value: Any, path: str) -> Iterator[str]:
    if value in ("", [], {}):
        yield f"{path or '.'}: empty {_TYPES[type(value)]}"
    elif not isinstance(value, dict | list) or len(path) > 200:
        yield f"{path or '.'}: {_TYPES.get(type(value), 'null')}"
    elif isinstance(value, list):
        yield from (part for item in value for part in _describe_json(item, f"{path}[]"))
    else:
        for key, item in value.items():
            # A key that starts with a digit is a date or an id, so it is data and not structure.
            name = "*" if key[:1].isdigit() else key[:40].encode(errors="replace").decode()
            yield from _describe_json(item, f"{path}.{name}")
