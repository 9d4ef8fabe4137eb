"""Reads one plugin's suite, and assigns each of its cases to a skill."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from skillvigil.common.domain import Case, Skill
from skillvigil.common.errors import InputError
from skillvigil.parsing import display_path, error_at
from skillvigil.skills.cases.case_source import CaseSource
from skillvigil.skills.cases.plugin.case_files import PluginCase, read_plugin_case
from skillvigil.skills.cases.plugin.convert import candidate_owners, convert_case
from skillvigil.skills.cases.plugin.folders import Plugin
from skillvigil.skills.cases.plugin.scopes import Scope, ScopeResolver

_RUN_LEVEL_KEYS = ("model", "runs", "max_turns", "allowed_tools")
_MAY_TEST_OTHER_PARTS = (
    "may test the plugin's hooks, agents, commands or servers, which no trial has; "
    "if it tests a skill, give it a `tool_used: Skill` grader or that skill's name as a tag"
)


@dataclass
class Suite:
    plugin: Plugin
    pseudo_skill: Skill  # the pseudo-skill for cases that test no single skill; its folder is the suite's
    by_flag: bool = False  # chosen with `--cases`, so the pseudo-skill gets every case
    cases: dict[str, list[Case]] = field(default_factory=dict)  # by the path of their skill
    skills: set[Path] = field(default_factory=set)  # the folders of all the skills that its cases run with
    _keys_used: set[str] = field(default_factory=set)  # the fields that any case sets

    def read(self, folders: Sequence[Path], scopes: ScopeResolver, warnings: list[str]) -> None:
        root = self.pseudo_skill.folder if self.by_flag else scopes.checkout.root
        for folder in folders:
            owner, case = self._read_case(CaseSource(folder, self.pseudo_skill, root, warnings), scopes)
            self.cases.setdefault(owner.path, []).append(case)
        if keys := ", ".join(key for key in _RUN_LEVEL_KEYS if key in self._keys_used):
            message = f"the run's own settings hold in place of {keys}"
            warnings.append(f"{display_path(self.pseudo_skill.folder)}: {message}")

    def _read_case(self, source: CaseSource, scopes: ScopeResolver) -> tuple[Skill, Case]:
        folder, written, scope = source.file, None, scopes.resolve(self.plugin)
        try:
            written = read_plugin_case(folder, source)
            scope = scopes.resolve(self.plugin, written)
            self._keys_used |= written.front.model_fields_set
            self.skills.update(skill.folder for skill in scope.skills)
            owner = self._choose_owner(folder, written, scope)
            tests_skills = not owner.loose or any(grader.counts_skills for grader in written.graders)
            if not (tests_skills or self.by_flag or scope.has_only_skills):
                raise error_at(written.source.file, (), _MAY_TEST_OTHER_PARTS)
            return owner, convert_case(written, folder, self.pseudo_skill.folder, scope, owner)
        except InputError as error:
            name, prompt = (written.front.name, written.prompt) if written else ("", "")
            broken = Case(name or folder.name, prompt, folder=folder, problem=str(error))
            return self._choose_owner(folder, written, scope), broken

    def _choose_owner(self, folder: Path, written: PluginCase | None, scope: Scope) -> Skill:
        if self.by_flag:
            return self.pseudo_skill
        named = candidate_owners(written, folder.relative_to(self.pseudo_skill.folder).parts, scope)
        own = [skill for skill in scope.skills if skill.folder == self.plugin.folder]
        only = scope.skills if len(scope.skills) == 1 and scope.has_only_skills else ()
        # A skill outside the suite's plugin would never ask for the case.
        inside = (s for s in (*named, *own, *only) if s.folder.is_relative_to(self.plugin.folder))
        return next(inside, self.pseudo_skill)
