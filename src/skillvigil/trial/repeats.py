"""Decides how many trials a case gets, and combines their outcomes into one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil

from skillvigil.common.domain import Blame, Outcome
from skillvigil.trial.decide_verdict import flaky, untested

_MAX_VOTE_ROUNDS = 3  # a vote ends after this many times the trials that a failure needs


@dataclass(frozen=True, slots=True)
class RepeatRule:
    confirm: int = 2
    repeat: int = 1
    pass_threshold: float | None = None  # the share of repeats that must pass
    extra: int = 0  # more confirmations, where healthy cases are known to fail by chance
    doubts_a_pass: bool = False  # one pass is not enough, so the trials vote
    doubts_the_judge: bool = False  # it passed a sign of trouble, so a pass needs the extra trials too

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
        if self._is_vote(trials):
            lead, needed = _lead_of_passes(trials), self._confirmations(trials) + 1
            to_pass = self.confirm + 1 + (self.extra if self.doubts_the_judge else 0)
            return -needed < lead < to_pass and len(trials) < _MAX_VOTE_ROUNDS * needed
        statuses = {trial.status for trial in trials[: self.repeat]}
        unconfirmed = "fail" in statuses and all(trial.status != "pass" for trial in trials)
        return unconfirmed and -_lead_of_passes(trials) <= self._confirmations(trials)

    def is_confirming(self, trials: Sequence[Outcome]) -> bool:
        """Whether more trials follow, which can still make the case fail."""
        has_passed = any(trial.status == "pass" for trial in trials)
        return self.wants_another(trials) and (self._is_vote(trials) or not has_passed)

    def combine(self, trials: Sequence[Outcome]) -> tuple[Outcome, int]:
        """Returns the case's outcome, and the index of its most representative trial."""
        if self._is_vote(trials) and not any(trial.breach for trial in trials):
            return _count_votes(trials, self._confirmations(trials))
        outcome, shown = combine_trials(trials, self._confirmations(trials))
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

    def _confirmations(self, trials: Sequence[Outcome]) -> int:
        """No slip of the agent's or the judge's makes a host fail, so that needs no extra trials."""
        at_host = any(trials[n].host for n in _agreeing_failures(trials))
        return self.confirm + (0 if at_host else self.extra)

    def _is_vote(self, trials: Sequence[Outcome]) -> bool:
        """A pass that only an extra trial gave is in doubt too, or extra trials would hide real breaks."""
        statuses = [trial.status for trial in trials]
        if self.repeat > 1 or not self.confirm or "pass" not in statuses:
            return False
        before = _agreeing_failures(trials[: statuses.index("pass")])
        return self.doubts_a_pass or self.doubts_the_judge or len(before) > self.confirm


def _lead_of_passes(trials: Sequence[Outcome]) -> int:
    """The passes, less the failures that agree and the trials that were not graded."""
    statuses = [trial.status for trial in trials]
    ungraded = statuses.count("error") + statuses.count("skip")
    return statuses.count("pass") - len(_agreeing_failures(trials)) - ungraded


def _count_votes(trials: Sequence[Outcome], confirm: int) -> tuple[Outcome, int]:
    statuses = [trial.status for trial in trials]
    if len(_agreeing_failures(trials)) - statuses.count("pass") > confirm:
        shown = _failure_to_show(trials)
        return trials[shown], shown
    if statuses[0] == "pass" and _lead_of_passes(trials) > 0:
        shown = len(statuses) - 1 - statuses[::-1].index("pass")  # the first pass was the one in doubt
        return trials[shown], shown
    if "fail" in statuses:
        return combine_trials(trials, confirm)
    shown = next(n for n, status in enumerate(statuses) if status != "pass")
    return trials[shown], shown


def combine_trials(trials: Sequence[Outcome], confirm: int) -> tuple[Outcome, int]:
    """Like `RepeatRule.combine`, without repeats. A failure needs `confirm` more failures to count."""
    statuses = [trial.status for trial in trials]
    if "fail" not in statuses:
        return trials[0], 0
    shown = _failure_to_show(trials)
    failure, failures = trials[shown], statuses.count("fail")
    if failure.breach:
        return failure, shown
    if "pass" in statuses:
        reason = f"failed {failures} of {len(trials)} trials: {failure.reason}"
        return flaky(failure, reason), shown
    if len(_agreeing_failures(trials)) > confirm:
        return failure, shown
    blame, why = _why_ungraded(trial for trial in trials if trial.status != "fail")
    reason = f"it failed ({failure.reason}), but that could not be confirmed: {why}"
    return untested(blame, reason, failure.symptom, failure.evidence), shown


def _failure_to_show(trials: Sequence[Outcome]) -> int:
    """A failure that is blamed on the agent does not confirm that the skill is broken."""
    breaches = [n for n, trial in enumerate(trials) if trial.breach]
    return min(breaches or _agreeing_failures(trials), key=lambda n: trials[n].blame == "skill")


def _agreeing_failures(trials: Sequence[Outcome]) -> list[int]:
    """The failures at a host, or the others, whichever are more. One kind does not confirm the other."""
    failed = [n for n, trial in enumerate(trials) if trial.status == "fail"]
    return max([n for n in failed if trials[n].host], [n for n in failed if not trials[n].host], key=len)


def _why_ungraded(ungraded: Iterator[Outcome]) -> tuple[Blame, str]:
    """Returns the blame and the reason for having too few graded trials."""
    other = next(ungraded, untested("environment", "the run or its budget ended first"))
    return other.blame or "environment", other.reason
