"""Grades labelled transcripts with the judge and the status table of a run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from skillvigil.domain import Usage
from skillvigil.engine.regrading.judging import Judging
from skillvigil.engine.trial import Graded, grade
from skillvigil.grading.calibration import Example
from skillvigil.masking import Masker
from skillvigil.records.calibration import Calibration, GradedRow
from skillvigil.settings import Settings, is_local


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
        if judging.breaker.stops(""):
            return
        # An advisory judge can fail nothing, which would leave nothing to measure.
        judge = judging.judge and replace(judging.judge, advisory=False)
        graded = await grade(example.skill, example.case, example.transcript, (), judge)
        judging.breaker.note(None, graded.judgement.fault)
        done.append((_row(example, graded, mask), graded.judgement.usage))
        on_row(done[-1][0])

    whole = judging.each(examples, grade_one, needs_judge=True)
    stopped = judging.breaker.stops("")
    return Calibration(
        judge=settings.judge,
        advisory=is_local(settings.judge),
        total=len(examples),
        rows=tuple(sorted((row for row, _ in done), key=lambda row: row.line)),
        usage=sum((usage for _, usage in done), Usage()),
        interrupted=not whole,
        stopped=mask(stopped.reason) if stopped else "",
    )


def _row(example: Example, graded: Graded, mask: Masker) -> GradedRow:
    outcome, verdict = graded.outcome, graded.judgement.verdict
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
