"""Reads what models answer, in whichever of the usual shapes they chose."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from skillvigil.forge.files import File, Files
from skillvigil.grading.replies import json_objects
from skillvigil.text import encodable, one_line

_MOST_CRITERIA = 30
_BULLET = re.compile(r"^[ \t]*(?:[-*•]|\d{1,3}[.)])[ \t]+(.+)", re.MULTILINE)
_FENCE = re.compile(r"(`{3,}|~{3,})([^`]*)")
_PATH = re.compile(r"[\w$./-]{0,200}(?:/[\w.-]{1,100}|\w\.[A-Za-z]{1,5})")
_INTERPRETERS = {"python": "python3", "py": "python3", "bash": "bash", "sh": "sh", "javascript": "node"}


def read_criteria(reply: str) -> list[str]:
    value = _json_in(reply)
    if isinstance(value, dict):
        value = next((item for item in value.values() if isinstance(item, list)), None)
    items = value if isinstance(value, list) else _BULLET.findall(reply) or reply.splitlines()
    texts = (one_line(_longest_text(item), 600) for item in items)
    return list(dict.fromkeys(filter(None, texts)))[:_MOST_CRITERIA]


def read_kept(reply: str, total: int) -> list[int]:
    """The strategies that the critic keeps, from 0. One that keeps none, or makes no sense, drops none."""
    value = _json_in(reply)
    said = {"keep": value} if isinstance(value, list) else value
    if not isinstance(said, dict):
        lines = re.findall(r"(?i)\b(keep|drop)\W{0,4}(?:strateg\w+\W{1,3})?((?:\d+(?:[, #]|and)*)+)", reply)
        said = {word: " ".join(n for w, n in lines if w.lower() == word) for word in ("keep", "drop")}
    keep, drop = (_numbers(said.get(word)) for word in ("keep", "drop"))
    first = 0 if 0 in keep | drop else 1
    kept = [n for n in range(total) if (not keep or n + first in keep) and n + first not in drop]
    return kept or list(range(total))


def read_written(reply: str, present: Files, script: str | None) -> dict[str, File]:
    """The files in a reply, by the paths that it gives. Code with no path is taken to be `script`."""
    texts = dict(_json_files(reply, present)) or dict(_fenced_files(reply, script))
    if not texts and (name := _name_by_content(reply.lstrip(), "", script)):
        texts = {name: reply.lstrip()}
    return {path: File(encodable(text).encode(), text.startswith("#!")) for path, text in texts.items()}


def _json_in(reply: str) -> Any:
    for text in (reply, *(body for _, _, body in _fences(reply))):
        with suppress(ValueError, RecursionError):
            return json.loads(text, strict=False)
    return next(json_objects(reply), None)


def _longest_text(item: Any) -> str:
    values = item.values() if isinstance(item, dict) else [item]
    return max((value for value in values if isinstance(value, str)), key=len, default="")


def _numbers(value: Any) -> set[int]:
    items = value if isinstance(value, list) else [value]
    named = (next(iter(item.values()), "") if isinstance(item, dict) else item for item in items)
    return {int(number) for item in named for number in re.findall(r"\d{1,4}", str(item))}


def _json_files(reply: str, present: Files) -> Iterator[tuple[str, str]]:
    # JSON inside a named file's fence is that file's content, not an envelope.
    value = None if any(_fenced_files(reply, None)) else _json_in(reply)
    if isinstance(value, dict):
        bare = [value] if "path" in value else {path: text for path, text in value.items() if _path_in(path)}
        value = value.get("files") or value.get("edits") or bare
    if isinstance(value, dict):
        yield from ((path, text) for path, text in value.items() if isinstance(text, str))
    edited = {path: file.text or "" for path, file in present.items()}
    for entry in value if isinstance(value, list) else ():
        match entry:
            case {"path": str(path), "content": str(text)}:
                yield path, text
            case {"path": str(path), "old": str(old), "new": str(new)} if old and old in edited.get(path, ""):
                edited[path] = edited[path].replace(old, new, 1)
                yield path, edited[path]


def _fenced_files(reply: str, script: str | None) -> Iterator[tuple[str, str]]:
    named = set()
    for above, info, body in _fences(reply):
        language = (info.lower().split() or [""])[0]
        path = _path_in(info) or _path_in(above)
        if not path and (path := _name_by_content(body, language, script)) in named:
            continue  # an example of its use, after the file itself
        if path == script and not body.startswith("#!") and language in _INTERPRETERS:
            body = f"#!/usr/bin/env {_INTERPRETERS[language]}\n{body}"
        if path:
            named.add(path)
            yield path, body


def _name_by_content(text: str, language: str, script: str | None) -> str | None:
    if re.match(r"---\r?\n(name|description):", text):
        return "SKILL.md"
    return script if text.startswith("#!") or language in _INTERPRETERS else None


def _path_in(line: str) -> str | None:
    """A line that is a file's name, with at most a few words and marks around it."""
    words = re.split(r"[\s`*\"'=:#()]+", line.strip(" \t`*#:"))
    paths = [word for word in words if _PATH.fullmatch(word)]
    return paths[0] if len(paths) == 1 and len(words) <= 5 else None


def _fences(reply: str) -> Iterator[tuple[str, str, str]]:
    """Each block, with the line above it and its info string. A SKILL.md often has blocks of its own."""
    above = info = fence = ""
    body: list[str] = []
    depth = 0
    for line in reply.replace("\r\n", "\n").split("\n"):
        marker = _FENCE.fullmatch(line.rstrip())
        if not fence:
            if marker:
                fence, info, body, depth = marker[1], marker[2].strip(), [], 0
            elif line.strip():
                above = line
            continue
        if marker and marker[1].startswith(fence):
            depth += 1 if marker[2] else -1
        if depth < 0:
            yield above, info, "".join(body)
            above = fence = ""
        else:
            body.append(f"{line}\n")
