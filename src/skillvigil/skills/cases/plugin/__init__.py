"""Loads the `claude plugin eval` suites of the plugins that contain each skill."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from skillvigil.common.domain import Case, Skill
from skillvigil.common.text import glob_matches, one_line
from skillvigil.parsing import display_path, find_entries
from skillvigil.skills.cases.plugin.folders import Plugin, case_folders, has_graders, read_plugin
from skillvigil.skills.cases.plugin.scopes import ScopeResolver
from skillvigil.skills.cases.plugin.suite import Suite
from skillvigil.skills.checkout import Checkout


@dataclass
class PluginSuites:
    """Reads a suite lazily, when the cases of a skill in its plugin are first needed."""

    checkout: Checkout
    skills: Sequence[Skill]
    exclude: tuple[str, ...] = ()
    eval_folders: Sequence[Path] = ()  # every `evals/` under PATH that is not a skill's own
    warnings: list[str] = field(default_factory=list)
    _plugins: dict[Path, tuple[Plugin, ...]] = field(default_factory=dict)
    _suites: dict[Path, Suite | None] = field(default_factory=dict)  # by the plugin's folder

    def cases_of(self, skill: Skill) -> list[Case]:
        suites = [self._suite_for_holder(skill)] if skill.loose else self._suites_for(skill)
        return [case for suite in suites for case in suite.cases.get(skill.path, ())]

    @cached_property
    def pseudo_skills(self) -> list[Skill]:
        """Returns a pseudo-skill for each suite under PATH with cases that test no single skill."""
        suites = {id(suite): suite for skill in self.skills for suite in self._suites_for(skill)}.values()
        for folder in self.eval_folders:
            if folder.parent not in self._suites and any(map(has_graders, case_folders(folder))):
                self.warnings.append(
                    f"{display_path(folder)}: its plugin has no skill; `--cases` can run its cases"
                )
        holders = (suite.pseudo_skill for suite in suites if suite.pseudo_skill.path in suite.cases)
        return [holder for holder in holders if holder.folder.is_relative_to(self.checkout.start)]

    def dependency_paths(self, skill: Skill) -> set[Path]:
        """Returns the paths outside the skill's folder whose changes may affect its results."""
        paths = {*self._suite_for_holder(skill).skills} if skill.loose else set()
        for case in self.cases_of(skill):
            if case.folder:
                paths.add(case.folder)
            if case.scaffold:  # several cases may share it
                paths.add(case.scaffold.suite / case.scaffold.script)
        return paths | {Path(os.path.realpath(path)) for path in paths}

    @cached_property
    def hidden_folders(self) -> frozenset[Path]:
        """The suite folders to hide from trials, apart from those that are really named `evals`."""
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
    def _scopes(self) -> ScopeResolver:
        return ScopeResolver(self.checkout, self.skills, self.exclude)

    def _suite_for_holder(self, holder: Skill) -> Suite:
        for known in self._suites.values():
            if known and known.pseudo_skill == holder:
                return known
        suite = Suite(read_plugin(self.checkout.start, []), holder, by_flag=True)
        suite.read(self._find_cases(holder.folder), self._scopes, self.warnings)
        return suite

    def _suites_for(self, skill: Skill) -> Iterator[Suite]:
        for plugin in self._plugins_at(skill.folder):
            if plugin.folder not in self._suites:
                self._suites[plugin.folder] = self._load_suite(plugin)
            if suite := self._suites[plugin.folder]:
                yield suite

    def _plugins_at(self, folder: Path) -> tuple[Plugin, ...]:
        """Returns the plugins with a suite at or above this folder."""
        if folder not in self._plugins:
            above = () if folder in (self.checkout.root, folder.parent) else self._plugins_at(folder.parent)
            plugin = read_plugin(folder, self.warnings)
            self._plugins[folder] = (plugin, *above) if plugin.suite else above
        return self._plugins[folder]

    def _load_suite(self, plugin: Plugin) -> Suite | None:
        assert plugin.suite
        if not self._stays_inside(plugin.suite, plugin.folder):
            problem = "is a link out of the plugin, so no folder in it is read as a case"
            self.warnings.append(f"{display_path(plugin.suite)}: {problem}")
            return None
        if self.exclude and any(
            glob_matches(self.checkout.relative_path(plugin.suite), g.lstrip("/")) for g in self.exclude
        ):
            return None
        folders = self._find_cases(plugin.suite)
        # With one of these, `evals` is itself a skill or a plugin.
        if not folders or find_entries(plugin.suite, "SKILL.md", ".claude-plugin"):
            return None
        name, path = one_line(f"{plugin.name}-evals"), self.checkout.relative_path(plugin.suite)
        suite = Suite(plugin, Skill(name, path, plugin.suite, plugin.suite, loose=True))
        suite.read(folders, self._scopes, self.warnings)
        return suite

    def _find_cases(self, suite: Path) -> list[Path]:
        folders = list(case_folders(suite))
        if folders and not any(map(has_graders, folders)):
            self.warnings.append(f"{display_path(folders[0])}: has no graders, so it is not read as a case")
            return []
        return folders

    def _stays_inside(self, suite: Path, plugin: Path) -> bool:
        """A scaffold script may read its whole suite, so a symlink must not lead to the runner's files."""
        if suite.parent == plugin and not suite.is_symlink():
            return True
        real, own = Path(os.path.realpath(suite)), Path(os.path.realpath(plugin))
        return not own.is_relative_to(real) and any(map(real.is_relative_to, (own, self.checkout.root)))
