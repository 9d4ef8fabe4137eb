"""Creates a trial's folders and fills them as its `WorkspaceSpec` says."""

import os
from collections.abc import Collection
from pathlib import Path

from skillvigil.sandbox.file_trees import copy_file, copy_tree, is_hidden_from_trials, remove_tree
from skillvigil.sandbox.home_layers import link_layers
from skillvigil.sandbox.python_overlay import add_import_layers, make_overlay
from skillvigil.sandbox.stub_programs import install_stubs
from skillvigil.sandbox.workspace_paths import WorkspacePaths


def populate_workspace(paths: WorkspacePaths) -> None:
    snapshot, workspace_spec, home = paths.snapshot, paths.spec, paths.home_on_host
    for name in ("work", "home", "tmp"):
        (paths.folder / name).mkdir(parents=True)
    if workspace_spec.setup_scope:
        home.mkdir(exist_ok=True)
        if any(home.iterdir()):  # an earlier setup has used this folder, and may have left symlinks
            return
    if workspace_spec.setup_scope != "run":
        _copy_repository(paths)
    if workspace_spec.stubs:
        install_stubs(workspace_spec.stubs, paths.folder / "stubs")
    for file in workspace_spec.files:
        _copy_input(paths, file.source, paths.cwd / file.target, snapshot.source.hidden, file.text)
    if snapshot.overlaid_python:
        make_overlay(snapshot.overlaid_python, home / ".local")
    sources = [paths.sandbox_path(source) for source in snapshot.toolchains.editable]
    add_import_layers(paths.layers, snapshot.overlaid_python, sources, home / ".local")
    if paths.plugin:
        (home / paths.plugin_data(paths.plugin).relative_to(paths.home)).mkdir(parents=True)
    for target, source in workspace_spec.home_files.items():
        _copy_input(paths, source, paths.home / target)
    link_layers(paths.layers, home)


def _copy_repository(paths: WorkspacePaths) -> None:
    shared_copy, own = paths.snapshot.repo_dir, paths.writable_copy and paths.host_path(paths.writable_copy)
    repo, source = paths.host_path(paths.repo), paths.skill_source
    if own == repo and paths.skill_dir != paths.repo:
        copy_tree(shared_copy, repo)
        if source and paths.setup_result:
            _replace_skill(source, paths.host_path(paths.skill_dir), repo)
    elif own:
        copy_tree(source or shared_copy, own)
    paths.snapshot.sandbox.share_repository(shared_copy, repo, own)


def _replace_skill(source: Path, skill: Path, repo: Path) -> None:
    if not Path(os.path.realpath(skill)).is_relative_to(repo):
        raise OSError("the skill's folder leads out of the workspace")
    remove_tree(skill)
    copy_tree(source, skill)


def _copy_input(
    paths: WorkspacePaths,
    source: Path,
    destination: Path,
    private: Collection[Path] = (),
    text: str | None = None,
) -> None:
    root, target = paths.snapshot.source.root, paths.host_path(destination)
    if not Path(os.path.realpath(target)).is_relative_to(paths.folder):
        raise OSError(f"{destination} leads out of the workspace")
    target.parent.mkdir(parents=True, exist_ok=True)
    if text is not None:
        target.write_bytes(text.encode(errors="replace"))
    elif not source.is_dir():
        copy_file(source, target)
    elif not source.is_relative_to(root) or "evals" in source.relative_to(root).parts:
        copy_tree(source, target)
    else:  # a folder of the checkout may contain keys and other skills' criteria
        copy_tree(
            source, target, leave_out=lambda entry: is_hidden_from_trials(entry) or Path(entry) in private
        )
