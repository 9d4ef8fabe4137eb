"""Keeps the requests in flight under a provider's rate limit."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar

from skillvigil.llm.types import ProviderError

# Called before every request to any provider, retries too. It refuses one by raising `ProviderError`.
before_request: ContextVar[Callable[[], None]] = ContextVar("before_request", default=lambda: None)


class Throttle:
    """Halves the requests in flight at a rate limit, and wins them back as replies come."""

    def __init__(self) -> None:
        self._allowed = float("inf")
        self._in_flight = 0
        self._slowed_at = 0.0
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        while self._in_flight + 1 > self._allowed:
            self._freed.clear()
            await self._freed.wait()
        before_request.get()()
        self._in_flight += 1
        began = time.monotonic()
        try:
            yield
            self._allowed += 1 / self._allowed
        except ProviderError as error:
            # Requests that were already on their way say nothing about the new rate.
            if error.status == 429 and began > self._slowed_at:
                self._allowed = max(1, min(self._allowed, self._in_flight) / 2)
                self._slowed_at = time.monotonic()
            raise
        finally:
            self._in_flight -= 1
            self._freed.set()
