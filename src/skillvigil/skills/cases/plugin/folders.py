"""Finds a plugin's eval suite and the case folders in it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from skillvigil.common.errors import EmptyFileError, InputError
from skillvigil.parsing import error_at, find_entries, read_json, read_text
from skillvigil.skills.cases.case_source import file_key

_CASE_FILES = ("case.yaml", "case.yml", "prompt.md")
_MAX_DEPTH = 8
_IGNORED = ("results", "mocks", "node_modules", ".git")
_OTHER_PARTS = ("hooks", "agents", "commands", ".mcp.json", "mcpServers", "output-styles", "outputStyles")


@dataclass(frozen=True, slots=True)
class Plugin:
    folder: Path
    name: str
    suite: Path | None
    manifest: dict[str, Any]

    @property
    def has_only_skills(self) -> bool:
        """Whether it has no hooks, sub-agents, commands or servers, which trials do not load."""
        parts = find_entries(self.folder, *_OTHER_PARTS)
        # A skill's own `agents/` holds Codex's openai.yaml, and no sub-agent.
        parts = [part for part in parts if part.name != "agents" or any(part.glob("*.md"))]
        return not parts and self.manifest.keys().isdisjoint(_OTHER_PARTS)


def read_plugin(folder: Path, warnings: list[str]) -> Plugin:
    """Reads any folder as a plugin, since a suite needs no manifest beside it."""
    entries = {e.name.lower(): e for e in find_entries(folder, "evals", ".claude-plugin", "plugin.json")}
    files = [entries[".claude-plugin"] / "plugin.json"] if ".claude-plugin" in entries else []
    file = next(filter(os.path.exists, [*files, *filter(None, [entries.get("plugin.json")])]), None)
    manifest, suite = {}, entries.get("evals")
    try:
        if file and isinstance(data := read_json(file), dict):
            manifest, suite = data, _configured_suite(data, folder, file) or suite
    except EmptyFileError:
        pass
    except InputError as error:
        warnings.append(f"{error}; its cases are looked for in evals/")
    return Plugin(folder, str(manifest.get("name") or folder.name), suite, manifest)


def _configured_suite(manifest: dict[str, Any], folder: Path, file: Path) -> Path | None:
    experimental = manifest.get("experimental")
    if not isinstance(experimental, dict) or not (chosen := experimental.get("evals")):
        return None
    path = PurePosixPath(str(chosen).replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or not path.parts or not os.path.isdir(folder / path):  # noqa: PTH112
        raise error_at(file, ("experimental", "evals"), "should be a folder inside the plugin")
    return folder / path


def case_folders(folder: Path, depth: int = 0) -> Iterator[Path]:
    """Yields the case folders, looking inside grouping folders but not inside a case."""
    with suppress(OSError), os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
        if depth and any(file_key(entry.name) in _CASE_FILES for entry in entries):
            yield folder
        elif depth < _MAX_DEPTH:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False) and (depth or entry.name not in _IGNORED):
                    yield from case_folders(folder / entry.name, depth + 1)


def has_graders(case: Path) -> bool:
    """Tells a real case from other tools' files and fixtures of the same names."""
    try:
        names = {file_key(name): name for name in os.listdir(case)}  # noqa: PTH208
        texts = (read_text(case / names[key]) for key in _CASE_FILES[:2] if key in names)
        return "graders" in names or any(re.search("(?i)schema.?version", text) for text in texts)
    except (OSError, InputError):
        return True  # reading the case will report the error
