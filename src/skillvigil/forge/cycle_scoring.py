"""Scores one write-and-test cycle, lists its errors, and decides when the loop stops."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from skillvigil.records.formats import CaseRecord

StopReason = Literal["passed", "same-error", "max-cycles", "budget", "no-tester", "no-change"]
CycleError = tuple[str, str, str]  # case, check, diff type

SAME_ERROR_LIMIT = 3
OUT_OF_CALLS = "the calls ran out; run it again with a higher --max-calls to go on"


def collect_errors(cases: Sequence[CaseRecord]) -> frozenset[CycleError]:
    return frozenset(error for case in cases if case.status != "pass" for error in _case_errors(case))


def _case_errors(case: CaseRecord) -> Iterator[CycleError]:
    failed = [check for check in case.checks if not check.passed]
    for check in failed:
        kinds = {diff.type for diff in check.diffs if diff.severity != "info"}
        fallback = "no-answer" if check.cannot_run else "failed"
        yield from ((case.id, check.id, kind) for kind in kinds or [fallback])
    if not failed:
        yield case.id, "judge" if case.verdict else case.status, case.symptom


def reason_to_stop(
    history: Sequence[frozenset[CycleError]], max_cycles: int
) -> tuple[StopReason, str] | None:
    """`history` holds the errors of each cycle so far. The last cycle must have failed."""
    seen = Counter(error for errors in history for error in errors)
    if repeated := sorted(error for error, times in seen.items() if times >= SAME_ERROR_LIMIT):
        return "same-error", f"the same error came {SAME_ERROR_LIMIT} times: {' / '.join(repeated[0])}"
    if len(history) >= max_cycles:
        return "max-cycles", f"nothing passed within --max-cycles {max_cycles}"
    return None


def _case_score(case: CaseRecord) -> float:
    return min((c.score for c in case.checks if c.score is not None), default=float(case.status == "pass"))


def mean_score(cases: Sequence[CaseRecord]) -> float:
    return round(sum(map(_case_score, cases)) / len(cases), 4) if cases else 0.0


def ranking_key(cases: Sequence[CaseRecord]) -> tuple[int, float, int]:
    """A sort key, higher is better: cases passed, then the score, then fewer diffs."""
    passed = sum(case.status == "pass" for case in cases)
    unanswered = 1000 * sum(case.status in ("error", "skip") for case in cases)
    return passed, mean_score(cases), -unanswered - sum(len(c.diffs) for case in cases for c in case.checks)
