"""Resources shared by all the runs of one command: the run context, the sandbox and the scratch folder."""

import os
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from skillvigil.common.errors import EnvironmentFault
from skillvigil.engine.case_runner import Runner
from skillvigil.engine.run_context import RunContext
from skillvigil.engine.visible_files import describe_repository, make_snapshot
from skillvigil.engine.workers import Progress
from skillvigil.masking import Masker
from skillvigil.planning.model_prices import shard_share
from skillvigil.planning.plan import Plan
from skillvigil.planning.record_plan import record_plan
from skillvigil.planning.secrets import build_masker
from skillvigil.records.run_folder import RunFolder
from skillvigil.sandbox.bubblewrap import Bubblewrap
from skillvigil.sandbox.choose_sandbox import choose_sandbox
from skillvigil.sandbox.interface import Sandbox
from skillvigil.sandbox.repo_snapshot import RepoSnapshot, scratch_folder


@dataclass(frozen=True, slots=True)
class Session:
    run_context: RunContext  # close it on the event loop that used it
    mask: Masker
    run_id: str
    command: str
    sandbox: Sandbox
    environ: Mapping[str, str]
    scratch: Path
    _snapshots: list[RepoSnapshot] = field(default_factory=list)

    def new_snapshot(
        self, plan: Plan, private: Path, alter: Callable[[Path], None] | None = None
    ) -> RepoSnapshot:
        """Returns a new snapshot of the repository. `alter` modifies it before any trial sees it."""
        scratch = self.scratch / uuid.uuid4().hex[:8]  # created when the snapshot is taken
        source = replace(describe_repository(plan, private), modify_copy=alter)
        snapshot = make_snapshot(
            plan.project.settings, scratch, source, self.sandbox, self.environ, self.mask
        )
        snapshot.open_interceptor = self.run_context.open_interceptor
        self._snapshots.append(snapshot)
        return snapshot

    def new_runner(self, plan: Plan, snapshot: RepoSnapshot, folder: RunFolder, progress: Progress) -> Runner:
        """Also writes `plan.json`, after which a report can be made from the folder."""
        if not plan.project.skills:  # a baseline has no skills to set up, so it reuses the main run's setups
            snapshot.setup_results |= self._snapshots[0].setup_results
            snapshot.failed_setups |= self._snapshots[0].failed_setups
        record = record_plan(plan, self.mask, self.run_id, self.command, self.sandbox.warning)
        folder.write_plan(record)
        return Runner(plan, record, snapshot, folder, self.run_context, progress)


@contextmanager
def open_session(
    plan: Plan, run_id: str, command: str, environ: Mapping[str, str], *, report_errors: bool = False
) -> Iterator[Session]:
    """Raises if no temporary folder can be made, unless `report_errors` makes every case report that."""
    settings = plan.project.settings
    mask = build_masker(plan, environ)
    run_context = RunContext(settings, environ, mask)
    run_context.budget.cost_share = shard_share(plan)
    try:
        sandbox = choose_sandbox(settings.sandbox)
    except EnvironmentFault as error:
        run_context.stop(str(error))
        sandbox = Bubblewrap()
    with ExitStack() as stack:
        try:
            scratch = stack.enter_context(scratch_folder())
        except EnvironmentFault as error:
            if not report_errors:
                raise
            run_context.stop(str(error))
            scratch = Path(os.devnull)  # never used: a stopped run starts no trial
        yield Session(run_context, mask, run_id, command, sandbox, environ, scratch)
