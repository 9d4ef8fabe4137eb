"""Runs the small, throwaway runs that `audit` and `draft` are built from."""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from skillvigil.engine.planning.plan import Plan, Target
from skillvigil.engine.recording import new_run_id
from skillvigil.engine.session import Session, open_session
from skillvigil.engine.workers import Aside, Progress, for_each, run_until_stopped
from skillvigil.errors import UsageError
from skillvigil.records.experiments import Ending
from skillvigil.records.folder import RunFolder
from skillvigil.records.formats import RunRecord
from skillvigil.sandbox.trees import remove_tree

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Lab:
    plan: Plan  # the full plan, which determines what each repository snapshot contains
    session: Session
    progress: Progress

    async def run(
        self, plan: Plan, label: str, alter: Callable[[Path], None] | None = None
    ) -> tuple[RunRecord, RunFolder]:
        session = self.session
        folder = RunFolder(Path(tempfile.mkdtemp(dir=session.scratch)))
        stage = session.stage(self.plan, session.scratch, alter)
        runner = session.runner(plan, stage, folder, Aside(self.progress, label))
        await runner.run()
        await asyncio.to_thread(remove_tree, stage.scratch)
        return runner.results(), folder

    async def each(self, items: Sequence[T], work: Callable[[T], Awaitable[None]]) -> None:
        """Works in parallel, with no more concurrent trials in total than a single run would have."""
        crew = self.session.crew
        allowed = crew.parallel
        workers = max(1, min(allowed, len(items)))
        crew.parallel = allowed // workers
        try:
            await for_each(items, workers, work)
        finally:
            crew.parallel = allowed


def narrowed(plan: Plan, *targets: Target, **settings: object) -> Plan:
    """Restricts the plan to `targets` and turns probes off, since experiments need real trials."""
    return replace(plan.with_settings(probe="off", **settings), targets=targets, elsewhere=())


def experiment(
    plan: Plan, environ: Mapping[str, str], progress: Progress, work: Callable[[Lab], Awaitable[None]]
) -> Ending:
    if plan.cases_dir:
        reason = "loose cases (--cases, or `cases` in the settings) belong to no skill"
        raise UsageError(f"{reason}; leave them out")
    with open_session(plan, new_run_id(), "skillvigil run", environ) as session:

        async def run_and_close() -> None:
            async with aclosing(session.crew):
                await work(Lab(plan, session, progress))

        completed = run_until_stopped(run_and_close())
    budget, faults = session.crew.budget, tuple(session.crew.own_faults)
    return Ending(budget.trials, budget.usage, not completed, session.sandbox.warning, faults)
