"""Measures the judge by grading labelled transcripts the same way as a run does."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from skillvigil.calibrate.labelled_transcripts import LabelledExample
from skillvigil.calibrate.scores import Calibration, GradedRow
from skillvigil.common.domain import Usage
from skillvigil.engine.batch_judge import BatchJudge
from skillvigil.grading.checks.base import CheckServices
from skillvigil.masking import Masker
from skillvigil.settings import Settings, is_local
from skillvigil.trial.collect_evidence import evidence_from_log
from skillvigil.trial.pipeline import CheckedTrial, grade
from skillvigil.trial.result import TrialResult


def calibrate(
    examples: Sequence[LabelledExample],
    settings: Settings,
    environ: Mapping[str, str],
    mask: Masker,
    on_row: Callable[[GradedRow], None],
) -> Calibration:
    judging = BatchJudge(settings, environ, mask)
    done: list[tuple[GradedRow, Usage]] = []

    async def grade_one(example: LabelledExample) -> None:
        if judging.breaker.stop_outcome(None):
            return
        # An advisory judge never fails a trial, which would leave nothing to measure.
        judge = judging.judge and replace(judging.judge, advisory=False)
        skill, transcript = example.skill, example.transcript
        trial = CheckedTrial(skill, example.case, transcript, evidence_from_log(skill, transcript))
        result = await grade(trial, CheckServices(mask, judge, partial(judging.breaker.record, None)))
        done.append((_build_row(example, result, mask), result.grading_usage))
        on_row(done[-1][0])

    completed = judging.grade_all(examples, grade_one, needs_judge=True)
    stopped = judging.breaker.stop_outcome(None)
    return Calibration(
        judge=settings.judge,
        advisory=is_local(settings.judge),
        total=len(examples),
        rows=tuple(sorted((row for row, _ in done), key=lambda row: row.line)),
        usage=sum((usage for _, usage in done), Usage()),
        interrupted=not completed,
        stopped=mask(stopped.reason) if stopped else "",
    )


def _build_row(example: LabelledExample, result: TrialResult, mask: Masker) -> GradedRow:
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
