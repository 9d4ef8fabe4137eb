"""The skill checks of `doctor`: `expose`, required programs and variables, and a trial run of `setup`."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib.util import find_spec

from skillvigil.common.domain import Outcome
from skillvigil.common.errors import EnvironmentFault
from skillvigil.common.text import cut_middle, pluralize
from skillvigil.doctor.machine_checks import Diagnosis
from skillvigil.engine.prepare import missing_after_setup, set_up_skills
from skillvigil.engine.schedule import list_jobs
from skillvigil.engine.visible_files import describe_repository, make_snapshot
from skillvigil.engine.workers import run_until_stopped
from skillvigil.planning.eligibility import (
    Machine,
    missing_source,
    missing_variable,
    unsupported_platform,
    without_stubbed,
)
from skillvigil.planning.plan import Plan, Target, describe_machine, make_plan
from skillvigil.planning.project import Project
from skillvigil.planning.secrets import build_masker
from skillvigil.planning.selection import Selection
from skillvigil.sandbox.choose_sandbox import choose_sandbox
from skillvigil.sandbox.exposed_folders import expand_path, why_not_exposable
from skillvigil.sandbox.repo_snapshot import RepoSnapshot, scratch_folder
from skillvigil.sandbox.setup_commands import run_setup

_Skips = dict[str, Outcome | None]  # by skill path
_INSTALL_FIX = "install it on this machine, or add a `setup` command that installs it with pip, npm or cargo"
_SETUP_FIX = "change the command; it runs with no keys and no sudo, so install system packages before the run"


def check_requirements(project: Project, environ: Mapping[str, str]) -> Iterator[Diagnosis]:
    exposed = {entry: _check_exposed(entry, project) for entry in project.settings.expose}
    yield from exposed.values()
    usable = tuple(entry for entry, diagnosis in exposed.items() if diagnosis.level == "ok")
    project = replace(project, settings=project.settings.model_copy(update={"expose": usable}))
    plan = make_plan(project, Selection(), environ)
    skips = {target.skill.path: target.facts.skip for target in plan.targets}
    if project.settings.setup or any(map(_has_setup, plan.targets)):
        yield from _check_setups(plan, environ, skips)
    yield from _report_unmet(plan, environ, skips)
    setups = (case.mcp for target in plan.targets for case in target.runnable if case.mcp)
    if any(server.is_required for setup in setups for server in setup.servers) and not find_spec("mcp"):
        finding = "the `mcp` extra is missing, so no MCP server can start"
        yield Diagnosis("FAIL", "mcp", finding, "in a clone of skillvigil, pip install '.[mcp]'")


def _has_setup(target: Target) -> bool:
    oracles = (oracle for case in target.cases for oracle in case.oracles.values())
    return bool(target.settings.setup) or any(oracle.setup for oracle in oracles)


def _check_exposed(entry: str, project: Project) -> Diagnosis:
    if why := why_not_exposable(entry, project.checkout.root, project.credential_files):
        return Diagnosis("FAIL", "expose", f"{entry} {why}", "take it out of `expose`, or narrow it")
    if not os.access(expand_path(entry), os.R_OK):
        return Diagnosis("note", "expose", f"{entry} is not there to read", "create it before the run")
    return Diagnosis("ok", "expose", f"trials can read {entry}")


def _check_setups(plan: Plan, environ: Mapping[str, str], skips: _Skips) -> Iterator[Diagnosis]:
    """Runs the setups, and adds to `skips` the skills that still lack a program afterwards."""
    settings, mask = plan.project.settings, build_masker(plan, environ)
    try:
        with scratch_folder() as scratch:
            sandbox, source = choose_sandbox(settings.sandbox), describe_repository(plan)
            snapshot = make_snapshot(settings, scratch / "snapshot", source, sandbox, environ, mask)
            if not run_until_stopped(_run_setups(plan, snapshot)):
                raise KeyboardInterrupt
            for target in plan.targets:
                skill = target.skill
                if target.runnable and skill.folder not in snapshot.failed_setups:
                    skips[skill.path] = missing_after_setup(skill, target.cases, plan.project, snapshot)
    except EnvironmentFault as error:
        yield _setup_failure(mask(str(error)))
        return
    if snapshot.has_setup:
        yield Diagnosis("ok", "setup", "the run's commands work")
    if count := len(snapshot.setup_results):
        yield Diagnosis("ok", "setup", f"the commands of {pluralize(count, 'skill')} work")
    yield from (_setup_failure(mask(failure)) for failure in sorted(snapshot.failed_setups.values()))


async def _run_setups(plan: Plan, snapshot: RepoSnapshot) -> None:
    await run_setup(snapshot)
    await set_up_skills(list_jobs(plan), snapshot, plan.project.settings.parallel, lambda _: None)


def _setup_failure(failure: str) -> Diagnosis:
    return Diagnosis("FAIL", "setup", cut_middle(failure, 560), _SETUP_FIX)


def _report_unmet(plan: Plan, environ: Mapping[str, str], skips: _Skips) -> Iterator[Diagnosis]:
    """Yields one diagnosis for each cause, however many skills share it."""
    project, machine = plan.project, describe_machine(plan.project.settings, environ)
    skipped: dict[tuple[str, str], list[str]] = defaultdict(list)
    met = 0
    for target in plan.targets:
        skip, needs = (
            skips[target.skill.path],
            without_stubbed(project.requirements_of(target.skill), target.cases),
        )
        if not skip:
            met += bool(needs.programs or needs.any_program or target.secrets)
        elif skip.skip_kind == "requirement":
            skipped[skip.reason, _pick_remedy(skip, target, project, machine)].append(target.skill.name)
    if met:
        yield Diagnosis(
            "ok", "requires", f"the programs and variables of {pluralize(met, 'skill')} are there"
        )
    for (reason, remedy), names in skipped.items():
        who = ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
        yield Diagnosis("note", "requires", f"{who} will be skipped: {reason}", remedy)


def _pick_remedy(skip: Outcome, target: Target, project: Project, machine: Machine) -> str:
    needs, override = project.requirements_of(target.skill), project.override_of(target.skill)
    if skip == missing_source(target.settings, machine):
        return "set that variable to a key of the skill's own; in the Action, as a line of `skill-env`"
    if skip == missing_variable(needs, target.settings, override, machine):
        return "set the variable, and grant it under `env` in skillvigil.yml"
    has_own_remedy = skip in target.without_servers.values()
    return "" if has_own_remedy or skip == unsupported_platform(needs, machine) else _INSTALL_FIX
