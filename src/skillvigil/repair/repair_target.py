"""The skill under repair: its frozen tests, and a copy of its repository in which patches are tried."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from skillvigil.common.domain import Network
from skillvigil.common.errors import EnvironmentFault
from skillvigil.engine.visible_files import describe_repository
from skillvigil.forge.folder_contents import (
    FileData,
    Files,
    changes_between,
    digest,
    has_symlink,
    in_folder,
    read_files,
    write_files,
)
from skillvigil.forge.model_calls import WritingArea
from skillvigil.grading.command_analysis import paths_mentioned_in
from skillvigil.planning.plan import Plan, make_plan
from skillvigil.planning.project import open_project
from skillvigil.planning.selection import Selection
from skillvigil.sandbox.file_trees import copy_tree, is_hidden_from_trials
from skillvigil.sandbox.repo_snapshot import is_venv_or_run_folder
from skillvigil.sandbox.workspace_paths import WorkspaceSpec
from skillvigil.settings import SkillSettings
from skillvigil.skills.snapshot import snapshot_skill

_CHECK_IT = "See that the check can still fail."
_VALIDATOR = re.compile(r"(?i)(?<![a-z])(?:check|test|valid|verif|assert|lint|grade)")


class RepairTarget:
    def __init__(self, plan: Plan, out: Path, scratch: Path, environ: Mapping[str, str]) -> None:
        (self.planned,) = plan.targets
        self.folder = self.planned.skill.folder
        self._plan = plan
        self._environ = environ
        self._source = describe_repository(plan)
        self._oracles = {o.skill.folder for case in self.planned.cases for o in case.oracles.values()}
        root, only = self._source.root, self._source.only
        if external := [folder for folder in self._oracles if not folder.is_relative_to(root)]:
            self._source = replace(self._source, root=root.parent, only=(*(only or [root]), *external))
        self._out = out.resolve()
        self._copy = scratch / "checkout" / self._source.root.name
        named = self._files_in_script_checks()
        everything = read_files(self.folder)
        self.original: Files = {path: file for path, file in everything.items() if self._is_visible(path)}
        # These two kinds are under test, so they may be edited.
        self._checked_scripts = named & self._scripts_run_by_agent()
        self._shipped_inputs = self._inputs_that_the_skill_names() - named
        self._test_files = self._files_used_by_cases() | (named - self._checked_scripts)
        tests = {path: file for path, file in everything.items() if self.is_frozen(path)}
        outside = {c.folder for c in self.planned.cases if c.among and c.folder} - {self.folder}
        for number, folder in enumerate(sorted(self._oracles | outside)):
            tests |= in_folder(f"../{number}", read_files(folder))
        prompts = "\0".join(case.prompt for case in self.planned.cases)  # an override's prompt is in no file
        self.tests_sha256 = digest({**tests, "": FileData(prompts.encode())})
        self._written: Files | None = None

    def is_frozen(self, path: str) -> bool:
        full_path = self.folder / path
        is_a_test = path.lower().startswith("evals/") or any(map(full_path.is_relative_to, self._test_files))
        return (is_a_test and full_path not in self._shipped_inputs) or has_symlink(self.folder, path)

    def cautions(self, changed: Iterable[str]) -> Iterator[str]:
        """For the reader of a patch that could weaken a test."""
        for path in changed:
            if self.folder / path in self._checked_scripts:
                yield f"A `script` check runs {path}, which the patch changes. {_CHECK_IT}"
            elif self.folder / path in self._shipped_inputs:
                yield f"A case takes {path} as input, which the patch changes. {_CHECK_IT}"

    def plan(self, files: Files, only: Collection[str] = (), **settings: Any) -> Plan:
        """Plans a run of the skill with these files. The cases keep their original prompts."""
        self._write_copy(files)
        original = self._plan.project
        external = (file for file in original.override_files if not file.is_relative_to(self._source.root))
        project = open_project(self._in_copy(original.checkout.start), overrides=next(external, None))
        changes = {
            "defaults": self._with_absolute_sources(original.settings.defaults),
            "skills": {k: v and self._with_absolute_sources(v) for k, v in original.settings.skills.items()},
        }
        adjusted = original.settings.model_copy(update=changes | settings)
        base = self._in_copy(original.base)
        project = replace(project, settings=adjusted, base=base, overrides=original.overrides)
        plan = make_plan(project, Selection(skills=(f"{self._in_copy(self.folder)}/",)), self._environ)
        (target,) = plan.targets
        planned = {case.id: case for case in self.planned.cases}
        cases = tuple(
            replace(case, prompt=planned[case.id].prompt, needs_script=planned[case.id].needs_script)
            for case in target.cases
            if case.id in (only or planned)
        )
        return replace(plan, targets=(replace(target, cases=cases),))

    def writing_area(self, files: Files) -> WritingArea:
        """Gives the author a trial's workspace without the test skills, so it can reproduce the failure."""
        plan, target, folder = self.plan(files), self.planned, self._in_copy(self.folder)
        repository = describe_repository(plan, *map(self._in_copy, self._oracles))
        variables = {**target.settings.env.set, **target.secrets}
        spec = WorkspaceSpec(folder, "skill", home_files=target.home_files, variables=variables)
        is_mocked = any(case.network.is_mocked for case in target.cases)  # so its real service is off limits
        spec = replace(spec, network=Network("none", ()) if is_mocked else target.settings.live_network)
        scripts = [path for path, file in files.items() if path.startswith("scripts/") and file.text]
        names = [target.skill.path, self.folder.name]
        return WritingArea(repository, spec, names, self.is_frozen, scripts[0] if len(scripts) == 1 else None)

    def _is_visible(self, path: str) -> bool:
        full, hidden = self.folder / path, (self._out, *self._source.hidden, *self._oracles)
        return not any(
            is_hidden_from_trials(p) or p in hidden for p in (full, *full.parents) if self.folder in p.parents
        )

    def _files_used_by_cases(self) -> set[Path]:
        found = {*self._oracles, *self._plan.project.criteria_paths}
        for case in self.planned.cases:
            if case.among:  # the manifest says where the suite is
                found |= {self.folder / ".claude-plugin", self.folder / "plugin.json"}
            found |= {file.source for file in case.files} | {stub.file for stub in case.stubs.values()}
        return found

    def _inputs_that_the_skill_names(self) -> set[Path]:
        """Such as a template. A file that only the cases name is a fixture."""
        sources = {file.source for case in self.planned.cases for file in case.files}
        inputs = [path for path in self.original if any(map((self.folder / path).is_relative_to, sources))]
        texts = "\n".join(file.text or "" for path, file in self.original.items() if path not in inputs)
        return {self.folder / path for path in paths_mentioned_in(texts, inputs)}

    def _files_in_script_checks(self) -> set[Path]:
        checks = (check for case in self.planned.cases for check in case.checks if check.type == "script")
        commands = re.sub(r'\$\{?SKILL_DIR\}?"?/', "", " ".join(str(c.options.get("run")) for c in checks))
        return set(filter(os.path.isfile, (self.folder / word for word in re.findall(r"[\w./-]+", commands))))

    def _scripts_run_by_agent(self) -> set[Path]:
        """The scripts that SKILL.md tells an agent to run, except validators, which a patch could disable."""
        skill = snapshot_skill(self.planned.skill)
        scripts = (self.folder / script for script in paths_mentioned_in(skill.body, skill.scripts))
        return {script for script in scripts if not _VALIDATOR.search(script.stem)}

    def _with_absolute_sources(self, entry: SkillSettings) -> SkillSettings:
        """Points `home_files` at the originals, so that credentials are not copied."""
        base = self._plan.project.base
        sources = {name: str(base / Path(source).expanduser()) for name, source in entry.home_files.items()}
        return entry.model_copy(update={"home_files": sources}) if sources else entry

    def _in_copy(self, path: Path) -> Path:
        inside = path.is_relative_to(self._source.root)
        return self._copy / path.relative_to(self._source.root) if inside else path

    def _write_copy(self, files: Files) -> None:
        if self._written is None:
            self._copy_repository()
            self._written = self.original
        write_files(self._in_copy(self.folder), changes_between(self._written, files))
        self._written = files

    def _copy_repository(self) -> None:
        source, root = self._source, self._source.root
        inputs = {file.source for case in self.planned.cases for file in case.files}

        def leave_out(entry: os.DirEntry[str]) -> bool:
            path = Path(entry)
            if source.is_excluded(entry):
                return True
            holds_cases = path.name.lower() == "evals" or path in self._plan.project.criteria_paths
            # A case's input may have a private file's name, as the .env that a scanner has to find.
            is_hidden = is_hidden_from_trials(path) and inputs.isdisjoint((path, *path.parents))
            is_private = (path in source.hidden or is_hidden) and not holds_cases
            return is_private or path == self._copy.parents[1] or is_venv_or_run_folder(entry)

        try:
            copy_tree(root, self._copy, leave_out=leave_out, follow=source.follow, relink_within=root)
            if self._plan.project.checkout.in_git:
                (self._copy / ".git").touch()  # marks the repository's root
        except OSError as error:
            raise EnvironmentFault(f"the repository could not be copied: {error}") from None
