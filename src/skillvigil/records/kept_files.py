"""The copies of a trial's files in its `files/`, within the limit for a run."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from skillvigil.grading.evidence import MadeFile
from skillvigil.records.formats import TrialRecord
from skillvigil.trial.files import MAX_KEPT_BYTES, read_file

MAX_RUN_BYTES = 500 * 1024**2
_FOLDER = "files"
_NO_ROOM = f"Its files were not kept: a run keeps at most {MAX_RUN_BYTES >> 20} MiB, failures first."


class KeptFiles:
    def __init__(self) -> None:
        self._room = MAX_RUN_BYTES
        self._passes: list[tuple[TrialRecord, int]] = []  # with the size of their files

    def add(self, run: Path, trial: TrialRecord, files: Mapping[str, bytes]) -> list[TrialRecord]:
        """Returns the trial as it then is, after any passes that gave up their files for it."""
        if not files:
            return [trial]
        size, passed = sum(map(len, files.values())), trial.outcome.status == "pass"
        changed = []
        while size > self._room and self._passes and not passed:
            earlier, freed = self._passes.pop()
            shutil.rmtree(run / earlier.dir / _FOLDER, ignore_errors=True)
            self._room += freed
            changed.append(_keeping(earlier, (), _NO_ROOM))
        if size > self._room:
            return [*changed, _keeping(trial, (), _NO_ROOM)]
        written = [path for path, data in files.items() if _write(_place(run / trial.dir, path), data)]
        if len(written) < len(files):
            trial = _keeping(trial, written, "Some of its files could not be written to the run folder.")
        self._room -= size
        self._passes += [(trial, size)] if passed else []
        return [*changed, trial]


def read_kept(trial_folder: Path, files: Iterable[MadeFile]) -> dict[str, bytes]:
    """A downloaded artifact may hold anything, so no link is followed and the limit holds again."""
    contents, room = {}, 2 * MAX_KEPT_BYTES  # masking may have made a file longer
    for file in (file for file in files if file.kept and "\0" not in file.path):
        place = _place(trial_folder.resolve(), file.path)
        if Path(os.path.realpath(place)) == place and (data := read_file(place, room)) is not None:
            contents[file.path] = data
            room -= len(data)
    return contents


def _place(trial_folder: Path, path: str) -> Path:
    """With `%3A` and the like for the characters that an artifact or Windows refuses."""
    safe = re.sub(r'[":<>|*?\\\x00-\x1f]', lambda found: f"%{ord(found[0]):02X}", path)
    return trial_folder.joinpath(_FOLDER, *(part for part in safe.split("/") if part != ".."))


def _write(place: Path, data: bytes) -> bool:
    """A name that this file system refuses must not cost the verdict."""
    with suppress(OSError):
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_bytes(data)
        return True
    return False


def _keeping(trial: TrialRecord, paths: Iterable[str], note: str) -> TrialRecord:
    assert trial.evidence
    kept = set(paths)
    files = tuple(replace(file, kept=file.path in kept) for file in trial.evidence.files)
    return replace(trial, evidence=replace(trial.evidence, files=files, notes=(*trial.evidence.notes, note)))
