"""JSON as editors allow it, with comments and trailing commas. Numbers stay as typed."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skillvigil.documents.files import MAX_NESTING, read_text, shown, too_deep
from skillvigil.errors import InputError

_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_BRACKETS = re.compile(rf"{_STRING}|([\[{{])|([\]}}])")
_COMMENTS = re.compile(rf"{_STRING}|(//.*|/\*(?s:.*?)(?:\*/|\Z)|[\u00a0\ufeff])")
_LAST_COMMAS = re.compile(rf"{_STRING}|(,)(?=\s*+[\]}}])")
_MAY_HAVE_EITHER = re.compile(r"(?<!:)//|/\*|[\u00a0\ufeff]|,\s*+[\]}]")
_GAP, _BETWEEN_ROWS = re.compile(r"\s*+"), re.compile(r"\s*+,?\s*+")
_ADVICE = {
    r"[“”‘’]": "type straight double quotes",
    r"'": "JSON takes only double quotes",
    r"\\": r"write a backslash as \\, or use / in a path",
    r"```": "remove the Markdown fence",
    r"(?:True|False|None)\b": "JSON has true, false and null",
}


class _RepeatedKey(Exception):
    pass


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise _RepeatedKey(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return mapping


_AS_TYPED = json.JSONDecoder(object_pairs_hook=_without_repeats, parse_int=str, parse_float=str, strict=False)
_WITH_NUMBERS = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)


def read_json(file: Path) -> Any:
    text = strict_json(read_text(file))
    if not text.strip():
        raise InputError(shown(file), "is empty")
    _refuse_depth(text, file)
    value, end = _value_at(_AS_TYPED, text, _after(_GAP, text, 0), file)
    if (more := _after(_GAP, text, end)) < len(text):
        raise _invalid(json.JSONDecodeError("More follows the first value", text, more), file)
    return value


def json_values(text: str, file: Path) -> Iterator[tuple[int, int, Any]]:
    """Each value of JSON Lines, however it is indented, or of one list: its line, its size and itself."""
    text = strict_json(text).rstrip()
    _refuse_depth(text, file)
    start, stop = _after(_GAP, text, 0), len(text)
    if text.startswith("[", start) and text.endswith("]"):
        start, stop = _after(_GAP, text, start + 1), stop - 1
    line, counted = 1, 0
    while start < stop:
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, end = _value_at(_WITH_NUMBERS, text, start, file)
        except InputError as error:  # a row that is cut short shows only in the next one
            began = "" if error.line == line else f" (in the row from line {line})"
            raise InputError(error.file, error.cause + began, error.line) from None
        yield line, len(text[start:end].encode()), value
        start = _after(_BETWEEN_ROWS, text, end)


def strict_json(text: str) -> str:
    """With spaces for its comments and trailing commas, so that all else keeps its line and column."""

    def blanked(token: re.Match[str]) -> str:
        return re.sub(".", " ", token[0]) if token[1] else token[0]

    return _LAST_COMMAS.sub(blanked, _COMMENTS.sub(blanked, text)) if _MAY_HAVE_EITHER.search(text) else text


def _after(gap: re.Pattern[str], text: str, position: int) -> int:
    return found.end() if (found := gap.match(text, position)) else position


def _value_at(decoder: json.JSONDecoder, text: str, start: int, file: Path) -> tuple[Any, int]:
    try:
        return decoder.raw_decode(text, start)
    except json.JSONDecodeError as error:
        raise _invalid(error, file) from None
    except _RepeatedKey as error:
        line = text.count("\n", 0, _second_use(error.args[0], text, start)) + 1
        raise InputError(
            shown(file), f"invalid JSON: the key {error.args[0]!r} appears twice", line
        ) from None
    except ValueError:  # an integer of thousands of digits
        raise InputError(shown(file), "holds too long a number", text.count("\n", 0, start) + 1) from None


def _second_use(key: str, text: str, start: int) -> int:
    seen = [False]  # in each object or list that is open
    spellings = (json.dumps(key), json.dumps(key, ensure_ascii=False))
    for token in _BRACKETS.finditer(text, start):
        if token[1]:
            seen.append(False)
        elif token[2]:
            seen = seen[:-1] or [False]
        elif token[0] in spellings and text.startswith(":", _after(_GAP, text, token.end())):
            if seen[-1]:
                return token.start()
            seen[-1] = True
    return start


def _invalid(error: json.JSONDecodeError, file: Path) -> InputError:
    there = error.doc[error.pos : error.pos + 6]
    advice = next((f"; {advice}" for sign, advice in _ADVICE.items() if re.match(sign, there)), "")
    cause = f"invalid JSON: {error.msg.removesuffix(' at')}, column {error.colno}{advice}"
    return InputError(shown(file), cause, error.lineno)


def _refuse_depth(text: str, file: Path) -> None:
    if text.count("[") + text.count("{") <= MAX_NESTING:
        return
    depth = 0
    for token in _BRACKETS.finditer(text):
        depth += bool(token[1]) - bool(token[2])
        if depth > MAX_NESTING:
            raise too_deep(file, text.count("\n", 0, token.start()) + 1)
