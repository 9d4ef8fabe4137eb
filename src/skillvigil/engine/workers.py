"""A worker pool, a run's progress and outcome, and clean shutdown on a signal."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from skillvigil.common import signals
from skillvigil.records.assemble_results import CaseKey
from skillvigil.records.formats import CaseRecord, RunRecord

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class RunOutcome:
    record: RunRecord
    interrupted: bool = False
    internal_errors: tuple[str, ...] = ()


class Progress:
    """Is told how a run goes. This base class shows nothing."""

    def planned(self, cases: int | None, agents: Sequence[str]) -> None: ...

    def note(self, text: str) -> None: ...

    def started(self, key: CaseKey, name: str, trial: int) -> None: ...

    def finished(self, key: CaseKey, name: str, case: CaseRecord) -> None: ...

    def summarize(self, record: RunRecord) -> None: ...


@dataclass(frozen=True, slots=True)
class LabelledProgress(Progress):
    progress: Progress
    label: str  # such as "without the skill"

    def note(self, text: str) -> None:
        self.progress.note(f"{text} ({self.label})")

    def started(self, key: CaseKey, name: str, trial: int) -> None:
        self.progress.started(key, f"{name} ({self.label})", trial)

    def finished(self, key: CaseKey, name: str, case: CaseRecord) -> None:
        self.progress.finished(key, f"{name} ({self.label})", case)


async def run_parallel(items: Iterable[T], parallel: int, work: Callable[[T], Awaitable[None]]) -> None:
    pending = iter(items)

    async def worker() -> None:
        for item in pending:
            if signals.stop_requested():  # work that never awaits would not notice being cancelled
                raise asyncio.CancelledError
            await work(item)

    async with asyncio.TaskGroup() as group:
        for _ in range(parallel):
            group.create_task(worker())


class WorkerPool:
    """Like `run_parallel`, but a piece of work can give up its place while it waits."""

    def __init__(self, parallel: int) -> None:
        self._places = asyncio.Semaphore(parallel)

    async def run(self, items: Iterable[T], work: Callable[[T], Awaitable[None]]) -> None:
        async def work_on(item: T) -> None:
            await work(item)
            self._places.release()

        async with asyncio.TaskGroup() as group:
            for item in items:
                await self._places.acquire()
                if signals.stop_requested():
                    raise asyncio.CancelledError
                group.create_task(work_on(item))

    async def wait(self, seconds: float, unless: asyncio.Event) -> None:
        """Lets other work run meanwhile. Afterwards, the caller goes ahead of the work that has not begun."""
        self._places.release()
        with suppress(TimeoutError):
            await asyncio.wait_for(unless.wait(), seconds)
        await self._places.acquire()


def run_until_stopped(work: Coroutine[Any, Any, None]) -> bool:
    """Returns False if a signal interrupted the work. Its cleanup runs in either case."""

    async def main() -> bool:
        task, loop = asyncio.ensure_future(work), asyncio.get_running_loop()
        with signals.handled_by(lambda: loop.call_soon_threadsafe(task.cancel)):
            if signals.stop_requested():
                task.cancel()
            await asyncio.wait([task])
        if not task.cancelled():
            task.result()
        return not signals.stop_requested()

    with signals.deferred():
        return asyncio.run(main())
