"""Reads one plugin's suite, and assigns each of its cases to a skill."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from skillvigil.documents import problem_at, shown
from skillvigil.domain import Case, Skill
from skillvigil.errors import InputError
from skillvigil.skills.cases.plugin.folders import Plugin
from skillvigil.skills.cases.plugin.meaning import as_case, skills_named
from skillvigil.skills.cases.plugin.scopes import Scope, Scopes
from skillvigil.skills.cases.plugin.written import Written, read_written
from skillvigil.skills.cases.source import Source

_RUN_LEVEL_KEYS = ("model", "runs", "max_turns", "allowed_tools")
_MAY_TEST_OTHER_PARTS = (
    "may test the plugin's hooks, agents, commands or servers, which no trial has; "
    "if it tests a skill, give it a `tool_used: Skill` grader or that skill's name as a tag"
)


@dataclass
class Suite:
    plugin: Plugin
    holder: Skill  # the pseudo-skill for cases that test no single skill; its folder is the suite's
    by_flag: bool = False  # chosen with `--cases`, so the pseudo-skill gets every case
    cases: dict[str, list[Case]] = field(default_factory=dict)  # by the path of their skill
    skills: set[Path] = field(default_factory=set)  # the folders of all the skills that its cases run with
    _keys_used: set[str] = field(default_factory=set)  # the fields that any case sets

    def read(self, folders: Sequence[Path], scopes: Scopes, warnings: list[str]) -> None:
        root = self.holder.folder if self.by_flag else scopes.checkout.root
        for folder in folders:
            owner, case = self._read_case(Source(folder, self.holder, root, warnings), scopes)
            self.cases.setdefault(owner.path, []).append(case)
        if keys := ", ".join(key for key in _RUN_LEVEL_KEYS if key in self._keys_used):
            message = f"the run's own settings hold in place of {keys}"
            warnings.append(f"{shown(self.holder.folder)}: {message}")

    def _read_case(self, source: Source, scopes: Scopes) -> tuple[Skill, Case]:
        folder, written, scope = source.file, None, scopes.of(self.plugin)
        try:
            written = read_written(folder, source)
            scope = scopes.of(self.plugin, written)
            self._keys_used |= written.front.model_fields_set
            self.skills.update(skill.folder for skill in scope.skills)
            owner = self._choose_owner(folder, written, scope)
            tests_skills = not owner.loose or any(grader.counts_skills for grader in written.graders)
            if not (tests_skills or self.by_flag or scope.has_only_skills):
                raise problem_at(written.source.file, (), _MAY_TEST_OTHER_PARTS)
            return owner, as_case(written, folder, self.holder.folder, scope, owner)
        except InputError as error:
            name, prompt = (written.front.name, written.prompt) if written else ("", "")
            broken = Case(name or folder.name, prompt, folder=folder, problem=str(error))
            return self._choose_owner(folder, written, scope), broken

    def _choose_owner(self, folder: Path, written: Written | None, scope: Scope) -> Skill:
        if self.by_flag:
            return self.holder
        named = skills_named(written, folder.relative_to(self.holder.folder).parts, scope)
        own = [skill for skill in scope.skills if skill.folder == self.plugin.folder]
        only = scope.skills if len(scope.skills) == 1 and scope.has_only_skills else ()
        # A skill outside the suite's plugin would never ask for the case.
        inside = (s for s in (*named, *own, *only) if s.folder.is_relative_to(self.plugin.folder))
        return next(inside, self.holder)
