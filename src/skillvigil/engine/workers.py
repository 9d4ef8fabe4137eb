"""A worker pool, progress callbacks, and clean shutdown on a signal."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from skillvigil import stopping
from skillvigil.records.formats import CaseRecord
from skillvigil.records.results import Key

T = TypeVar("T")


class Progress(Protocol):
    def note(self, text: str) -> None: ...

    def started(self, key: Key, name: str, trial: int) -> None: ...

    def finished(self, key: Key, name: str, case: CaseRecord) -> None: ...


@dataclass(frozen=True, slots=True)
class Aside:
    progress: Progress
    label: str  # such as "without the skill"

    def note(self, text: str) -> None:
        self.progress.note(f"{text} ({self.label})")

    def started(self, key: Key, name: str, trial: int) -> None:
        self.progress.started(key, f"{name} ({self.label})", trial)

    def finished(self, key: Key, name: str, case: CaseRecord) -> None:
        self.progress.finished(key, f"{name} ({self.label})", case)


async def for_each(items: Iterable[T], parallel: int, work: Callable[[T], Awaitable[None]]) -> None:
    pending = iter(items)

    async def worker() -> None:
        for item in pending:
            if stopping.requested():  # work that never awaits would not notice being cancelled
                raise asyncio.CancelledError
            await work(item)

    async with asyncio.TaskGroup() as group:
        for _ in range(parallel):
            group.create_task(worker())


def run_until_stopped(work: Coroutine[Any, Any, None]) -> bool:
    """Returns False if a signal interrupted the work. Its cleanup runs in either case."""

    async def main() -> bool:
        task, loop = asyncio.ensure_future(work), asyncio.get_running_loop()
        with stopping.answered_by(lambda: loop.call_soon_threadsafe(task.cancel)):
            if stopping.requested():
                task.cancel()
            await asyncio.wait([task])
        if not task.cancelled():
            task.result()
        return not stopping.requested()

    with stopping.held():
        return asyncio.run(main())
