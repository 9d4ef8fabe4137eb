"""Runs a plan's cases and records each trial as it ends."""

import traceback
from dataclasses import replace
from functools import partial

from skillvigil.domain import Brief, Fault, Outcome, Skill
from skillvigil.engine.circumstances import with_circumstances
from skillvigil.engine.crew import Crew
from skillvigil.engine.job import Job, layout_of, limit_of
from skillvigil.engine.planning.catalog import Catalog
from skillvigil.engine.planning.plan import Plan
from skillvigil.engine.probes import Prober
from skillvigil.engine.readiness import get_ready
from skillvigil.engine.schedule import jobs_of, rule_for
from skillvigil.engine.verifier import on_the_judges_model
from skillvigil.engine.workers import Progress, for_each
from skillvigil.errors import EnvironmentFault
from skillvigil.grading.checks import asks_a_model
from skillvigil.grading.checks.base import Services
from skillvigil.records.folder import RunFolder
from skillvigil.records.formats import PlannedCase, PlannedSkill, PlanRecord, RunRecord, TrialRecord
from skillvigil.records.results import Key, assemble, case_record
from skillvigil.records.trials import trial_record
from skillvigil.sandbox.stage import Stage
from skillvigil.sandbox.workspace import Workspace
from skillvigil.settings import is_local
from skillvigil.skills.brief import brief_of
from skillvigil.trial.decide import skipped, untested
from skillvigil.trial.pipeline import TrialSpec, run_trial
from skillvigil.trial.result import TrialResult, not_started


