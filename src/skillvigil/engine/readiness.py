"""What is done once before the first trial: `setup`, and a look at programs and services."""

from collections.abc import Sequence

from skillvigil.domain import Outcome, untested
from skillvigil.engine.crew import Crew
from skillvigil.engine.job import Job
from skillvigil.engine.planning.eligibility import missing_program, without_stubbed
from skillvigil.engine.planning.plan import Plan
from skillvigil.engine.workers import Progress
from skillvigil.errors import EnvironmentFault
from skillvigil.records.results import Key
from skillvigil.sandbox.setup import run_setup
from skillvigil.sandbox.stage import Stage


async def get_ready(
    jobs: Sequence[Job], plan: Plan, stage: Stage, crew: Crew, progress: Progress
) -> dict[Key, Outcome]:
    """Returns the cases that cannot be tried, each with the reason."""
    settings = plan.project.settings
    if settings.setup:
        progress.note("Running setup")
        try:
            await run_setup(stage, settings.setup, settings.setup_timeout)
        except EnvironmentFault as error:
            crew.stop(str(error))
    untried = {}
    for job in () if crew.stopped else jobs:
        needs = without_stubbed(job.target.skill.needs, job.target.cases)
        if settings.setup and (skip := missing_program(needs, stage.has_program)):
            untried[job.key] = skip
        elif down := await crew.network.service_down(job.target.settings.services, fresh=False):
            untried[job.key] = untested(down.blame, stage.mask(down.reason))
    return untried
