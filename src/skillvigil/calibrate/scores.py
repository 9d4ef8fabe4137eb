"""Compares a judge's verdicts with known labels. `fail` is the positive class."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from skillvigil.common.domain import Usage
from skillvigil.records.confidence_intervals import Estimate, estimate_proportion


@dataclass(frozen=True, slots=True)
class GradedRow:
    line: int
    skill: str
    group: str
    label: str
    status: str  # the trial's final status
    verdict: str  # the judge's raw verdict, or `error` if it gave no usable one
    reason: str
    evidence: str

    @property
    def agrees(self) -> bool:
        return self.status == self.label


@dataclass(frozen=True, slots=True)
class ConfusionMatrix:
    tp: int
    fp: int
    tn: int
    fn: int
    errors: int  # there was no verdict to count
    skips: int = 0

    @property
    def rates(self) -> dict[str, Estimate | None]:
        """Accuracy counts an error or a skip as wrong, so that a judge gains nothing by not answering."""
        total = self.tp + self.fp + self.tn + self.fn + self.errors + self.skips
        return {
            "precision": estimate_proportion(self.tp, self.tp + self.fp),
            "recall": estimate_proportion(self.tp, self.tp + self.fn),
            "accuracy": estimate_proportion(self.tp + self.tn, total),
        }


def score(labels_and_answers: Iterable[tuple[str, str]]) -> ConfusionMatrix:
    seen = Counter(labels_and_answers)
    cells = seen["fail", "fail"], seen["pass", "fail"], seen["pass", "pass"], seen["fail", "pass"]
    skips = seen["pass", "skip"] + seen["fail", "skip"]
    return ConfusionMatrix(*cells, errors=seen.total() - sum(cells) - skips, skips=skips)


@dataclass(frozen=True, slots=True)
class Calibration:
    judge: str
    advisory: bool
    total: int  # rows in the file
    rows: tuple[GradedRow, ...]  # those that were graded
    usage: Usage
    interrupted: bool = False
    stopped: str = ""  # why grading stopped early

    @property
    def score(self) -> ConfusionMatrix:
        return score((row.label, row.status) for row in self.rows)

    @property
    def raw(self) -> ConfusionMatrix:
        return score((row.label, row.verdict) for row in self.rows)

    @property
    def always_pass(self) -> ConfusionMatrix:
        return score((row.label, "pass") for row in self.rows)
