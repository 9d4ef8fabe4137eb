"""A job is one case run by one agent. This file also derives its timeout and its workspace."""

import os
from dataclasses import dataclass

from skillvigil.common.domain import Case
from skillvigil.planning.plan import Target
from skillvigil.records.assemble_results import CaseKey
from skillvigil.sandbox.workspace_paths import WorkspaceSpec
from skillvigil.skills.cases.recording_files import recording_file


@dataclass(frozen=True, slots=True)
class Job:
    target: Target
    case: Case
    agent: str

    @property
    def key(self) -> CaseKey:
        return self.target.skill.path, self.case.id, self.agent


def get_timeout(job: Job, default: float) -> float:
    return next(t for t in (job.case.timeout, job.target.settings.timeout, default) if t is not None)


def has_recording(job: Job) -> bool:
    return job.case.network.reaches_hosts and os.path.lexists(recording_file(job.target.skill, job.case))


def get_workspace_spec(job: Job) -> WorkspaceSpec:
    target, start_in = job.target, job.target.settings.workspace
    return WorkspaceSpec(
        skill=None if target.skill.loose else target.skill.folder,
        start_in="repo" if target.skill.loose and start_in == "skill" else start_in,
        files=job.case.files,
        home_files=target.home_files,
        variables={**target.settings.env.set, **job.case.variables, **target.secrets},
        stubs=job.case.stubs,
        setup_skill=target.skill.folder,
        plugin_member=target.skill.folder if target.is_plugin else None,
        network=job.case.network,
    )
