"""Reads and writes the state folder. Losing it costs history and tokens, but never changes a verdict.

Each save writes a new file and loading merges them all, so shards' folders can be copied into one.
"""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from skillvigil.common.errors import EnvironmentFault, InputError, NewerFormatError
from skillvigil.parsing import display_path
from skillvigil.records.atomic_write import write_atomically
from skillvigil.records.codec import adapter, read_record
from skillvigil.records.formats import Probe, RunRecord
from skillvigil.records.history import State, merge_states, nest_histories, state_from_run
from skillvigil.records.lock import lock_folder
from skillvigil.records.merge import run_folders
from skillvigil.records.run_folder import RunFolder

MAX_STATE_BYTES = 19 * 1024**2


class StateFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.warnings: list[str] = []
        self._superseded: list[Path] = []
        states = []
        for file in sorted(path.glob("state-*.json")):
            try:
                states.append(read_record(State, file))
            except InputError as error:
                effect = "so its history is left out and its cases get a full run"
                self.warnings.append(f"state: {error}, {effect}")
                if isinstance(error, NewerFormatError):
                    continue  # keep the file for the newer release that wrote it
            self._superseded.append(file)
        if not states and not self.warnings:
            self.warnings.append(f"state: {display_path(path)} has no history yet, so this is a full run")
        self.state = states[0] if len(states) == 1 else merge_states(states)

    def add_runs(self, *records: RunRecord) -> None:
        self.state = merge_states([self.state, *map(state_from_run, records)])

    def save(self) -> None:
        file = self.path / f"state-{uuid.uuid4().hex[:12]}.json"
        write_atomically(file, _encode_state(self.state))
        for old in self._superseded:
            with suppress(OSError):
                old.unlink()
        self._superseded = [file]


@contextmanager
def open_state(path: Path | None) -> Iterator[StateFolder | None]:
    if path is None:
        yield None
        return
    with ExitStack() as stack:
        with suppress(EnvironmentFault):  # on a full disk, the save will report the error
            stack.enter_context(lock_folder(path))
        yield StateFolder(path)


def remember_runs(folders: Sequence[Path], path: Path) -> int:
    """Adds finished runs to the state folder, and returns their number."""
    records = [RunFolder(found).read_results() for folder in folders for found in run_folders(folder)]
    records = [record for record in records if not record.run.provisional]
    with lock_folder(path):
        state = StateFolder(path)
        state.add_runs(*records)
        state.save()
    return len(records)


def _encode_state(state: State) -> bytes:
    """Drops the largest probes if the state is too big. Their cases then simply get a full run."""
    data = adapter(State).dump_json(state)
    if (excess := len(data) - MAX_STATE_BYTES) <= 0:
        return data
    histories = dict(state.iter_histories())
    sizes = {key: len(adapter(Probe).dump_json(m.probe)) - 4 for key, m in histories.items() if m.probe}
    for key in sorted(sizes, key=lambda key: -sizes[key]):
        if excess > 0:
            histories[key] = replace(histories[key], probe=None)
            excess -= sizes[key]
    return adapter(State).dump_json(replace(state, skills=nest_histories(histories)))
