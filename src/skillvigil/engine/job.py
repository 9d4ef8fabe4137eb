"""A job is one case run by one agent. This file also derives its timeout and its workspace."""

from dataclasses import dataclass

from skillvigil.domain import Case
from skillvigil.engine.planning.plan import Target
from skillvigil.records.results import Key
from skillvigil.sandbox.places import Layout


@dataclass(frozen=True, slots=True)
class Job:
    target: Target
    case: Case
    agent: str

    @property
    def key(self) -> Key:
        return self.target.skill.path, self.case.id, self.agent


def limit_of(job: Job, default: float) -> float:
    return next(t for t in (job.case.timeout, job.target.settings.timeout, default) if t is not None)


def layout_of(job: Job) -> Layout:
    target, start_in = job.target, job.target.settings.workspace
    return Layout(
        skill=None if target.skill.loose else target.skill.folder,
        start_in="repo" if target.skill.loose and start_in == "skill" else start_in,
        files=job.case.files,
        home_files=target.home_files,
        variables={**target.settings.env.set, **job.case.variables, **target.secrets},
        stubs=job.case.stubs,
        setup_of=target.skill.folder,
        plugin_member=target.skill.folder if target.is_a_plugin else None,
    )
