"""Reads and writes one run folder."""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from skillvigil.documents import shown
from skillvigil.domain import Brief, Transcript
from skillvigil.errors import InputError, UsageError
from skillvigil.records.codec import encode, read_record
from skillvigil.records.formats import PlanRecord, RunRecord, TrialRecord
from skillvigil.records.lock import LOCK, locked
from skillvigil.records.results import Key, assemble
from skillvigil.records.runlog import RUN_LOG, encode_log, read_log
from skillvigil.records.writing import write_atomically

PLAN = "plan.json"
RESULTS = "results.json"
REPORT = "report.html"
_TRIAL = "trial.json"
_OURS = (
    *(RESULTS, "manifest.tsv", "analysis.txt", "analysis.json"),
    *("trials", "briefs", "baseline", "against", PLAN),
)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def claimed(self, reports: Iterable[str]) -> Iterator["RunFolder"]:
        """Locks the folder and clears an earlier run out of it, with these reports, and nothing else."""
        present = [
            self.path / name for name in dict.fromkeys((*reports, *_OURS)) if (self.path / name).exists()
        ]
        if present and not (self.path / LOCK).exists() and not self._has_plan():
            raise UsageError(
                f"{shown(present[0])} is not from a run, and would be overwritten; choose another --out"
            )
        with locked(self.path):
            try:
                for path in present:
                    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
            except OSError as error:
                raise UsageError(f"{shown(self.path)}: the earlier run cannot be cleared: {error}") from None
            yield self

    def write(self, name: str, data: bytes | Iterable[bytes]) -> None:
        write_atomically(f"{self.path}/{name}", data)

    def write_plan(self, plan: PlanRecord) -> None:
        self.write(PLAN, encode(plan))

    def write_brief(self, brief: Brief) -> None:
        self.write(f"briefs/{_name(brief.path)}.json", encode(brief))

    def write_trial(self, trial: TrialRecord, transcript: Transcript) -> None:
        self.write(f"{trial.dir}/{RUN_LOG}", encode_log(transcript))
        self.write(f"{trial.dir}/{_TRIAL}", encode(trial))  # last: it marks the trial as whole

    def read_plan(self) -> PlanRecord:
        if not (self.path / PLAN).exists():
            raise UsageError(f"{shown(self.path)} is not a run folder: it has no {PLAN}")
        return read_record(PlanRecord, self.path / PLAN)

    def read_brief(self, skill_path: str) -> Brief:
        return read_record(Brief, self.path / f"briefs/{_name(skill_path)}.json")

    def read_trials(self) -> Iterator[TrialRecord]:
        for file in sorted(self.path.glob(f"trials/*/{_TRIAL}")):
            with suppress(InputError):  # its case then shows as not tried, and the others still count
                yield replace(read_record(TrialRecord, file), dir=f"trials/{file.parent.name}")

    def read_transcript(self, trial_dir: str, abridged: bool = False) -> Transcript:
        return read_log(self._file_of(trial_dir, RUN_LOG), abridged)

    def read_trial(self, trial_dir: str) -> TrialRecord:
        return read_record(TrialRecord, self._file_of(trial_dir, _TRIAL))

    def read_results(self) -> RunRecord:
        """Of a run that was killed: what had finished, and the rest as errors."""
        if not (self.path / RESULTS).exists():
            return assemble(self.read_plan(), self.read_trials(), self.path)
        record = read_record(RunRecord, self.path / RESULTS)
        cases = (case for skill in record.skills for case in skill.cases)
        for trial in (t for case in cases for t in (*case.trials, *case.baseline, *case.against)):
            object.__setattr__(trial, "run_folder", self.path)  # not stored, so set once here
        return record

    def _file_of(self, trial_dir: str, name: str) -> Path:
        return self.path / "/".join(
            [*(part for part in trial_dir.split("/") if part not in ("", "..")), name]
        )

    def _has_plan(self) -> bool:
        try:
            return bool(self.read_plan())
        except UsageError:
            return False


def trial_dir(key: Key, number: int) -> str:
    return f"trials/{_name(*key)}-{number}"


def _name(*parts: str) -> str:
    """Readable, safe on any file system, and different for different parts."""
    words = (re.sub(r"[^a-z0-9]+", "-", part.rpartition("/")[2].lower())[:40].strip("-") for part in parts)
    return "-".join([*filter(None, words), sha256(repr(parts).encode()).hexdigest()[:10]])
