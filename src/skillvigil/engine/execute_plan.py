"""Executes a whole run, from its plan to its results."""

import time
from collections.abc import Mapping
from contextlib import aclosing
from dataclasses import replace

from skillvigil.engine import comparisons
from skillvigil.engine.case_runner import Runner
from skillvigil.engine.shared_resources import Session, open_session
from skillvigil.engine.workers import LabelledProgress, Progress, RunOutcome, run_until_stopped
from skillvigil.planning.plan import Plan
from skillvigil.records.formats import RunRecord
from skillvigil.records.run_folder import RunFolder


def execute_plan(
    plan: Plan, folder: RunFolder, run_id: str, command: str, environ: Mapping[str, str], progress: Progress
) -> RunOutcome:
    """The caller must hold the lock on `folder`. `command` is the rerun command shown with each failure."""
    started = time.monotonic()
    with open_session(plan, run_id, command, environ, report_errors=True) as session:
        phases = _RunPhases(plan, folder, session, progress)
        completed = run_until_stopped(phases.run())
    results = phases.results()
    notes = (*results.run.notes, *phases.notes, *([] if completed else ["The run was cancelled."]))
    info = replace(results.run, duration_sec=round(time.monotonic() - started, 2), notes=notes)
    info = replace(info, cancelled=not completed)
    return RunOutcome(replace(results, run=info), not completed, tuple(session.run_context.internal_errors))


class _RunPhases:
    """Runs the cases, then the `--baseline` and `--against` comparisons, each in its own subfolder."""

    def __init__(self, plan: Plan, folder: RunFolder, session: Session, progress: Progress) -> None:
        self._plan = plan
        self._folder = folder
        self._session = session
        self._progress = progress
        self._main = session.new_runner(plan, session.new_snapshot(plan, folder.path), folder, progress)
        self._baseline: Runner | None = None
        self._against: Runner | None = None
        self.notes: list[str] = []

    async def run(self) -> None:
        async with aclosing(self._session.run_context):
            await self._main.run()
            await self._main.compare_with_recordings()
            if self._plan.project.settings.baseline:
                await self._run_baseline()
            if self._plan.against and self._main.results().counts["fail"]:
                await self._run_against(self._plan.against)

    def results(self) -> RunRecord:
        if not (self._baseline or self._against):
            return self._main.results()
        others = (runner.results() if runner else None for runner in (self._baseline, self._against))
        return comparisons.add_comparisons(self._main.results(), *others)

    async def _run_baseline(self) -> None:
        session, plan = self._session, self._plan
        snapshot = session.new_snapshot(plan, self._folder.path, comparisons.make_skill_remover(plan))
        folder = RunFolder(self._folder.path / "baseline")
        progress = LabelledProgress(self._progress, "without the skill")
        self._baseline = session.new_runner(comparisons.plan_baseline(plan), snapshot, folder, progress)
        await self._baseline.run()

    async def _run_against(self, commit: str) -> None:
        session, plan = self._session, self._plan
        snapshot = session.new_snapshot(plan, self._folder.path, comparisons.make_reverter(commit, plan))
        try:
            await snapshot.ensure_copied()
        except OSError as error:
            self.notes.append(f"The failures could not be tried at {commit[:12]}: {error}")
            return
        folder, progress = (
            RunFolder(self._folder.path / "against"),
            LabelledProgress(self._progress, f"at {commit[:7]}"),
        )
        earlier = comparisons.plan_against(plan, self._main.results(), snapshot.repo_dir)
        self._against = session.new_runner(earlier, snapshot, folder, progress)
        await self._against.run()
