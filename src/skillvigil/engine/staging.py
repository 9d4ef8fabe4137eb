"""Decides what a run's trials are given of this machine, and what is kept from them."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from skillvigil.agents.command import files_named
from skillvigil.domain import Skill
from skillvigil.engine.planning.plan import Plan
from skillvigil.masking import Masker
from skillvigil.sandbox.interface import Sandbox
from skillvigil.sandbox.stage import Repository, SkillSetup, Stage
from skillvigil.sandbox.trees import is_hidden
from skillvigil.settings import Settings
from skillvigil.skills.reading import files_in, outside_references


def files_shown(skill: Skill) -> list[str]:
    """The skill's own files that a trial can see, from its folder."""
    paths = (Path(entry).relative_to(skill.folder) for entry in files_in(skill.folder, ("node_modules",)))
    return sorted(
        path.as_posix()
        for path in paths
        if (skill.folder / path).is_file()
        and not any(is_hidden(skill.folder / part) for part in (path, *path.parents[:-1]))
    )


def stage_for(
    settings: Settings,
    scratch: Path,
    repository: Repository,
    sandbox: Sandbox,
    environ: Mapping[str, str],
    mask: Masker,
) -> Stage:
    return Stage(
        scratch, repository, sandbox, environ, mask, settings.setup, settings.setup_timeout, settings.expose
    )


def repository_for(plan: Plan, *private: Path) -> Repository:
    project = plan.project
    root = project.checkout.root
    # One skill's credentials are not for the others to read.
    kept = (*private, *project.credential_files, *filter(None, [plan.cases_dir]), *project.suites.elsewhere)
    hidden = frozenset(Path(os.path.realpath(path)) for path in kept)
    beside: set[Path] = set()
    if not project.checkout.in_git and not Path.home().is_relative_to(root):
        # Nothing says where such a repository ends, so take in just the neighbours that its skills name.
        paths = {path for skill in project.skills for path in outside_references(skill)}
        nearby = (
            p.relative_to(root.parent) for p in paths if p.parent.is_relative_to(root.parent) and p.exists()
        )
        beside = {root.parent / path.parts[0] for path in nearby if not path.parts[0].startswith(".")} - {
            root
        }
    commands = (
        entry.command or ""
        for name, entry in project.settings.agents.items()
        if name in project.settings.agent
    )
    programs = frozenset(
        file for command in commands for file in files_named(command) if not file.is_relative_to(root)
    )
    repository = Repository(root, (), hidden, project.outside_links, programs, setups=dict(_setups(plan)))
    if project.plugin_around:  # its scripts lie beside its skills
        return replace(repository, root=project.plugin_around, top=root)
    return replace(repository, root=root.parent, only=(root, *beside)) if beside else repository


def _setups(plan: Plan) -> Iterator[tuple[Path, SkillSetup]]:
    for target in plan.targets:
        skill, settings = target.skill, target.settings
        if settings.setup and not skill.loose:
            yield skill.folder, SkillSetup(skill.name, settings.setup, settings.env.set)
        for oracle in (oracle for case in target.cases for oracle in case.oracles.values() if oracle.setup):
            yield oracle.skill.folder, SkillSetup(oracle.skill.name, oracle.setup, oracle.variables)
