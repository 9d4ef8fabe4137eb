"""Loads a repository's settings, skills and overrides."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skillvigil.common.domain import Case, Skill, SkillRequirements
from skillvigil.common.errors import InputError, NoSkillFound
from skillvigil.common.globs import GlobSet
from skillvigil.common.text import normalize_path
from skillvigil.parsing import display_path
from skillvigil.planning.eligibility import Machine, reason_never_to_run
from skillvigil.planning.expected_skills import ExpectedSkills
from skillvigil.settings import Settings, SkillSettings, find_settings, load_settings, merge_skill_settings
from skillvigil.skills.cases import load_cases
from skillvigil.skills.cases.plugin import PluginSuites
from skillvigil.skills.checkout import Checkout, open_checkout
from skillvigil.skills.discovery import discover, override_files_above
from skillvigil.skills.eval_files import EvalFiles
from skillvigil.skills.loader import read_skill
from skillvigil.skills.overrides import Override, read_overrides, skill_key, with_forced_skip
from skillvigil.skills.plugins import (
    find_enclosing_plugin,
    may_define,
    plugin_references,
    plugin_root,
)
from skillvigil.skills.requirements import deprecated_in_readme

if TYPE_CHECKING:
    from skillvigil.skills.plugin_servers import PluginServers

_DEFAULT_OVERRIDE = Override.model_construct()


@dataclass(frozen=True)
class Project:
    checkout: Checkout
    settings: Settings
    base: Path  # paths and globs in the settings are relative to this
    skills: tuple[Skill, ...] = ()
    problems: Mapping[str, InputError] = field(default_factory=dict)  # by a skill's path
    overrides: Mapping[str, Override] = field(default_factory=dict)
    deprecated: frozenset[str] = frozenset()
    outside_links: frozenset[Path] = frozenset()
    warnings: tuple[str, ...] = ()
    override_files: tuple[Path, ...] = ()
    eval_folders: tuple[Path, ...] = ()  # other than the skills' own
    unsearched: tuple[Path, ...] = ()  # the folders in which skills could not be looked for
    eval_candidates: tuple[Path, ...] = ()
    used_excludes: frozenset[str] = frozenset()
    unread_settings: tuple[Path, ...] = ()  # settings and overrides in places where they have no effect

    def names_of(self, skill: Skill) -> list[str]:
        """Returns every name that a user may give the skill: its name, its folder's name and its paths."""
        bases = [base for base in (self.base, self.checkout.start) if base != self.checkout.root]
        folder = skill.folder
        paths = (folder.relative_to(base).as_posix() for base in bases if folder.is_relative_to(base))
        return list(dict.fromkeys([skill.name, skill.folder.name, skill.path, *paths]))

    def override_of(self, skill: Skill) -> Override:
        names = map(skill_key, self.names_of(skill)) if self.overrides else ()
        found = [self.overrides[name] for name in names if name in self.overrides]
        return reduce(with_forced_skip, found) if found else _DEFAULT_OVERRIDE

    def settings_of(self, skill: Skill) -> SkillSettings:
        """Layers the defaults, then matching globs in file order, then entries by name, then by path."""
        known, identity = self._merged_settings, (skill.path, skill.name)
        if identity not in known:
            entries = (self._skill_settings[key] for key in self.settings_keys_of(skill))
            known[identity] = merge_skill_settings(self.settings.defaults, filter(None, entries))
        return known[identity]

    def home_files_of(self, skill: Skill) -> dict[str, Path]:
        return {
            home_path: Path(os.path.abspath(self.base / os.path.expanduser(source)))  # noqa: PTH100, PTH111
            for home_path, source in self.settings_of(skill).home_files.items()
        }

    @cached_property
    def credential_files(self) -> list[Path]:
        entries = [self.settings.defaults, *filter(None, self.settings.skills.values())]
        sources = (source for entry in entries for source in entry.home_files.values())
        return [self.base / os.path.expanduser(source) for source in sources]  # noqa: PTH111

    @cached_property
    def enclosing_plugin(self) -> Path | None:
        """The plugin that contains PATH, when there is no git repository."""
        return None if self.checkout.in_git else find_enclosing_plugin(self.checkout.root)

    def plugin_of(self, skill: Skill) -> Path | None:
        return plugin_root(skill.folder, self.checkout.root) or self.enclosing_plugin

    def plugin_files_used_by(self, skill: Skill) -> set[Path]:
        plugin = self.plugin_of(skill) if "CLAUDE_PLUGIN_ROOT" in skill.body else None
        return plugin_references(skill, plugin) if plugin else set()

    @cached_property
    def suites(self) -> PluginSuites:
        return PluginSuites(self.checkout, self.skills, self.settings.exclude, self.eval_folders)

    @cached_property
    def eval_files(self) -> EvalFiles:
        return EvalFiles(self.checkout, self.skills, self.settings.exclude, self.eval_candidates)

    @cached_property
    def criteria_paths(self) -> frozenset[Path]:
        """The files and folders to hide from trials, apart from the folders named `evals`."""
        return self.suites.hidden_folders | self.eval_files.criteria_files

    def eval_paths_of(self, skill: Skill) -> set[Path]:
        """The files of the skill's cases in other tools' formats, with their fixtures."""
        if not (files := self.eval_files.of(skill)):
            return set()
        # A deleted task or fixture shows only as a change in its folder.
        paths = {f.path.parent if skill.folder.name in f.path.parent.parts else f.path for f in files}
        for case in self.cases_of(skill, date.today(), []):
            paths.update(case.sources, (file.source for file in case.files))
        return paths

    def cases_of(self, skill: Skill, today: date, warnings: list[str]) -> list[Case]:
        root = skill.folder if skill.loose else self.checkout.root
        of_plugins, files = self.suites.cases_of(skill), self.eval_files.of(skill)
        cases = load_cases(skill, self.override_of(skill), root, today, warnings, of_plugins, files)
        return self.complete_cases(skill, cases)

    def complete_cases(self, skill: Skill, cases: Sequence[Case]) -> list[Case]:
        """Checks the skills that the cases name, and gives each case its MCP servers."""
        checked = [self._expected.check_case(skill, case) for case in cases]
        settings, plugin = self.settings_of(skill), self._plugin_servers_of(skill)
        declares = (s.needs.mcp_servers for case in checked for s in self.tested_by(case, skill))
        if not (settings.mcp or plugin or any(case.mcp for case in checked) or any(declares)):
            return checked
        from skillvigil.planning.mcp_setup import attach_servers

        return [attach_servers(case, self.tested_by(case, skill), settings, plugin) for case in checked]

    def tested_by(self, case: Case, owner: Skill) -> list[Skill]:
        """A case that belongs to a whole plugin tests all its skills."""
        return [s for s in self.skills if s.path in case.among] if owner.loose and case.among else [owner]

    def server_files_of(self, skill: Skill) -> set[Path]:
        settings, plugin = self.settings_of(skill), self._plugin_servers_of(skill)
        if not (settings.mcp or plugin):
            return set()
        from skillvigil.planning.mcp_setup import server_files

        return server_files(settings, plugin, self.checkout.root)

    def _plugin_servers_of(self, skill: Skill) -> "PluginServers | None":
        plugin = self.plugin_of(skill)
        if plugin and plugin not in self._plugin_servers:
            self._plugin_servers[plugin] = None
            if may_define(plugin, "mcpServers"):
                from skillvigil.skills.plugin_servers import read_plugin_servers

                self._plugin_servers[plugin] = read_plugin_servers(plugin, self.checkout.root)
        return self._plugin_servers[plugin] if plugin else None

    @cached_property
    def _plugin_servers(self) -> "dict[Path, PluginServers | None]":
        return {}

    @cached_property
    def _expected(self) -> ExpectedSkills:
        return ExpectedSkills(self.skills, self.may_be_offered, self.checkout, self.settings.exclude)

    def requirements_of(self, skill: Skill) -> SkillRequirements:
        """Returns the skill's declared requirements, plus those from the settings and the README."""
        needs = skill.needs
        if programs := self.settings_of(skill).requires.bins:
            needs = replace(needs, programs=tuple(dict.fromkeys((*needs.programs, *programs))))
        is_deprecated = not self.deprecated.isdisjoint((skill.name, skill.folder.name))
        return replace(needs, deprecated=True) if is_deprecated else needs

    def machine_for(self, skill: Skill, machine: Machine) -> Machine:
        """Counts a plugin's `bin/` as installed. With a `setup`, programs are checked after it has run."""

        def has_program(name: str) -> bool:
            if self.settings.setup or machine.has_program(name):
                return True
            if self.settings_of(skill).setup and not skill.loose:
                return True
            plugin = self.plugin_of(skill)
            return plugin is not None and os.access(plugin / "bin" / name, os.X_OK)

        return replace(machine, has_program=has_program)

    def may_be_offered(self, skill: Skill) -> bool:
        skip = reason_never_to_run(
            self.requirements_of(skill), self.settings_of(skill), self.override_of(skill)
        )
        return not skip and skill.path not in self.problems

    def settings_keys_of(self, skill: Skill) -> list[str]:
        if not self._skill_settings:
            return []
        names = self.names_of(skill)
        by_name = (key for name in names for key in self._keys_by_name.get(skill_key(name), ()))
        return [*self._globs.matching(names), *by_name]

    @cached_property
    def _merged_settings(self) -> dict[tuple[str, str], SkillSettings]:
        return {}

    @cached_property
    def _skill_settings(self) -> dict[str, SkillSettings | None]:
        return {normalize_path(key): entry for key, entry in self.settings.skills.items()}

    @cached_property
    def _keys_by_name(self) -> dict[str, list[str]]:
        keys: dict[str, list[str]] = {}
        for key in self._skill_settings:
            keys.setdefault(skill_key(key), []).append(key)
        return keys

    @cached_property
    def _globs(self) -> GlobSet:
        return GlobSet(key for key in self._skill_settings if set(key) & set("*?["))


