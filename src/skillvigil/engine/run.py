"""A whole run, from a plan to its results."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

from skillvigil.engine.plan import Plan
from skillvigil.engine.recording import plan_record
from skillvigil.engine.runner import Runner
from skillvigil.engine.staging import masker_for, repository_for
from skillvigil.engine.workers import Progress, run_until_stopped
from skillvigil.errors import Exit
from skillvigil.records.folder import RunFolder
from skillvigil.records.formats import RunRecord
from skillvigil.sandbox import bubblewrap
from skillvigil.sandbox.stage import Stage, scratch_folder


@dataclass(frozen=True, slots=True)
class Finished:
    record: RunRecord
    interrupted: bool = False
    own_faults: tuple[str, ...] = ()

    @property
    def exit_code(self) -> Exit:
        return (
            Exit.INTERRUPTED
            if self.interrupted
            else Exit.INTERNAL
            if self.own_faults
            else self.record.exit_code
        )


def execute(
    plan: Plan, folder: RunFolder, run_id: str, command: str, environ: Mapping[str, str], progress: Progress
) -> Finished:
    """`folder` must be claimed. `command` runs it again, and is shown with each failure."""
    began = time.monotonic()
    settings = plan.project.settings
    mask = masker_for(plan, environ)
    obstacle = "--sandbox none" if settings.sandbox == "none" else bubblewrap.why_unusable()
    demanded = settings.sandbox == "bwrap"
    unsandboxed = bubblewrap.NOT_ENFORCED.format(why=obstacle) if obstacle and not demanded else None
    record = plan_record(plan, mask, run_id, command, unsandboxed)
    folder.write_plan(record)
    with scratch_folder() as scratch:
        repository = repository_for(plan, folder.path)
        stage = Stage(scratch, repository, not unsandboxed, environ, mask, has_setup=bool(settings.setup))
        runner = Runner(plan, record, stage, folder, environ, progress)
        if obstacle and demanded:
            runner.stop(f"--sandbox bwrap, but {obstacle}")
        whole = run_until_stopped(runner.run())
    results = runner.results()
    notes = results.run.notes + ("The run was cancelled.",) * (not whole)
    info = replace(results.run, duration_sec=round(time.monotonic() - began, 2), notes=notes)
    return Finished(replace(results, run=info), not whole, tuple(runner.own_faults))
