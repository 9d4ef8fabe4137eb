"""Decides the order of the cases and how many trials each gets."""

from skillvigil.engine.job import Job
from skillvigil.planning.plan import Plan
from skillvigil.trial.repeats import RepeatRule

# An agent with a 10% error rate fails 3 trials in a row once in 1,000 runs, and 5 once in 100,000.
_EXTRA_TRIALS_IF_FLAKY = 2


def list_jobs(plan: Plan) -> list[Job]:
    settings, state = plan.project.settings, plan.state
    agents = dict.fromkeys(settings.agent)
    jobs = [Job(t, case, agent) for t in plan.targets for case in t.runnable for agent in agents]
    if state and (settings.max_trials, settings.max_tokens) != (None, None):
        jobs.sort(key=lambda job: state.history_of(job.key).last_tested)
    return jobs


def rule_for(job: Job, plan: Plan) -> RepeatRule:
    settings = plan.project.settings
    confirm = settings.confirm
    if confirm > 0 and plan.state is not None and plan.state.history_of(job.key).was_flaky:
        confirm += _EXTRA_TRIALS_IF_FLAKY
    return RepeatRule(confirm, settings.repeat, job.target.settings.pass_threshold)
