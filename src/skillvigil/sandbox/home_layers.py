"""Makes the packages installed in one home folder usable from another.

A trial looks in its own HOME first, then in those of the skill's setup, the run's setup and the host.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

NODE_MODULES = ".local/lib/node_modules"
# Programs look for these under HOME. Each entry is symlinked separately, so that a trial can add more.
LINKED_FOLDERS = (
    *(".cache/ms-playwright", "Library/Caches/ms-playwright", ".cache/puppeteer"),
    *(".fonts", ".local/share/fonts", "texmf"),
)


@dataclass(frozen=True, slots=True)
class HomeLayer:
    """The packages in one home folder. Paths are as seen inside the sandbox."""

    home: Path
    site_packages: Mapping[str, Path]  # by Python version, such as `python3.12`
    links: Mapping[str, str]  # symlink targets, by path relative to HOME


def read_layer(on_host: Path, home: Path) -> HomeLayer:
    """Scans a setup's home folder. Symlinks that point out of it are untrusted, and are ignored."""

    def is_inside(path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(on_host)

    sites = filter(is_inside, site_packages_in(on_host / ".local").values())
    links = {
        f"{folder}/{name}": f"{home}/{folder}/{name}"
        for folder in (NODE_MODULES, *LINKED_FOLDERS)
        if is_inside(on_host / folder)
        for name in list_packages(on_host / folder)
    }
    return HomeLayer(home, {site.parent.name: home / site.relative_to(on_host) for site in sites}, links)


def site_packages_in(prefix: Path) -> dict[str, Path]:
    with suppress(OSError):
        return {site.parent.name: site for site in sorted(prefix.glob("lib/python*/site-packages"))}
    return {}


def list_packages(folder: Path) -> Iterator[str]:
    """The package names in a folder, including those in npm scopes and Puppeteer's browser folders."""
    with suppress(OSError):
        for entry in list(os.scandir(folder)):
            is_a_group = entry.name.startswith("@") or folder.name == "puppeteer"
            if is_a_group and entry.is_dir(follow_symlinks=False):
                yield from (f"{entry.name}/{name}" for name in list_packages(Path(entry)))
            elif not entry.name.startswith("."):
                yield entry.name


def link_layers(layers: Sequence[HomeLayer], on_host: Path) -> None:
    """Symlinks the layers' packages into a home folder. Existing files win, then earlier layers."""
    is_in_home: dict[str, bool] = {}
    for layer in layers:
        for name, target in sorted(layer.links.items()):
            folder = f"{on_host}/{name}".rpartition("/")[0]
            with suppress(FileExistsError, NotADirectoryError):
                if folder not in is_in_home:  # an earlier symlink may lead to the user's own files
                    is_in_home[folder] = Path(os.path.realpath(folder)).is_relative_to(on_host)
                    if is_in_home[folder]:
                        Path(folder).mkdir(parents=True, exist_ok=True)
                if is_in_home[folder]:
                    os.symlink(target, f"{on_host}/{name}")  # noqa: PTH211 - there may be hundreds
