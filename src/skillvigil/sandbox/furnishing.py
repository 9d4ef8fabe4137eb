"""Creates a trial's folders and fills them as its `WorkspaceSpec` says."""

import os
from collections.abc import Collection
from pathlib import Path

from skillvigil.sandbox.layers import link_layers
from skillvigil.sandbox.places import Places
from skillvigil.sandbox.python import add_layers, make_overlay
from skillvigil.sandbox.stubs import lay_out
from skillvigil.sandbox.trees import copy_file, copy_tree, is_hidden, remove_tree


def furnish(places: Places) -> None:
    stage, layout, home = places.stage, places.layout, places.home_on_host
    for name in ("work", "home", "tmp"):
        (places.folder / name).mkdir(parents=True)
    if layout.sets_up:
        home.mkdir(exist_ok=True)
        if any(home.iterdir()):  # an earlier setup has used this folder, and may have left symlinks
            return
    if layout.sets_up != "run":
        _copy_repository(places)
    if layout.stubs:
        lay_out(layout.stubs, places.folder / "stubs")
    for file in layout.files:
        _copy_input(places, file.source, places.cwd / file.target, stage.repository.hidden)
    if stage.overlaid_python:
        make_overlay(stage.overlaid_python, home / ".local")
    sources = [places.place_of(source) for source in stage.toolchains.editable]
    add_layers(places.layers, stage.overlaid_python, sources, home / ".local")
    if places.plugin:
        (home / places.plugin_data(places.plugin).relative_to(places.home)).mkdir(parents=True)
    for target, source in layout.home_files.items():
        _copy_input(places, source, places.home / target)
    link_layers(places.layers, home)


def _copy_repository(places: Places) -> None:
    shared_copy, own = places.stage.snapshot, places.own_copy and places.on_host(places.own_copy)
    repo, source = places.on_host(places.repo), places.skill_source
    if own == repo and places.skill_dir != places.repo:
        copy_tree(shared_copy, repo)
        if source and places.installed:
            _replace_skill(source, places.on_host(places.skill_dir), repo)
    elif own:
        copy_tree(source or shared_copy, own)
    places.stage.sandbox.share_repository(shared_copy, repo, own)


def _replace_skill(source: Path, skill: Path, repo: Path) -> None:
    if not Path(os.path.realpath(skill)).is_relative_to(repo):
        raise OSError("the skill's folder leads out of the workspace")
    remove_tree(skill)
    copy_tree(source, skill)


def _copy_input(places: Places, source: Path, destination: Path, private: Collection[Path] = ()) -> None:
    root, target = places.stage.repository.root, places.on_host(destination)
    if not Path(os.path.realpath(target)).is_relative_to(places.folder):
        raise OSError(f"{destination} leads out of the workspace")
    target.parent.mkdir(parents=True, exist_ok=True)
    if not source.is_dir():
        copy_file(source, target)
    elif not source.is_relative_to(root) or "evals" in source.relative_to(root).parts:
        copy_tree(source, target)
    else:  # a folder of the checkout may contain keys and other skills' criteria
        copy_tree(source, target, leave_out=lambda entry: is_hidden(entry) or Path(entry) in private)