class Runner:
    def __init__(
        self, plan: Plan, record: PlanRecord, stage: Stage, folder: RunFolder, crew: Crew, progress: Progress
    ) -> None:
        self._plan = plan
        self._settings = plan.project.settings
        self._record = record
        self._stage = stage
        self._folder = folder
        self._crew = crew
        self._progress = progress
        self._catalog = Catalog(plan, crew.on_this_cpu)
        self._prober = Prober(plan, stage, crew.specs)
        self._scripts = {skill.path: skill.scripts for skill in record.skills}
        self._skill_snapshots: dict[str, Brief] = {}
        self._trials: dict[Key, dict[int, TrialRecord]] = {}  # by trial number
        self._untried: dict[Key, Outcome] = {}

    async def run(self) -> None:
        jobs, crew, probing = jobs_of(self._plan), self._crew, self._settings.probe != "off"
        if jobs and not crew.stopped and (probing or not crew.budget.spent()):
            self._untried |= await get_ready(jobs, self._plan, self._stage, crew, self._progress)
            if probing:
                await for_each(self._pending(jobs), self._settings.parallel, self._replay_probe)
            if (remaining := self._pending(jobs)) and not crew.budget.spent():
                await crew.muster(with_judge=any(asks_a_model(job.case) for job in remaining))
        await for_each([job for job in jobs if job.key not in self._trials], crew.parallel, self._run_job)

    def results(self) -> RunRecord:
        trials = (trial for trials in self._trials.values() for trial in trials.values())
        return assemble(self._record, trials, self._folder.path, self._untried)

    def _pending(self, jobs: list[Job]) -> list[Job]:
        settled = self._untried.keys() | self._trials.keys()
        return [] if self._crew.stopped else [job for job in jobs if job.key not in settled]

    async def _replay_probe(self, job: Job) -> None:
        probe_only = self._settings.probe == "only"
        probe = self._prober.stored(job)
        if isinstance(probe, str):
            if probe_only:
                self._untried[job.key] = skipped("probe", f"--probe only, and {probe}")
            return
        self._progress.started(job.key, job.target.skill.name, 1)
        result = await self._prober.replay(probe, job)
        if probe_only or result.outcome.status == "pass":
            self._store(replace(trial_record(job.key, 1, result), via="probe"), result)
            self._report_finished(job)

    async def _run_job(self, job: Job) -> None:
        """Runs as many trials as the case needs: its repeats, and reruns to confirm a failure."""
        crew, rule = self._crew, rule_for(job, self._plan)
        outcomes: list[Outcome] = []
        async with crew.pace.entered():
            while rule.wants_another(outcomes):
                blocker = self._untried.get(job.key) or crew.budget.spent() or crew.breaker.stops(job.agent)
                if blocker:
                    self._untried[job.key] = blocker
                    break
                crew.budget.trials += 1
                self._progress.started(job.key, job.target.skill.name, len(outcomes) + 1)
                trial, result = await self._attempt(job, len(outcomes) + 1)
                crew.budget.usage += trial.usage
                outcomes.append(self._store(replace(trial, rule=rule), result))
        self._report_finished(job)

    async def _attempt(self, job: Job, number: int) -> tuple[TrialRecord, TrialResult]:
        probe, mask = None, self._stage.mask
        try:
            brief = self._snapshot_skill(job.target.skill)
            result = await self._run_trial(job, brief)
            probe = await self._prober.left_by(result, job, brief)
        except EnvironmentFault as error:
            result = not_started(Fault("environment", mask(str(error))))
        except Exception as error:  # a bug of ours in one trial must not abort the others
            self._crew.own_faults.append(mask(traceback.format_exc()))
            result = not_started(Fault("environment", mask(f"a fault in skillvigil: {error!r}")))
        return replace(trial_record(job.key, number, result), probe=probe), result

    async def _run_trial(self, job: Job, brief: Brief) -> TrialResult:
        crew, target, state = self._crew, job.target, self._plan.state
        spec = TrialSpec(
            target.skill,
            brief,
            job.case,
            crew.agents[job.agent],
            self._catalog.task(target.skill, job.case),
            limit_of(job, self._settings.timeout),
            has_secret=bool(target.secrets or target.home_files),
            small_model=is_local(crew.specs[job.agent].model),
        )
        services = Services(self._stage.mask, crew.judge, partial(crew.breaker.note, None))
        services.open_judge = crew.unchecked_judge
        services.verifier = on_the_judges_model(services, self._plan.today)
        result = await run_trial(spec, Workspace(self._stage, layout_of(job)), services)
        transcript = result.transcript
        stalled = transcript.timed_out and not (transcript.tools or transcript.answers)
        fault = Fault("agent", "it never replied", provider=True) if stalled else transcript.fault
        crew.breaker.note(job.agent, fault)
        return await with_circumstances(result, target, crew.network, state.of(job.key) if state else None)

    def _store(self, trial: TrialRecord, result: TrialResult) -> Outcome:
        try:
            stored = self._folder.write_trial(trial, result.transcript, result.files)
        except EnvironmentFault as error:  # never report a verdict whose evidence was not stored
            self._crew.stop(str(error))
            stored = [replace(trial, outcome=untested("environment", str(error)))]
        for record in stored:
            self._trials.setdefault((record.skill, record.case, record.agent), {})[record.number] = record
        return stored[-1].outcome

    def _report_finished(self, job: Job) -> None:
        skill = job.target.skill
        planned = PlannedSkill(name=skill.name, path=skill.path), PlannedCase(id=job.case.id)
        result = [*self._trials.get(job.key, {}).values()] or self._untried[job.key]
        record = case_record(self._record.run, *planned, job.agent, result)
        self._progress.finished(job.key, skill.name, record)

    def _snapshot_skill(self, skill: Skill) -> Brief:
        if skill.path not in self._skill_snapshots:
            brief, mask = brief_of(skill, self._scripts.get(skill.path) or None), self._stage.mask
            fields = ("description", "body", "done_when", "requirements")
            texts = {name: mask(getattr(brief, name)) for name in fields}
            brief = replace(brief, scripts=mask.all(brief.scripts), **texts)
            self._folder.write_brief(brief)
            self._skill_snapshots[skill.path] = brief
        return self._skill_snapshots[skill.path]
