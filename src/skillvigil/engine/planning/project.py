"""A repository as read from disk: its settings, its skills and its overrides."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

from skillvigil.documents import problem_at, shown
from skillvigil.domain import Case, Needs, Skill
from skillvigil.engine.planning.eligibility import reason_never_to_run
from skillvigil.errors import InputError, NoSkillFound
from skillvigil.grading.checks import build_check
from skillvigil.settings import Settings, SkillSettings, find_settings, layered, load_settings
from skillvigil.skills.cases import load_cases
from skillvigil.skills.cases.plugin import Suites
from skillvigil.skills.checkout import Checkout, open_checkout
from skillvigil.skills.discovery import discover, override_files_above
from skillvigil.skills.needs import deprecated_in_readme
from skillvigil.skills.overrides import Override, read_overrides, skill_key
from skillvigil.skills.reading import read_skill
from skillvigil.text import did_you_mean, glob_matches, plain_path

_NO_OVERRIDE = Override.model_construct()


@dataclass(frozen=True)
class Project:
    checkout: Checkout
    settings: Settings
    base: Path  # where paths and globs in the settings start
    skills: tuple[Skill, ...] = ()
    problems: Mapping[str, InputError] = field(default_factory=dict)  # by a skill's path
    overrides: Mapping[str, Override] = field(default_factory=dict)
    deprecated: frozenset[str] = frozenset()
    outside_links: frozenset[Path] = frozenset()
    warnings: tuple[str, ...] = ()
    override_files: tuple[Path, ...] = ()
    eval_folders: tuple[Path, ...] = ()  # but for the skills' own

    def names_of(self, skill: Skill) -> list[str]:
        """All that a user may call a skill: its name, its folder's name and its paths."""
        bases = [base for base in (self.base, self.checkout.start) if base != self.checkout.root]
        paths = (
            skill.folder.relative_to(base).as_posix() for base in bases if skill.folder.is_relative_to(base)
        )
        return list(dict.fromkeys([skill.name, skill.folder.name, skill.path, *paths]))

    def override_of(self, skill: Skill) -> Override:
        names = map(skill_key, self.names_of(skill)) if self.overrides else ()
        return next((self.overrides[n] for n in names if n in self.overrides), _NO_OVERRIDE)

    def settings_of(self, skill: Skill) -> SkillSettings:
        """The defaults, then the globs that match, in the file's order, then its name, then its path."""
        entries = (self._entries[key] for key in self._keys_for(skill))
        return layered(self.settings.defaults, filter(None, entries))

    def home_files_of(self, skill: Skill) -> dict[str, Path]:
        return {
            place: Path(os.path.abspath(self.base / os.path.expanduser(source)))  # noqa: PTH100, PTH111
            for place, source in self.settings_of(skill).home_files.items()
        }

    @cached_property
    def suites(self) -> Suites:
        return Suites(self.checkout, self.skills, self.settings.exclude, self.eval_folders)

    def cases_of(self, skill: Skill, today: date, warnings: list[str]) -> list[Case]:
        root = skill.folder if skill.loose else self.checkout.root
        of_plugins = [self._with_its_skills(skill, case) for case in self.suites.cases_of(skill)]
        return load_cases(skill, self.override_of(skill), root, today, warnings, of_plugins)

    def _with_its_skills(self, home: Skill, case: Case) -> Case:
        """A case must not fail for want of a skill that this run does not offer."""
        offered = {self._offered[path] for path in case.among if path in self._offered}
        for spec in case.checks:
            with suppress(InputError):  # the plan says what is wrong with it
                for names in filter({home.name, *offered}.isdisjoint, build_check(spec).needs_loaded()):
                    cause = f"needs the skill {' or '.join(names)}, which is skipped or outside PATH"
                    return replace(case, problem=str(problem_at(spec.file, spec.place, cause)))
        if home.loose and case.among and not offered:
            return replace(case, problem="none of its plugin's skills can be offered to the agent")
        return case

    @cached_property
    def _offered(self) -> dict[str, str]:
        return {s.path: s.name for s in self.skills if s.model_invocable and self.may_be_offered(s)}

    def needs_of(self, skill: Skill) -> Needs:
        struck = not self.deprecated.isdisjoint((skill.name, skill.folder.name))
        return replace(skill.needs, deprecated=True) if struck else skill.needs

    def may_be_offered(self, skill: Skill) -> bool:
        barred = reason_never_to_run(self.needs_of(skill), self.settings_of(skill), self.override_of(skill))
        return not barred and skill.path not in self.problems

    def unused_settings(self) -> list[str]:
        if not self.checkout.start.samefile(self.base):  # the rest are for skills outside PATH
            return []
        used = {key for skill in self.skills for key in self._keys_for(skill)}
        names = [skill.name for skill in self.skills]
        return [
            f"skills.{key} in the settings matches no skill{did_you_mean(key, names)}"
            for key in [key for key in self._entries if key not in used][:20]
        ]

    def _keys_for(self, skill: Skill) -> list[str]:
        if not self._entries:
            return []
        names = self.names_of(skill)
        globs = [key for key in self._globs if any(glob_matches(name, key) for name in names)]
        return [*globs, *(key for name in names for key in self._spellings.get(skill_key(name), ()))]

    @cached_property
    def _entries(self) -> dict[str, SkillSettings | None]:
        return {plain_path(key): entry for key, entry in self.settings.skills.items()}

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for key in self._entries:
            spellings.setdefault(skill_key(key), []).append(key)
        return spellings

    @cached_property
    def _globs(self) -> list[str]:
        return [key for key in self._entries if set(key) & set("*?[")]


def open_project(
    path: Path, config: Path | None = None, overrides: Path | None = None, chosen: Mapping[str, Any] = {}
) -> Project:
    """`chosen` holds the settings that flags and variables gave."""
    checkout = open_checkout(path)
    file = config or find_settings(checkout.start, checkout.root)
    settings = load_settings(file, chosen)
    found = discover(checkout, settings.exclude)
    if not found.skill_files:
        raise NoSkillFound(
            "; ".join([f"no skill found: no SKILL.md under {shown(checkout.start)}", *found.warnings])
        )
    read = [read_skill(skill_file, checkout) for skill_file in found.skill_files]
    warnings = found.warnings
    files = [*filter(None, [overrides]), *found.override_files, *override_files_above(checkout)]
    readmes = (f for f in (checkout.start, *checkout.start.parents) if f.is_relative_to(checkout.root))
    return Project(
        checkout=checkout,
        settings=settings,
        base=file.parent if file and not config else checkout.start,
        skills=tuple(skill for skill, _ in read),
        problems={skill.path: problem for skill, problem in read if problem},
        overrides=read_overrides(files, warnings),
        deprecated=frozenset(name for folder in readmes for name in deprecated_in_readme(folder)),
        outside_links=frozenset(found.outside_links),
        warnings=tuple(warnings),
        override_files=tuple(files),
        eval_folders=tuple(found.eval_folders),
    )
