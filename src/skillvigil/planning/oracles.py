"""Resolves the oracles (test skills) that cases name, and finds which skills serve as oracles."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import cached_property
from pathlib import Path

from skillvigil.agents import judge_is_a_cli
from skillvigil.common.domain import Case, CheckSpec, Oracle, Skill
from skillvigil.common.errors import InputError, UsageError
from skillvigil.common.text import did_you_mean
from skillvigil.parsing import display_path, error_at, find_entries, read_text
from skillvigil.planning.eligibility import Machine, reason_to_skip, secret_variables
from skillvigil.planning.project import Project
from skillvigil.skills.cases import load_cases
from skillvigil.skills.checkout import Checkout
from skillvigil.skills.discovery import discover
from skillvigil.skills.loader import check_size, read_skill


class OracleResolver:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._problems = dict(project.problems)
        self._size_errors: dict[Path, InputError | None] = {}

    def attach(self, skill: Skill, case: Case, machine: Machine | None = None) -> Case:
        """Returns the case with its oracles, or with `problem` set. A run passes `machine`; lint does not."""
        oracles = {}
        for name, check in [] if case.problem else _iter_oracle_checks([case]):
            try:
                oracles[name] = self._build_oracle(self._find(name, skill), machine)
            except UsageError as error:
                return replace(case, problem=str(error_at(check.file, (*check.place, "skill"), str(error))))
        return replace(case, oracles=oracles) if oracles else case

    def used_by(self, skill: Skill) -> Iterator[Skill | str]:
        """Yields the skill's oracles, or just the name of one that cannot be found."""
        if _mentions_an_oracle(skill):
            root = self._project.checkout.root
            cases = load_cases(skill, self._project.override_of(skill), root, date.today(), [])
            for name in dict(_iter_oracle_checks(cases)):
                try:
                    yield self._find(name, skill)
                except UsageError:
                    yield name

    def is_oracle(self, skill: Skill) -> bool:
        """Whether any skill's cases name this skill as an oracle, including skills that were not selected."""
        if skill.folder in self.oracle_folders:
            return True
        # Searching the whole repository is slow, so look outside PATH only for a likely oracle.
        is_likely = Oracle(skill).script or re.search("OUTPUT_DIR|DIFFS_FILE", skill.body)
        return bool(is_likely) and skill.folder in self._used_outside_path

    @cached_property
    def oracle_folders(self) -> frozenset[Path]:
        return self._folders_used_by(self._project.skills)

    @cached_property
    def _used_outside_path(self) -> frozenset[Path]:
        users = self._skills_outside_path if self._project.checkout.in_git else self._read_siblings()
        return self._folders_used_by(users)

    def _folders_used_by(self, users: Sequence[Skill]) -> frozenset[Path]:
        return frozenset(o.folder for user in users for o in self.used_by(user) if isinstance(o, Skill))

    def _build_oracle(self, skill: Skill, machine: Machine | None) -> Oracle:
        project = self._project
        if skill.folder not in self._size_errors:
            self._size_errors[skill.folder] = check_size(skill)
        if problem := self._problems.get(skill.path) or self._size_errors[skill.folder]:
            raise UsageError(f"the test skill {skill.name} cannot be used: {problem}")
        if not machine:
            return Oracle(skill)
        settings, override = project.settings_of(skill), project.override_of(skill)
        needs = project.requirements_of(skill)
        if skip := reason_to_skip(needs, settings, override, project.machine_for(skill, machine)):
            raise UsageError(f"the test skill {skill.name} cannot run: {skip.reason}")
        if not Oracle(skill).script and judge_is_a_cli(project.settings):
            raise UsageError(
                f"the test skill {skill.name} needs a model with tools, and the judge is an agent CLI; "
                "give it an executable scripts/verify, or name a model as the judge"
            )
        return Oracle(
            skill,
            limit_sec=project.settings.timeout if settings.timeout is None else settings.timeout,
            variables=settings.env.set,
            secrets=secret_variables(settings, override, machine),
            home_files=project.home_files_of(skill),
            setup=settings.setup,
            network=settings.live_network,
        )

    def _find(self, name: str, user: Skill) -> Skill:
        """Looks under PATH, then next to or inside the skill, then anywhere in the repository."""
        found = self._by_name.get(name) or self._find_nearby(name, user) or self._outside_by_name.get(name)
        if not found:
            raise UsageError(f"there is no skill named {name!r}{did_you_mean(name, self._by_name)}")
        others = [skill for skill in found if skill.folder != user.folder]
        if not others:
            raise UsageError("a skill cannot be its own test skill")
        nearness = {s.path: len(Path(os.path.commonpath([s.folder, user.folder])).parts) for s in others}
        nearest = [skill for skill in others if nearness[skill.path] == max(nearness.values())]
        if len(nearest) > 1:
            raise UsageError(f"{name!r} may be {' or '.join(s.path for s in nearest[:5])}; give its path")
        return nearest[0]

    @cached_property
    def _by_name(self) -> dict[str, list[Skill]]:
        return self._index_by_name(self._project.skills)

    @cached_property
    def _outside_by_name(self) -> dict[str, list[Skill]]:
        return self._index_by_name(self._skills_outside_path)

    def _index_by_name(self, skills: Sequence[Skill]) -> dict[str, list[Skill]]:
        index = defaultdict(list)
        for skill in skills:
            for name in self._project.names_of(skill):
                index[name].append(skill)
        return dict(index)

    def _find_nearby(self, name: str, user: Skill) -> list[Skill]:
        checkout = self._project.checkout
        # Without git the repository has no known boundary, so a name can reach only sibling folders.
        within = checkout.root if checkout.in_git and checkout.root != user.folder else checkout.root.parent
        for base in (user.folder.parent, user.folder / "evals", user.folder) if name.isprintable() else ():
            folder = Path(os.path.realpath(base / name))
            if folder.parent.is_relative_to(within) and os.path.isfile(folder / "SKILL.md"):  # noqa: PTH113
                return [self._read(folder / "SKILL.md")]
        return []

    @cached_property
    def _skills_outside_path(self) -> list[Skill]:
        checkout = self._project.checkout
        known = {skill.file for skill in self._project.skills}
        with suppress(InputError):
            if checkout.start != checkout.root:
                found = discover(replace(checkout, start=checkout.root), self._project.settings.exclude)
                return [self._read(file) for file in found.skill_files if file not in known]
        return []

    def _read_siblings(self) -> list[Skill]:
        files: list[Path] = []
        with suppress(OSError):
            files += (folder / "SKILL.md" for folder in self._project.checkout.start.parent.iterdir())
        return [self._read(file) for file in files if os.path.isfile(file)]  # noqa: PTH113 - never raises

    def _read(self, file: Path) -> Skill:
        checkout = self._project.checkout
        if not file.is_relative_to(checkout.root):
            checkout = Checkout(checkout.root.parent, checkout.start, in_git=False)
        skill, problem = read_skill(file, checkout)
        if problem:
            self._problems[skill.path] = problem
        return skill


def unused_script_warning(oracle: Oracle) -> str | None:
    file = oracle.skill.folder / "scripts/verify"
    if oracle.script or not os.path.lexists(file):
        return None
    path = display_path(file)
    return f"{path} is not executable, so a model follows SKILL.md in its place; run `chmod +x` on it"


def _iter_oracle_checks(cases: Sequence[Case]) -> Iterator[tuple[str, CheckSpec]]:
    for check in (check for case in cases for check in case.checks if check.type == "skill_eval"):
        if isinstance(name := check.options.get("skill"), str) and name:
            yield name, check


def _mentions_an_oracle(skill: Skill) -> bool:
    """A text search, which is much faster than parsing the cases. Most skills have no oracle."""
    with suppress(OSError):
        for folder in find_entries(skill.folder, "evals"):
            for file in (file for file in folder.iterdir() if ".y" in file.name.lower()):
                with suppress(InputError):
                    if re.search("(?i)skill[_-]eval", read_text(file)):
                        return True
    return False
