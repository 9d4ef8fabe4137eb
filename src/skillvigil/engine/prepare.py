"""Runs `setup` commands, and checks programs and services, once before the first trial."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from skillvigil.common.domain import Case, Outcome, Skill
from skillvigil.common.errors import EnvironmentFault
from skillvigil.engine.job import Job
from skillvigil.engine.run_context import RunContext
from skillvigil.engine.workers import Progress, run_parallel
from skillvigil.planning.eligibility import missing_program, without_stubbed
from skillvigil.planning.plan import Plan
from skillvigil.planning.project import Project
from skillvigil.records.assemble_results import CaseKey
from skillvigil.sandbox.repo_snapshot import RepoSnapshot
from skillvigil.sandbox.setup_commands import run_setup, set_up_skill
from skillvigil.trial.decide_verdict import skipped, untested


async def prepare_jobs(
    jobs: Sequence[Job], plan: Plan, snapshot: RepoSnapshot, run_context: RunContext, progress: Progress
) -> dict[CaseKey, Outcome]:
    """Returns the cases that cannot run, each with the reason."""
    if snapshot.has_setup:
        progress.note("Running setup")
        try:
            await run_setup(snapshot)
        except EnvironmentFault as error:
            run_context.stop(str(error))
            return {}
    await set_up_skills(jobs, snapshot, plan.project.settings.parallel, progress.note)
    untried = {}
    for job in () if run_context.stopped else jobs:
        if blocker := _find_blocker(job, plan.project, snapshot):
            untried[job.key] = blocker
        elif not job.case.network.reaches_hosts:
            continue
        elif down := await run_context.network.find_outage(job.target.settings.services, fresh=False):
            untried[job.key] = untested(down.blame, snapshot.mask(down.reason))
    intercepted = [job for job in jobs if job.case.network.is_intercepted and job.key not in untried]
    try:
        if intercepted and not run_context.stopped:
            await run_context.open_interceptor(progress.note)
    except EnvironmentFault as error:
        untried |= {job.key: untested("environment", snapshot.mask(str(error))) for job in intercepted}
    return untried


async def set_up_skills(
    jobs: Sequence[Job], snapshot: RepoSnapshot, parallel: int, log: Callable[[str], None]
) -> None:
    """Runs the setup of each tested skill and of its oracles. Failures are recorded in `failed_setups`."""
    setups = snapshot.source.setups

    async def set_up(folder: Path) -> None:
        log(f"Running the setup of {setups[folder].name}")
        with suppress(EnvironmentFault):
            await set_up_skill(snapshot, folder)

    folders = dict.fromkeys(skill.folder for job in jobs for skill in (job.target.skill, *_get_oracles(job)))
    done = snapshot.setup_results.keys() | snapshot.failed_setups.keys()
    if pending := [folder for folder in folders if folder in setups and folder not in done]:
        await run_parallel(pending, parallel, set_up)


def missing_after_setup(
    skill: Skill, cases: Sequence[Case], project: Project, snapshot: RepoSnapshot
) -> Outcome | None:
    """Checks for required programs again, since planning assumed that `setup` would install them."""
    if not (snapshot.has_setup or skill.folder in snapshot.setup_results):
        return None
    needs = without_stubbed(project.requirements_of(skill), cases)
    return missing_program(needs, lambda name: snapshot.has_program_on_path(name, skill.folder))


def _find_blocker(job: Job, project: Project, snapshot: RepoSnapshot) -> Outcome | None:
    networks = [job.case.network, *(oracle.network for oracle in job.case.oracles.values())]
    if not (snapshot.sandboxed or all(network.is_open for network in networks)):
        return skipped("requirement", "needs the sandbox, which alone can close a trial's network")
    for skill in (job.target.skill, *_get_oracles(job)):
        if failure := snapshot.failed_setups.get(skill.folder):
            return untested("environment", snapshot.mask(failure))
    if skip := missing_after_setup(job.target.skill, job.target.cases, project, snapshot):
        return skip
    for skill in _get_oracles(job):
        if skip := missing_after_setup(skill, (), project, snapshot):
            return untested("environment", f"the test skill {skill.name} cannot run: {skip.reason}")
    return None


def _get_oracles(job: Job) -> list[Skill]:
    return [oracle.skill for oracle in job.case.oracles.values()]
