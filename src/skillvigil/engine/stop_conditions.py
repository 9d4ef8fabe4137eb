"""The budget and the circuit breaker, which stop a run from starting more trials."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from skillvigil.common.domain import Blame, Fault, Outcome, Usage
from skillvigil.trial.decide_verdict import skipped, untested

MAX_FAILURES_IN_A_ROW = 10


@dataclass(slots=True)
class Budget:
    max_trials: int | None
    max_tokens: int | None
    max_cost: float | None
    cost_share: float = 1  # of `max_cost`, for this shard
    trials: int = 0
    usage: Usage = field(default_factory=Usage)
    _reserved_trials: int = 0
    _reserved_tokens: int = 0
    _reserved_cost: float = 0

    def skip_if_spent(self, *, may_use_reserve: bool = False) -> Outcome | None:
        reserved = self._reserved_trials, self._reserved_tokens, self._reserved_cost
        trials, tokens, cost = (0, 0, 0) if may_use_reserve else reserved
        if self.max_trials is not None and self.trials + trials >= self.max_trials:
            return skipped("budget", f"over budget: --max-trials {self.max_trials}")
        if self.max_tokens is not None and self.usage.total + tokens >= self.max_tokens:
            return skipped("budget", f"over budget: --max-tokens {self.max_tokens}")
        if self.max_cost is None:
            return None
        if self.usage.cost_usd is None:
            return skipped("budget", "--max-cost cannot be kept: a request had no price or no token counts")
        if self.usage.cost_usd + cost >= self.max_cost * self.cost_share:
            share = "this shard's share of " if self.cost_share < 1 else ""
            return skipped("budget", f"over budget: {share}--max-cost {self.max_cost:g}")
        return None

    @contextmanager
    def reserve(self, trials: int, each: Usage) -> Iterator[None]:
        """Keeps new cases from spending what a waiting case needs to confirm its failure."""
        self._add_to_reserve(trials, each)
        try:
            yield
        finally:
            self._add_to_reserve(-trials, each)

    def _add_to_reserve(self, trials: int, each: Usage) -> None:
        self._reserved_trials += trials
        self._reserved_tokens += trials * each.total
        self._reserved_cost += trials * each.known_cost_usd


@dataclass(slots=True)
class CircuitBreaker:
    """Tracks each agent and the judge (`None`) separately, so one agent's bad key does not stop the rest."""

    _tripped: dict[str | None, Outcome] = field(default_factory=dict)
    _failures: Counter[str | None] = field(default_factory=Counter)

    def stop_outcome(self, agent: str | None) -> Outcome | None:
        return self._tripped.get(agent) or self._tripped.get(None)

    def trip(self, party: str | None, blame: Blame, reason: str) -> None:
        outcome = untested(blame, f"the run was stopped: {reason}")
        self._tripped.setdefault(party, replace(outcome, stopped=True))

    def record(self, party: str | None, fault: Fault | None) -> None:
        self._failures[party] = self._failures[party] + 1 if fault and fault.provider else 0
        if fault and fault.fatal:
            self.trip(party, fault.blame, fault.reason)
        elif fault and self._failures[party] >= MAX_FAILURES_IN_A_ROW:
            reason = f"{MAX_FAILURES_IN_A_ROW} provider failures in a row; the last: {fault.reason}"
            self.trip(party, fault.blame, reason)
