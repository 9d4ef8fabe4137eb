"""Measures the judge by grading labelled transcripts the same way as a run does."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from skillvigil.domain import Usage
from skillvigil.engine.regrading.judging import Judging
from skillvigil.grading.calibration import Example
from skillvigil.grading.checks.base import Services
from skillvigil.masking import Masker
from skillvigil.records.calibration import Calibration, GradedRow
from skillvigil.settings import Settings, is_local
from skillvigil.trial.collect import evidence_in
from skillvigil.trial.pipeline import Checked, grade
from skillvigil.trial.result import TrialResult


def calibrate(
    examples: Sequence[Example],
    settings: Settings,
    environ: Mapping[str, str],
    mask: Masker,
    on_row: Callable[[GradedRow], None],
) -> Calibration:
    judging = Judging(settings, environ, mask)
    done: list[tuple[GradedRow, Usage]] = []

    async def grade_one(example: Example) -> None:
        if judging.breaker.stops(None):
            return
        # An advisory judge never fails a trial, which would leave nothing to measure.
        judge = judging.judge and replace(judging.judge, advisory=False)
        skill, transcript = example.skill, example.transcript
        trial = Checked(skill, example.case, transcript, evidence_in(skill, transcript))
        result = await grade(trial, Services(mask, judge, partial(judging.breaker.note, None)))
        done.append((_build_row(example, result, mask), result.grading_usage))
        on_row(done[-1][0])

    completed = judging.each(examples, grade_one, needs_judge=True)
    stopped = judging.breaker.stops(None)
    return Calibration(
        judge=settings.judge,
        advisory=is_local(settings.judge),
        total=len(examples),
        rows=tuple(sorted((row for row, _ in done), key=lambda row: row.line)),
        usage=sum((usage for _, usage in done), Usage()),
        interrupted=not completed,
        stopped=mask(stopped.reason) if stopped else "",
    )


def _build_row(example: Example, result: TrialResult, mask: Masker) -> GradedRow:
    outcome, verdict = result.outcome, result.facts.verdict
    return GradedRow(
        line=example.line,
        skill=example.skill.name,
        group=example.group,
        label=example.label,
        status=outcome.status,
        verdict=verdict.verdict if verdict else "error",
        reason=mask(outcome.reason),
        evidence=outcome.evidence,
    )
