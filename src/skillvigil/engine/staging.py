"""Decides what a run's trials are given of this machine, and what is kept from them."""

import os
from pathlib import Path

from skillvigil.agents.command import files_named
from skillvigil.domain import Skill
from skillvigil.engine.planning.plan import Plan
from skillvigil.sandbox.stage import Repository
from skillvigil.sandbox.trees import is_hidden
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


def repository_for(plan: Plan, *private: Path) -> Repository:
    project = plan.project
    root = project.checkout.root
    entries = [project.settings.defaults, *filter(None, project.settings.skills.values())]
    # One skill's credentials are not for the others to read.
    sources = (project.base / source for entry in entries for source in entry.home_files.values())
    kept = (*private, *sources, *filter(None, [plan.cases_dir]), *project.suites.elsewhere)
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
    if beside:
        return Repository(root.parent, (root, *beside), hidden, project.outside_links, programs)
    return Repository(root, (), hidden, project.outside_links, programs)
