"""A case's results in earlier runs, and what a sequence of them shows. Sequences are oldest first."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from skillvigil.records.formats import CaseRecord

MAX_HISTORY = 30
PASSES_IF_IN_DOUBT = 3  # in a row, where a single pass may be chance
UNTESTED_RUNS = 3  # in a row, before a case is reported as untested
# With a judge that is wrong 1 time in 10, a healthy case is flaky three times in a row once in 1,000 runs.
# So where flaky results are common, a streak of them also needs this many failed trials.
_FAILED_TRIALS_IF_NOISY = 8
_NOISY_ONE_IN = 25
_NOISY_AT_LEAST = 3

# A failure blamed on the agent, a failure that only the judge saw, or a skip that a person chose.
Detail = Literal["", "agent", "judge", "chosen"]


class PastRun(NamedTuple):
    at: int  # when its run started, in milliseconds since the epoch
    status: Literal["pass", "fail", "flaky", "error", "skip", "probe"]
    seconds: float
    tokens: int
    failed_trials: int = 0
    detail: Detail = ""

    @property
    def was_tested(self) -> bool:
        return self.status not in ("error", "skip")

    @property
    def is_conclusive(self) -> bool:
        """Whether it showed that the skill works, or that it is broken."""
        return self.status in ("pass", "probe", "fail") and self.detail != "agent"


def past_run(case: CaseRecord, at: int) -> PastRun:
    return PastRun(
        at,
        "probe" if case.via == "probe" and case.status == "pass" else case.status,
        round(case.duration_sec, 1),
        sum(trial.usage.total for trial in case.trials),
        sum(trial.status == "fail" for trial in case.trials),
        _detail(case),
    )


def _detail(case: CaseRecord) -> Detail:
    if case.status != "fail":
        return "chosen" if is_chosen_skip(case) else ""
    return "agent" if case.blame != "skill" else "judge" if only_the_judge_failed(case) else ""


def only_the_judge_failed(case: CaseRecord) -> bool:
    """Whether no command and no check showed the failure, so that a wrong verdict could hide it."""
    judged = case.verdict is not None and case.verdict.verdict == "fail"
    return judged and not (case.exit_code or case.host) and all(check.passed for check in case.checks)


def is_chosen_skip(case: CaseRecord) -> bool:
    """Whether a person chose the skip. The others are for a missing requirement, or are the judge's."""
    return case.status == "skip" and case.skip_kind not in ("requirement", "case")


def trim(runs: Sequence[PastRun]) -> tuple[PastRun, ...]:
    """Keeps the latest runs, and the older ones that say since when the case is failing or untested."""
    if len(runs) < 2:
        return tuple(runs)
    # Hourly probes would push out every other result in a day, so a later pass replaces one.
    pairs = pairwise(runs)
    runs = [*(a for a, b in pairs if a.status != "probe" or b.status not in ("probe", "pass")), runs[-1]]
    if len(runs) <= MAX_HISTORY:
        return tuple(runs)
    anchors = {*find_regression(runs), last_tested(runs), *untested_runs(runs)[:1], *_inconclusive(runs)[:1]}
    return (*(past for past in runs[:-MAX_HISTORY] if past in anchors), *runs[-MAX_HISTORY:])


def find_regression(runs: Iterable[PastRun]) -> tuple[PastRun | None, PastRun | None]:
    """Returns the last pass with an agent, and the first failure after it."""
    passed = failed = None
    for past in runs:
        if past.status in ("pass", "flaky"):
            passed, failed = past, None
        elif past.status == "fail":
            failed = failed or past
    return passed, failed


def last_tested(runs: Sequence[PastRun]) -> PastRun | None:
    return next((past for past in reversed(runs) if past.was_tested), None)


def untested_runs(runs: Sequence[PastRun]) -> list[PastRun]:
    """The errors and skips since the case was last tested."""
    tested = last_tested(runs)
    return [past for past in runs if not tested or past.at > tested.at]


def is_pending(case: CaseRecord, earlier: Sequence[PastRun]) -> bool:
    """Whether the failure may be a short outage: it is a host's or a timeout, and the last test passed."""
    may_be_brief = (
        case.status == "fail" and case.blame == "skill" and (case.host or case.symptom == "timeout")
    )
    last = last_tested(earlier) if may_be_brief else None
    return last is not None and last.status != "fail"


def may_be_probed(runs: Sequence[PastRun], noisy: bool) -> bool:
    """The last full result must be a pass. A probe of an unreliable judge's wrong pass would hide a break."""
    full = [past for past in runs if past.status not in ("probe", "skip")][-PASSES_IF_IN_DOUBT:]
    in_doubt = noisy and any(past.detail == "judge" for past in full)
    return not in_doubt and all(past.status == "pass" for past in full[-1:])


def inconclusive_since(runs: Sequence[PastRun], noisy: bool) -> PastRun | None:
    """The first of the latest runs without a clear result, if there are now enough to report."""
    streak = _inconclusive(runs)
    if len(streak) < UNTESTED_RUNS:
        return None
    rests_on_flaky = any(past.status == "flaky" for past in streak[-UNTESTED_RUNS:])
    if noisy and rests_on_flaky and sum(past.failed_trials for past in streak) < _FAILED_TRIALS_IF_NOISY:
        return None
    return streak[0]


def is_noisy(histories: Iterable[Sequence[PastRun]]) -> bool:
    """Whether healthy cases are often flaky. Only flaky results that a pass followed show that."""
    flaky = total = 0
    for runs in histories:
        statuses = [past.status for past in runs if past.status in ("pass", "flaky")]
        while statuses and statuses[-1] == "flaky":
            statuses.pop()
        flaky, total = flaky + statuses.count("flaky"), total + len(statuses)
    return flaky >= _NOISY_AT_LEAST and flaky * _NOISY_ONE_IN > total


def _inconclusive(runs: Sequence[PastRun]) -> list[PastRun]:
    """The runs since the last clear result, without chosen skips or those of a case that never passed."""
    clear = max((past.at for past in runs if past.is_conclusive), default=-1)
    has_passed = any(past.status in ("pass", "flaky") for past in runs)
    later = (past for past in runs if past.at > clear and past.detail != "chosen")
    return [past for past in later if has_passed or past.status != "skip"]
