"""Decides the order of the cases, how many trials each gets, and which trials wait."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from skillvigil.engine.job import Job
from skillvigil.planning.plan import Plan
from skillvigil.records import past_runs
from skillvigil.records.formats import CaseRecord, TrialRecord
from skillvigil.records.history import CaseHistory
from skillvigil.trial.failing_host import may_hide_a_host_failure
from skillvigil.trial.repeats import RepeatRule
from skillvigil.trial.result import TrialResult

# An agent with a 10% error rate fails 3 trials in a row once in 1,000 runs, and 5 once in 100,000.
_EXTRA_TRIALS_IF_FLAKY = 2
# If the judge is wrong as often, 5 in a row still fail once in 4,000 runs.
_EXTRA_TRIALS_IF_NOISY = 3
_NOISY_AT_LEAST, _NOISY_ONE_IN = 3, 25


def list_jobs(plan: Plan) -> list[Job]:
    settings, state = plan.project.settings, plan.state
    agents = dict.fromkeys(settings.agent)
    jobs = [Job(t, case, agent) for t in plan.targets for case in t.runnable for agent in agents]
    if state and settings.has_budget:
        jobs.sort(key=lambda job: state.history_of(job.key).last_tested)
    return jobs


def is_noisy(plan: Plan, finished: Iterable[CaseRecord] = ()) -> bool:
    """Whether the repository's cases are often flaky, in its history and among this run's `finished` ones."""
    if not plan.state:
        return False
    statuses = Counter[str](
        past.status for _, history in plan.state.iter_histories() for past in history.past
    )
    statuses.update(case.status for case in finished if case.via == "agent")
    flaky = statuses["flaky"]
    return flaky >= _NOISY_AT_LEAST and flaky * _NOISY_ONE_IN > flaky + statuses["pass"]


def rule_for(job: Job, plan: Plan, noisy: bool) -> RepeatRule:
    settings = plan.project.settings
    rule = RepeatRule(settings.confirm, settings.repeat, job.target.settings.pass_threshold)
    history = plan.state.history_of(job.key) if plan.state else CaseHistory()
    if not (settings.confirm and (noisy or history.was_flaky)):
        return rule
    last = past_runs.last_tested(history.past)
    extra = _EXTRA_TRIALS_IF_NOISY if noisy else _EXTRA_TRIALS_IF_FLAKY
    # Where results vary, one lucky pass must not close the issue of a skill that is still broken.
    return replace(rule, extra=extra, doubts_a_pass=last is not None and last.status == "fail")


def is_doubtful_pass(trial: TrialRecord, history: CaseHistory) -> bool:
    """Whether the judge passed an output with a sign of trouble that the case's last pass did not have."""
    has_new_sign = not set(trial.trouble_signs) <= set(history.trouble_signs)
    return trial.outcome.status == "pass" and trial.verdict is not None and has_new_sign


def may_be_brief(result: TrialResult) -> bool:
    """Whether the trial's failure may pass by itself, so that trying again at once would prove little."""
    outcome = result.outcome
    if outcome.status != "fail":
        return False
    is_transient = bool(outcome.host) or outcome.symptom == "timeout"
    return is_transient or may_hide_a_host_failure(result.transcript, result.evidence)
