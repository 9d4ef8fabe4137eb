"""Resources shared by all the runs of one command: the run context, the sandbox and the scratch folder."""

import os
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from skillvigil.engine.crew import Crew
from skillvigil.engine.planning.plan import Plan
from skillvigil.engine.recording import plan_record
from skillvigil.engine.runner import Runner
from skillvigil.engine.secrets import masker_for
from skillvigil.engine.staging import repository_for, stage_for
from skillvigil.engine.workers import Progress
from skillvigil.errors import EnvironmentFault
from skillvigil.masking import Masker
from skillvigil.records.folder import RunFolder
from skillvigil.sandbox.bubblewrap import Bubblewrap
from skillvigil.sandbox.interface import Sandbox
from skillvigil.sandbox.kinds import choose_sandbox
from skillvigil.sandbox.stage import Stage, scratch_folder


@dataclass(frozen=True, slots=True)
class Session:
    crew: Crew  # close it on the event loop that used it
    mask: Masker
    run_id: str
    command: str
    sandbox: Sandbox
    environ: Mapping[str, str]
    scratch: Path
    _stages: list[Stage] = field(default_factory=list)

    def stage(self, plan: Plan, private: Path, alter: Callable[[Path], None] | None = None) -> Stage:
        """Returns a new snapshot of the repository. `alter` modifies it before any trial sees it."""
        scratch = self.scratch / uuid.uuid4().hex[:8]  # created when the snapshot is taken
        repository = replace(repository_for(plan, private), alter=alter)
        stage = stage_for(plan.project.settings, scratch, repository, self.sandbox, self.environ, self.mask)
        self._stages.append(stage)
        return stage

    def runner(self, plan: Plan, stage: Stage, folder: RunFolder, progress: Progress) -> Runner:
        """Also writes `plan.json`, after which a report can be made from the folder."""
        if not plan.project.skills:  # a baseline has no skills to set up, so it reuses the main run's setups
            stage.installed |= self._stages[0].installed
            stage.failed_setups |= self._stages[0].failed_setups
        record = plan_record(plan, self.mask, self.run_id, self.command, self.sandbox.warning)
        folder.write_plan(record)
        return Runner(plan, record, stage, folder, self.crew, progress)


@contextmanager
def open_session(
    plan: Plan, run_id: str, command: str, environ: Mapping[str, str], *, owes_results: bool = False
) -> Iterator[Session]:
    """Raises if no temporary folder can be made, unless `owes_results`: then every case reports the error."""
    settings = plan.project.settings
    mask = masker_for(plan, environ)
    crew = Crew(settings, environ, mask)
    try:
        sandbox = choose_sandbox(settings.sandbox)
    except EnvironmentFault as error:
        crew.stop(str(error))
        sandbox = Bubblewrap()
    with ExitStack() as stack:
        try:
            scratch = stack.enter_context(scratch_folder())
        except EnvironmentFault as error:
            if not owes_results:
                raise
            crew.stop(str(error))
            scratch = Path(os.devnull)
        yield Session(crew, mask, run_id, command, sandbox, environ, scratch)
