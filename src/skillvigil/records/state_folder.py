"""Reads and writes the state folder. Losing it costs history and tokens, but never changes a verdict.

Each save writes a new file and loading merges them all, so shards' folders can be copied into one.
"""

import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from skillvigil.common.errors import EnvironmentFault, InputError, NewerFormatError
from skillvigil.common.text import pluralize
from skillvigil.parsing import display_path
from skillvigil.records.assemble_results import iter_cases, map_cases
from skillvigil.records.atomic_write import write_atomically
from skillvigil.records.codec import adapter, read_record
from skillvigil.records.formats import Probe, RunRecord
from skillvigil.records.history import (
    CaseHistory,
    ShardWeights,
    State,
    attach_history,
    merge_states,
    nest_histories,
    state_from_run,
)
from skillvigil.records.history_renames import follow_renames
from skillvigil.records.lock import lock_folder
from skillvigil.records.merge import run_folders
from skillvigil.records.past_runs import may_be_probed
from skillvigil.records.run_folder import RunFolder

MAX_STATE_BYTES = 19 * 1024**2
_CLOCK_SKEW_SEC = 86_400
_MAX_AMOUNT = 1e12  # of seconds or tokens


class StateFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.warnings: list[str] = []
        self._superseded: list[Path] = []
        states = []
        for file in sorted(path.glob("state-*.json")):
            try:
                states.append(self._read(file))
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
        states = (_without_absurd_values(state_from_run(record))[0] for record in records)
        self.state = merge_states([self.state, *states])
        for record in records:
            self.state = follow_renames(self.state, record)

    def save(self) -> None:
        file = self.path / f"state-{uuid.uuid4().hex[:12]}.json"
        write_atomically(file, _encode_state(self.state))
        for old in self._superseded:
            with suppress(OSError):
                old.unlink()
        self._superseded = [file]

    def _read(self, file: Path) -> State:
        state, dropped = _without_absurd_values(read_record(State, file))
        if dropped:
            cause = f"has an impossible time or amount for {pluralize(dropped, 'case')}"
            self.warnings.append(f"state: {display_path(file)}: {cause}, whose history is left out")
        return _without_doubtful_probes(state)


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
    finished = [record for record in records if not record.run.provisional]
    lost = [_without_cases_of(finished, record) for record in records if record.run.provisional]
    with lock_folder(path):
        state = StateFolder(path)
        state.add_runs(*finished)
        # A job that dies in every run must show in the history of its cases.
        errors = (replace(state_from_run(record), balance=ShardWeights()) for record in lost)
        state.state = merge_states([state.state, *(_without_absurd_values(one)[0] for one in errors)])
        state.save()
    return len(finished)


def add_missing_history(record: RunRecord, path: Path) -> RunRecord:
    """Adds the history of cases that have none, because their shard left no results."""
    if all(case.history for _, case in iter_cases(record)):
        return record
    known = dict(iter_cases(attach_history(record, StateFolder(path).state)))
    return map_cases(
        record, lambda key, case: case if case.history else replace(case, history=known[key].history)
    )


def _without_doubtful_probes(state: State) -> State:
    noisy = state.is_noisy
    histories = {
        key: history
        if not history.probe or may_be_probed(history.past, noisy)
        else replace(history, probe=None)
        for key, history in state.iter_histories()
    }
    return replace(state, skills=nest_histories(histories))


def _without_cases_of(finished: Sequence[RunRecord], plan: RunRecord) -> RunRecord:
    arrived = {skill.path for record in finished for skill in record.skills}
    return replace(plan, skills=tuple(skill for skill in plan.skills if skill.path not in arrived))


def _without_absurd_values(state: State) -> tuple[State, int]:
    """Also returns the number of cases left out. A time in the future would outrank every real result."""
    latest = (time.time() + _CLOCK_SKEW_SEC) * 1000

    def is_plausible(history: CaseHistory) -> bool:
        times = (history.probe_changed, history.probe.passed_at * 1000 if history.probe else 0)
        return all(0 <= at <= latest for at in times) and all(
            0 <= past.at <= latest and 0 <= past.seconds < _MAX_AMOUNT and 0 <= past.tokens < _MAX_AMOUNT
            for past in history.past
        )

    balance = state.balance
    if balance.as_of > latest or not all(0 <= seconds < _MAX_AMOUNT for seconds in balance.seconds.values()):
        state = replace(state, balance=ShardWeights())
    histories = dict(state.iter_histories())
    kept = {key: history for key, history in histories.items() if is_plausible(history)}
    return replace(state, skills=nest_histories(kept)), len(histories) - len(kept)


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
