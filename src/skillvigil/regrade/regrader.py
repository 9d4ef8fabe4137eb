"""Judges a run's stored trials again. No agent runs, and check results are reused."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from skillvigil.agents import resolve_judge
from skillvigil.agents.api_keys import run_secrets
from skillvigil.common.domain import Case, CheckSpec, Fault, SkillSnapshot, Transcript
from skillvigil.common.errors import InputError
from skillvigil.engine.batch_judge import BatchJudge
from skillvigil.engine.workers import RunOutcome
from skillvigil.grading.checks.base import CheckServices
from skillvigil.masking import Masker
from skillvigil.records.assemble_results import assemble_results, iter_cases, map_cases
from skillvigil.records.formats import PlannedCase, TrialRecord
from skillvigil.records.run_folder import RunFolder
from skillvigil.records.trial_record import trial_record
from skillvigil.settings import Settings
from skillvigil.trial.collect_evidence import evidence_from_log
from skillvigil.trial.facts import Circumstances
from skillvigil.trial.pipeline import CheckedTrial, grade
from skillvigil.trial.result import TrialResult, not_started


class Regrader:
    def __init__(
        self, source: RunFolder, target: RunFolder, settings: Settings, environ: Mapping[str, str]
    ) -> None:
        self._source = source
        self._target = target
        self._trials: dict[str, TrialRecord] = {}  # by trial folder
        plan = source.read_plan()
        settings = resolve_judge(settings, environ, plan.run.agents)
        self._judging = BatchJudge(settings, environ, Masker(run_secrets(settings, environ)))
        self._plan = replace(plan, run=replace(plan.run, judge_model=settings.judge))
        self._cases = {(skill.path, case.id): case for skill in plan.skills for case in skill.cases}

    def regrade(self) -> RunOutcome:
        self._target.write_plan(self._plan)
        before = self._source.read_results()
        untried = {key: case.outcome for key, case in iter_cases(before) if not case.trials}
        trials = [trial for trial in self._source.read_trials() if (trial.skill, trial.case) in self._cases]
        passed = (trial for trial in trials if all(check.passed for check in trial.checks))
        judged = any(trial.verdict or self._cases[trial.skill, trial.case].judged for trial in passed)
        completed = self._judging.grade_all(trials, self._regrade_trial, needs_judge=judged)
        record = assemble_results(self._plan, self._trials.values(), self._target.path, untried)
        old = {key for key, case in iter_cases(before) if case.preexisting}
        record = map_cases(record, lambda key, c: replace(c, preexisting=c.status == "fail" and key in old))
        return RunOutcome(record, interrupted=not completed)

    async def _regrade_trial(self, old: TrialRecord) -> None:
        files = self._source.read_files(old.dir, old.files)
        if old.via == "probe":  # no agent took part, so there is nothing to judge
            with suppress(InputError):
                self._store(old, self._source.read_transcript(old.dir), files)
            return
        try:
            skill = self._source.read_skill_snapshot(old.skill)
            self._target.write_skill_snapshot(skill)
            result = await self._grade(old, skill, self._cases[old.skill, old.case], files)
        except InputError as error:
            result = not_started(Fault("environment", str(error)))
        trial = trial_record((old.skill, old.case, old.agent), old.number, result)
        self._store(
            replace(trial, rule=old.rule, trouble_signs=old.trouble_signs), result.transcript, result.files
        )

    def _store(self, trial: TrialRecord, transcript: Transcript, files: Mapping[str, bytes]) -> None:
        self._trials |= {stored.dir: stored for stored in self._target.write_trial(trial, transcript, files)}

    async def _grade(
        self, old: TrialRecord, skill: SkillSnapshot, planned: PlannedCase, files: Mapping[str, bytes]
    ) -> TrialResult:
        transcript = self._source.read_transcript(old.dir)
        # This is the only one of the original checks that the judge needs to know about.
        specs = (CheckSpec("", "skill_not_used", {}),) if planned.should_trigger is False else ()
        case = Case(
            planned.id, planned.prompt, planned.expect, planned.background, specs, negative=planned.negative
        )
        case = replace(case, needs_script=planned.needs_script)
        evidence = old.evidence or evidence_from_log(skill, transcript)
        evidence = replace(evidence, files=tuple(replace(f, kept=f.path in files) for f in evidence.files))
        known = Circumstances(old.offline, old.lacks_credential, old.passed_without_credential, old.excuse)
        breaker = self._judging.breaker
        services = CheckServices(judge=self._judging.judge, report_health=partial(breaker.record, None))
        if stopped := breaker.stop_outcome(old.agent):
            services = CheckServices(why_no_judge=stopped.reason)
        trial = CheckedTrial(skill, case, transcript, evidence, old.checks, files, known)
        return await grade(trial, services, planned.judged)
