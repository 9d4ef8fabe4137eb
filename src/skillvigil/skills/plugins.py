"""Which plugin a skill belongs to."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from skillvigil.documents import read_json
from skillvigil.domain import Skill
from skillvigil.errors import InputError

_MANIFESTS = tuple(f".{host}-plugin/plugin.json" for host in ("claude", "codex", "cursor"))
_MARKETPLACE = ".claude-plugin/marketplace.json"


def plugin_root(folder: Path, within: Path) -> Path | None:
    """From a skill's folder up to `within`: the nearest with a manifest, or that a marketplace lists."""
    depth = len(folder.parts) - len(within.parts)
    for place in (folder, *folder.parents[:depth]) if folder.is_relative_to(within) else ():
        listed = [source for source in _listed_in(place) if folder.is_relative_to(source)]
        if listed:  # a marketplace's plugins need no manifest of their own
            return max(listed, key=lambda source: len(source.parts))
        if any(os.path.isfile(f"{place}/{name}") for name in (*_MANIFESTS, "plugin.json")):  # noqa: PTH113
            return place
    return None


def plugin_around(folder: Path) -> Path | None:
    """The plugin that a folder is a part of, where no repository says how far up to look."""
    shared = (Path.home(), Path(os.path.realpath(tempfile.gettempdir())))
    above = [place for place in folder.parents[:4] if not any(s.is_relative_to(place) for s in shared)]
    root = plugin_root(folder, above[-1]) if above else None
    if root is None or root == folder:
        return None
    # Many other programs have a plugin.json, and the folder around one is not for a trial to read.
    is_certain = folder.is_relative_to(root / "skills") or not (root / "plugin.json").exists()
    return root if is_certain or any((root / name).exists() for name in _MANIFESTS) else None


def plugin_references(skill: Skill, plugin: Path) -> set[Path]:
    """What its text points to in its plugin, such as `${CLAUDE_PLUGIN_ROOT}/scripts/a.sh`."""
    mentions = re.findall(r'\$\{?CLAUDE_PLUGIN_ROOT\}?"?/([\w@-][\w./@-]*)', skill.body)
    paths = (Path(os.path.normpath(plugin / mention.rstrip("."))) for mention in mentions)
    return {path for path in paths if plugin in path.parents}


def _listed_in(place: Path) -> tuple[Path, ...]:
    try:
        return _sources(place, os.stat(f"{place}/{_MARKETPLACE}").st_mtime_ns)  # noqa: PTH116
    except OSError:
        return ()


@lru_cache(maxsize=64)
def _sources(place: Path, _changed_at: int) -> tuple[Path, ...]:
    with suppress(InputError):
        folders = (
            Path(os.path.normpath(place / source)) for source in _local(read_json(place / _MARKETPLACE))
        )
        return tuple(folder for folder in folders if folder.is_relative_to(place))
    return (place,)  # a file that cannot be read most often lists the repository itself


def _local(marketplace: object) -> Iterator[str]:
    match marketplace:
        case {"metadata": {"pluginRoot": str(base)}}:
            bases = [".", base]
        case _:
            bases = ["."]
    match marketplace:
        case {"plugins": list(plugins)}:
            sources = (plugin.get("source") for plugin in plugins if isinstance(plugin, dict))
            yield from (f"{base}/{source}" for source in sources if isinstance(source, str) for base in bases)
