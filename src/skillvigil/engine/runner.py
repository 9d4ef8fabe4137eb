"""Runs a plan's cases and records each trial as it ends."""

import traceback
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial

from skillvigil.agents import agent_spec
from skillvigil.agents.base import Agent
from skillvigil.domain import Brief, Fault, Outcome, Skill, untested
from skillvigil.engine.catalog import LOCAL_SIBLINGS, SIBLINGS, Catalog
from skillvigil.engine.eligibility import missing_program
from skillvigil.engine.limits import Breaker, Budget
from skillvigil.engine.models import Models
from skillvigil.engine.network import Network
from skillvigil.engine.plan import Plan
from skillvigil.engine.preflight import checked_agent, checked_judge
from skillvigil.engine.trial import Graded, Job, grade, not_started, perform, trial_record, with_circumstances
from skillvigil.engine.verifier import on_the_judges_model
from skillvigil.engine.workers import Progress, for_each
from skillvigil.errors import EnvironmentFault
from skillvigil.grading.checks import asks_a_model
from skillvigil.grading.checks.base import Services
from skillvigil.grading.judge import Judge
from skillvigil.grading.status import needs_confirming
from skillvigil.records.folder import RunFolder
from skillvigil.records.formats import PlannedCase, PlannedSkill, PlanRecord, RunRecord, TrialRecord
from skillvigil.records.results import Key, assemble, case_record
from skillvigil.sandbox.setup import run_setup
from skillvigil.sandbox.stage import Stage
from skillvigil.settings import is_local
from skillvigil.skills.reading import brief_of


