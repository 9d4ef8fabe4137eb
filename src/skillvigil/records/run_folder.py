"""Reads and writes one run folder."""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from skillvigil.common.domain import SkillSnapshot, Transcript
from skillvigil.common.errors import InputError, UsageError
from skillvigil.grading.evidence import MadeFile
from skillvigil.parsing import display_path
from skillvigil.records.assemble_results import assemble_results
from skillvigil.records.atomic_write import write_atomically
from skillvigil.records.codec import encode, read_record
from skillvigil.records.formats import PlanRecord, RunRecord, TrialRecord
from skillvigil.records.kept_files import KeptFiles, read_kept
from skillvigil.records.lock import LOCK_FILE, lock_folder
from skillvigil.records.runlog import RUN_LOG, encode_log, read_log
from skillvigil.records.trial_record import safe_file_name

PLAN = "plan.json"
RESULTS = "results.json"
REPORT = "report.html"
_TRIAL = "trial.json"
_RUN_ENTRIES = (
    *(RESULTS, "manifest.tsv", "analysis.txt", "analysis.json"),
    *("trials", "briefs", "baseline", "against", "recorded", PLAN),
)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.kept = KeptFiles()

    @contextmanager
    def lock_and_clear(self, reports: Iterable[str]) -> Iterator["RunFolder"]:
        """Locks the folder and deletes an earlier run's files, including `reports`. Other files are kept."""
        paths = (self.path / name for name in dict.fromkeys((*reports, *_RUN_ENTRIES)))
        present = [path for path in paths if path.exists()]
        if present and not (self.path / LOCK_FILE).exists() and not self._has_plan():
            file = display_path(present[0])
            raise UsageError(f"{file} is not from a run, and would be overwritten; choose another --out")
        with lock_folder(self.path):
            try:
                for path in present:
                    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
            except OSError as error:
                raise UsageError(
                    f"{display_path(self.path)}: the earlier run cannot be cleared: {error}"
                ) from None
            yield self

    def write(self, name: str, data: bytes | Iterable[bytes]) -> None:
        write_atomically(f"{self.path}/{name}", data)

    def write_plan(self, plan: PlanRecord) -> None:
        self.write(PLAN, encode(plan))

    def write_skill_snapshot(self, skill_snapshot: SkillSnapshot) -> None:
        self.write(f"briefs/{safe_file_name(skill_snapshot.path)}.json", encode(skill_snapshot))

    def write_trial(
        self, trial: TrialRecord, transcript: Transcript, files: Mapping[str, bytes] = {}
    ) -> list[TrialRecord]:
        """Returns any earlier trials whose files were evicted to make room, then this trial as stored."""
        self.write(f"{trial.dir}/{RUN_LOG}", encode_log(transcript))
        changed = self.kept.add(self.path, trial, files)
        for record in changed:
            self.write(f"{record.dir}/{_TRIAL}", encode(record))  # written last: it marks the trial complete
        return changed

    def read_files(self, trial_dir: str, files: Iterable[MadeFile]) -> dict[str, bytes]:
        return read_kept(self._trial_path(trial_dir, ""), files)

    def read_plan(self) -> PlanRecord:
        if not (self.path / PLAN).exists():
            raise UsageError(f"{display_path(self.path)} is not a run folder: it has no {PLAN}")
        return read_record(PlanRecord, self.path / PLAN)

    def read_skill_snapshot(self, skill_path: str) -> SkillSnapshot:
        return read_record(SkillSnapshot, self.path / f"briefs/{safe_file_name(skill_path)}.json")

    def read_trials(self) -> Iterator[TrialRecord]:
        for file in sorted(self.path.glob(f"trials/*/{_TRIAL}")):
            with suppress(InputError):  # its case is reported as untested; the others still count
                yield replace(read_record(TrialRecord, file), dir=f"trials/{file.parent.name}")

    def read_transcript(self, trial_dir: str, abridged: bool = False) -> Transcript:
        return read_log(self._trial_path(trial_dir, RUN_LOG), abridged)

    def read_trial(self, trial_dir: str) -> TrialRecord:
        return read_record(TrialRecord, self._trial_path(trial_dir, _TRIAL))

    def read_results(self) -> RunRecord:
        """For a killed run, rebuilds the results from the finished trials; the other cases are errors."""
        if not (self.path / RESULTS).exists():
            record = assemble_results(self.read_plan(), self.read_trials(), self.path)
            return replace(record, run=replace(record.run, cancelled=not record.run.provisional))
        record = read_record(RunRecord, self.path / RESULTS)
        cases = (case for skill in record.skills for case in skill.cases)
        for trial in (
            t for case in cases for t in (*case.trials, *case.baseline, *case.against, *case.recorded)
        ):
            object.__setattr__(trial, "run_folder", self.path)  # not stored, so set once here
        return record

    def _trial_path(self, trial_dir: str, name: str) -> Path:
        parts = (part for part in trial_dir.split("/") if part not in ("", ".."))
        return self.path.joinpath(*parts, name)

    def _has_plan(self) -> bool:
        try:
            return bool(self.read_plan())
        except UsageError:
            return False
