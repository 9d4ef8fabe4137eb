"""Records a trial's transcript and enforces its timeout."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace

from skillvigil.common.domain import Event, Fault, Message, Notice, ToolUse, Transcript, Usage
from skillvigil.common.log import log
from skillvigil.masking import Masker
from skillvigil.sandbox.program_monitor import GUARD_MESSAGE_PREFIX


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
        self._timeout: asyncio.Timeout | None = None

    def add(self, event: Event) -> None:
        event = replace(event, at=event.at or time.time())
        if isinstance(event, ToolUse) and event.is_error and self._was_blocked(event):
            event = replace(event, is_error=False)
        match event:
            case Notice(event="install_guard") if event.data["action"] == "blocked":
                self._blocked_at.append(event.at)
        if isinstance(event, ToolUse):
            call = event.command or f"{event.tool} {event.args}"
            log.debug("the agent ran %s (exit code %s): %s", call, event.exit_code, event.output)
        self.commands += isinstance(event, ToolUse) and event.command is not None
        self._events.append(event)

    def _was_blocked(self, tool: ToolUse) -> bool:
        """A command that the install guard blocked is expected to fail, so it is not an error."""
        during_call = (tool.at <= at <= tool.at + tool.duration_sec for at in self._blocked_at)
        return bool(self._blocked_at) and (GUARD_MESSAGE_PREFIX in tool.output or any(during_call))

    @asynccontextmanager
    async def enforce_timeout(self) -> AsyncIterator[None]:
        """Cancels the block at the trial's timeout, without raising."""
        started = time.monotonic()
        try:
            async with asyncio.timeout(self.limit or None) as self._timeout:
                yield
        except TimeoutError:
            if not (self._timeout and self._timeout.expired()):
                raise
        finally:
            self._duration += time.monotonic() - started

    @contextmanager
    def pause_timeout(self) -> Iterator[None]:
        """Pauses the timeout for skillvigil's own work, such as copying files."""
        assert self._timeout
        deadline, started = self._timeout.when(), time.monotonic()
        self._timeout.reschedule(None)
        try:
            yield
        finally:
            paused = time.monotonic() - started
            self._duration -= paused
            self._timeout.reschedule(deadline and deadline + paused)

    def transcript(self, fault: Fault | None) -> Transcript:
        return replace(
            self.unmasked(fault), events=tuple(mask_event(event, self.mask) for event in self._events)
        )

    def unmasked(self, fault: Fault | None) -> Transcript:
        """Returns the transcript with its secrets, only for checks and evidence. Never store or send it."""
        return Transcript(
            events=tuple(self._events),
            started_at=self._started_at,
            duration_sec=round(self._duration, 3),
            limit_sec=self.limit,
            timed_out=bool(self._timeout and self._timeout.expired()),
            fault=fault and replace(fault, reason=self.mask(fault.reason)),
            usage=self.usage,
        )


def mask_event(event: Event, mask: Masker) -> Event:
    if isinstance(event, Message):
        return replace(event, text=mask(event.text))
    if isinstance(event, Notice):
        return replace(event, data=mask.mask_json(event.data))
    texts = {name: mask.mask_json(getattr(event, name)) for name in ("tool", "args", "output", "command")}
    return replace(event, **texts)
