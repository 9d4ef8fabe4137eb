"""Keeps requests under a provider's rate limit. This is the one place that retries."""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import TypeVar

from skillvigil.common.log import log
from skillvigil.llm.types import ProviderError

T = TypeVar("T")

_MAX_WAIT = 120
# A provider's 5xx often lasts up to a minute, which the default of three retries outlasts.
_SERVER_ERROR_WAITS = (1, 10, 50)
# A 429 while other requests succeed is retried for free. The cap stops one that is too large to ever pass.
_MAX_FREE_RETRIES = 10

# Called before every request to any provider, including retries. It may raise `ProviderError` to block it.
before_request: ContextVar[Callable[[], None]] = ContextVar("before_request", default=lambda: None)


class DynamicSemaphore:
    """A first-in, first-out semaphore whose limit, `width()`, can change."""

    def __init__(self, width: Callable[[], float]) -> None:
        self.active = 0
        self._width = width
        self._queue = asyncio.Lock()
        self._released = asyncio.Event()

    @asynccontextmanager
    async def acquire(self) -> AsyncIterator[None]:
        async with self._queue:
            while self.active + 1 > self._width():
                self._released.clear()
                await self._released.wait()
        self.active += 1
        try:
            yield
        finally:
            self.active -= 1
            self._released.set()


class Throttle:
    """Halves concurrency at a rate limit, and raises it by one after each round of successful replies."""

    def __init__(self, retries: int) -> None:
        self.allowed = float("inf")
        self._retries = retries
        self._gate = DynamicSemaphore(lambda: self.allowed)
        self._replies = 0
        self._slowed_at = 0.0
        self._paused_until = 0.0

    async def send_with_retries(self, send: Callable[[], Awaitable[T]]) -> T:
        used = free = 0
        replies = self._replies
        while True:
            try:
                return await self._send_once(send)
            except ProviderError as error:
                wait = _requested_wait(error) or _backoff(error, used)
                if error.status == 429 and self._replies > replies and free < _MAX_FREE_RETRIES:
                    free += 1
                else:
                    used += 1
                if not (error.transient and self._retries >= max(1, used) and wait <= _MAX_WAIT):
                    log.debug("model call failed: %s", error)
                    raise
                log.debug("retry in %.1f s: %s", wait, error)
            replies = self._replies
            await asyncio.sleep(wait)

    async def _send_once(self, send: Callable[[], Awaitable[T]]) -> T:
        async with self._gate.acquire():
            while (pause := self._paused_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            before_request.get()()
            started = time.monotonic()
            try:
                reply = await send()
            except ProviderError as error:
                if error.status == 429 and error.transient:
                    self._slow_down(started, _requested_wait(error))
                raise
            self._replies += 1
            self.allowed += 1 / self.allowed
            return reply

    def _slow_down(self, started: float, wait: float) -> None:
        now = time.monotonic()
        if wait <= _MAX_WAIT:  # rate limits are per key, so every request waits
            self._paused_until = max(self._paused_until, now + wait)
        if started > self._slowed_at:  # an older request says nothing about the new rate
            self.allowed = max(1, min(self.allowed, self._gate.active) / 2)
            self._slowed_at = now


def _backoff(error: ProviderError, retries_used: int) -> float:
    if (error.status or 0) >= 500:
        return _SERVER_ERROR_WAITS[min(retries_used, len(_SERVER_ERROR_WAITS) - 1)] * random.uniform(1, 1.2)
    return 0.5 * 2.0**retries_used * random.uniform(0.75, 1)


def _requested_wait(error: ProviderError) -> float:
    wait = error.retry_after or 0
    return wait if wait > 0 else 0  # it may be negative or NaN
