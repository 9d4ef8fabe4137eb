"""Decides which skills a plugin's case is run with."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from skillvigil.common.domain import Skill
from skillvigil.parsing import display_path, error_at
from skillvigil.skills.cases.bounded_regex import LIMIT_SEC, TimedRegex
from skillvigil.skills.cases.js_regex import translate_js_regex
from skillvigil.skills.cases.plugin.case_files import PluginCase
from skillvigil.skills.cases.plugin.folders import Plugin, read_plugin
from skillvigil.skills.checkout import Checkout
from skillvigil.skills.discovery import discover
from skillvigil.skills.loader import read_skill


@dataclass(frozen=True, slots=True)
class Scope:
    skills: Sequence[Skill]
    plugins: Sequence[Plugin]

    @property
    def has_only_skills(self) -> bool:
        return all(plugin.has_only_skills for plugin in self.plugins)

    def find_skill(self, name: str) -> Skill | None:
        return next((skill for skill in self.skills if name in self._names_of(skill)), None)

    def matching(self, pattern: str) -> list[Skill]:
        """Returns the skills whose `Skill` tool input matches the pattern. Raises `ValueError`."""
        search = TimedRegex(translate_js_regex(pattern))
        try:
            return [s for s in self.skills if any(map(search.find, self._tool_inputs(s)))]
        except TimeoutError:
            raise ValueError(f"ran past the limit of {LIMIT_SEC} s") from None

    def _tool_inputs(self, skill: Skill) -> list[str]:
        calls = ({"skill": name} for name in self._names_of(skill))
        return [json.dumps(call, ensure_ascii=False, separators=(",", ":")) for call in calls]

    def _names_of(self, skill: Skill) -> list[str]:
        prefixes = ("", *(f"{plugin.name}:" for plugin in self.plugins))
        return [prefix + name for name in {skill.name, skill.folder.name} for prefix in prefixes]


@dataclass
class ScopeResolver:
    checkout: Checkout
    skills: Sequence[Skill]  # those under PATH
    exclude: tuple[str, ...]
    _enclosing_plugins: dict[Path, Plugin] = field(default_factory=dict)
    _scopes: dict[Path, list[Skill]] = field(default_factory=dict)

    def resolve(self, plugin: Plugin, written: PluginCase | None = None) -> Scope:
        """Raises `InputError` if the case names a plugin that is not there."""
        plugins = (written and self._listed_plugins(written)) or [self._enclosing(plugin)]
        return Scope([skill for plugin in plugins for skill in self._skills_in(plugin.folder)], plugins)

    def _enclosing(self, plugin: Plugin) -> Plugin:
        """A suite in a skill's own folder is run with the whole plugin, if the skill is in one."""
        if plugin.folder not in self._enclosing_plugins:
            folders = (plugin.folder, *plugin.folder.parents)
            inside = (folder for folder in folders if folder.is_relative_to(self.checkout.root))
            nearest = (found for folder in inside if (found := read_plugin(folder, [])).manifest)
            self._enclosing_plugins[plugin.folder] = next(nearest, plugin)
        return self._enclosing_plugins[plugin.folder]

    def _listed_plugins(self, written: PluginCase) -> list[Plugin]:
        case = written.source.file.parent
        if not all(map(str.isprintable, written.front.plugins)):
            raise error_at(*written.places["plugins"], "should be a folder's path")
        folders = [Path(os.path.realpath(case / name.replace("\\", "/"))) for name in written.front.plugins]
        for folder in folders:
            if not folder.is_relative_to(self.checkout.root) or not self._skills_in(folder):
                cause = f"{display_path(folder)} is not a folder of this repository with a skill in it"
                raise error_at(*written.places["plugins"], cause)
        return [read_plugin(folder, []) for folder in folders]

    def _skills_in(self, folder: Path) -> list[Skill]:
        """Includes skills outside PATH; otherwise a skill run alone would get the whole plugin's cases."""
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
