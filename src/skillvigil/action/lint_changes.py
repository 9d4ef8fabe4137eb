"""Lints the skills that the Action's inputs select, and compares their errors with the base's."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from skillvigil.action.event import PullRequest
from skillvigil.lint.compare import excuse_old_errors
from skillvigil.lint.linter import LintOptions, lint
from skillvigil.planning.from_flags import chosen_settings
from skillvigil.planning.project import Project, open_project
from skillvigil.planning.selection import Selection
from skillvigil.records.findings import Inspection
from skillvigil.settings import Settings
from skillvigil.skills.checkout import open_checkout


def is_lint_wanted(settings: Settings, pull: PullRequest | None) -> bool:
    return bool(pull) or settings.probe != "only"


class ChangeLinter:
    def __init__(self, flags: Mapping[str, Any], pull: PullRequest | None) -> None:
        self._flags = flags
        self._is_external = bool(pull and pull.is_external)
        self.project = self._open(flags["path"], flags["config"], flags["overrides"])
        self.selection = Selection(tuple(flags["skill"]), changed_since=flags["changed_since"])

    def lint(self, run_scripts: bool) -> Inspection:
        options = LintOptions(run_scripts, sandbox="bwrap")  # whatever `args` and the settings say
        inspection = lint(self.project, self.selection, options)

        def lint_base(path: Path, names: Collection[str]) -> Inspection:
            root = open_checkout(path).root
            base = self._open(path, self._in_base("config", root), self._in_base("overrides", root))
            paths = tuple(skill.path for skill in base.skills if skill.name in names or skill.path in names)
            return lint(base, Selection(paths), options) if paths else Inspection("lint", root, ())

        if against := self._flags["against"]:
            return excuse_old_errors(inspection, self.project.checkout, against, lint_base)
        return inspection

    def _open(self, path: Path, config: Path | None, overrides: Path | None) -> Project:
        project = open_project(path, config, overrides, chosen_settings(self._flags))
        if not self._is_external:
            return project
        # Both settings show the runner's files to `setup`, and a checkout may have left its token in one.
        return replace(project, settings=project.settings.model_copy(update={"expose": (), "agents": {}}))

    def _in_base(self, flag: str, root: Path) -> Path | None:
        """The base's version of the flag's file, or a change that breaks it would break the base too."""
        file: Path | None = self._flags[flag]
        if not file or not file.resolve().is_relative_to(self.project.checkout.root):
            return file
        earlier = root / file.resolve().relative_to(self.project.checkout.root)
        return earlier if earlier.exists() else None
