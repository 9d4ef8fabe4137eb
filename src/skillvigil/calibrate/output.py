"""Formats the output of `calibrate`."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from skillvigil.calibrate.scores import Calibration, ConfusionMatrix, GradedRow
from skillvigil.common.columns import columns
from skillvigil.common.money import describe_usage
from skillvigil.common.text import escape_for_log, one_line, pluralize
from skillvigil.records.confidence_intervals import Estimate


def as_json(result: Calibration) -> dict[str, Any]:
    groups = _groups(result)
    return {
        "judge": result.judge,
        "advisory": result.advisory,
        "rows": result.total,
        "graded": len(result.rows),
        "interrupted": result.interrupted,
        "stopped": result.stopped or None,
        **_score_json(result.score),
        "raw": _score_json(result.raw),
        "always_pass": _score_json(result.always_pass),
        "groups": [{"group": g, "label": label, "right": right, "rows": n} for g, label, right, n in groups],
        "disagreements": [asdict(row) for row in result.rows if not row.agrees],
        "usage": asdict(result.usage),
    }


def _score_json(score: ConfusionMatrix) -> dict[str, Any]:
    figures: dict[str, Any] = asdict(score)
    for name, rate in score.rates.items():
        figures |= {name: rate and rate.value, f"{name}_interval": rate and [rate.low, rate.high]}
    return figures


def _groups(result: Calibration) -> list[tuple[str, str, int, int]]:
    rows = Counter((row.label, row.group) for row in result.rows if row.group)
    right = Counter((row.label, row.group) for row in result.rows if row.agrees)
    return [(group, label, right[label, group], rows[label, group]) for label, group in sorted(rows)]


def row_line(row: GradedRow) -> str:
    got = "right" if row.agrees else f"got {row.status}"
    return escape_for_log(f"line {row.line} ({row.skill}): labelled {row.label}, {got}")


def as_text(result: Calibration) -> str:
    lines = []
    if wrong := [row for row in result.rows if not row.agrees]:
        rows = (f"  {row_line(row)}: {one_line(row.reason, 300)}" for row in wrong)
        lines += ["Disagreements", *rows, ""]
    if groups := _groups(result):
        rows = (f"  {right:>3} of {total:<3} {label}: {group}" for group, label, right, total in groups)
        lines += ["Right, by group", *rows, ""]
    size = f"{pluralize(len(result.rows), 'row')}, {describe_usage(result.usage)}"
    lines.append(f"Judge {result.judge}: {size}.")
    if result.rows:
        lines += [_table(result), "`fail` is the positive class, and intervals are 95%."]
        lines.append("Only accuracy counts errors and skips, as wrong.")
    if result.advisory:
        lines.append("This judge is advisory: its verdicts never fail a run. Here they count in full.")
    if result.interrupted or result.stopped:
        why = "Interrupted" if result.interrupted else f"Not finished ({one_line(result.stopped, 400)})"
        lines.append(f"{why}: the figures cover {len(result.rows):,} of {pluralize(result.total, 'row')}.")
    return escape_for_log("\n".join(lines))


def _table(result: Calibration) -> str:
    scores = {"this judge": result.score, "its raw verdicts": result.raw, "always pass": result.always_pass}
    if result.raw == result.score and not result.advisory:
        del scores["its raw verdicts"]
    table = [["", *asdict(result.score), *result.score.rates]]
    for name, score in scores.items():
        table.append([name, *map(str, asdict(score).values()), *map(_format_rate, score.rates.values())])
    return columns(table)


def _format_rate(rate: Estimate | None) -> str:
    return f"{rate.value:.0%} ({rate.low:.0%} to {rate.high:.0%})" if rate else "none"
