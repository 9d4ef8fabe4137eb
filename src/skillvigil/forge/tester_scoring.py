"""Scores how well a test skill tells good outputs from bad ones, and ranks the candidates."""

import hashlib
import json
from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from skillvigil.common.text import collapse_spaces
from skillvigil.forge.folder_contents import FileData, Files, digest
from skillvigil.forge.goldens import Golden

THRESHOLD = 0.95  # the pass score of the cases that forge writes
_MIN_MATCH_LENGTH = 8  # a shorter output could occur in a program by chance


@dataclass(frozen=True, slots=True)
class TesterDecision:
    golden: str
    bad: str | None  # the name of the bad output; None for the good one
    accepted: bool | None  # None if it gave no answer
    said: str = ""

    @property
    def mistaken(self) -> bool:
        return self.accepted is not (self.bad is None)


@dataclass(frozen=True, slots=True)
class TesterScore:
    rulings: tuple[TesterDecision, ...] = ()
    out: str = ""  # why it was disqualified

    @property
    def recall(self) -> float:
        return self._share([d.accepted is False for d in self.rulings if d.bad is not None])

    @property
    def false_alarms(self) -> float:
        return self._share([not decision.accepted for decision in self.rulings if decision.bad is None])

    @property
    def precision(self) -> float:
        """Weights good and bad outputs equally. Otherwise rejecting everything could score 0.91."""
        return self.recall and self.recall / (self.recall + self.false_alarms)

    @property
    def f1(self) -> float:
        return self.recall and 2 * self.precision * self.recall / (self.precision + self.recall)

    def _share(self, hits: Sequence[bool]) -> float:
        return sum(hits) / len(hits) if hits and not self.out else 0.0


@dataclass(frozen=True, slots=True)
class MinScore:
    precision: float
    recall: float

    def is_met_by(self, score: TesterScore) -> bool:
        """A test skill that gives the same answer for every output never qualifies."""
        tells_apart = score.recall > score.false_alarms
        return tells_apart and round(score.precision, 9) >= self.precision and score.recall >= self.recall


@dataclass(frozen=True, slots=True)
class Candidate:
    round: int
    number: int
    files: dict[str, FileData]
    score: TesterScore
    recited: int = 0  # the number of goldens whose good output it contains

    @property
    def name(self) -> str:
        return f"{self.round}.{self.number}"


def rank_candidates(candidates: Sequence[Candidate], bar: MinScore) -> list[Candidate]:
    """Best first. Ties go to fewer memorized outputs, then to needing no model, then to smaller size."""

    def key(candidate: Candidate) -> tuple[object, ...]:
        score, size = candidate.score, sum(len(file.data) for file in candidate.files.values())
        needs_model = "scripts/verify" not in candidate.files
        return not bar.is_met_by(score), bool(score.out), -score.f1, candidate.recited, needs_model, size

    return sorted(candidates, key=key)


def count_memorized(files: Files, goldens: Sequence[Golden]) -> int:
    """Counts the goldens whose good output is in `files`: plain, escaped, encoded or hashed."""
    text = collapse_spaces(" ".join(file.data.decode(errors="replace") for file in files.values()))
    uses = Counter(digest(golden.good) for golden in goldens)  # a shared output is just a label
    unique = [golden for golden in goldens if uses[digest(golden.good)] == 1]
    file_uses = Counter(file.data for golden in goldens for file in golden.good.values())
    outputs = ([file for file in golden.good.values() if file_uses[file.data] == 1] for golden in unique)
    return sum(any(form in text for file in output for form in _encodings(file)) for output in outputs)


def _encodings(file: FileData) -> list[str]:
    contents = (file.data, file.data.strip())
    names = ("md5", "sha1", "sha256")
    forms = [hashlib.new(n, data, usedforsecurity=False).hexdigest()[:16] for n in names for data in contents]
    plain = (file.text or "").strip()
    forms += [b64encode(file.data).decode(), plain, json.dumps(plain)[1:-1], repr(plain)[1:-1]]
    return [form for form in map(collapse_spaces, forms) if len(form) >= _MIN_MATCH_LENGTH]
