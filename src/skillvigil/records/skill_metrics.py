"""Computes a skill's gain over the baseline, and the precision and recall of its triggering."""

from collections import Counter
from collections.abc import Sequence

from skillvigil.records.confidence_intervals import (
    difference_of_means,
    difference_of_proportions,
    estimate_proportion,
)
from skillvigil.records.formats import CaseRecord, Gain, TrialSummary, Triggering


def measure_gain(cases: Sequence[CaseRecord], repeat: int) -> Gain | None:
    """Uses only cases graded both ways. Confirmation trials are excluded, since only failures get them."""
    if not any(case.baseline for case in cases):
        return None
    pairs = [(_only_graded(case.trials[:repeat]), _only_graded(case.baseline)) for case in cases]
    using = [trial for main, baseline in pairs if baseline for trial in main]
    without = [trial for main, baseline in pairs if main for trial in baseline]
    passes = [[trial.status == "pass" for trial in side] for side in (using, without)]
    rate = difference_of_proportions(*passes)
    tokens = difference_of_means(*([t.agent_tokens for t in side] for side in (using, without)))
    seconds = difference_of_means(*([t.duration_sec for t in side] for side in (using, without)))
    if not (rate and tokens and seconds):
        return None
    return Gain(
        with_skill=(sum(passes[0]), len(using)),
        without_skill=(sum(passes[1]), len(without)),
        pass_rate=rate,
        tokens=tokens,
        seconds=seconds,
        conclusive=rate.differs_from_zero,
    )


def measure_triggering(cases: Sequence[CaseRecord], repeat: int) -> Triggering | None:
    trials = [
        (case.should_trigger, trial)
        for case in cases
        for trial in case.trials[:repeat]
        if case.should_trigger is not None and trial.triggered is not None
    ]
    if not trials:
        return None
    counts = Counter((wanted, trial.triggered) for wanted, trial in trials)
    tp, fp, fn = counts[True, True], counts[False, True], counts[True, False]
    missed = (trial for wanted, trial in trials if wanted and not trial.triggered)
    return Triggering(
        tp=tp,
        fp=fp,
        fn=fn,
        tn=counts[False, False],
        precision=estimate_proportion(tp, tp + fp),
        recall=estimate_proportion(tp, tp + fn),
        taken_by=dict(Counter(path for trial in missed for path in trial.loaded).most_common()),
    )


def _only_graded(trials: Sequence[TrialSummary]) -> list[TrialSummary]:
    return [trial for trial in trials if trial.status in ("pass", "fail")]
