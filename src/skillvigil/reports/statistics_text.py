"""Describes history, gain and triggering, in wording that all reports share."""

from collections.abc import Iterable, Iterator

from skillvigil.records.confidence_intervals import Estimate
from skillvigil.records.formats import CaseRecord, Gain, RunRecord, Triggering

_MARKS = {"pass": "✓", "fail": "✗", "flaky": "~", "error": "?", "skip": "·"}


def trend(case: CaseRecord) -> str:
    """One symbol per past run, oldest first."""
    return "".join(_MARKS.get(status, " ") for status in case.history.statuses) if case.history else ""


def describe_history(case: CaseRecord) -> str:
    """Says whether this change broke the case, and since when it has been failing."""
    parts = []
    if case.preexisting:
        parts.append("already broken before this change")
    elif any(trial.status == "pass" for trial in case.against):
        parts.append("this change broke it: it passes on the earlier revision")
    elif case.against:
        parts.append("it could not be graded on the earlier revision")
    if history := case.history:
        if history.failing_since:
            parts.append(f"failing since {format_time(history.failing_since)}")
        if history.last_pass_at and case.status == "fail":
            commit = f" at commit {history.last_pass_commit[:12]}" if history.last_pass_commit else ""
            parts.append(f"last passed {format_time(history.last_pass_at)}{commit}")
        if history.untested_since:
            parts.append(f"untested since {format_time(history.untested_since)}")
        parts.append(f"trend {trend(case)}")
    return "; ".join(parts)


def describe_untested(cases: Iterable[CaseRecord]) -> str:
    """The history of the case that has been untested for longest. A first run has none to show."""
    waiting = [
        (case.history.untested_since, case)
        for case in cases
        if case.history and case.history.untested_since and len(case.history.statuses) > 1
    ]
    return describe_history(min(waiting, key=lambda entry: entry[0])[1]) if waiting else ""


def gains(record: RunRecord) -> Iterator[tuple[str, str]]:
    return ((skill.path, _gain_text(skill.gain)) for skill in record.skills if skill.gain)


def triggers(record: RunRecord) -> Iterator[tuple[str, str]]:
    return ((skill.path, _triggering_text(skill.triggering)) for skill in record.skills if skill.triggering)


def percent(estimate: Estimate | None) -> str:
    return _with_interval(estimate, "{:.0%}") if estimate else "undefined"


def _gain_text(gain: Gain) -> str:
    (passes, trials), (bare_passes, bare_trials) = gain.with_skill, gain.without_skill
    if gain.conclusive:
        finding = "it helps" if gain.pass_rate.value > 0 else "it does harm"
    else:
        finding = "too few trials to tell; raise --repeat"
    return (
        f"{finding}. Passed {passes} of {trials} with it and {bare_passes} of {bare_trials} without: "
        f"pass rate {_with_interval(gain.pass_rate, '{:+.0%}')}, "
        f"tokens {_with_interval(gain.tokens, '{:+,.0f}')}, seconds {_with_interval(gain.seconds, '{:+.1f}')}"
    )


def _triggering_text(found: Triggering) -> str:
    taken = ", ".join(f"{path} ({times})" for path, times in found.taken_by.items())
    rates = f"precision {percent(found.precision)}, recall {percent(found.recall)}"
    return f"{rates}; {found.fn} missed, {found.fp} unwanted" + (f"; taken by {taken}" if taken else "")


def _with_interval(estimate: Estimate, form: str) -> str:
    if estimate.low is None or estimate.high is None:
        return form.format(estimate.value)
    value, low, high = map(form.format, (estimate.value, estimate.low, estimate.high))
    return f"{value} (95% interval {low} to {high})"


def format_time(time: str) -> str:
    return f"{time[:16].replace('T', ' ')} UTC"
