"""Decides the order of the cases, how many trials each gets, and which trials wait."""

from skillvigil.engine.job import Job
from skillvigil.planning.plan import Plan
from skillvigil.trial.failing_host import may_hide_a_host_failure
from skillvigil.trial.repeats import RepeatRule
from skillvigil.trial.result import TrialResult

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


def may_be_brief(result: TrialResult) -> bool:
    """Whether the trial's failure may pass by itself, so that trying again at once would prove little."""
    outcome = result.outcome
    if outcome.status != "fail":
        return False
    is_transient = bool(outcome.host) or outcome.symptom == "timeout"
    return is_transient or may_hide_a_host_failure(result.transcript, result.evidence)
