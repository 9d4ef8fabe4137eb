"""The state folder. Losing it costs history and tokens, never a verdict.

Each save is a file of a new name, and loading combines all that are there. So the folders of two shards
merge by copying their files into one.
"""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from skillvigil.documents import shown
from skillvigil.errors import EnvironmentFault, InputError, NewerFormatError
from skillvigil.records.codec import adapter, read_record
from skillvigil.records.formats import Probe, RunRecord
from skillvigil.records.history import State, combined, learnt_from, nested
from skillvigil.records.lock import locked
from skillvigil.records.writing import write_atomically

MAX_STATE_BYTES = 19 * 1024**2
_FULL_RUN = "so its history is left out and its cases get a full run"


class StateFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.warnings: list[str] = []
        self._replaced: list[Path] = []
        states = []
        for file in sorted(path.glob("state-*.json")):
            try:
                states.append(read_record(State, file))
                self._replaced.append(file)
            except NewerFormatError as error:  # it stays, for the release that wrote it
                self.warnings.append(f"state: {error}, {_FULL_RUN}")
            except InputError as error:
                self.warnings.append(f"state: {error}, {_FULL_RUN}")
                self._replaced.append(file)
        if not states and not self.warnings:
            self.warnings.append(f"state: {shown(path)} has no history yet, so this is a full run")
        self.state = states[0] if len(states) == 1 else combined(states)

    def learn(self, *records: RunRecord) -> None:
        self.state = combined([self.state, *map(learnt_from, records)])

    def save(self) -> None:
        file = self.path / f"state-{uuid.uuid4().hex[:12]}.json"
        write_atomically(file, _encoded(self.state))
        for old in self._replaced:
            with suppress(OSError):
                old.unlink()
        self._replaced = [file]


@contextmanager
def claimed_state(path: Path | None) -> Iterator[StateFolder | None]:
    if path is None:
        yield None
        return
    with ExitStack() as stack:
        with suppress(EnvironmentFault):  # no room for a lock is no room for a save, which will say so
            stack.enter_context(locked(path))
        yield StateFolder(path)


def _encoded(state: State) -> bytes:
    """Past the limit, the largest probes go: their cases then cost tokens, and nothing else."""
    data = adapter(State).dump_json(state)
    if (excess := len(data) - MAX_STATE_BYTES) <= 0:
        return data
    memories = dict(state.memories())
    sizes = {key: len(adapter(Probe).dump_json(m.probe)) - 4 for key, m in memories.items() if m.probe}
    for key in sorted(sizes, key=lambda key: -sizes[key]):
        if excess > 0:
            memories[key] = replace(memories[key], probe=None)
            excess -= sizes[key]
    return adapter(State).dump_json(replace(state, skills=nested(memories)))
