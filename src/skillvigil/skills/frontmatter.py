"""Splits SKILL.md as leniently as agents do."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skillvigil.documents import parse_yaml
from skillvigil.errors import InputError, LimitError
from skillvigil.text import composed, fold, printable

_OPENING = re.compile(r"\s*+---[^\S\n]*+\n")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[^\S\n]*+$\n?", re.MULTILINE)
_UNDERLINED = re.compile(r"(?:\A\n?|(?<=\n\n))(\w.{0,80}+)\n(?:(={3,}+)|-{3,}+)[ \t]*+$", re.MULTILINE)
_KEY = re.compile(r"^([A-Za-z][\w-]*)[ \t]*:", re.MULTILINE)
_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_HEADING = re.compile(r" {0,3}(#{1,6})\s(.*)")


@dataclass(frozen=True, slots=True)
class SkillText:
    fields: dict[str, Any]  # keys in lower case
    body: str
    raw: str | None = None  # the front matter as typed, if there is any
    first_line: int = 1  # of `raw`
    invalid: InputError | None = None  # why `fields` had to be read key by key


def split(text: str, file: Path) -> SkillText:
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    if not opening or not closing:
        return SkillText({}, text)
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
        fields = _key_by_key(raw, file)
    return SkillText(
        {str(key).lower(): value for key, value in fields.items()}, body, raw, first_line, invalid
    )


def _key_by_key(raw: str, file: Path) -> dict[str, Any]:
    """One bad value, such as a description with a colon, is taken as typed and spoils no other."""
    _, *parts = _KEY.split(printable(raw))
    fields: dict[str, Any] = {}
    for key, value in zip(parts[::2], parts[1::2], strict=True):
        try:
            fields[key] = parse_yaml(f"key: {value.expandtabs(2)}", file)["key"]
        except LimitError:
            raise
        except InputError:
            fields[key] = fold(value)
    return fields


def done_when(body: str) -> str:
    return section(body, "done when|완료 기준")


def _with_hashes(heading: re.Match[str]) -> str:
    return f"{'#' if heading[2] else '##'} {heading[1]}"


def section(body: str, title: str) -> str:
    """The text under the first heading that matches `title`, down to the next of its rank."""
    lines: list[str] = []
    rank = 0
    fence = ""
    if "\n---" in body or "\n===" in body:  # far quicker than the pattern's own search
        body = _UNDERLINED.sub(_with_hashes, body)
    for line in body.split("\n"):
        if marker := _FENCE.match(line):
            fence = "" if fence and marker[1].startswith(fence) else fence or marker[1]
        heading = None if fence else _HEADING.match(line)
        if heading and rank and len(heading[1]) <= rank:
            break
        if rank:
            lines.append(line)
        elif heading and re.match(rf"\W*+(?:{title})", composed(fold(heading[2])), re.IGNORECASE):
            rank = len(heading[1])
    return "\n".join(lines).strip()
