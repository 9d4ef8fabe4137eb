"""The skill checks of `doctor`: `expose`, required programs and variables, and a trial run of `setup`."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from skillvigil.domain import Outcome
from skillvigil.engine.inspecting.checkup import Diagnosis
from skillvigil.engine.planning.eligibility import (
    Machine,
    missing_source,
    missing_variable,
    unsupported,
    without_stubbed,
)
from skillvigil.engine.planning.plan import Plan, Target, machine_of, make_plan
from skillvigil.engine.planning.project import Project
from skillvigil.engine.planning.selection import Selection
from skillvigil.engine.readiness import missing_after_setup, set_up_skills
from skillvigil.engine.schedule import jobs_of
from skillvigil.engine.secrets import masker_for
from skillvigil.engine.staging import repository_for, stage_for
from skillvigil.engine.workers import run_until_stopped
from skillvigil.errors import EnvironmentFault
from skillvigil.sandbox.exposure import expanded, refusal
from skillvigil.sandbox.kinds import choose_sandbox
from skillvigil.sandbox.setup import run_setup
from skillvigil.sandbox.stage import Stage, scratch_folder
from skillvigil.text import count, cut_middle

_Skips = dict[str, Outcome | None]  # by skill path
_INSTALL_FIX = "install it on this machine, or add a `setup` command that installs it with pip, npm or cargo"
_SETUP_FIX = "change the command; it runs with no keys and no sudo, so install system packages before the run"


def examine_requirements(project: Project, environ: Mapping[str, str]) -> Iterator[Diagnosis]:
    exposed = {entry: _check_exposed(entry, project) for entry in project.settings.expose}
    yield from exposed.values()
    usable = tuple(entry for entry, diagnosis in exposed.items() if diagnosis.level == "ok")
    project = replace(project, settings=project.settings.model_copy(update={"expose": usable}))
    plan = make_plan(project, Selection(), environ)
    skips = {target.skill.path: target.facts.skip for target in plan.targets}
    if project.settings.setup or any(map(_has_setup, plan.targets)):
        yield from _check_setups(plan, environ, skips)
    yield from _report_unmet(plan, environ, skips)


def _has_setup(target: Target) -> bool:
    oracles = (oracle for case in target.cases for oracle in case.oracles.values())
    return bool(target.settings.setup) or any(oracle.setup for oracle in oracles)


def _check_exposed(entry: str, project: Project) -> Diagnosis:
    if why := refusal(entry, project.checkout.root, project.credential_files):
        return Diagnosis("FAIL", "expose", f"{entry} {why}", "take it out of `expose`, or narrow it")
    if not os.access(expanded(entry), os.R_OK):
        return Diagnosis("note", "expose", f"{entry} is not there to read", "create it before the run")
    return Diagnosis("ok", "expose", f"trials can read {entry}")


def _check_setups(plan: Plan, environ: Mapping[str, str], skips: _Skips) -> Iterator[Diagnosis]:
    """Runs the setups, and adds to `skips` the skills that still lack a program afterwards."""
    settings, mask = plan.project.settings, masker_for(plan, environ)
    try:
        with scratch_folder() as scratch:
            sandbox = choose_sandbox(settings.sandbox)
            stage = stage_for(settings, scratch / "stage", repository_for(plan), sandbox, environ, mask)
            if not run_until_stopped(_run_setups(plan, stage)):
                raise KeyboardInterrupt
            for target in plan.targets:
                skill = target.skill
                if target.runnable and skill.folder not in stage.failed_setups:
                    skips[skill.path] = missing_after_setup(skill, target.cases, plan.project, stage)
    except EnvironmentFault as error:
        yield _setup_failure(mask(str(error)))
        return
    if stage.has_setup:
        yield Diagnosis("ok", "setup", "the run's commands work")
    if stage.installed:
        yield Diagnosis("ok", "setup", f"the commands of {count(len(stage.installed), 'skill')} work")
    yield from (_setup_failure(mask(failure)) for failure in sorted(stage.failed_setups.values()))


async def _run_setups(plan: Plan, stage: Stage) -> None:
    await run_setup(stage)
    await set_up_skills(jobs_of(plan), stage, plan.project.settings.parallel, lambda _: None)


def _setup_failure(failure: str) -> Diagnosis:
    return Diagnosis("FAIL", "setup", cut_middle(failure, 560), _SETUP_FIX)


def _report_unmet(plan: Plan, environ: Mapping[str, str], skips: _Skips) -> Iterator[Diagnosis]:
    """Yields one diagnosis for each cause, however many skills share it."""
    project, machine = plan.project, machine_of(plan.project.settings, environ)
    skipped: dict[tuple[str, str], list[str]] = defaultdict(list)
    met = 0
    for target in plan.targets:
        skip, needs = skips[target.skill.path], without_stubbed(project.needs_of(target.skill), target.cases)
        if not skip:
            met += bool(needs.programs or needs.any_program or target.secrets)
        elif skip.skip_kind == "requirement":
            skipped[skip.reason, _pick_remedy(skip, target, project, machine)].append(target.skill.name)
    if met:
        yield Diagnosis("ok", "requires", f"the programs and variables of {count(met, 'skill')} are there")
    for (reason, remedy), names in skipped.items():
        who = ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
        yield Diagnosis("note", "requires", f"{who} will be skipped: {reason}", remedy)


def _pick_remedy(skip: Outcome, target: Target, project: Project, machine: Machine) -> str:
    needs, override = project.needs_of(target.skill), project.override_of(target.skill)
    if skip == missing_source(target.settings, machine):
        return "set that variable to a key of the skill's own; in the Action, as a line of `skill-env`"
    if skip == missing_variable(needs, target.settings, override, machine):
        return "set the variable, and grant it under `env` in skillvigil.yml"
    return "" if skip == unsupported(needs, machine) else _INSTALL_FIX