def open_project(
    path: Path, config: Path | None = None, overrides: Path | None = None, chosen: Mapping[str, Any] = {}
) -> Project:
    """`chosen` holds the settings given by flags and environment variables."""
    checkout = open_checkout(path)
    file = config or find_settings(checkout.start, checkout.root)
    settings = load_settings(file, chosen)
    found = discover(checkout, settings.exclude)
    if not found.skill_files:
        message = f"no skill found: no SKILL.md under {display_path(checkout.start)}"
        raise NoSkillFound("; ".join([message, *found.warnings]), incomplete=bool(found.search_errors))
    read = [read_skill(skill_file, checkout) for skill_file in found.skill_files]
    files = [*filter(None, [overrides]), *found.override_files, *override_files_above(checkout)]
    given = {os.path.realpath(path) for path in (config, overrides) if path}
    readmes = (f for f in (checkout.start, *checkout.start.parents) if f.is_relative_to(checkout.root))
    return Project(
        checkout=checkout,
        settings=settings,
        base=file.parent if file and not config else checkout.start,
        skills=tuple(skill for skill, _ in read),
        problems={skill.path: problem for skill, problem in read if problem},
        overrides=read_overrides(files, found.warnings),
        deprecated=frozenset(name for folder in readmes for name in deprecated_in_readme(folder)),
        outside_links=frozenset(found.outside_links),
        warnings=tuple(found.warnings),
        override_files=tuple(files),
        eval_folders=tuple(found.eval_folders),
        unsearched=tuple(found.unsearched),
        eval_candidates=tuple(found.eval_files),
        used_excludes=frozenset(found.used_excludes),
        unread_settings=tuple(f for f in found.stray_settings if os.path.realpath(f) not in given),
    )
