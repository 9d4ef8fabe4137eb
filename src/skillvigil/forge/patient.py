"""The skill under repair: a copy of its repository to try patches in, and the tests that stay as they are."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from skillvigil.engine.planning.plan import Plan, make_plan
from skillvigil.engine.planning.project import open_project
from skillvigil.engine.planning.selection import Selection
from skillvigil.engine.staging import repository_for
from skillvigil.errors import EnvironmentFault
from skillvigil.forge.files import (
    File,
    Files,
    changes_between,
    digest,
    passes_a_link,
    read_files,
    under,
    write_files,
)
from skillvigil.forge.workshop import Bench
from skillvigil.grading.commands import named_in
from skillvigil.sandbox.places import Layout
from skillvigil.sandbox.stage import is_environment_or_run
from skillvigil.sandbox.trees import copy_tree, is_hidden
from skillvigil.settings import SkillSettings
from skillvigil.skills.brief import brief_of

_VALIDATOR = re.compile(r"(?i)(?<![a-z])(?:check|test|valid|verif|assert|lint|grade)")


class Patient:
    def __init__(self, plan: Plan, out: Path, scratch: Path, environ: Mapping[str, str]) -> None:
        (self.target,) = plan.targets
        self.folder = self.target.skill.folder
        self._plan = plan
        self._environ = environ
        self._source = repository_for(plan)
        self._oracles = {
            oracle.skill.folder for case in self.target.cases for oracle in case.oracles.values()
        }
        root, only = self._source.root, self._source.only
        if beside := [folder for folder in self._oracles if not folder.is_relative_to(root)]:
            self._source = replace(self._source, root=root.parent, only=(*(only or [root]), *beside))
        self._out = out.resolve()
        self._copy = scratch / "checkout" / self._source.root.name
        named = self._named_by_script_checks()
        self.checked_scripts = named & self._working_scripts()  # under test, and so no tests themselves
        self._test_files = self._given_to_cases() | (named - self.checked_scripts)
        everything = read_files(self.folder)
        self.original: Files = {path: file for path, file in everything.items() if self._is_shown(path)}
        tests = {path: file for path, file in everything.items() if self.is_frozen(path)}
        outside = {c.folder for c in self.target.cases if c.among and c.folder} - {self.folder}
        for number, folder in enumerate(sorted(self._oracles | outside)):
            tests |= under(f"../{number}", read_files(folder))
        prompts = "\0".join(case.prompt for case in self.target.cases)  # an override's is in no file here
        self.tests_sha256 = digest({**tests, "": File(prompts.encode())})
        self._laid_out: Files | None = None

    def is_frozen(self, path: str) -> bool:
        place = self.folder / path
        is_a_test = path.lower().startswith("evals/") or any(map(place.is_relative_to, self._test_files))
        return is_a_test or passes_a_link(self.folder, path)

    def plan(self, files: Files, only: Collection[str] = (), **settings: Any) -> Plan:
        """For the skill with these files. Its cases are the original's, even one made from its text."""
        self._lay_out(files)
        original = self._plan.project
        overrides = next(
            (f for f in original.override_files if not f.is_relative_to(self._source.root)), None
        )
        project = open_project(self._place(original.checkout.start), overrides=overrides)
        changes = {
            "defaults": self._with_absolute_sources(original.settings.defaults),
            "skills": {k: v and self._with_absolute_sources(v) for k, v in original.settings.skills.items()},
        }
        project = replace(
            project,
            settings=original.settings.model_copy(update=changes | settings),
            base=self._place(original.base),
            overrides=original.overrides,
        )
        plan = make_plan(project, Selection(skills=(f"{self._place(self.folder)}/",)), self._environ)
        (target,) = plan.targets
        prompts = {case.id: case.prompt for case in self.target.cases}
        wanted = (case for case in target.cases if case.id in (only or prompts))
        cases = tuple(replace(case, prompt=prompts[case.id]) for case in wanted)
        return replace(plan, targets=(replace(target, cases=cases),))

    def bench(self, files: Files) -> Bench:
        """The author has what a trial has, but for the test skills, so it can see the failure for itself."""
        plan, target, folder = self.plan(files), self.target, self._place(self.folder)
        repository = repository_for(plan, *map(self._place, self._oracles))
        variables = {**target.settings.env.set, **target.secrets}
        layout = Layout(folder, "skill", home_files=target.home_files, variables=variables)
        scripts = [path for path, file in files.items() if path.startswith("scripts/") and file.text]
        names = [target.skill.path, self.folder.name]
        return Bench(repository, layout, names, self.is_frozen, scripts[0] if len(scripts) == 1 else None)

    def _is_shown(self, path: str) -> bool:
        place = self.folder / path
        steps = [step for step in (place, *place.parents) if self.folder in step.parents]
        return not any(is_hidden(s) or s in (self._out, *self._source.hidden, *self._oracles) for s in steps)

    def _given_to_cases(self) -> set[Path]:
        """Suites, inputs, stubs and test skills, which may be outside `evals/`."""
        found = {*self._oracles, *self._plan.project.suites.elsewhere}
        for case in self.target.cases:
            if case.among:  # the manifest says where the suite is
                found |= {self.folder / ".claude-plugin", self.folder / "plugin.json"}
            found |= {file.source for file in case.files} | {stub.file for stub in case.stubs.values()}
        return found

    def _named_by_script_checks(self) -> set[Path]:
        checks = (check for case in self.target.cases for check in case.checks if check.type == "script")
        commands = re.sub(r'\$\{?SKILL_DIR\}?"?/', "", " ".join(str(c.options.get("run")) for c in checks))
        return set(filter(os.path.isfile, (self.folder / word for word in re.findall(r"[\w./-]+", commands))))

    def _working_scripts(self) -> set[Path]:
        """Those that the skill's text has an agent run. Not a validator: gutting it would pass a check."""
        brief = brief_of(self.target.skill)
        scripts = (self.folder / script for script in named_in(brief.body, brief.scripts))
        return {script for script in scripts if not _VALIDATOR.search(script.stem)}

    def _with_absolute_sources(self, entry: SkillSettings) -> SkillSettings:
        """Credentials stay where they are, and out of the copy."""
        base = self._plan.project.base
        sources = {place: str(base / Path(source).expanduser()) for place, source in entry.home_files.items()}
        return entry.model_copy(update={"home_files": sources}) if sources else entry

    def _place(self, path: Path) -> Path:
        inside = path.is_relative_to(self._source.root)
        return self._copy / path.relative_to(self._source.root) if inside else path

    def _lay_out(self, files: Files) -> None:
        if self._laid_out is None:
            self._copy_the_repository()
            self._laid_out = self.original
        write_files(self._place(self.folder), changes_between(self._laid_out, files))
        self._laid_out = files

    def _copy_the_repository(self) -> None:
        source = self._source

        def leave_out(entry: os.DirEntry[str]) -> bool:
            path = Path(entry)
            if source.is_beside(entry):
                return True
            holds_cases = path.name.lower() == "evals" or path in self._plan.project.suites.elsewhere
            is_private = (path in source.hidden or is_hidden(path)) and not holds_cases
            return is_private or path == self._copy.parents[1] or is_environment_or_run(entry)

        try:
            copy_tree(
                source.root, self._copy, leave_out=leave_out, follow=source.follow, relink_within=source.root
            )
            if self._plan.project.checkout.in_git:
                (self._copy / ".git").touch()  # marks where the repository ends
        except OSError as error:
            raise EnvironmentFault(f"the repository could not be copied: {error}") from None
