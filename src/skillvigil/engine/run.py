"""Executes a whole run, from its plan to its results."""

import time
from collections.abc import Mapping
from contextlib import aclosing
from dataclasses import dataclass, replace

from skillvigil.engine import comparisons
from skillvigil.engine.planning.plan import Plan
from skillvigil.engine.runner import Runner
from skillvigil.engine.session import Session, open_session
from skillvigil.engine.workers import Aside, Progress, run_until_stopped
from skillvigil.errors import Exit
from skillvigil.records.folder import RunFolder
from skillvigil.records.formats import RunRecord


@dataclass(frozen=True, slots=True)
class Finished:
    record: RunRecord
    interrupted: bool = False
    own_faults: tuple[str, ...] = ()

    @property
    def exit_code(self) -> Exit:
        if self.interrupted:
            return Exit.INTERRUPTED
        return Exit.INTERNAL if self.own_faults else self.record.exit_code


def execute(
    plan: Plan, folder: RunFolder, run_id: str, command: str, environ: Mapping[str, str], progress: Progress
) -> Finished:
    """The caller must hold the lock on `folder`. `command` is the rerun command shown with each failure."""
    started = time.monotonic()
    with open_session(plan, run_id, command, environ, owes_results=True) as session:
        phases = _RunPhases(plan, folder, session, progress)
        completed = run_until_stopped(phases.run())
    results = phases.results()
    notes = (*results.run.notes, *phases.notes, *([] if completed else ["The run was cancelled."]))
    info = replace(results.run, duration_sec=round(time.monotonic() - started, 2), notes=notes)
    return Finished(replace(results, run=info), not completed, tuple(session.crew.own_faults))


class _RunPhases:
    """Runs the cases, then the `--baseline` and `--against` comparisons, each in its own subfolder."""

    def __init__(self, plan: Plan, folder: RunFolder, session: Session, progress: Progress) -> None:
        self._plan = plan
        self._folder = folder
        self._session = session
        self._progress = progress
        self._main = session.runner(plan, session.stage(plan, folder.path), folder, progress)
        self._baseline: Runner | None = None
        self._against: Runner | None = None
        self.notes: list[str] = []

    async def run(self) -> None:
        async with aclosing(self._session.crew):
            await self._main.run()
            if self._plan.project.settings.baseline:
                await self._run_baseline()
            if self._plan.against and self._main.results().counts["fail"]:
                await self._run_against(self._plan.against)

    def results(self) -> RunRecord:
        if not (self._baseline or self._against):
            return self._main.results()
        others = (runner.results() if runner else None for runner in (self._baseline, self._against))
        return comparisons.with_comparisons(self._main.results(), *others)

    async def _run_baseline(self) -> None:
        session, plan = self._session, self._plan
        stage = session.stage(plan, self._folder.path, comparisons.removing_skills(plan))
        folder = RunFolder(self._folder.path / "baseline")
        progress = Aside(self._progress, "without the skill")
        self._baseline = session.runner(comparisons.without_skills(plan), stage, folder, progress)
        await self._baseline.run()

    async def _run_against(self, commit: str) -> None:
        session, plan = self._session, self._plan
        stage = session.stage(plan, self._folder.path, comparisons.reverting_to(commit, plan))
        try:
            await stage.take_snapshot()
        except OSError as error:
            self.notes.append(f"The failures could not be tried at {commit[:12]}: {error}")
            return
        folder, progress = RunFolder(self._folder.path / "against"), Aside(self._progress, f"at {commit[:7]}")
        earlier = comparisons.as_it_was(plan, self._main.results(), stage.snapshot)
        self._against = session.runner(earlier, stage, folder, progress)
        await self._against.run()
