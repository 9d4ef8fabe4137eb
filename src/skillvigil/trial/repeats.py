"""Decides how many trials a case gets, and combines their outcomes into one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil

from skillvigil.common.domain import Blame, Outcome
from skillvigil.trial.decide_verdict import flaky, untested


@dataclass(frozen=True, slots=True)
class RepeatRule:
    confirm: int = 2
    repeat: int = 1
    pass_threshold: float | None = None  # the share of repeats that must pass

    @property
    def _has_threshold(self) -> bool:
        return self.repeat > 1 and self.pass_threshold is not None

    def wants_another(self, trials: Sequence[Outcome]) -> bool:
        if any(trial.breach for trial in trials):
            return False
        if len(trials) < self.repeat:
            return True
        if self._has_threshold:
            return False
        statuses = {trial.status for trial in trials[: self.repeat]}
        unconfirmed = "fail" in statuses and all(trial.status != "pass" for trial in trials)
        set_aside = [trial.status for trial in trials].count("fail") - len(_agreeing_failures(trials))
        return unconfirmed and len(trials) - set_aside <= self.confirm

    def is_confirming(self, trials: Sequence[Outcome]) -> bool:
        """Whether more trials follow, and none has passed, so that they decide whether the case fails."""
        return self.wants_another(trials) and all(trial.status != "pass" for trial in trials)

    def combine(self, trials: Sequence[Outcome]) -> tuple[Outcome, int]:
        """Returns the case's outcome, and the index of its most representative trial."""
        outcome, shown = combine_trials(trials, self.confirm)
        statuses = [trial.status for trial in trials[: self.repeat]]
        passes, failures = statuses.count("pass"), statuses.count("fail")
        if outcome.breach or self.repeat == 1 or not (passes or (failures and self._has_threshold)):
            return outcome, shown
        if self.pass_threshold is None:
            return (outcome, shown) if failures else (trials[statuses.index("pass")], statuses.index("pass"))
        needed = ceil(self.pass_threshold * self.repeat - 1e-9)
        tally = f"passed {passes} of {self.repeat} repeats, and `pass_threshold` asks for {needed}"
        if passes >= needed:
            return replace(trials[statuses.index("pass")], reason=tally), statuses.index("pass")
        if self.repeat - failures < needed:
            return replace(trials[shown], reason=f"{tally}: {trials[shown].reason}"), shown
        # The repeats that could not be graded would decide it.
        blame, why = _why_ungraded(trial for trial in trials if trial.status in ("error", "skip"))
        return untested(blame, f"{tally}; {why}"), shown


def combine_trials(trials: Sequence[Outcome], confirm: int) -> tuple[Outcome, int]:
    """Like `RepeatRule.combine`, without repeats. A failure needs `confirm` more failures to count."""
    statuses = [trial.status for trial in trials]
    if "fail" not in statuses:
        return trials[0], 0
    # A failure that is blamed on the agent does not confirm that the skill is broken.
    agreeing = _agreeing_failures(trials)
    breaches = [n for n, trial in enumerate(trials) if trial.breach]
    shown = min(breaches or agreeing, key=lambda n: trials[n].blame == "skill")
    failure, failures = trials[shown], statuses.count("fail")
    if failure.breach:
        return failure, shown
    if "pass" in statuses:
        reason = f"failed {failures} of {len(trials)} trials: {failure.reason}"
        return flaky(failure, reason), shown
    if len(agreeing) > confirm:
        return failure, shown
    blame, why = _why_ungraded(trial for trial in trials if trial.status != "fail")
    reason = f"it failed ({failure.reason}), but that could not be confirmed: {why}"
    return untested(blame, reason, failure.symptom, failure.evidence), shown


def _agreeing_failures(trials: Sequence[Outcome]) -> list[int]:
    """The failures at a host, or the others, whichever are more. One kind does not confirm the other."""
    failed = [n for n, trial in enumerate(trials) if trial.status == "fail"]
    return max([n for n in failed if trials[n].host], [n for n in failed if not trials[n].host], key=len)


def _why_ungraded(ungraded: Iterator[Outcome]) -> tuple[Blame, str]:
    """Returns the blame and the reason for having too few graded trials."""
    other = next(ungraded, untested("environment", "the run or its budget ended first"))
    return other.blame or "environment", other.reason
