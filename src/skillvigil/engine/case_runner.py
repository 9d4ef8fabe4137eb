"""Runs a plan's cases and records each trial as it ends."""

import asyncio
import traceback
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from skillvigil.common.domain import Fault, Network, Outcome, Skill, SkillSnapshot
from skillvigil.common.errors import EnvironmentFault
from skillvigil.common.log import current_trial, log
from skillvigil.common.text import escape_for_log, one_line
from skillvigil.engine.external_causes import add_circumstances
from skillvigil.engine.job import Job, get_timeout, get_workspace_spec, has_recording
from skillvigil.engine.oracle_agent import make_verifier
from skillvigil.engine.prepare import prepare_jobs
from skillvigil.engine.probes import Prober, differs_at_a_host, find_trouble_signs
from skillvigil.engine.run_context import RunContext
from skillvigil.engine.schedule import is_doubtful_pass, is_noisy, list_jobs, may_be_brief, rule_for
from skillvigil.engine.workers import Progress, WorkerPool
from skillvigil.grading.checks import needs_judge_model
from skillvigil.grading.checks.base import CheckServices
from skillvigil.planning.plan import Plan
from skillvigil.planning.skill_catalog import SkillCatalog
from skillvigil.records.assemble_results import (
    CaseKey,
    assemble_results,
    case_record,
    iter_cases,
    with_change,
)
from skillvigil.records.formats import CaseRecord, Change, PlanRecord, RunRecord, TrialRecord
from skillvigil.records.run_folder import RunFolder
from skillvigil.records.trial_record import trial_record
from skillvigil.sandbox.repo_snapshot import RepoSnapshot
from skillvigil.sandbox.workspace import Workspace
from skillvigil.settings import is_local
from skillvigil.skills.snapshot import snapshot_skill
from skillvigil.trial.decide_verdict import skipped, untested
from skillvigil.trial.pipeline import TrialSpec, run_trial
from skillvigil.trial.repeats import RepeatRule
from skillvigil.trial.result import TrialResult, not_started


@dataclass(slots=True)
class _TrialsSoFar:
    rule: RepeatRule
    outcomes: list[Outcome]


