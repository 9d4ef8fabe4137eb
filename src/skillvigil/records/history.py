"""Each case's history across runs, and how the histories of runs and shards are merged."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from statistics import median

from skillvigil.records import past_runs
from skillvigil.records.assemble_results import CaseKey, iter_cases, map_cases
from skillvigil.records.formats import CaseRecord, History, Probe, RunRecord
from skillvigil.records.past_runs import MAX_HISTORY, PastRun
from skillvigil.records.runlog import timestamp

STATE_FORMAT = 1
_MAX_AGE_MS = 180 * 86_400_000


@dataclass(frozen=True, slots=True)
class CaseHistory:
    past: tuple[PastRun, ...] = ()
    probe: Probe | None = None
    probe_changed: int = 0  # when `probe` last changed, so that a merge does not restore a discarded one
    last_pass_keyless: bool | None = None  # the last pass had no credential; None if unknown
    prompt: str = ""  # a digest, by which a renamed case is recognised
    trouble_signs: tuple[str, ...] = ()  # of the last pass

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
    commits: Mapping[int, str] = field(default_factory=dict)  # by `PastRun.at`
    names: Mapping[str, str] = field(default_factory=dict)  # by skill path, to recognise a moved skill
    balance: ShardWeights = field(default_factory=ShardWeights)

    @property
    def is_noisy(self) -> bool:
        return past_runs.is_noisy(history.past for _, history in self.iter_histories())

    def history_of(self, key: CaseKey) -> CaseHistory:
        return self.skills.get(key[0], {}).get(key[1], {}).get(key[2]) or CaseHistory()

    def iter_histories(self) -> Iterable[tuple[CaseKey, CaseHistory]]:
        for path, cases in self.skills.items():
            for case, agents in cases.items():
                yield from (((path, case, agent), memory) for agent, memory in agents.items())


def state_from_run(record: RunRecord) -> State:
    """A run that only replayed probes adds nothing, so that hourly probes change no count of runs.

    Nor does a run on recordings, which says nothing about the services.
    """
    at = _start_in_ms(record)
    if at is None or record.run.probe == "only" or record.run.http == "replay":
        return State()
    return State(
        skills=nest_histories({key: _history_from_case(case, at) for key, case in iter_cases(record)}),
        commits={at: record.run.commit} if record.run.commit else {},
        names={skill.path: skill.name for skill in record.skills},
        balance=ShardWeights(as_of=-1, shards_since=(record.run.shard or (1, 1),)),
    )


def _start_in_ms(record: RunRecord) -> int | None:
    time = record.run.start_time
    return round(time.timestamp() * 1000) if time else None


def _history_from_case(case: CaseRecord, at: int) -> CaseHistory:
    past = past_runs.past_run(case, at)
    history = CaseHistory((past,), prompt=prompt_digest(case.prompt))
    if past.status == "probe" or past.detail == "chosen":
        return history
    probe = case.probe if case.status == "pass" else None  # any other result discards the stored one
    keyless = case.lacks_credential if case.status in ("pass", "flaky") else None
    history = replace(history, probe=probe, probe_changed=at, last_pass_keyless=keyless)
    return replace(history, trouble_signs=case.trouble_signs) if case.status in ("pass", "flaky") else history


def prompt_digest(prompt: str) -> str:
    """Ignores dates, because `{{ today }}` gives another one in every run."""
    undated = re.sub(r"\d{4}-\d\d-\d\d", "", prompt)
    return sha256(undated.encode(errors="replace")).hexdigest()[:8] if prompt else ""


def merge_states(states: Iterable[State]) -> State:
    """Merges states. Their order does not matter, and duplicates count once."""
    states = list(states)
    versions: dict[CaseKey, list[CaseHistory]] = defaultdict(list)
    for key, memory in (entry for state in states for entry in state.iter_histories()):
        versions[key].append(memory)
    histories = {key: merge_histories(found) for key, found in versions.items()}
    newest = max((memory.past[-1].at for memory in histories.values() if memory.past), default=0)
    histories = {k: m for k, m in histories.items() if m.past and m.past[-1].at > newest - _MAX_AGE_MS}
    times = {past.at for memory in histories.values() for past in memory.past}
    skills = nest_histories(histories)
    return State(
        skills=skills,
        commits={at: commit for state in states for at, commit in state.commits.items() if at in times},
        names={path: name for state in states for path, name in state.names.items() if path in skills},
        balance=_merge_balances([state.balance for state in states], histories, newest),
    )


def merge_histories(histories: Sequence[CaseHistory]) -> CaseHistory:
    if len(histories) == 1:
        return histories[0]
    # One entry for each run, even if an earlier release stored it with fewer details.
    runs = {past.at: past for past in sorted(past for history in histories for past in history.past)}
    keyless = max(histories, key=lambda h: (h.last_pass, str(h.last_pass_keyless))).last_pass_keyless
    return replace(
        max(histories, key=lambda h: h.probe_changed),
        past=past_runs.trim(list(runs.values())),
        last_pass_keyless=keyless,
        trouble_signs=max(histories, key=lambda h: (h.last_pass, h.trouble_signs)).trouble_signs,
        prompt=max(histories, key=lambda h: (bool(h.prompt), h.past[-1:])).prompt,
    )


def _merge_balances(
    balances: list[ShardWeights], histories: Mapping[CaseKey, CaseHistory], now: int
) -> ShardWeights:
    current = max([ShardWeights(), *balances], key=lambda balance: balance.as_of)
    done = {shard for b in balances if b.as_of in (-1, current.as_of) for shard in b.shards_since}
    if not any(all((n, total) in done for n in range(1, total + 1)) for total in {t for _, t in done}):
        return replace(current, shards_since=tuple(sorted(done)))
    seconds: dict[str, float] = defaultdict(float)
    for (path, _, _), memory in histories.items():
        if times := [past.seconds for past in memory.past if _used_an_agent(past)]:
            seconds[path] = round(seconds[path] + median(times[-5:]), 1)
    return ShardWeights(dict(seconds), now)


def _used_an_agent(past: PastRun) -> bool:
    return past.status != "probe" and (past.was_tested or past.seconds > 0)


def attach_history(record: RunRecord, state: State) -> RunRecord:
    """Sets each case's `history` and `pending`. `state` must already include this run."""
    if record.run.http == "replay":
        return record
    at = _start_in_ms(record) or 0
    noisy = state.is_noisy

    def add_history(key: CaseKey, case: CaseRecord) -> CaseRecord:
        if not (runs := [past for past in state.history_of(key).past if past.at <= at]):
            return replace(case, history=None)
        passed, failed = past_runs.find_regression(runs)
        history = History(
            statuses=tuple("pass" if past.status == "probe" else past.status for past in runs[-MAX_HISTORY:]),
            tokens=tuple(past.tokens for past in runs[-MAX_HISTORY:]),
            failing_since=_time_of(failed),
            last_pass_at=_time_of(passed),
            last_pass_commit=state.commits.get(passed.at) if passed else None,
            last_tested_at=_time_of(past_runs.last_tested(runs)),
            untested_since=_time_of(next(iter(past_runs.untested_runs(runs)), None)),
            inconclusive_since=_time_of(past_runs.inconclusive_since(runs, noisy)),
            noisy=noisy,
        )
        pending = past_runs.is_pending(case, [past for past in runs if past.at < at])
        return replace(case, history=history, pending=pending)

    return map_cases(record, add_history)


def _time_of(past: PastRun | None) -> str | None:
    return timestamp(past.at / 1000) if past else None


def nest_histories(histories: Mapping[CaseKey, CaseHistory]) -> dict[str, dict[str, dict[str, CaseHistory]]]:
    skills: dict[str, dict[str, dict[str, CaseHistory]]] = {}
    for (path, case, agent), memory in histories.items():
        skills.setdefault(path, {}).setdefault(case, {})[agent] = memory
    return skills
