"""Stores the files that a trial made in its `files/` folder, within a size limit for the whole run."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from skillvigil.grading.evidence import MadeFile
from skillvigil.records.formats import TrialRecord
from skillvigil.trial.changed_files import MAX_KEPT_BYTES, read_file

MAX_RUN_BYTES = 500 * 1024**2
_FOLDER = "files"
_OVER_LIMIT = f"Its files were not kept: a run keeps at most {MAX_RUN_BYTES >> 20} MiB, failures first."


class KeptFiles:
    def __init__(self) -> None:
        self._free_bytes = MAX_RUN_BYTES
        self._passes: list[tuple[TrialRecord, int]] = []  # with the size of their files

    def add(self, run: Path, trial: TrialRecord, files: Mapping[str, bytes]) -> list[TrialRecord]:
        """Returns any passing trials whose files were evicted to make room, then this trial as stored."""
        if not files:
            return [trial]
        size, passed = sum(map(len, files.values())), trial.outcome.status == "pass"
        changed = []
        while size > self._free_bytes and self._passes and not passed:
            earlier, freed = self._passes.pop()
            shutil.rmtree(run / earlier.dir / _FOLDER, ignore_errors=True)
            self._free_bytes += freed
            changed.append(_mark_kept(earlier, (), _OVER_LIMIT))
        if size > self._free_bytes:
            return [*changed, _mark_kept(trial, (), _OVER_LIMIT)]
        written = [path for path, data in files.items() if _try_write(_locate(run / trial.dir, path), data)]
        if len(written) < len(files):
            trial = _mark_kept(trial, written, "Some of its files could not be written to the run folder.")
        self._free_bytes -= size
        if passed:
            self._passes.append((trial, size))
        return [*changed, trial]


def read_kept(trial_folder: Path, files: Iterable[MadeFile]) -> dict[str, bytes]:
    """A downloaded artifact is untrusted, so symlinks are not followed and the size limit is rechecked."""
    contents, remaining = {}, 2 * MAX_KEPT_BYTES  # masking may have made a file longer
    for file in (file for file in files if file.kept and "\0" not in file.path):
        stored = _locate(trial_folder.resolve(), file.path)
        if Path(os.path.realpath(stored)) == stored and (data := read_file(stored, remaining)) is not None:
            contents[file.path] = data
            remaining -= len(data)
    return contents


def _locate(trial_folder: Path, path: str) -> Path:
    """Percent-encodes the characters that Windows and Actions artifacts reject."""
    safe = re.sub(r'[":<>|*?\\\x00-\x1f]', lambda found: f"%{ord(found[0]):02X}", path)
    return trial_folder.joinpath(_FOLDER, *(part for part in safe.split("/") if part != ".."))


def _try_write(stored: Path, data: bytes) -> bool:
    """Returns False on failure: a file name that cannot be written must not lose the verdict."""
    with suppress(OSError):
        stored.parent.mkdir(parents=True, exist_ok=True)
        stored.write_bytes(data)
        return True
    return False


def _mark_kept(trial: TrialRecord, paths: Iterable[str], note: str) -> TrialRecord:
    assert trial.evidence
    kept = set(paths)
    files = tuple(replace(file, kept=file.path in kept) for file in trial.evidence.files)
    return replace(trial, evidence=replace(trial.evidence, files=files, notes=(*trial.evidence.notes, note)))
