"""Makes a trial's folders, and puts in them what its layout asks for."""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from skillvigil.sandbox.places import Places
from skillvigil.sandbox.stubs import lay_out
from skillvigil.sandbox.trees import copy_file, copy_tree, is_hidden


def furnish(places: Places) -> None:
    for name in ("work", "home", "tmp"):
        (places.folder / name).mkdir(parents=True)
    if places.layout.is_setup:
        return
    if places.own_copy:
        copy_tree(
            places.stage.snapshot / places.own_copy.relative_to(places.repo), places.on_host(places.own_copy)
        )
    if not places.stage.sandboxed:
        _link_the_rest(places)
    if places.layout.stubs:
        lay_out(places.layout.stubs, places.folder / "stubs")
    for file in places.layout.files:
        _copy_in(places, file.source, places.cwd / file.target, places.stage.repository.hidden)
    for target, source in places.layout.home_files.items():
        _copy_in(places, source, places.home / target)


def _copy_in(places: Places, source: Path, place: Path, private: Collection[Path] = ()) -> None:
    root, target = places.stage.repository.root, places.on_host(place)
    if not Path(os.path.realpath(target)).is_relative_to(places.folder):
        raise OSError(f"{place} leads out of the workspace")
    target.parent.mkdir(parents=True, exist_ok=True)
    if not source.is_dir():
        copy_file(source, target)
    elif not source.is_relative_to(root) or "evals" in source.relative_to(root).parts:
        copy_tree(source, target)
    else:  # a folder of the checkout may hold keys, and other skills' criteria
        copy_tree(source, target, leave_out=lambda entry: is_hidden(entry) or Path(entry) in private)


def _link_the_rest(places: Places) -> None:
    """With nothing to mount, links to the shared copy surround the trial's own copy of its skill."""
    if not places.own_copy:
        places.repo.symlink_to(places.stage.snapshot)
        return
    for above in places.own_copy.relative_to(places.repo).parents:
        folder = places.repo / above
        for entry in list(os.scandir(places.stage.snapshot / above)):
            with suppress(FileExistsError):
                os.symlink(entry, f"{folder}/{entry.name}")  # noqa: PTH211 - there may be thousands
