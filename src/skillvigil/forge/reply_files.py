"""Extracts files from a model's reply, given as JSON, as edits or in fenced code blocks."""

import re
from collections.abc import Iterator

from skillvigil.common.text import replace_surrogates
from skillvigil.forge.folder_contents import FileData, Files
from skillvigil.forge.reply_parser import fenced_blocks, find_json

_PATH = re.compile(r"[\w$./-]{0,200}(?:/[\w.-]{1,100}|\w\.[A-Za-z]{1,5})")
_INTERPRETERS = {"python": "python3", "py": "python3", "bash": "bash", "sh": "sh", "javascript": "node"}


def extract_files(reply: str, present: Files, script: str | None) -> dict[str, FileData]:
    """Returns the files by path. A code block that names no file is saved as `script`."""
    texts = dict(_json_files(reply, present)) or dict(_fenced_files(reply, script))
    if not texts and (name := _guess_name(reply.lstrip(), "", script)):
        texts = {name: reply.lstrip()}
    return {
        path: FileData(replace_surrogates(text).encode(), text.startswith("#!"))
        for path, text in texts.items()
    }


def _json_files(reply: str, present: Files) -> Iterator[tuple[str, str]]:
    # JSON inside a named file's fence is that file's content, not an envelope.
    value = None if any(_fenced_files(reply, None)) else find_json(reply)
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
    for above, info, body in fenced_blocks(reply):
        language = (info.lower().split() or [""])[0]
        path = _path_in(info) or _path_in(above)
        if not path and (path := _guess_name(body, language, script)) in named:
            continue  # a usage example that follows the file
        if path == script and not body.startswith("#!") and language in _INTERPRETERS:
            body = f"#!/usr/bin/env {_INTERPRETERS[language]}\n{body}"
        if path:
            named.add(path)
            yield path, body


def _guess_name(text: str, language: str, script: str | None) -> str | None:
    if re.match(r"---\r?\n(name|description):", text):
        return "SKILL.md"
    return script if text.startswith("#!") or language in _INTERPRETERS else None


def _path_in(line: str) -> str | None:
    """Returns the file name in a short line, such as a heading above a code block."""
    words = re.split(r"[\s`*\"'=:#()]+", line.strip(" \t`*#:"))
    paths = [word for word in words if _PATH.fullmatch(word)]
    return paths[0] if len(paths) == 1 and len(words) <= 5 else None
