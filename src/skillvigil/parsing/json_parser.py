"""Parses JSON that may have comments and trailing commas."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skillvigil.common.errors import EmptyFileError, InputError
from skillvigil.parsing.text_files import MAX_NESTING, display_path, nesting_error, read_text

_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_BRACKETS = re.compile(rf"{_STRING}|([\[{{])|([\]}}])")
_COMMENTS = re.compile(rf"{_STRING}|(//.*|/\*(?s:.*?)(?:\*/|\Z)|[\u00a0\ufeff])")
_END_COMMAS = re.compile(rf"{_STRING}|(,)(?=\s*+[\]}}])")
_MAY_NEED_CLEANUP = re.compile(r"(?<!:)//|/\*|[\u00a0\ufeff]|,\s*+[\]}]")
_SPACE, _BETWEEN_ROWS = re.compile(r"\s*+"), re.compile(r"\s*+,?\s*+")
_ADVICE = {
    r"[“”‘’]": "type straight double quotes",
    r"'": "JSON takes only double quotes",
    r"\\": r"write a backslash as \\, or use / in a path",
    r"```": "remove the Markdown fence",
    r"(?:True|False|None)\b": "JSON has true, false and null",
}


class _DuplicateKey(Exception):
    pass


def _unique_dict(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise _DuplicateKey(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return mapping


_AS_TEXT = json.JSONDecoder(object_pairs_hook=_unique_dict, parse_int=str, parse_float=str, strict=False)
_PARSE_NUMBERS = json.JSONDecoder(object_pairs_hook=_unique_dict, strict=False)


def read_json(file: Path) -> Any:
    """Numbers are returned as strings, exactly as written."""
    text = to_strict_json(read_text(file))
    if not text.strip():
        raise EmptyFileError(display_path(file), "is empty")
    _check_depth(text, file)
    value, end = _decode_at(_AS_TEXT, text, _skip(_SPACE, text, 0), file)
    if (more := _skip(_SPACE, text, end)) < len(text):
        raise _syntax_error(json.JSONDecodeError("More follows the first value", text, more), file)
    return value


def iter_json_rows(text: str, file: Path) -> Iterator[tuple[int, int, Any]]:
    """Yields (line, size in bytes, value) for each row of JSON Lines, however indented, or of one list."""
    text = to_strict_json(text).rstrip()
    _check_depth(text, file)
    start, stop = _skip(_SPACE, text, 0), len(text)
    if text.startswith("[", start) and text.endswith("]"):
        start, stop = _skip(_SPACE, text, start + 1), stop - 1
    line, counted = 1, 0
    while start < stop:
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, end = _decode_at(_PARSE_NUMBERS, text, start, file)
        except InputError as error:  # a truncated row causes an error only in the next row
            row_hint = "" if error.line == line else f" (in the row from line {line})"
            raise InputError(error.file, error.cause + row_hint, error.line) from None
        yield line, len(text[start:end].encode()), value
        start = _skip(_BETWEEN_ROWS, text, end)


def to_strict_json(text: str) -> str:
    """Replaces comments and trailing commas with spaces, which preserves lines and columns."""

    def blank(token: re.Match[str]) -> str:
        return re.sub(".", " ", token[0]) if token[1] else token[0]

    return _END_COMMAS.sub(blank, _COMMENTS.sub(blank, text)) if _MAY_NEED_CLEANUP.search(text) else text


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    return found.end() if (found := pattern.match(text, position)) else position


def _decode_at(decoder: json.JSONDecoder, text: str, start: int, file: Path) -> tuple[Any, int]:
    try:
        return decoder.raw_decode(text, start)
    except json.JSONDecodeError as error:
        raise _syntax_error(error, file) from None
    except _DuplicateKey as error:
        key = error.args[0]
        line = text.count("\n", 0, _find_duplicate(key, text, start)) + 1
        raise InputError(display_path(file), f"invalid JSON: the key {key!r} appears twice", line) from None
    except ValueError:  # an integer of thousands of digits
        raise InputError(
            display_path(file), "holds too long a number", text.count("\n", 0, start) + 1
        ) from None


def _find_duplicate(key: str, text: str, start: int) -> int:
    seen = [False]  # one flag for each open object or list
    spellings = (json.dumps(key), json.dumps(key, ensure_ascii=False))
    for token in _BRACKETS.finditer(text, start):
        if token[1]:
            seen.append(False)
        elif token[2]:
            seen = seen[:-1] or [False]
        elif token[0] in spellings and text.startswith(":", _skip(_SPACE, text, token.end())):
            if seen[-1]:
                return token.start()
            seen[-1] = True
    return start


def _syntax_error(error: json.JSONDecodeError, file: Path) -> InputError:
    snippet = error.doc[error.pos : error.pos + 6]
    advice = next((f"; {advice}" for pattern, advice in _ADVICE.items() if re.match(pattern, snippet)), "")
    cause = f"invalid JSON: {error.msg.removesuffix(' at')}, column {error.colno}{advice}"
    return InputError(display_path(file), cause, error.lineno)


def _check_depth(text: str, file: Path) -> None:
    if text.count("[") + text.count("{") <= MAX_NESTING:
        return
    depth = 0
    for token in _BRACKETS.finditer(text):
        depth += bool(token[1]) - bool(token[2])
        if depth > MAX_NESTING:
            raise nesting_error(file, text.count("\n", 0, token.start()) + 1)
