"""Decides which files on this machine trials can see, and which are hidden from them."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from skillvigil.agents.command import find_absolute_files
from skillvigil.common.domain import Skill
from skillvigil.masking import Masker
from skillvigil.planning.plan import Plan
from skillvigil.planning.project import Project
from skillvigil.sandbox.file_trees import is_hidden_from_trials
from skillvigil.sandbox.interface import Sandbox
from skillvigil.sandbox.repo_snapshot import RepoSnapshot, SkillSetup, SnapshotSource
from skillvigil.settings import Settings
from skillvigil.skills.loader import outside_references, walk_files


def list_visible_files(skill: Skill) -> list[str]:
    paths = (Path(entry).relative_to(skill.folder) for entry in walk_files(skill.folder, ("node_modules",)))
    return sorted(
        path.as_posix()
        for path in paths
        if (skill.folder / path).is_file()
        and not any(is_hidden_from_trials(skill.folder / part) for part in (path, *path.parents[:-1]))
    )


def make_snapshot(
    settings: Settings,
    scratch: Path,
    repository: SnapshotSource,
    sandbox: Sandbox,
    environ: Mapping[str, str],
    mask: Masker,
) -> RepoSnapshot:
    return RepoSnapshot(
        scratch, repository, sandbox, environ, mask, settings.setup, settings.setup_timeout, settings.expose
    )


def describe_repository(plan: Plan, *private: Path) -> SnapshotSource:
    source = describe_project(plan.project, *private, *filter(None, [plan.cases_dir]))
    return replace(source, setups=dict(_get_setups(plan)))


def describe_project(project: Project, *private: Path) -> SnapshotSource:
    root = project.checkout.root
    # An agent must not read the cases, nor one skill another's credentials.
    cases = project.criteria_paths
    hidden = frozenset(Path(os.path.realpath(path)) for path in (*private, *project.credential_files, *cases))
    siblings: set[Path] = set()
    if not project.checkout.in_git and not Path.home().is_relative_to(root):
        # Without git the repository has no known boundary, so include only the siblings that skills use.
        paths = {path for skill in project.skills for path in outside_references(skill)}
        nearby = (path for path in paths if path.parent.is_relative_to(root.parent) and path.exists())
        names = {path.relative_to(root.parent).parts[0] for path in nearby}
        siblings = {root.parent / name for name in names if not name.startswith(".")} - {root}
    agents = (entry for name, entry in project.settings.agents.items() if name in project.settings.agent)
    files = (file for agent in agents for file in find_absolute_files(agent.command or ""))
    programs = frozenset(file for file in files if not file.is_relative_to(root))
    repository = SnapshotSource(root, (), hidden, project.outside_links, programs)
    if project.enclosing_plugin:  # a plugin's scripts are outside its skills' folders
        return replace(repository, root=project.enclosing_plugin, project_dir=root)
    return replace(repository, root=root.parent, only=(root, *siblings)) if siblings else repository


def _get_setups(plan: Plan) -> Iterator[tuple[Path, SkillSetup]]:
    for target in plan.targets:
        skill, settings = target.skill, target.settings
        if settings.setup and not skill.loose:
            yield skill.folder, SkillSetup(skill.name, settings.setup, settings.env.set)
        for oracle in (oracle for case in target.cases for oracle in case.oracles.values() if oracle.setup):
            yield oracle.skill.folder, SkillSetup(oracle.skill.name, oracle.setup, oracle.variables)
