"""Runs `setup` commands, and checks programs and services, once before the first trial."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from skillvigil.domain import Case, Outcome, Skill
from skillvigil.engine.crew import Crew
from skillvigil.engine.job import Job
from skillvigil.engine.planning.eligibility import missing_program, without_stubbed
from skillvigil.engine.planning.plan import Plan
from skillvigil.engine.planning.project import Project
from skillvigil.engine.workers import Progress, for_each
from skillvigil.errors import EnvironmentFault
from skillvigil.records.results import Key
from skillvigil.sandbox.setup import run_setup, set_up_skill
from skillvigil.sandbox.stage import Stage
from skillvigil.trial.decide import untested


async def get_ready(
    jobs: Sequence[Job], plan: Plan, stage: Stage, crew: Crew, progress: Progress
) -> dict[Key, Outcome]:
    """Returns the cases that cannot run, each with the reason."""
    if stage.has_setup:
        progress.note("Running setup")
        try:
            await run_setup(stage)
        except EnvironmentFault as error:
            crew.stop(str(error))
            return {}
    await set_up_skills(jobs, stage, plan.project.settings.parallel, progress.note)
    untried = {}
    for job in () if crew.stopped else jobs:
        if blocker := _find_blocker(job, plan.project, stage):
            untried[job.key] = blocker
        elif down := await crew.network.service_down(job.target.settings.services, fresh=False):
            untried[job.key] = untested(down.blame, stage.mask(down.reason))
    return untried


async def set_up_skills(jobs: Sequence[Job], stage: Stage, parallel: int, log: Callable[[str], None]) -> None:
    """Runs the setup of each tested skill and of its oracles. Failures are recorded in `failed_setups`."""
    setups = stage.repository.setups

    async def set_up(folder: Path) -> None:
        log(f"Running the setup of {setups[folder].name}")
        with suppress(EnvironmentFault):
            await set_up_skill(stage, folder)

    folders = dict.fromkeys(skill.folder for job in jobs for skill in (job.target.skill, *_get_oracles(job)))
    done = stage.installed.keys() | stage.failed_setups.keys()
    if pending := [folder for folder in folders if folder in setups and folder not in done]:
        await for_each(pending, parallel, set_up)


def missing_after_setup(
    skill: Skill, cases: Sequence[Case], project: Project, stage: Stage
) -> Outcome | None:
    """Checks for required programs again, since planning assumed that `setup` would install them."""
    if not (stage.has_setup or skill.folder in stage.installed):
        return None
    needs = without_stubbed(project.needs_of(skill), cases)
    return missing_program(needs, lambda name: stage.has_program(name, skill.folder))


def _find_blocker(job: Job, project: Project, stage: Stage) -> Outcome | None:
    for skill in (job.target.skill, *_get_oracles(job)):
        if failure := stage.failed_setups.get(skill.folder):
            return untested("environment", stage.mask(failure))
    if skip := missing_after_setup(job.target.skill, job.target.cases, project, stage):
        return skip
    for skill in _get_oracles(job):
        if skip := missing_after_setup(skill, (), project, stage):
            return untested("environment", f"the test skill {skill.name} cannot run: {skip.reason}")
    return None


def _get_oracles(job: Job) -> list[Skill]:
    return [oracle.skill for oracle in job.case.oracles.values()]
