"""What was installed into one home folder, and how another home folder gets the use of it.

A trial's HOME lies over that of its skill's setup, that of the run's setup and the job's, in this order.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

NODE_MODULES = ".local/lib/node_modules"
# Programs look for these under HOME. Their entries are linked one by one, so that more can be installed.
LINKED_FOLDERS = (
    *(".cache/ms-playwright", "Library/Caches/ms-playwright", ".cache/puppeteer"),
    *(".fonts", ".local/share/fonts", "texmf"),
)


@dataclass(frozen=True, slots=True)
class Layer:
    """Its paths are as commands see them."""

    home: Path
    site_packages: Mapping[str, Path]  # by the folder of their Python, such as `python3.12`
    links: Mapping[str, str]  # by their paths under HOME


def read_layer(on_host: Path, home: Path) -> Layer:
    """Of a setup's home folder. Its links are the setup's, and so are not followed."""

    def is_inside(path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(on_host)

    sites = filter(is_inside, site_packages_in(on_host / ".local").values())
    links = {
        f"{folder}/{name}": f"{home}/{folder}/{name}"
        for folder in (NODE_MODULES, *LINKED_FOLDERS)
        if is_inside(on_host / folder)
        for name in installed_in(on_host / folder)
    }
    return Layer(home, {site.parent.name: home / site.relative_to(on_host) for site in sites}, links)


def site_packages_in(prefix: Path) -> dict[str, Path]:
    with suppress(OSError):
        return {site.parent.name: site for site in sorted(prefix.glob("lib/python*/site-packages"))}
    return {}


def installed_in(folder: Path) -> Iterator[str]:
    """Its entries. npm's scopes and Puppeteer's browsers each hold several."""
    with suppress(OSError):
        for entry in list(os.scandir(folder)):
            is_a_group = entry.name.startswith("@") or folder.name == "puppeteer"
            if is_a_group and entry.is_dir(follow_symlinks=False):
                yield from (f"{entry.name}/{name}" for name in installed_in(Path(entry)))
            elif not entry.name.startswith("."):
                yield entry.name


def link_layers(layers: Sequence[Layer], on_host: Path) -> None:
    """The first layer that has a name wins, and what is in the home folder already stays."""
    is_own: dict[str, bool] = {}
    for layer in layers:
        for name, target in sorted(layer.links.items()):
            folder = f"{on_host}/{name}".rpartition("/")[0]
            with suppress(FileExistsError, NotADirectoryError):
                if folder not in is_own:  # behind an earlier link lie the user's own files
                    is_own[folder] = Path(os.path.realpath(folder)).is_relative_to(on_host)
                    if is_own[folder]:
                        Path(folder).mkdir(parents=True, exist_ok=True)
                if is_own[folder]:
                    os.symlink(target, f"{on_host}/{name}")  # noqa: PTH211 - there may be hundreds
