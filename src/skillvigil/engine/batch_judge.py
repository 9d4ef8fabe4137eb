"""Opens the judge and grades a list of items in parallel."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import AsyncExitStack
from typing import TypeVar

from skillvigil.engine.health_checks import open_checked_judge
from skillvigil.engine.model_pool import ModelPool
from skillvigil.engine.stop_conditions import CircuitBreaker
from skillvigil.engine.workers import run_parallel, run_until_stopped
from skillvigil.grading.judge import Judge
from skillvigil.masking import Masker
from skillvigil.settings import Settings, is_local

T = TypeVar("T")


class BatchJudge:
    def __init__(self, settings: Settings, environ: Mapping[str, str], mask: Masker) -> None:
        self.breaker = CircuitBreaker()
        self.judge: Judge | None = None
        self._settings = settings
        self._environ = environ
        self._mask = mask

    def grade_all(
        self, items: Iterable[T], work: Callable[[T], Awaitable[None]], *, needs_judge: bool
    ) -> bool:
        """Returns False if a signal interrupted the work."""
        settings = self._settings

        async def with_judge() -> None:
            async with AsyncExitStack() as stack:
                if needs_judge:
                    models = ModelPool(settings, self._environ, stack)
                    self.judge = await open_checked_judge(models, self._mask, settings, self.breaker)
                await run_parallel(items, 1 if is_local(settings.judge) else settings.parallel, work)

        return run_until_stopped(with_judge())
