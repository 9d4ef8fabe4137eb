"""In which order cases run, and how many trials each gets. Pure."""

from skillvigil.engine.job import Job
from skillvigil.engine.planning.plan import Plan
from skillvigil.trial.repeats import Rule

# An agent that slips one time in ten fails three trials in a row once in 1,000, and five once in 100,000.
MORE_IF_FLAKY = 2


def jobs_of(plan: Plan) -> list[Job]:
    settings, state = plan.project.settings, plan.state
    agents = dict.fromkeys(settings.agent)
    jobs = [
        Job(target, case, agent) for target in plan.targets for case in target.runnable for agent in agents
    ]
    if state and (settings.max_trials, settings.max_tokens) != (None, None):
        jobs.sort(key=lambda job: state.of(job.key).last_tested)
    return jobs


def rule_for(job: Job, plan: Plan) -> Rule:
    settings = plan.project.settings
    doubted = settings.confirm > 0 and plan.state is not None and plan.state.of(job.key).was_flaky
    return Rule(
        settings.confirm + MORE_IF_FLAKY * doubted, settings.repeat, job.target.settings.pass_threshold
    )
