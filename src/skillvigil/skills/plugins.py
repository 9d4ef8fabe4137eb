"""Finds the plugin that a skill belongs to."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Literal

from skillvigil.common.domain import Skill
from skillvigil.common.errors import InputError
from skillvigil.parsing import read_json, read_text

Part = Literal["mcpServers", "hooks"]

USUAL_FILES: dict[Part, str] = {"mcpServers": ".mcp.json", "hooks": "hooks/hooks.json"}
MANIFESTS = tuple(f".{host}-plugin/plugin.json" for host in ("claude", "codex", "cursor"))
_MARKETPLACE = ".claude-plugin/marketplace.json"
_SIGNS = {name.partition("/")[0] for name in (*MANIFESTS, _MARKETPLACE, "plugin.json")}


def plugin_root(folder: Path, within: Path) -> Path | None:
    """Returns the nearest folder, up to `within`, that has a manifest or that a marketplace lists."""
    for parent in _candidates(folder, within):
        listed = [source for source in _marketplace_plugins(parent) if folder.is_relative_to(source)]
        if listed:  # a marketplace's plugins need no manifest of their own
            return max(listed, key=lambda source: len(source.parts))
        if any(_manifest_names(parent)):
            return parent
    return None


def _candidates(folder: Path, within: Path) -> Iterator[Path]:
    """Few folders have any sign of a plugin. Plain strings and `os.access` rule out the others quickly."""
    if folder.is_relative_to(within):
        path = str(folder)
        for _ in range(len(folder.parts) - len(within.parts) + 1):
            if any(os.access(f"{path}/{sign}", os.F_OK) for sign in _SIGNS):
                yield Path(path)
            path = os.path.dirname(path) or "."  # noqa: PTH120


def find_enclosing_plugin(folder: Path) -> Path | None:
    """Finds a folder's plugin when there is no repository to bound the search."""
    shared = (Path.home(), Path(os.path.realpath(tempfile.gettempdir())))
    above = [parent for parent in folder.parents[:4] if not any(s.is_relative_to(parent) for s in shared)]
    root = plugin_root(folder, above[-1]) if above else None
    if root is None or root == folder:
        return None
    # Many other programs have a plugin.json, and a trial must not get to read their folders.
    is_certain = folder.is_relative_to(root / "skills") or not (root / "plugin.json").exists()
    return root if is_certain or any((root / name).exists() for name in MANIFESTS) else None


def may_define(plugin: Path, *parts: Part) -> bool:
    """A quick test, which spares most plugins the code that reads MCP servers and hooks."""
    for name in _manifest_names(plugin):
        with suppress(InputError):
            text = read_text(plugin / name)
            if any(part in text for part in parts):
                return True
    return any(os.path.lexists(f"{plugin}/{USUAL_FILES[part]}") for part in parts)


def plugin_references(skill: Skill, plugin: Path) -> set[Path]:
    """Returns the plugin's paths that the skill mentions, such as `${CLAUDE_PLUGIN_ROOT}/scripts/a.sh`."""
    mentions = re.findall(r'\$\{?CLAUDE_PLUGIN_ROOT\}?"?/([\w@-][\w./@-]*)', skill.body)
    paths = (Path(os.path.normpath(plugin / mention.rstrip("."))) for mention in mentions)
    return {path for path in paths if plugin in path.parents}


def _manifest_names(folder: Path) -> Iterator[str]:
    return (name for name in (*MANIFESTS, "plugin.json") if os.path.isfile(f"{folder}/{name}"))  # noqa: PTH113


def _marketplace_plugins(parent: Path) -> tuple[Path, ...]:
    try:
        return _read_marketplace(parent, os.stat(f"{parent}/{_MARKETPLACE}").st_mtime_ns)  # noqa: PTH116
    except OSError:
        return ()


@lru_cache(maxsize=64)
def _read_marketplace(parent: Path, _mtime: int) -> tuple[Path, ...]:
    try:
        marketplace = read_json(parent / _MARKETPLACE)
    except InputError:
        return (parent,)  # an unreadable marketplace most likely lists the repository itself
    bases, sources = ["."], []
    match marketplace:
        case {"metadata": {"pluginRoot": str(base)}}:
            bases.append(base)
    match marketplace:
        case {"plugins": list(plugins)}:
            sources = [plugin.get("source") for plugin in plugins if isinstance(plugin, dict)]
    paths = (f"{base}/{source}" for source in sources if isinstance(source, str) for base in bases)
    folders = (Path(os.path.normpath(parent / path)) for path in paths)
    return tuple(folder for folder in folders if folder.is_relative_to(parent))