class Runner:
    def __init__(
        self,
        plan: Plan,
        record: PlanRecord,
        snapshot: RepoSnapshot,
        folder: RunFolder,
        context: RunContext,
        progress: Progress,
    ) -> None:
        self._plan = plan
        self._settings = plan.project.settings
        self._record = record
        self._snapshot = snapshot
        self._folder = folder
        self._context = context
        self._progress = progress
        self._catalog = SkillCatalog(plan, context.uses_local_model)
        self._prober = Prober(plan, snapshot, context.specs)
        self._noisy = is_noisy(plan)
        self._planned = {skill.path: skill for skill in record.skills}
        self._skill_snapshots: dict[str, SkillSnapshot] = {}
        self._trials: dict[CaseKey, dict[int, TrialRecord]] = {}  # by trial number
        self._untried: dict[CaseKey, Outcome] = {}
        self._finished: dict[CaseKey, CaseRecord] = {}
        self._recorded: set[tuple[str, str]] = set()  # skills' paths and cases' ids
        self._out_of_trials = {agent: asyncio.Event() for agent in context.specs}  # ends a case's wait

    async def run(self) -> None:
        for skill in self._record.skills:
            for case in skill.cases:
                if case.decided:
                    log.debug("decision for %s / %s: %s", skill.name, case.id, _describe(case.decided))
        jobs, context, probing = list_jobs(self._plan), self._context, self._settings.probe != "off"
        if jobs and not context.stopped and (probing or not context.budget.skip_if_spent()):
            self._untried |= await prepare_jobs(jobs, self._plan, self._snapshot, context, self._progress)
            if probing:
                pool = WorkerPool(self._settings.parallel)
                await pool.run(self._pending(jobs), partial(self._replay_probe, pool))
            if (remaining := self._pending(jobs)) and not context.budget.skip_if_spent():
                await context.check_health(with_judge=any(needs_judge_model(job.case) for job in remaining))
        pool = WorkerPool(context.parallel)
        await pool.run([job for job in jobs if job.key not in self._trials], partial(self._run_job, pool))
        if not self._noisy and is_noisy(self._plan, self._finished.values()):
            self._noisy = True
            if unsure := [job for job in jobs if self._needs_more_trials(job)]:
                self._progress.note("Many cases were flaky, so the failed ones get more trials")
                await pool.run(unsure, partial(self._run_job, pool))

    async def compare_with_recordings(self) -> None:
        """Finds out, for each live failure with a recording, whether the service or the skill changed."""
        failed = {key for key, case in self._finished.items() if case.status == "fail" and not case.breach}
        if not failed or self._plan.selection.http != "live":
            return
        broken = failed & {key for key, case in iter_cases(self.results()) if case.blame == "skill"}
        jobs = [job for job in list_jobs(self._plan) if job.key in broken and has_recording(job)]
        await WorkerPool(self._context.parallel).run(jobs, self._compare_with_recording)

    async def _compare_with_recording(self, job: Job) -> None:
        from skillvigil.engine.recordings import find_change

        trials: list[TrialRecord] = []
        folder = RunFolder(self._folder.path / "recorded")

        async def run_trial(network: Network) -> TrialResult | None:
            if self._find_blocker(job.agent, has_begun=True):
                return None
            if not trials:
                label = escape_for_log(one_line(f"{job.target.skill.name} / {job.case.id}"))
                self._progress.note(f"Trying {label} on its recording")
            self._context.budget.trials += 1
            varied = replace(job, case=replace(job.case, network=network))
            trial, result = await self._attempt(varied, len(trials) + 1)
            self._context.budget.usage += trial.usage
            trials.append(trial)
            with suppress(EnvironmentFault):  # the verdict stands without them
                folder.write_trial(trial, result.transcript, result.files)
            return result

        found: Change | str | None = "there is no sandbox"
        try:
            if self._snapshot.sandboxed:
                await self._context.open_interceptor(self._progress.note)  # outside a trial's timeout
                found = await find_change(job, self._plan, self._snapshot.mask, run_trial)
        except EnvironmentFault as error:
            found = self._snapshot.mask(str(error))
        self._finished[job.key] = with_change(self._finished[job.key], found, trials, self._folder.path)

    def results(self) -> RunRecord:
        trials = (trial for trials in self._trials.values() for trial in trials.values())
        return assemble_results(self._record, trials, self._folder.path, self._untried, self._finished)

    def _pending(self, jobs: list[Job]) -> list[Job]:
        settled = self._untried.keys() | self._trials.keys()
        return [] if self._context.stopped else [job for job in jobs if job.key not in settled]

    async def _replay_probe(self, pool: WorkerPool, job: Job) -> None:
        probe_only = self._settings.probe == "only"
        current_trial.set(f"{job.target.skill.name} / {job.case.id}, probe")
        probe = self._prober.find_probe(job)
        if not isinstance(probe, str):
            self._progress.started(job.key, job.target.skill.name, 1)
        result = probe if isinstance(probe, str) else await self._prober.replay(probe, job)
        if not isinstance(probe, str) and self._settings.recheck_after and differs_at_a_host(result):
            await self._wait_to_recheck(pool, job, unless=asyncio.Event())
            result = await self._prober.replay(probe, job)
        if isinstance(result, str):
            log.debug("not replayed: %s", result)
            if probe_only:
                self._untried[job.key] = skipped("probe", f"--probe only, and {result}")
            return
        log.debug("replayed: %s", result.outcome.reason)
        if probe_only or result.outcome.status == "pass":
            self._store(replace(trial_record(job.key, 1, result), via="probe"), result)
            self._report_finished(job)

    async def _run_job(self, pool: WorkerPool, job: Job) -> None:
        """Runs as many trials as the case needs: its repeats, and reruns to confirm a failure."""
        trials = self._trials_so_far(job)
        if failed := await self._run_trials(job, trials, until_a_wait=self._settings.recheck_after > 0):
            needed = max(1, trials.rule.confirm, trials.rule.repeat - len(trials.outcomes))
            with self._context.budget.reserve(needed, failed.usage):
                await self._wait_to_recheck(pool, job, unless=self._out_of_trials[job.agent])
            await self._run_trials(job, trials, until_a_wait=False)
        self._report_finished(job)

    def _trials_so_far(self, job: Job) -> _TrialsSoFar:
        rule, earlier = rule_for(job, self._plan, self._noisy), self._trials.get(job.key, {}).values()
        in_doubt = any(trial.rule and trial.rule.doubts_the_judge for trial in earlier)
        return _TrialsSoFar(replace(rule, doubts_the_judge=in_doubt), [trial.outcome for trial in earlier])

    def _needs_more_trials(self, job: Job) -> bool:
        """With a limit on the budget, more trials could leave a confirmed failure unconfirmed."""
        has_failed = job.key in self._finished and self._finished[job.key].status == "fail"
        trials = self._trials_so_far(job)
        return has_failed and not self._settings.has_budget and trials.rule.wants_another(trials.outcomes)

    async def _wait_to_recheck(self, pool: WorkerPool, job: Job, unless: asyncio.Event) -> None:
        delay = self._settings.recheck_after
        label = escape_for_log(one_line(f"{job.target.skill.name} / {job.case.id}"))
        self._progress.note(f"Trying {label} again in {delay:g} s, since its failure may be a brief one")
        await pool.wait(delay, unless)

    async def _run_trials(self, job: Job, trials: _TrialsSoFar, *, until_a_wait: bool) -> TrialRecord | None:
        """Returns a trial whose confirmations must wait, or None if the case is done."""
        context, outcomes, state = self._context, trials.outcomes, self._plan.state
        async with context.rate_gate.acquire():
            while trials.rule.wants_another(outcomes):
                if blocker := self._untried.get(job.key) or self._find_blocker(job.agent, bool(outcomes)):
                    self._untried[job.key] = blocker
                    break
                context.budget.trials += 1
                self._progress.started(job.key, job.target.skill.name, len(outcomes) + 1)
                trial, result = await self._attempt(job, len(outcomes) + 1)
                context.budget.usage += trial.usage
                if state and is_doubtful_pass(trial, state.history_of(job.key)):
                    trials.rule = replace(trials.rule, doubts_the_judge=True)
                outcomes.append(self._store(replace(trial, rule=trials.rule), result))
                for agent in filter(partial(self._find_blocker, has_begun=True), context.specs):
                    self._out_of_trials[agent].set()
                if until_a_wait and may_be_brief(result) and trials.rule.is_confirming(outcomes):
                    return None if self._out_of_trials[job.agent].is_set() else trial
        return None

    def _find_blocker(self, agent: str, has_begun: bool) -> Outcome | None:
        context = self._context
        return context.budget.skip_if_spent(may_use_reserve=has_begun) or context.breaker.stop_outcome(agent)

    async def _attempt(self, job: Job, number: int) -> tuple[TrialRecord, TrialResult]:
        probe, mask = None, self._snapshot.mask
        signs: tuple[str, ...] = ()
        current_trial.set(f"{job.target.skill.name} / {job.case.id}, trial {number}")
        try:
            skill_snapshot = self._snapshot_skill(job.target.skill)
            result = await self._run_trial(job, skill_snapshot)
            if self._plan.selection.http == "record":
                result = await self._save_recording(job, result)
            probe = await self._prober.record_probe(result, job, skill_snapshot)
            if self._plan.state and result.outcome.status == "pass":
                signs = find_trouble_signs(result, skill_snapshot)
        except EnvironmentFault as error:
            result = not_started(Fault("environment", mask(str(error))))
        except Exception as error:  # a bug of ours in one trial must not abort the others
            self._context.internal_errors.append(mask(traceback.format_exc()))
            result = not_started(Fault("environment", mask(f"a fault in skillvigil: {error!r}")))
        return replace(trial_record(job.key, number, result), probe=probe, trouble_signs=signs), result

    async def _save_recording(self, job: Job, result: TrialResult) -> TrialResult:
        from skillvigil.engine.recordings import save_recording

        key = job.key[:2]
        if result.outcome.status != "pass" or job.case.network.mode != "record" or key in self._recorded:
            return result
        self._recorded.add(key)
        return await asyncio.to_thread(save_recording, job, result, self._plan, self._snapshot.mask)

    async def _run_trial(self, job: Job, skill_snapshot: SkillSnapshot) -> TrialResult:
        context, target, state = self._context, job.target, self._plan.state
        spec = TrialSpec(
            target.skill,
            skill_snapshot,
            job.case,
            context.agents[job.agent],
            self._catalog.task(target.skill, job.case),
            get_timeout(job, self._settings.timeout),
            has_secret=target.has_secret,
            small_model=is_local(context.specs[job.agent].model),
        )
        services = CheckServices(self._snapshot.mask, context.judge, partial(context.breaker.record, None))
        services.open_judge = context.unchecked_judge
        services.verifier = make_verifier(services, self._plan.today)
        result = await run_trial(spec, Workspace(self._snapshot, get_workspace_spec(job)), services)
        transcript = result.transcript
        stalled = transcript.timed_out and not (transcript.tools or transcript.answers)
        fault = Fault("agent", "it never replied", provider=True) if stalled else transcript.fault
        context.breaker.record(job.agent, fault)
        return await add_circumstances(
            result, target, context.network, state.history_of(job.key) if state else None
        )

    def _store(self, trial: TrialRecord, result: TrialResult) -> Outcome:
        try:
            stored = self._folder.write_trial(trial, result.transcript, result.files)
        except EnvironmentFault as error:  # never report a verdict whose evidence was not stored
            self._context.stop(str(error))
            stored = [replace(trial, outcome=untested("environment", str(error)))]
        for record in stored:
            key = record.skill, record.case, record.agent
            self._trials.setdefault(key, {})[record.number] = record
            self._finished.pop(key, None)  # an earlier trial changes when its files make room
        log.debug("decision: %s", _describe(stored[-1].outcome))
        return stored[-1].outcome

    def _report_finished(self, job: Job) -> None:
        skill = self._planned[job.target.skill.path]
        case = next(case for case in skill.cases if case.id == job.case.id)
        result = [*self._trials.get(job.key, {}).values()] or self._untried[job.key]
        record = case_record(self._record.run, skill, case, job.agent, result, self._folder.path)
        self._finished[job.key] = record
        current_trial.set(f"{skill.name} / {job.case.id}")
        log.debug("decision for the case: %s", _describe(record.outcome))
        self._progress.finished(job.key, skill.name, record)

    def _snapshot_skill(self, skill: Skill) -> SkillSnapshot:
        if skill.path not in self._skill_snapshots:
            mask = self._snapshot.mask
            skill_snapshot = snapshot_skill(skill, self._planned[skill.path].scripts or None)
            fields = ("description", "body", "done_when", "requirements")
            texts = {name: mask(getattr(skill_snapshot, name)) for name in fields}
            skill_snapshot = replace(skill_snapshot, scripts=mask.all(skill_snapshot.scripts), **texts)
            self._folder.write_skill_snapshot(skill_snapshot)
            self._skill_snapshots[skill.path] = skill_snapshot
        return self._skill_snapshots[skill.path]


def _describe(outcome: Outcome) -> str:
    blame = f", blame {outcome.blame}" if outcome.blame else ""
    return f"{outcome.status}{blame}: {outcome.reason}"