class Runner:
    def __init__(
        self,
        plan: Plan,
        record: PlanRecord,
        stage: Stage,
        folder: RunFolder,
        environ: Mapping[str, str],
        progress: Progress,
    ) -> None:
        self._settings = settings = plan.project.settings
        self._record = record
        self._today = plan.today
        self._stage = stage
        self._folder = folder
        self._environ = environ
        self._progress = progress
        self._specs = {name: agent_spec(name, settings) for name in record.run.agents}
        self._on_this_cpu = any(is_local(spec.model) for spec in self._specs.values())
        siblings = (
            (LOCAL_SIBLINGS if self._on_this_cpu else SIBLINGS)
            if settings.siblings is None
            else settings.siblings
        )
        # A skill that must never run must not run as somebody's sibling either.
        offered = [skill for skill in plan.project.skills if plan.project.may_be_offered(skill)]
        offered = [skill for skill in offered if skill.folder not in plan.oracles]  # they are the criteria
        self._catalog = Catalog(offered, siblings, plan.today)
        self._jobs = [
            Job(t, case, agent) for t in plan.targets for case in t.runnable for agent in self._specs
        ]
        self._budget = Budget(settings.max_trials, settings.max_tokens)
        self._breaker = Breaker()
        self._network = Network(settings, environ)
        self._briefs: dict[str, Brief] = {}
        self._agents: dict[str, Agent] = {}
        self._judge: Judge | None = None
        self._trials: list[TrialRecord] = []
        self._untried: dict[Key, Outcome] = {}
        self.own_faults: list[str] = []

    async def run(self) -> None:
        if not self._jobs:
            return
        async with AsyncExitStack() as stack:
            await self._prepare(Models(self._settings, self._environ, stack))
            # Trials on an embedded model would only queue for the CPU, with their clocks running.
            await for_each(self._jobs, 1 if self._on_this_cpu else self._settings.parallel, self._settle)

    def stop(self, reason: str) -> None:
        """The machine cannot run trials. No further one starts."""
        self._breaker.trip(None, "environment", self._stage.mask(reason))

    def results(self) -> RunRecord:
        return assemble(self._record, self._trials, self._folder.path, self._untried)

    async def _prepare(self, models: Models) -> None:
        """Set-up, then the health checks. What these rule out is in `_untried` or the breaker."""
        settings = self._settings
        if self._budget.spent() or all(map(self._breaker.stops, self._specs)):
            return
        if settings.setup:
            self._progress.note("Running setup")
            try:
                await run_setup(self._stage, settings.setup, settings.setup_timeout)
            except EnvironmentFault as error:
                self.stop(str(error))
                return
        for job in self._jobs:
            skill, services = job.target.skill, job.target.settings.services
            if settings.setup and (skip := missing_program(skill.needs, self._stage.has_program)):
                self._untried[job.key] = skip
            elif down := await self._network.service_down(services, fresh=False):
                self._untried[job.key] = untested(down.blame, self._stage.mask(down.reason))
        live = [job for job in self._jobs if job.key not in self._untried]
        if not live:
            return
        for name, spec in self._specs.items():
            self._agents[name] = await checked_agent(spec, models, self._stage.mask, settings, self._breaker)
        if any(asks_a_model(job.case) for job in live) and not all(map(self._breaker.stops, self._specs)):
            self._judge = await checked_judge(models, self._stage.mask, settings, self._breaker)

    async def _settle(self, job: Job) -> None:
        """Tries a case, and again while its failure is not yet confirmed."""
        skill = job.target.skill
        trials: list[TrialRecord] = []
        while not trials or needs_confirming([trial.outcome for trial in trials], self._settings.confirm):
            if (
                obstacle := self._untried.get(job.key)
                or self._budget.spent()
                or self._breaker.stops(job.agent)
            ):
                self._untried[job.key] = obstacle
                break
            self._budget.trials += 1
            self._progress.started(job.key, skill.name, len(trials) + 1)
            trials.append(await self._try(job, len(trials) + 1))
            self._trials.append(trials[-1])
        planned = PlannedSkill(name=skill.name, path=skill.path), PlannedCase(id=job.case.id)
        result = trials or self._untried[job.key]
        self._progress.finished(
            job.key, skill.name, case_record(self._record.run, *planned, job.agent, result)
        )

    async def _try(self, job: Job, number: int) -> TrialRecord:
        brief = Brief(job.target.skill.name, job.target.skill.path, "", "")
        try:
            brief = self._brief(job.target.skill)
            graded = await self._graded(job, brief)
        except EnvironmentFault as error:
            graded = not_started(Fault("environment", self._stage.mask(str(error))))
        except Exception as error:  # a fault of ours in one trial must not cost the others
            self.own_faults.append(self._stage.mask(traceback.format_exc()))
            graded = not_started(Fault("environment", self._stage.mask(f"a fault in skillvigil: {error!r}")))
        trial = trial_record(job.key, number, brief, graded)
        self._budget.usage += trial.usage
        try:
            self._folder.write_trial(trial, graded.transcript)
        except EnvironmentFault as error:  # a verdict without its proof is not given
            self.stop(str(error))
            return replace(trial, outcome=untested("environment", str(error)))
        return trial

    async def _graded(self, job: Job, brief: Brief) -> Graded:
        task = self._catalog.task(job.target.skill, job.case)
        agent = self._agents[job.agent]
        services = Services(self._stage.mask, self._judge, partial(self._breaker.note, None))
        services.verifier = on_the_judges_model(services, self._today)
        transcript, checks = await perform(
            job, brief, agent, task, self._stage, self._settings.timeout, services
        )
        stalled = transcript.timed_out and not (transcript.tools or transcript.answers)
        self._breaker.note(
            job.agent, Fault("agent", "it never replied", provider=True) if stalled else transcript.fault
        )
        graded = await grade(brief, job.case, transcript, checks, self._judge)
        if graded.judgement.verdict or graded.judgement.fault:
            self._breaker.note(None, graded.judgement.fault)
        graded = replace(graded, spent_by_checks=services.usage)
        return await with_circumstances(graded, job.target, self._network)

    def _brief(self, skill: Skill) -> Brief:
        if skill.path not in self._briefs:
            brief, mask = brief_of(skill), self._stage.mask
            texts = {name: mask(getattr(brief, name)) for name in ("description", "body", "done_when")}
            brief = replace(brief, scripts=mask.all(brief.scripts), **texts)
            self._folder.write_brief(brief)
            self._briefs[skill.path] = brief
        return self._briefs[skill.path]
