"""How many trials a case gets, and what they add up to. Pure."""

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
    def _by_share(self) -> bool:
        return self.repeat > 1 and self.pass_threshold is not None

    def wants_another(self, trials: Sequence[Outcome]) -> bool:
        if any(trial.breach for trial in trials):
            return False
        if len(trials) < self.repeat:
            return True
        if self._by_share:
            return False
        statuses = {trial.status for trial in trials[: self.repeat]}
        unconfirmed = "fail" in statuses and all(trial.status != "pass" for trial in trials)
        return unconfirmed and len(trials) <= self.confirm

    def combine(self, trials: Sequence[Outcome]) -> tuple[Outcome, int]:
        """The case's outcome, and which of its trials shows it best."""
        outcome, shown = combine_trials(trials, self.confirm)
        statuses = [trial.status for trial in trials[: self.repeat]]
        passes, failures = statuses.count("pass"), statuses.count("fail")
        if outcome.breach or self.repeat == 1 or not (passes or (failures and self._by_share)):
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
        blame, why = _obstacle(trial for trial in trials if trial.status in ("error", "skip"))
        return untested(blame, f"{tally}; {why}"), shown


def combine_trials(trials: Sequence[Outcome], confirm: int) -> tuple[Outcome, int]:
    """A case's outcome, and which of its trials shows it best."""
    statuses = [trial.status for trial in trials]
    if "fail" not in statuses:
        return trials[0], 0
    # A failure that was the agent's confirms nothing against the skill.
    failed = [n for n, status in enumerate(statuses) if status == "fail"]
    shown = min(failed, key=lambda n: (not trials[n].breach, trials[n].blame == "skill"))
    failure, failures = trials[shown], statuses.count("fail")
    if failure.breach:
        return failure, shown
    if "pass" in statuses:
        reason = f"failed {failures} of {len(trials)} trials: {failure.reason}"
        return flaky(failure, reason), shown
    if failures > confirm:
        return failure, shown
    blame, why = _obstacle(trial for trial in trials if trial.status != "fail")
    reason = f"it failed ({failure.reason}), but that could not be confirmed: {why}"
    return untested(blame, reason, failure.symptom, failure.evidence), shown


def _obstacle(ungraded: Iterator[Outcome]) -> tuple[Blame, str]:
    """Why there are too few graded trials."""
    other = next(ungraded, untested("environment", "the run or its budget ended first"))
    return other.blame or "environment", other.reason
