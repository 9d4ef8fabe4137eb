"""Selects skills and cases from the command-line flags, and assigns skills to shards."""

import heapq
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from skillvigil.common.domain import Case, HttpMode, Skill
from skillvigil.common.errors import UsageError
from skillvigil.common.text import did_you_mean, glob_matches, safe_fnmatch
from skillvigil.planning.oracles import OracleResolver
from skillvigil.planning.project import Project
from skillvigil.skills.loader import outside_references, symlink_targets


@dataclass(frozen=True, slots=True)
class Selection:
    skills: tuple[str, ...] = ()
    cases: tuple[str, ...] = ()
    cases_per_skill: int | None = None
    changed_since: str | None = None
    cases_dir: Path | None = None
    shard: tuple[int, int] | None = None
    against: str | None = None
    http: HttpMode = "live"

    @property
    def filters(self) -> tuple[str, ...]:
        flags = {
            "--skill": self.skills,
            "--case": self.cases,
            "--cases-per-skill": [self.cases_per_skill],
            "--changed-since": [self.changed_since],
            "--cases": [self.cases_dir],
        }
        return tuple(f"{flag} {value}" for flag, values in flags.items() for value in values if value)


def select_skills(project: Project, selection: Selection, with_suites: bool = False) -> list[Skill]:
    """`with_suites` adds a pseudo-skill for each plugin's cases that belong to no single skill."""
    suites = project.suites.pseudo_skills if with_suites else []
    skills = sorted([*project.skills, *suites], key=lambda s: s.folder.parts) if suites else project.skills
    skills = match_skills(project, skills, selection.skills)
    if selection.changed_since:
        return changed_skills(project, skills, project.checkout.changed_since(selection.changed_since))
    return skills


def match_skills(project: Project, skills: Sequence[Skill], patterns: Sequence[str]) -> list[Skill]:
    chosen: set[str] = set()
    for pattern in patterns:
        location = Path(os.path.realpath(pattern)) if "/" in pattern else None
        matched = [skill for skill in skills if skill.path == pattern and skill.name != pattern] or [
            skill
            for skill in skills
            if location in (skill.folder, skill.file)
            or any(glob_matches(n, pattern) for n in project.names_of(skill))
        ]
        if not matched:
            hint = did_you_mean(pattern, (skill.name for skill in skills))
            raise UsageError(f"--skill {pattern} matches no skill{hint}")
        chosen.update(skill.path for skill in matched)
    return [skill for skill in skills if not patterns or skill.path in chosen]


def changed_skills(project: Project, skills: Sequence[Skill], changed: set[str]) -> list[Skill]:
    """Returns the skills with a change in their folder, a referenced or watched file, or an oracle."""
    root = project.checkout.root
    touched = changed | {str(parent) for path in changed for parent in PurePosixPath(path).parents}
    from_base = [os.path.relpath(root / path, project.base) for path in changed]

    @cache
    def is_touched(glob: str) -> bool:
        return any(glob_matches(path, glob) for path in (*touched, *from_base))

    def has_changed(skill: Skill | str) -> bool:
        if isinstance(skill, str):  # the name of a deleted oracle
            return any(PurePosixPath(path).name == PurePosixPath(skill).name for path in touched)
        if skill.path in touched and not skill.loose:
            return True
        finders = (
            outside_references,
            symlink_targets,
            project.suites.dependency_paths,
            project.eval_paths_of,
            project.plugin_files_used_by,
            project.server_files_of,
        )
        dependencies = (os.path.relpath(path, root) for find in finders for path in find(skill))
        return not touched.isdisjoint(dependencies) or any(map(is_touched, project.settings_of(skill).watch))

    oracles = OracleResolver(project)
    return [skill for skill in skills if has_changed(skill) or any(map(has_changed, oracles.used_by(skill)))]


def select_cases(cases: Sequence[Case], selection: Selection) -> list[Case]:
    def matches(case: Case, pattern: str) -> bool:  # CASE_GLOB matches file names too
        return case.id == pattern or safe_fnmatch(case.id, pattern) or safe_fnmatch(f"{case.id}.txt", pattern)

    wanted = [case for case in cases if not selection.cases or any(matches(case, p) for p in selection.cases)]
    return wanted[: selection.cases_per_skill]


def assign_shards(weights: Sequence[float], total: int) -> list[int]:
    """Returns each skill's shard, from 1. The heaviest skill goes first, into the lightest shard."""
    loads = [(0.0, shard) for shard in range(1, total + 1)]
    shards = [0] * len(weights)
    for index in sorted(range(len(weights)), key=lambda index: -weights[index]):
        load, shards[index] = loads[0]
        heapq.heapreplace(loads, (load + weights[index], shards[index]))
    return shards
