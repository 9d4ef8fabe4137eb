"""Keeps requests under a provider's rate limit. This is the one place that retries."""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import TypeVar

from skillvigil.llm.types import ProviderError

T = TypeVar("T")

LONGEST_RETRY_WAIT = 120
# A request that is refused while others are answered was only too early. One too large never gets in.
MOST_FREE_RETRIES = 10

# Called before every request to any provider, retries too. It refuses one by raising `ProviderError`.
before_request: ContextVar[Callable[[], None]] = ContextVar("before_request", default=lambda: None)


class Gate:
    """Lets in as many at once as `width` says, in the order in which they came."""

    def __init__(self, width: Callable[[], float]) -> None:
        self.inside = 0
        self._width = width
        self._queue = asyncio.Lock()
        self._left = asyncio.Event()

    @asynccontextmanager
    async def entered(self) -> AsyncIterator[None]:
        async with self._queue:
            while self.inside + 1 > self._width():
                self._left.clear()
                await self._left.wait()
        self.inside += 1
        try:
            yield
        finally:
            self.inside -= 1
            self._left.set()


class Throttle:
    """Halves the requests in flight at a rate limit, and wins one back with each round of replies."""

    def __init__(self, retries: int) -> None:
        self.allowed = float("inf")
        self._retries = retries
        self._gate = Gate(lambda: self.allowed)
        self._replies = 0
        self._slowed_at = 0.0
        self._closed_until = 0.0

    async def retried(self, send: Callable[[], Awaitable[T]]) -> T:
        spent = free = 0
        replies = self._replies
        while True:
            try:
                return await self._once(send)
            except ProviderError as error:
                wait = _asked_wait(error) or 0.5 * 2**spent * random.uniform(0.75, 1)
                if error.status == 429 and self._replies > replies and free < MOST_FREE_RETRIES:
                    free += 1
                else:
                    spent += 1
                if not (error.transient and self._retries >= max(1, spent) and wait <= LONGEST_RETRY_WAIT):
                    raise
            replies = self._replies
            await asyncio.sleep(wait)

    async def _once(self, send: Callable[[], Awaitable[T]]) -> T:
        async with self._gate.entered():
            while (closed := self._closed_until - time.monotonic()) > 0:
                await asyncio.sleep(closed)
            before_request.get()()
            began = time.monotonic()
            try:
                reply = await send()
            except ProviderError as error:
                if error.status == 429 and error.transient:
                    self._slow_down(began, _asked_wait(error))
                raise
            self._replies += 1
            self.allowed += 1 / self.allowed
            return reply

    def _slow_down(self, began: float, wait: float) -> None:
        now = time.monotonic()
        if wait <= LONGEST_RETRY_WAIT:  # the limit is the key's, so the wait holds for every request
            self._closed_until = max(self._closed_until, now + wait)
        if began > self._slowed_at:  # a request that was already on its way says nothing of the new rate
            self.allowed = max(1, min(self.allowed, self._gate.inside) / 2)
            self._slowed_at = now


def _asked_wait(error: ProviderError) -> float:
    asked = error.retry_after or 0
    return asked if asked > 0 else 0  # it may be in the past, or not a number
