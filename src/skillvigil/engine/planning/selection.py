"""Which skills and cases the flags choose, and which shard each skill is in."""

import heapq
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from skillvigil.domain import Case, Skill
from skillvigil.engine.planning.oracles import Oracles
from skillvigil.engine.planning.project import Project
from skillvigil.errors import UsageError
from skillvigil.skills.reading import linked_from, outside_references
from skillvigil.text import did_you_mean, fits, glob_matches


@dataclass(frozen=True, slots=True)
class Selection:
    skills: tuple[str, ...] = ()
    cases: tuple[str, ...] = ()
    cases_per_skill: int | None = None
    changed_since: str | None = None
    cases_dir: Path | None = None
    shard: tuple[int, int] | None = None
    against: str | None = None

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


def chosen_skills(project: Project, selection: Selection, with_suites: bool = False) -> list[Skill]:
    """`with_suites` adds a stand-in for the cases of a plugin that are about no one skill."""
    holders = project.suites.holders if with_suites else []
    skills = sorted([*project.skills, *holders], key=lambda s: s.folder.parts) if holders else project.skills
    skills = named_skills(project, skills, selection.skills)
    if selection.changed_since:
        return changed_skills(project, skills, project.checkout.changed_since(selection.changed_since))
    return skills


def named_skills(project: Project, skills: Sequence[Skill], patterns: Sequence[str]) -> list[Skill]:
    chosen: set[str] = set()
    for pattern in patterns:
        place = Path(os.path.realpath(pattern)) if "/" in pattern else None
        matched = [skill for skill in skills if skill.path == pattern and skill.name != pattern] or [
            skill
            for skill in skills
            if place in (skill.folder, skill.file)
            or any(glob_matches(n, pattern) for n in project.names_of(skill))
        ]
        if not matched:
            raise UsageError(
                f"--skill {pattern} matches no skill{did_you_mean(pattern, (s.name for s in skills))}"
            )
        chosen.update(skill.path for skill in matched)
    return [skill for skill in skills if not patterns or skill.path in chosen]


def changed_skills(project: Project, skills: Sequence[Skill], changed: set[str]) -> list[Skill]:
    """Those whose folder changed, or a file that they point to or watch, or one of their oracles."""
    root = project.checkout.root
    touched = changed | {str(parent) for path in changed for parent in PurePosixPath(path).parents}
    from_base = [os.path.relpath(root / path, project.base) for path in changed]
    watched: dict[str, bool] = {}

    def watches(glob: str) -> bool:
        if glob not in watched:
            watched[glob] = any(glob_matches(path, glob) for path in (*touched, *from_base))
        return watched[glob]

    def has_changed(skill: Skill | str) -> bool:
        if isinstance(skill, str):  # an oracle that is gone
            return any(PurePosixPath(path).name == PurePosixPath(skill).name for path in touched)
        return (
            (skill.path in touched and not skill.loose)
            or any(os.path.relpath(path, root) in touched for path in outside_references(skill))
            or any(os.path.relpath(path, root) in touched for path in linked_from(skill))
            or any(os.path.relpath(path, root) in touched for path in project.suites.paths_behind(skill))
            or any(os.path.relpath(path, root) in touched for path in project.used_in_plugin(skill))
            or any(map(watches, project.settings_of(skill).watch))
        )

    oracles = Oracles(project)
    return [skill for skill in skills if has_changed(skill) or any(map(has_changed, oracles.used_by(skill)))]


def chosen_cases(cases: Sequence[Case], selection: Selection) -> list[Case]:
    def matches(case: Case, pattern: str) -> bool:  # CASE_GLOB has always named the files
        return case.id == pattern or fits(case.id, pattern) or fits(f"{case.id}.txt", pattern)

    wanted = [case for case in cases if not selection.cases or any(matches(case, p) for p in selection.cases)]
    return wanted[: selection.cases_per_skill]


def assign_shards(weights: Sequence[float], total: int) -> list[int]:
    """For each skill its shard, from 1: the heaviest first, each into the lightest shard."""
    loads = [(0.0, shard) for shard in range(1, total + 1)]
    shards = [0] * len(weights)
    for index in sorted(range(len(weights)), key=lambda index: -weights[index]):
        load, shards[index] = loads[0]
        heapq.heapreplace(loads, (load + weights[index], shards[index]))
    return shards
