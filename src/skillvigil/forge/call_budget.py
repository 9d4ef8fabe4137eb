"""Counts each phase's calls, tokens and time, and enforces `--max-calls` across restarts."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from skillvigil.common.domain import Usage
from skillvigil.forge.journal import Journal
from skillvigil.llm import ProviderError
from skillvigil.llm.throttle import before_request


class OutOfCalls(Exception):
    """A step could not be finished within the limit."""


@dataclass(slots=True)
class PhaseUsage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0
    cached_tokens: int = 0
    cost_usd: float | None = None  # None if any part of it is unknown

    @property
    def usage(self) -> Usage:
        counts = self.input_tokens, self.output_tokens, self.cached_tokens
        unpriced = self.cost_usd is None and self.calls > 0
        return Usage(*counts, 0, self.cost_usd, self.cost_usd or 0, int(unpriced))


class CallBudget:
    def __init__(self, journal: Journal, max_calls: int) -> None:
        self.max_calls = max_calls
        self.phases = journal.load("ledger", dict[str, PhaseUsage]) or {}
        self.refused = False  # whether the limit blocked a call in this phase
        self._journal = journal
        self._current = PhaseUsage()
        self._phase_limit = max_calls
        self._since = time.monotonic()

    @contextmanager
    def phase(self, name: str, reserved: int = 0) -> Iterator[None]:
        self._current = self.phases.setdefault(name, PhaseUsage(cost_usd=0))
        self._phase_limit, self.refused, self._since = self.max_calls - reserved, False, time.monotonic()
        token = before_request.set(self.count_call)
        try:
            yield
        finally:
            before_request.reset(token)
            self._save()

    @property
    def calls(self) -> int:
        return sum(spent.calls for spent in self.phases.values())

    def require(self, calls: int) -> None:
        if self.calls + calls > self._phase_limit:
            self.refused = True
            raise OutOfCalls

    def count_call(self) -> None:
        """Called before the request is sent, so that it counts even if the process is killed."""
        if self.calls >= self._phase_limit:
            self.refused = True
            raise ProviderError(f"--max-calls {self.max_calls} allows no further call", fatal=True)
        self._current.calls += 1
        self._save()

    def add(self, usage: Usage) -> None:
        spent, total = self._current, self._current.usage + usage
        spent.input_tokens, spent.output_tokens = total.input_tokens, total.output_tokens
        spent.cached_tokens, spent.cost_usd = total.cached_tokens, total.cost_usd
        self._save()

    def _save(self) -> None:
        now = time.monotonic()
        self._current.seconds = round(self._current.seconds + now - self._since, 3)
        self._since = now
        self._journal.save("ledger", dict[str, PhaseUsage], self.phases)
