"""Runs the small, throwaway runs that `audit`, `draft` and `forge` use."""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from skillvigil.common.errors import UsageError
from skillvigil.engine.comparisons import make_skill_remover, plan_baseline
from skillvigil.engine.shared_resources import Session, open_session
from skillvigil.engine.workers import LabelledProgress, Progress, run_parallel, run_until_stopped
from skillvigil.planning.model_prices import require_prices
from skillvigil.planning.plan import Plan, Target
from skillvigil.planning.record_plan import new_run_id
from skillvigil.records.audit_and_draft import ExperimentSummary
from skillvigil.records.formats import RunRecord
from skillvigil.records.run_folder import RunFolder
from skillvigil.sandbox.file_trees import remove_tree

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class ExperimentRunner:
    plan: Plan  # the full plan, which determines what each repository snapshot contains
    session: Session
    progress: Progress

    async def run(
        self, plan: Plan, label: str, alter: Callable[[Path], None] | None = None
    ) -> tuple[RunRecord, RunFolder]:
        session = self.session
        folder = RunFolder(Path(tempfile.mkdtemp(dir=session.scratch)))
        snapshot = session.new_snapshot(self.plan, session.scratch, alter)
        runner = session.new_runner(plan, snapshot, folder, LabelledProgress(self.progress, label))
        await runner.run()
        await asyncio.to_thread(remove_tree, snapshot.scratch)
        return runner.results(), folder

    async def run_without_skill(self, target: Target) -> tuple[RunRecord, RunFolder]:
        """Unlike a baseline, this keeps every check and confirms failures, as a normal run would."""
        plan = self.plan
        removed = replace(target, skill=replace(target.skill, loose=True))
        baseline = plan_baseline(narrow_plan(plan, target))
        bare = narrow_plan(baseline, removed, confirm=plan.project.settings.confirm)
        return await self.run(bare, "no-skill", make_skill_remover(plan))

    async def run_each(self, items: Sequence[T], work: Callable[[T], Awaitable[None]]) -> None:
        """Works in parallel, with no more concurrent trials in total than a single run would have."""
        run_context = self.session.run_context
        allowed = run_context.parallel
        workers = max(1, min(allowed, len(items)))
        run_context.parallel = allowed // workers
        try:
            await run_parallel(items, workers, work)
        finally:
            run_context.parallel = allowed


def narrow_plan(plan: Plan, *targets: Target, **settings: object) -> Plan:
    """Restricts the plan to `targets`. Experiments need real trials, and no waits, as they open no issue."""
    narrowed = plan.with_settings(probe="off", recheck_after=0, **settings)
    return replace(narrowed, targets=targets, other_shards=())


def run_experiment(
    plan: Plan,
    environ: Mapping[str, str],
    progress: Progress,
    work: Callable[[ExperimentRunner], Awaitable[None]],
) -> ExperimentSummary:
    if plan.cases_dir:
        reason = "loose cases (--cases, or `cases` in the settings) belong to no skill"
        raise UsageError(f"{reason}; leave them out")
    require_prices(plan, environ)
    with open_session(plan, new_run_id(), "skillvigil run", environ) as session:

        async def run_and_close() -> None:
            async with aclosing(session.run_context):
                await work(ExperimentRunner(plan, session, progress))

        completed = run_until_stopped(run_and_close())
    budget, faults = session.run_context.budget, tuple(session.run_context.internal_errors)
    return ExperimentSummary(budget.trials, budget.usage, not completed, session.sandbox.warning, faults)
