"""The schema of `forge.json`. Fields may be added, but never renamed or removed."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from skillvigil.common.errors import Exit
from skillvigil.common.text import one_line
from skillvigil.forge.call_budget import PhaseUsage
from skillvigil.forge.change_filter import ModelEdit
from skillvigil.forge.cycle_scoring import StopReason, mean_score
from skillvigil.records.formats import FORMAT, CaseRecord
from skillvigil.records.repairs import CaseComparison

RESULT_FILE = "forge.json"


@dataclass(frozen=True, slots=True)
class HeldOut:
    """Scores on the held-back goldens. None means not measured."""

    precision: float | None = None
    recall: float | None = None
    score: float | None = None
    goldens: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class WithoutSkill:
    """The ids of the delivered cases, by how they end without the skill."""

    failed: tuple[str, ...] = ()
    passed: tuple[str, ...] = ()
    untested: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class CandidateResult:
    name: str  # round.number
    precision: float
    recall: float
    out: str
    winner: bool


@dataclass(frozen=True, slots=True)
class Cycle:
    number: int
    passed: int
    cases: int
    score: float
    rejected: str  # why its changes were discarded
    ignored: tuple[str, ...]
    unportable: tuple[str, ...] = ()  # what the draft relies on that only a trial has

    @classmethod
    def of(cls, number: int, cases: Sequence[CaseRecord], edit: ModelEdit, rejected: str) -> "Cycle":
        passed = sum(case.status == "pass" for case in cases)
        return cls(number, passed, len(cases), mean_score(cases), rejected, edit.ignored)

    @property
    def line(self) -> str:
        parts = [
            self.cases and f"{self.passed} of {self.cases} cases pass, score {self.score:.2f}",
            self.rejected and f"rejected: {one_line(self.rejected, 300)}",
            self.unportable and f"it would fail for a user: {one_line(', '.join(self.unportable), 300)}",
            self.ignored and f"ignored its writes to {one_line(', '.join(self.ignored))}",
        ]
        return f"  cycle {self.number}: {'; '.join(str(part) for part in parts if part)}"


@dataclass(frozen=True, slots=True, kw_only=True)
class ForgeResult:
    format: int = FORMAT
    skill: str
    stop: StopReason
    reason: str
    cycles: int = 0
    heldout: HeldOut = HeldOut()
    without_skill: WithoutSkill | None = None  # None unless a forge passed
    tests_sha256: str | None = None
    best_cycle: int | None = None
    criteria: tuple[str, ...] = ()
    tournament: tuple[CandidateResult, ...] = ()
    history: tuple[Cycle, ...] = ()
    cases: tuple[CaseComparison, ...] = ()
    max_calls: int
    spent: dict[str, PhaseUsage] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    explanation: str = ""  # the author's own account of a repair

    @property
    def exit_code(self) -> Exit:
        return Exit.OK if self.stop == "passed" else Exit.FAILED
