"""What the parts of one command share when each runs a plan: the crew, the sandbox and the scratch folder."""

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
    crew: Crew  # close it on the loop that used it
    mask: Masker
    run_id: str
    command: str
    sandbox: Sandbox
    environ: Mapping[str, str]
    scratch: Path
    _stages: list[Stage] = field(default_factory=list)

    @property
    def unsandboxed(self) -> str | None:
        """The note that says what is not enforced."""
        return self.sandbox.warning

    def stage(self, plan: Plan, private: Path, alter: Callable[[Path], None] | None = None) -> Stage:
        """A copy of the repository of its own. `alter` changes it before any trial sees it."""
        scratch = self.scratch / uuid.uuid4().hex[:8]  # made with the copy
        repository = replace(repository_for(plan, private), alter=alter)
        stage = stage_for(plan.project.settings, scratch, repository, self.sandbox, self.environ, self.mask)
        self._stages.append(stage)
        return stage

    def runner(self, plan: Plan, stage: Stage, folder: RunFolder, progress: Progress) -> Runner:
        """Writes `plan.json`, so from here on the folder can be reported."""
        if not plan.project.skills:  # a baseline has no skill to set up, and gets the same packages
            stage.installed |= self._stages[0].installed
            stage.failed_setups |= self._stages[0].failed_setups
        record = plan_record(plan, self.mask, self.run_id, self.command, self.unsandboxed)
        folder.write_plan(record)
        return Runner(plan, record, stage, folder, self.crew, progress)


@contextmanager
def open_session(
    plan: Plan, run_id: str, command: str, environ: Mapping[str, str], *, owes_results: bool = False
) -> Iterator[Session]:
    """With `owes_results`, the lack of a temporary folder stops the crew, so that every case says why."""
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
