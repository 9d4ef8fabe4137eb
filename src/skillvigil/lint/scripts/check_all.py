"""Runs the script rules on the selected skills, several at once, after their `setup`."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from skillvigil.agents.api_keys import label_secrets
from skillvigil.common.domain import Skill
from skillvigil.common.errors import EnvironmentFault
from skillvigil.engine.visible_files import describe_project, make_snapshot
from skillvigil.engine.workers import run_parallel, run_until_stopped
from skillvigil.lint.rules import limit_findings
from skillvigil.lint.rules.rule_input import LintInput
from skillvigil.lint.scripts.check_skill import ScriptResults, check_scripts
from skillvigil.lint.scripts.run_starts import STARTER
from skillvigil.masking import Masker
from skillvigil.planning.project import Project
from skillvigil.records.findings import Finding, Inspection, ScriptTotals, sort_findings
from skillvigil.sandbox.bubblewrap import Bubblewrap, why_bwrap_unusable
from skillvigil.sandbox.interface import Sandbox
from skillvigil.sandbox.no_sandbox import NoSandbox
from skillvigil.sandbox.repo_snapshot import RepoSnapshot, SkillSetup, scratch_folder
from skillvigil.sandbox.setup_commands import run_setup

_SKILLS_PER_CORE = 3  # a script that hangs leaves its core idle


def add_script_findings(
    inspection: Inspection,
    project: Project,
    skills: Sequence[Skill],
    build_subject: Callable[[Skill], LintInput],
    sandbox_flag: str,
) -> Inspection:
    sandbox, notes = _choose_sandbox(sandbox_flag), list(inspection.notes)
    results: dict[str, ScriptResults] = {}

    async def check_one(skill: Skill) -> None:
        variables = project.settings_of(skill).env.set
        results[skill.path] = await check_scripts(build_subject(skill), snapshot, variables)

    async def check_all() -> None:
        try:
            await run_setup(snapshot)
        except EnvironmentFault as error:
            notes.append(f"scripts were started without their `setup`: {error}")
        await run_parallel(skills, _SKILLS_PER_CORE * (os.cpu_count() or 1), check_one)

    with scratch_folder() as scratch:
        snapshot = _make_snapshot(project, skills, sandbox, scratch / "lint")
        if skills and not run_until_stopped(check_all()):
            raise KeyboardInterrupt
    problem = next(filter(None, (result.why_no_sandbox for result in results.values())), None)
    if problem and not any(result.tried for result in results.values()):
        raise EnvironmentFault(f"no script could be started: {problem}")
    if sandbox.warning:
        notes.append("No sandbox: the scripts could use the network, and read and change your files.")
    return _merge(replace(inspection, notes=tuple(notes)), results)


def _choose_sandbox(flag: str) -> Sandbox:
    if flag == "none":
        return NoSandbox()
    if problem := why_bwrap_unusable():
        raise EnvironmentFault(
            f"--run-scripts needs a sandbox, but {problem}. If you trust the scripts, add --sandbox none."
        )
    return Bubblewrap()


def _make_snapshot(
    project: Project, skills: Sequence[Skill], sandbox: Sandbox, scratch: Path
) -> RepoSnapshot:
    settings = ((skill, project.settings_of(skill)) for skill in skills)
    setups = {
        skill.folder: SkillSetup(skill.name, own.setup, own.env.set) for skill, own in settings if own.setup
    }
    mask = Masker(label_secrets(project.settings, os.environ))
    source = replace(describe_project(project), setups=setups, programs=frozenset([STARTER]))
    return make_snapshot(project.settings, scratch, source, sandbox, os.environ, mask)


def _merge(inspection: Inspection, results: dict[str, ScriptResults]) -> Inspection:
    skills = tuple(
        replace(skill, findings=sort_findings((*skill.findings, *_limited(results[skill.path].findings))))
        for skill in inspection.skills
    )
    in_order = [results[skill.path] for skill in skills]
    not_tried = sum((result.not_tried for result in in_order), Counter[str]())
    totals = ScriptTotals(sum(result.tried for result in in_order), dict(sorted(not_tried.items())))
    notes = (*inspection.notes, *(note for result in in_order for note in result.notes))
    return replace(inspection, skills=skills, notes=notes, scripts=totals)


def _limited(findings: Sequence[Finding]) -> Iterator[Finding]:
    for _, of_one_rule in groupby(sorted(findings, key=lambda f: f.rule.id), lambda f: f.rule.id):
        yield from limit_findings(of_one_rule)
