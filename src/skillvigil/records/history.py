"""Each case's history across runs, and how the histories of runs and shards are merged."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from statistics import median
from typing import Literal, NamedTuple

from skillvigil.records.assemble_results import CaseKey, iter_cases, map_cases
from skillvigil.records.formats import CaseRecord, History, Probe, RunRecord
from skillvigil.records.runlog import timestamp

STATE_FORMAT = 1
MAX_HISTORY = 30
_MAX_AGE_MS = 180 * 86_400_000


class PastRun(NamedTuple):
    at: int  # when its run started, in milliseconds since the epoch
    status: Literal["pass", "fail", "flaky", "error", "probe"]
    seconds: float
    tokens: int


@dataclass(frozen=True, slots=True)
class CaseHistory:
    past: tuple[PastRun, ...] = ()
    probe: Probe | None = None
    probe_changed: int = 0  # when `probe` last changed, so that a merge does not restore a discarded one
    last_pass_keyless: bool | None = None  # the last pass had no credential; None if unknown

    def passed_without_credential(self, if_unknown: bool) -> bool:
        keyless = if_unknown if self.last_pass_keyless is None else self.last_pass_keyless
        return bool(self.last_pass) and keyless

    @property
    def last_pass(self) -> int:
        return max((past.at for past in self.past if past.status in ("pass", "flaky")), default=0)

    @property
    def was_flaky(self) -> bool:
        return any(past.status == "flaky" for past in self.past[-MAX_HISTORY:])

    @property
    def last_tested(self) -> int:
        return max((past.at for past in self.past if past.status in ("pass", "fail", "flaky")), default=0)


@dataclass(frozen=True, slots=True)
class ShardWeights:
    """Seconds per skill, for sharding. Shards must agree on it, so it changes only after all have run."""

    seconds: Mapping[str, float] = field(default_factory=dict)
    as_of: int = 0
    shards_since: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class State:
    format: int = STATE_FORMAT
    # By skill path, case id and agent.
    skills: Mapping[str, Mapping[str, Mapping[str, CaseHistory]]] = field(default_factory=dict)
    commits: Mapping[int, str] = field(default_factory=dict)  # by `Past.at`
    balance: ShardWeights = field(default_factory=ShardWeights)

    def history_of(self, key: CaseKey) -> CaseHistory:
        return self.skills.get(key[0], {}).get(key[1], {}).get(key[2]) or CaseHistory()

    def iter_histories(self) -> Iterable[tuple[CaseKey, CaseHistory]]:
        for path, cases in self.skills.items():
            for case, agents in cases.items():
                yield from (((path, case, agent), memory) for agent, memory in agents.items())


def state_from_run(record: RunRecord) -> State:
    at = round(datetime.fromisoformat(record.run.started_at).timestamp() * 1000)
    histories = {
        key: _history_from_case(case, at)
        for key, case in iter_cases(record)
        if case.status == "fail" or (case.trials and case.status != "skip")
    }
    return State(
        skills=nest_histories(histories),
        commits={at: record.run.commit} if record.run.commit else {},
        balance=ShardWeights(as_of=-1, shards_since=(record.run.shard or (1, 1),)),
    )


def _history_from_case(case: CaseRecord, at: int) -> CaseHistory:
    if case.via == "probe":  # a probe that did not match has tested nothing
        return CaseHistory(
            (PastRun(at, "probe", round(case.duration_sec, 1), 0),) if case.status == "pass" else ()
        )
    assert case.status != "skip"
    past = PastRun(at, case.status, round(case.duration_sec, 1), sum(t.usage.total for t in case.trials))
    keyless = case.lacks_credential if case.status in ("pass", "flaky") else None
    return CaseHistory((past,), case.probe, 0 if case.status == "error" else at, keyless)


def merge_states(states: Iterable[State]) -> State:
    """Merges states. Their order does not matter, and duplicates count once."""
    states = list(states)
    histories: dict[CaseKey, CaseHistory] = {}
    for key, memory in (entry for state in states for entry in state.iter_histories()):
        histories[key] = _merge_histories(histories[key], memory) if key in histories else memory
    newest = max((memory.past[-1].at for memory in histories.values() if memory.past), default=0)
    histories = {k: m for k, m in histories.items() if m.past and m.past[-1].at > newest - _MAX_AGE_MS}
    times = {past.at for memory in histories.values() for past in memory.past}
    return State(
        skills=nest_histories(histories),
        commits={at: commit for state in states for at, commit in state.commits.items() if at in times},
        balance=_merge_balances([state.balance for state in states], histories, newest),
    )


def _merge_histories(first: CaseHistory, second: CaseHistory) -> CaseHistory:
    runs = sorted({*first.past, *second.past})
    # Keep only the latest probe, or hourly probes would push out every real outcome in a day.
    runs = [past for past in runs if past.status != "probe" or past is runs[-1]]
    anchors = _find_regression(runs)
    kept = tuple(past for n, past in enumerate(runs) if n >= len(runs) - MAX_HISTORY or past in anchors)
    keyless = max(first, second, key=lambda m: (m.last_pass, str(m.last_pass_keyless))).last_pass_keyless
    return replace(max(first, second, key=lambda m: m.probe_changed), past=kept, last_pass_keyless=keyless)


def _find_regression(runs: Iterable[PastRun]) -> tuple[PastRun | None, PastRun | None]:
    """Returns the last pass, and the first failure after it."""
    passed = failed = None
    for past in runs:
        if past.status in ("pass", "flaky"):
            passed, failed = past, None
        elif past.status == "fail":
            failed = failed or past
    return passed, failed


def _merge_balances(
    balances: list[ShardWeights], histories: Mapping[CaseKey, CaseHistory], now: int
) -> ShardWeights:
    current = max([ShardWeights(), *balances], key=lambda balance: balance.as_of)
    done = {shard for b in balances if b.as_of in (-1, current.as_of) for shard in b.shards_since}
    if not any(all((n, total) in done for n in range(1, total + 1)) for total in {t for _, t in done}):
        return replace(current, shards_since=tuple(sorted(done)))
    seconds: dict[str, float] = defaultdict(float)
    for (path, _, _), memory in histories.items():
        if times := [past.seconds for past in memory.past if past.status != "probe"]:
            seconds[path] = round(seconds[path] + median(times[-5:]), 1)
    return ShardWeights(dict(seconds), now)


def attach_history(record: RunRecord, state: State) -> RunRecord:
    """`state` must already include this run."""

    def add_history(key: CaseKey, case: CaseRecord) -> CaseRecord:
        if not (runs := state.history_of(key).past):
            return replace(case, history=None)
        passed, failed = _find_regression(runs)
        tested = max((past.at for past in runs if past.status != "error"), default=0)
        history = History(
            statuses=tuple("pass" if past.status == "probe" else past.status for past in runs[-MAX_HISTORY:]),
            tokens=tuple(past.tokens for past in runs[-MAX_HISTORY:]),
            failing_since=timestamp(failed.at / 1000) if failed else None,
            last_pass_at=timestamp(passed.at / 1000) if passed else None,
            last_pass_commit=state.commits.get(passed.at) if passed else None,
            last_tested_at=timestamp(tested / 1000) if tested else None,
            untested_since=next((timestamp(past.at / 1000) for past in runs if past.at > tested), None),
        )
        return replace(case, history=history)

    return map_cases(record, add_history)


def nest_histories(histories: Mapping[CaseKey, CaseHistory]) -> dict[str, dict[str, dict[str, CaseHistory]]]:
    skills: dict[str, dict[str, dict[str, CaseHistory]]] = {}
    for (path, case, agent), memory in histories.items():
        skills.setdefault(path, {}).setdefault(case, {})[agent] = memory
    return skills
