"""Grades labelled transcripts with the judge and the status table of a run."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace

from skillvigil.domain import Usage
from skillvigil.engine.limits import Breaker
from skillvigil.engine.models import Models
from skillvigil.engine.preflight import checked_judge
from skillvigil.engine.trial import Graded, grade
from skillvigil.engine.workers import for_each, run_until_stopped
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
    breaker, embedded = Breaker(), is_local(settings.judge)
    done: list[tuple[GradedRow, Usage]] = []

    async def grade_all() -> None:
        async with AsyncExitStack() as stack:
            checked = await checked_judge(Models(settings, environ, stack), mask, settings, breaker)
            # An advisory judge can fail nothing, which would leave nothing to measure.
            judge = checked and replace(checked, advisory=False)

            async def grade_one(example: Example) -> None:
                if breaker.stops(""):
                    return
                graded = await grade(example.skill, example.case, example.transcript, (), judge)
                breaker.note(None, graded.judgement.fault)
                done.append((_row(example, graded, mask), graded.judgement.usage))
                on_row(done[-1][0])

            await for_each(examples, 1 if embedded else settings.parallel, grade_one)

    whole = run_until_stopped(grade_all())
    stopped = breaker.stops("")
    return Calibration(
        judge=settings.judge,
        advisory=embedded,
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
