"""Parses SKILL.md's front matter as leniently as agents do, and finds sections of its body."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skillvigil.common.errors import InputError, LimitError
from skillvigil.common.text import collapse_spaces, printable, to_nfc
from skillvigil.parsing import parse_yaml

_OPENING = re.compile(r"\s*+---[^\S\n]*+\n")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[^\S\n]*+$\n?", re.MULTILINE)
_UNDERLINED = re.compile(r"(?:\A\n?|(?<=\n\n))(\w.{0,80}+)\n(?:(={3,}+)|-{3,}+)[ \t]*+$", re.MULTILINE)
_KEY = re.compile(r"^([A-Za-z][\w-]*)[ \t]*:", re.MULTILINE)
_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_HEADING = re.compile(r" {0,3}(#{1,6})\s(.*)")


@dataclass(frozen=True, slots=True)
class ParsedMarkdown:
    fields: dict[str, Any]  # keys in lower case
    body: str
    raw: str | None = None  # the front matter as typed, if there is any
    first_line: int = 1  # of `raw`
    invalid: InputError | None = None  # the YAML error, if `fields` had to be parsed key by key
    written_keys: tuple[str, ...] = ()  # in their own letter case
    closing: str = ""  # the line that ends it


def split(text: str, file: Path) -> ParsedMarkdown:
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    if not opening or not closing:
        return ParsedMarkdown({}, text)
    raw, body = text[opening.end() : closing.start()], text[closing.end() :]
    first_line = opening[0].count("\n") + 1
    invalid = None
    try:
        fields = parse_yaml(raw, file, first_line)
    except LimitError:
        raise
    except InputError as error:
        fields, invalid = None, error
    if not isinstance(fields, dict):
        fields = _parse_each_key(raw, file)
    lowered = {str(key).lower(): value for key, value in fields.items()}
    return ParsedMarkdown(
        lowered, body, raw, first_line, invalid, tuple(map(str, fields)), closing[0].strip()
    )


def _parse_each_key(raw: str, file: Path) -> dict[str, Any]:
    """Keeps an invalid value, such as a description with a colon, as raw text and parses the rest."""
    _, *parts = _KEY.split(printable(raw))
    fields: dict[str, Any] = {}
    for key, value in zip(parts[::2], parts[1::2], strict=True):
        try:
            fields[key] = parse_yaml(f"key: {value.expandtabs(2)}", file)["key"]
        except LimitError:
            raise
        except InputError:
            fields[key] = collapse_spaces(value)
    return fields


def done_when(body: str) -> str:
    return section(body, "done when|완료 기준")


def section(body: str, title: str) -> str:
    """Returns the text under the first heading that matches `title`, including its subsections."""
    lines: list[str] = []
    level = 0
    fence = ""
    if "\n---" in body or "\n===" in body:  # much faster than always running the regex
        body = _UNDERLINED.sub(lambda found: f"{'#' if found[2] else '##'} {found[1]}", body)
    for line in body.split("\n"):
        if ("```" in line or "~~~" in line) and (marker := _FENCE.match(line)):
            fence = "" if fence and marker[1].startswith(fence) else fence or marker[1]
        heading = None if fence or "#" not in line else _HEADING.match(line)
        if heading and level and len(heading[1]) <= level:
            break
        if level:
            lines.append(line)
        elif heading and re.match(rf"\W*+(?:{title})", to_nfc(collapse_spaces(heading[2])), re.IGNORECASE):
            level = len(heading[1])
    return "\n".join(lines).strip()
