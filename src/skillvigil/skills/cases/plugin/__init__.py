"""The cases of `claude plugin eval`. They are a plugin's, so each has to be given to one of its skills."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from skillvigil.documents import problem_at, shown
from skillvigil.domain import Case, Skill
from skillvigil.errors import InputError
from skillvigil.skills.cases.plugin.folders import Plugin, case_folders, has_graders, plugin_at
from skillvigil.skills.cases.plugin.graders import Scope
from skillvigil.skills.cases.plugin.meaning import as_case, skills_named
from skillvigil.skills.cases.plugin.written import Written, read_written
from skillvigil.skills.cases.source import Source
from skillvigil.skills.checkout import Checkout
from skillvigil.skills.discovery import discover
from skillvigil.skills.reading import read_skill
from skillvigil.text import count, glob_matches, one_line

_OF_THE_RUN = ("model", "runs", "max_turns", "allowed_tools")


@dataclass(slots=True)
class _Suite:
    holder: Skill  # of the cases that are about no one skill
    cases: dict[str, list[Case]] = field(default_factory=dict)  # by the path of their skill
    skills: set[Path] = field(default_factory=set)  # the folders of all that its cases are run with


@dataclass
class Suites:
    """A suite is read when a skill in its plugin is first asked for."""

    checkout: Checkout
    skills: Sequence[Skill]
    exclude: tuple[str, ...] = ()
    warnings: list[str] = field(default_factory=list)
    _plugins: dict[Path, tuple[Plugin, ...]] = field(default_factory=dict)
    _suites: dict[Path, _Suite | None] = field(default_factory=dict)
    _whole: dict[Path, Plugin] = field(default_factory=dict)
    _scopes: dict[Path, list[Skill]] = field(default_factory=dict)

    def cases_of(self, skill: Skill) -> list[Case]:
        if skill.loose and not any(suite.holder == skill for suite in self._read()):
            return self._given_by_flag(skill)
        suites = self._read() if skill.loose else self._around(skill)
        return [case for suite in suites for case in suite.cases.get(skill.path, ())]

    def holders(self) -> list[Skill]:
        """For each suite under PATH that has cases about no one skill, a stand-in that is named after it."""
        suites = {id(suite): suite for skill in self.skills for suite in self._around(skill)}.values()
        holders = (suite.holder for suite in suites if suite.holder.path in suite.cases)
        return [holder for holder in holders if holder.folder.is_relative_to(self.checkout.start)]

    def folders_behind(self, skill: Skill) -> set[Path]:
        """Those beyond its own in which a change may change its results."""
        held = (suite.skills for suite in self._read() if suite.holder == skill) if skill.loose else ()
        return {case.folder for case in self.cases_of(skill) if case.folder}.union(*held)

    @cached_property
    def elsewhere(self) -> frozenset[Path]:
        """What to hide of suites that are not named `evals`."""
        plugins = {p.suite for skill in self.skills for p in self._plugins_at(skill.folder)}
        hidden: list[Path] = []
        for suite in (suite for suite in plugins if suite and suite.name.lower() != "evals"):
            holds_skills = any(skill.folder.is_relative_to(suite) for skill in self.skills)
            hidden += case_folders(suite) if holds_skills else [suite]
        return frozenset(hidden)

    def _read(self) -> list[_Suite]:
        return [suite for suite in self._suites.values() if suite]

    def _around(self, skill: Skill) -> Iterator[_Suite]:
        for plugin in self._plugins_at(skill.folder):
            if plugin.folder not in self._suites:
                self._suites[plugin.folder] = self._suite_of(plugin)
            if suite := self._suites[plugin.folder]:
                yield suite

    def _plugins_at(self, folder: Path) -> tuple[Plugin, ...]:
        """This folder and those above it that have a suite."""
        if folder not in self._plugins:
            above = () if folder in (self.checkout.root, folder.parent) else self._plugins_at(folder.parent)
            plugin = plugin_at(folder, self.warnings)
            self._plugins[folder] = (plugin, *above) if plugin.suite else above
        return self._plugins[folder]

    def _given_by_flag(self, holder: Skill) -> list[Case]:
        plugin = replace(plugin_at(self.checkout.start, []), suite=holder.folder)
        suite = self._suite_of(plugin, only=holder)
        return suite.cases[holder.path] if suite else []

    def _suite_of(self, plugin: Plugin, only: Skill | None = None) -> _Suite | None:
        assert plugin.suite
        if not only and not self._stays_inside(plugin.suite, plugin.folder):
            self.warnings.append(f"{shown(plugin.suite)}: is a link out of the plugin, so it is not searched")
            return None
        folders = list(case_folders(plugin.suite))
        if not folders:
            return None
        path = only.path if only else self.checkout.path_of(plugin.suite)
        if not only and any(glob_matches(path, pattern) for pattern in self.exclude):
            return None
        if not any(map(has_graders, folders)):
            self.warnings.append(f"{shown(folders[0])}: has no graders, so it is not read as a case")
            return None
        name = one_line(f"{plugin.name}-evals")
        suite = _Suite(only or Skill(name, path, plugin.suite, plugin.suite, loose=True))
        unapplied: set[str] = set()
        for folder in folders:
            home, case = self._case(folder, plugin, suite, unapplied, bool(only))
            suite.cases.setdefault(home.path, []).append(case)
        if unapplied:
            keys = ", ".join(key for key in _OF_THE_RUN if key in unapplied)
            said = f"in {count(len(folders), 'case')}, the run's own settings hold in place of {keys}"
            self.warnings.append(f"{shown(plugin.suite)}: {said}")
        return suite

    def _stays_inside(self, suite: Path, plugin: Path) -> bool:
        """A scaffold script may read all of its suite, so that must not be a way to the runner's files."""
        if suite.parent == plugin and not suite.is_symlink():
            return True
        real, own = Path(os.path.realpath(suite)), Path(os.path.realpath(plugin))
        return not own.is_relative_to(real) and any(map(real.is_relative_to, (own, self.checkout.root)))

    def _case(
        self, folder: Path, plugin: Plugin, suite: _Suite, unapplied: set[str], all_loose: bool
    ) -> tuple[Skill, Case]:
        home, groups = suite.holder, folder.relative_to(suite.holder.folder).parts
        root = suite.holder.folder if all_loose else self.checkout.root
        written, plugins, problem = None, [self._enclosing(plugin)], None
        try:
            written = read_written(folder, Source(folder, suite.holder, root, self.warnings))
            plugins = self._named_by(written, folder) or plugins
        except InputError as error:
            problem = error
        skills = [skill for plugin in plugins for skill in self._skills_in(plugin.folder)]
        scope = Scope(skills, [plugin.name for plugin in plugins])
        suite.skills.update(skill.folder for skill in skills)
        has_only_skills = all(plugin.has_only_skills for plugin in plugins)
        own = [skill for skill in skills if skill.folder == plugin.folder]
        lone = skills if len(skills) == 1 and has_only_skills else []
        if not all_loose:
            named = [*skills_named(written, groups, scope), *own, *lone]
            # A skill outside the suite's folder would never ask for it.
            home = next((skill for skill in named if skill.folder.is_relative_to(plugin.folder)), home)
        try:
            if problem or not written:
                raise problem or AssertionError
            unapplied.update(written.front.model_fields_set.intersection(_OF_THE_RUN))
            is_of_skills = all_loose or has_only_skills or any(g.counts_skills for g in written.graders)
            if home.loose and not is_of_skills:
                cause = "may test the plugin's hooks, agents, commands or servers, which no trial has"
                advice = (
                    "if it tests a skill, give it a `tool_used: Skill` grader or that skill's name as a tag"
                )
                raise problem_at(written.source.file, (), f"{cause}; {advice}")
            return home, as_case(written, folder, suite.holder.folder, scope, home)
        except InputError as error:
            name, prompt = (written.front.name, written.prompt) if written else ("", "")
            return home, Case(name or folder.name, prompt, folder=folder, problem=str(error))

    def _enclosing(self, plugin: Plugin) -> Plugin:
        """A suite in a skill's own folder is run with the whole plugin, if the skill is in one."""
        if plugin.folder not in self._whole:
            inside = (
                f for f in (plugin.folder, *plugin.folder.parents) if f.is_relative_to(self.checkout.root)
            )
            nearest = (found for folder in inside if (found := plugin_at(folder, [])).manifest)
            self._whole[plugin.folder] = next(nearest, plugin)
        return self._whole[plugin.folder]

    def _named_by(self, written: Written, case: Path) -> list[Plugin]:
        folders = [Path(os.path.realpath(case / name.replace("\\", "/"))) for name in written.front.plugins]
        for folder in folders:
            if not folder.is_relative_to(self.checkout.root) or not self._skills_in(folder):
                cause = f"{shown(folder)} is not a folder of this repository with a skill in it"
                raise problem_at(*written.places["plugins"], cause)
        return [plugin_at(folder, []) for folder in folders]

    def _skills_in(self, folder: Path) -> list[Skill]:
        """Those outside PATH too, or a run of one skill would be given the cases of all."""
        if folder not in self._scopes:
            if folder.is_relative_to(self.checkout.start):
                self._scopes[folder] = self._by_folder.get(folder, [])
            else:
                files = discover(replace(self.checkout, start=folder), self.exclude).skill_files
                self._scopes[folder] = [read_skill(file, self.checkout)[0] for file in files]
        return self._scopes[folder]

    @cached_property
    def _by_folder(self) -> dict[Path, list[Skill]]:
        found: dict[Path, list[Skill]] = {}
        for skill in self.skills:
            for folder in (skill.folder, *skill.folder.parents):
                found.setdefault(folder, []).append(skill)
        return found
