"""Collects a transcript as it happens, and keeps the trial's clock."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace

from skillvigil.domain import Event, Fault, Message, Notice, ToolUse, Transcript, Usage
from skillvigil.masking import Masker
from skillvigil.sandbox.watch import REFUSAL_MARK


class Recorder:
    def __init__(self, mask: Masker, limit: float) -> None:
        self.mask = mask
        self.usage = Usage()
        self.commands = 0
        self.limit = limit
        self._events: list[Event] = []
        self._blocked_at: list[float] = []
        self._started_at = time.time()
        self._duration = 0.0
        self._clock: asyncio.Timeout | None = None

    def add(self, event: Event) -> None:
        event = replace(event, at=event.at or time.time())
        if isinstance(event, ToolUse) and event.is_error and self._met_the_guard(event):
            event = replace(event, is_error=False)
        elif (
            isinstance(event, Notice) and event.event == "install_guard" and event.data["action"] == "blocked"
        ):
            self._blocked_at.append(event.at)
        self.commands += isinstance(event, ToolUse) and event.command is not None
        self._events.append(event)

    def _met_the_guard(self, tool: ToolUse) -> bool:
        """Then it failed as it was meant to."""
        is_meanwhile = (tool.at <= at <= tool.at + tool.duration_sec for at in self._blocked_at)
        return bool(self._blocked_at) and (REFUSAL_MARK in tool.output or any(is_meanwhile))

    @asynccontextmanager
    async def on_the_clock(self) -> AsyncIterator[None]:
        """Ends its body, quietly, at the trial's limit."""
        began = time.monotonic()
        try:
            async with asyncio.timeout(self.limit or None) as self._clock:
                yield
        except TimeoutError:
            if not (self._clock and self._clock.expired()):
                raise
        finally:
            self._duration += time.monotonic() - began

    @contextmanager
    def off_the_clock(self) -> Iterator[None]:
        """For our own work, such as copying files, which is no measure of the skill."""
        assert self._clock
        deadline, began = self._clock.when(), time.monotonic()
        self._clock.reschedule(None)
        try:
            yield
        finally:
            paused = time.monotonic() - began
            self._duration -= paused
            self._clock.reschedule(deadline and deadline + paused)

    def transcript(self, fault: Fault | None) -> Transcript:
        return replace(self.unmasked(fault), events=tuple(masked(event, self.mask) for event in self._events))

    def unmasked(self, fault: Fault | None) -> Transcript:
        """For checks and evidence, which compare what really happened. It must go nowhere else."""
        return Transcript(
            events=tuple(self._events),
            started_at=self._started_at,
            duration_sec=round(self._duration, 3),
            limit_sec=self.limit,
            timed_out=bool(self._clock and self._clock.expired()),
            fault=fault and replace(fault, reason=self.mask(fault.reason)),
            usage=self.usage,
        )


def masked(event: Event, mask: Masker) -> Event:
    if isinstance(event, Message):
        return replace(event, text=mask(event.text))
    if isinstance(event, Notice):
        return replace(event, data=mask.within(event.data))
    texts = {name: mask.within(getattr(event, name)) for name in ("tool", "args", "output", "command")}
    return replace(event, **texts)
