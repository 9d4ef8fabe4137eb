"""The cases of `claude plugin eval`. They are a plugin's, and are looked for around each of its skills."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from skillvigil.documents import entries_named, shown
from skillvigil.domain import Case, Skill
from skillvigil.skills.cases.plugin.folders import Plugin, case_folders, has_graders, plugin_at
from skillvigil.skills.cases.plugin.scopes import Scopes
from skillvigil.skills.cases.plugin.suite import Suite
from skillvigil.skills.checkout import Checkout
from skillvigil.text import glob_matches, one_line


@dataclass
class Suites:
    """A suite is read when a skill in its plugin is first asked for."""

    checkout: Checkout
    skills: Sequence[Skill]
    exclude: tuple[str, ...] = ()
    seen: Sequence[Path] = ()  # every `evals/` under PATH that is not a skill's own
    warnings: list[str] = field(default_factory=list)
    _plugins: dict[Path, tuple[Plugin, ...]] = field(default_factory=dict)
    _suites: dict[Path, Suite | None] = field(default_factory=dict)  # by the plugin's folder

    def cases_of(self, skill: Skill) -> list[Case]:
        suites = [self._held_by(skill)] if skill.loose else self._around(skill)
        return [case for suite in suites for case in suite.cases.get(skill.path, ())]

    @cached_property
    def holders(self) -> list[Skill]:
        """For each suite under PATH that has cases about no one skill, a stand-in that is named after it."""
        suites = {id(suite): suite for skill in self.skills for suite in self._around(skill)}.values()
        for folder in (folder for folder in self.seen if folder.parent not in self._suites):
            if any(map(has_graders, case_folders(folder))):
                self.warnings.append(f"{shown(folder)}: its plugin has no skill; `--cases` can run its cases")
        holders = (suite.holder for suite in suites if suite.holder.path in suite.cases)
        return [holder for holder in holders if holder.folder.is_relative_to(self.checkout.start)]

    def paths_behind(self, skill: Skill) -> set[Path]:
        """The paths beyond its own folder in which a change may change its results."""
        paths = {*self._held_by(skill).skills} if skill.loose else set()
        for case in self.cases_of(skill):
            if case.folder:
                paths.add(case.folder)
            if case.scaffold:  # several cases may share it
                paths.add(case.scaffold.suite / case.scaffold.script)
        return paths | {Path(os.path.realpath(path)) for path in paths}

    @cached_property
    def elsewhere(self) -> frozenset[Path]:
        """What to hide of suites that are not in a folder named `evals`, though a link may call them so."""
        suites = {p.suite: p.folder for s in self.skills for p in self._plugins_at(s.folder) if p.suite}
        links = [suite for suite in suites if suite.is_symlink() and self._stays_inside(suite, suites[suite])]
        hidden: list[Path] = []
        for suite in (*suites, *(Path(os.path.realpath(link)) for link in links)):
            if suite.name.lower() == "evals":
                continue
            holds_skills = any(skill.folder.is_relative_to(suite) for skill in self.skills)
            hidden += case_folders(suite) if holds_skills else [suite]
        return frozenset(hidden)

    @cached_property
    def _scopes(self) -> Scopes:
        return Scopes(self.checkout, self.skills, self.exclude)

    def _held_by(self, holder: Skill) -> Suite:
        if found := next(
            (suite for suite in self._suites.values() if suite and suite.holder == holder), None
        ):
            return found
        suite = Suite(plugin_at(self.checkout.start, []), holder, by_flag=True)
        suite.read(self._cases_in(holder.folder), self._scopes, self.warnings)
        return suite

    def _around(self, skill: Skill) -> Iterator[Suite]:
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

    def _suite_of(self, plugin: Plugin) -> Suite | None:
        assert plugin.suite
        if not self._stays_inside(plugin.suite, plugin.folder):
            said = "is a link out of the plugin, so no folder in it is read as a case"
            self.warnings.append(f"{shown(plugin.suite)}: {said}")
            return None
        if self.exclude and any(glob_matches(self.checkout.path_of(plugin.suite), g) for g in self.exclude):
            return None
        if not (folders := self._cases_in(plugin.suite)):
            return None
        if entries_named(plugin.suite, "SKILL.md", ".claude-plugin"):  # a skill or a plugin named `evals`
            return None
        name, path = one_line(f"{plugin.name}-evals"), self.checkout.path_of(plugin.suite)
        suite = Suite(plugin, Skill(name, path, plugin.suite, plugin.suite, loose=True))
        suite.read(folders, self._scopes, self.warnings)
        return suite

    def _cases_in(self, suite: Path) -> list[Path]:
        folders = list(case_folders(suite))
        if folders and not any(map(has_graders, folders)):
            self.warnings.append(f"{shown(folders[0])}: has no graders, so it is not read as a case")
            return []
        return folders

    def _stays_inside(self, suite: Path, plugin: Path) -> bool:
        """A scaffold script may read all of its suite, so that must not be a way to the runner's files."""
        if suite.parent == plugin and not suite.is_symlink():
            return True
        real, own = Path(os.path.realpath(suite)), Path(os.path.realpath(plugin))
        return not own.is_relative_to(real) and any(map(real.is_relative_to, (own, self.checkout.root)))
