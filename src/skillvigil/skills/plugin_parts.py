"""Finds where a plugin defines its MCP servers and its hooks, and which of its files they name."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skillvigil.common.errors import EmptyFileError, InputError
from skillvigil.common.mcp_servers import PLUGIN_ROOT_VARIABLES
from skillvigil.parsing import KeyPath, display_path, error_at, read_json
from skillvigil.skills.plugins import MANIFESTS, USUAL_FILES, Part

_ROOT = "|".join(PLUGIN_ROOT_VARIABLES)
_IN_PLUGIN = re.compile(rf"\$(?:\{{(?:{_ROOT})(?::?-[^{{}}]*)?\}}|(?:{_ROOT})\b)(?:[/\\](.*))?", re.DOTALL)
_BUILT_FOLDERS = {"dist", "build", "out", "target", "node_modules", ".venv", "venv"}


@dataclass(frozen=True, slots=True)
class Definition:
    """A JSON value, and where it is written."""

    value: Any
    file: Path
    place: KeyPath = ()


def find_definitions(plugin: Path, root: Path, part: Part) -> Iterator[Definition | InputError]:
    """Yields the usual file, then what the manifests hold or point to. `root` is the repository."""
    seen = {usual := plugin / USUAL_FILES[part]}
    if os.path.lexists(usual):
        yield from _read(usual, plugin, root, part)
    for entry in _manifest_entries(plugin, root, part):
        if not isinstance(entry.value, str):
            yield entry
            continue
        path = path_in_plugin(entry.value) or entry.value
        file = Path(os.path.normpath(plugin / path))
        if "://" in path or path.endswith((".mcpb", ".dxt")) or os.path.isdir(file):  # noqa: PTH112
            continue  # a bundle or a folder, which is not read
        if not re.search(r"[./\\]", entry.value) and not os.path.lexists(file):
            continue  # the name of an event or a server, in the manifest of some other program
        if not file.is_relative_to(plugin) and not file.is_relative_to(root):
            yield error_at(entry.file, entry.place, f"{entry.value} leads out of the repository")
        elif not os.path.lexists(file):
            yield error_at(entry.file, entry.place, f"{entry.value} does not exist")
        elif file not in seen:
            seen.add(file)
            yield from _read(file, plugin, root, part)


def read_manifests(plugin: Path, root: Path) -> Iterator[Definition]:
    for file in (plugin / name for name in (*MANIFESTS, "plugin.json")):
        try:
            if os.path.isfile(file) and isinstance(manifest := _read_inside(file, plugin, root), dict):  # noqa: PTH113
                yield Definition(manifest, file)
        except InputError:
            continue  # reading the plugin's cases warns of it


def path_in_plugin(word: str) -> str | None:
    """Returns `bin/x` for `${CLAUDE_PLUGIN_ROOT}/bin/x`, and `.` for the root itself."""
    found = _IN_PLUGIN.fullmatch(word)
    return ((found[1] or "").replace("\\", "/").lstrip("/") or ".") if found else None


def is_built(path: str) -> bool:
    """Whether a build or an install would make this path, so that a checkout may well lack it."""
    return not _BUILT_FOLDERS.isdisjoint(path.split("/"))


def _manifest_entries(plugin: Path, root: Path, part: Part) -> Iterator[Definition]:
    for manifest in read_manifests(plugin, root):
        value = manifest.value.get(part)
        if isinstance(value, list):
            yield from (Definition(item, manifest.file, (part, n)) for n, item in enumerate(value))
        elif value:
            yield _unwrap(Definition(value, manifest.file, (part,)), part)


def _read_inside(file: Path, plugin: Path, root: Path) -> Any:
    """A link or a path could lead to the user's own servers, with their keys."""
    real = Path(os.path.realpath(file))
    if not any(real.is_relative_to(os.path.realpath(folder)) for folder in (plugin, root)):
        raise InputError(display_path(file), "leads out of the repository")
    return read_json(file)


def _read(file: Path, plugin: Path, root: Path, part: Part) -> Iterator[Definition | InputError]:
    try:
        yield _unwrap(Definition(_read_inside(file, plugin, root), file), part)
    except EmptyFileError:
        return
    except InputError as error:
        yield error


def _unwrap(found: Definition, part: Part) -> Definition:
    """A file may hold the entries themselves, or hold them under the manifest's key."""
    for key in (part, "mcp_servers") if isinstance(found.value, dict) else ():
        if key in found.value:
            return Definition(found.value[key] or {}, found.file, (*found.place, key))
    return found
