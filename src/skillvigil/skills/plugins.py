"""Which plugin a skill belongs to."""

from pathlib import Path

_MANIFESTS = (".claude-plugin/plugin.json", "plugin.json", ".claude-plugin/marketplace.json")


def plugin_root(folder: Path, within: Path) -> Path | None:
    """The nearest folder with a manifest, from a skill's own up to `within`."""
    above = (place for place in (folder, *folder.parents) if place.is_relative_to(within))
    return next((place for place in above if any((place / name).is_file() for name in _MANIFESTS)), None)
