"""Judges the stored trials of a run again. No agent starts, and the checks keep their results."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from skillvigil.agents import with_judge
from skillvigil.agents.keys import own_secrets
from skillvigil.domain import Brief, Case, Fault
from skillvigil.engine.regrading.judging import Judging
from skillvigil.engine.run import Finished
from skillvigil.engine.trial import Graded, not_started, trial_record
from skillvigil.errors import InputError
from skillvigil.grading.facts import gather, needs_judge
from skillvigil.grading.judge import Judgement
from skillvigil.masking import Masker
from skillvigil.records.folder import RunFolder
from skillvigil.records.formats import CaseRecord, PlannedCase, TrialRecord
from skillvigil.records.results import assemble
from skillvigil.settings import Settings


class Regrader:
    def __init__(
        self, source: RunFolder, target: RunFolder, settings: Settings, environ: Mapping[str, str]
    ) -> None:
        self._source = source
        self._target = target
        self._trials: list[TrialRecord] = []
        plan = source.read_plan()
        settings = with_judge(settings, environ, plan.run.agents)
        self._judging = Judging(settings, environ, Masker(own_secrets(settings, environ)))
        self._plan = replace(plan, run=replace(plan.run, judge_model=settings.judge))
        self._cases = {(skill.path, case.id): case for skill in plan.skills for case in skill.cases}

    def regrade(self) -> Finished:
        self._target.write_plan(self._plan)
        before = self._source.read_results()
        untried = {(s.path, c.id, c.agent): c.outcome for s in before.skills for c in s.cases if not c.trials}
        trials = [trial for trial in self._source.read_trials() if (trial.skill, trial.case) in self._cases]
        judged = any(self._cases[t.skill, t.case].judged and all(c.passed for c in t.checks) for t in trials)
        whole = self._judging.each(trials, self._again, needs_judge=judged)
        record = assemble(self._plan, self._trials, self._target.path, untried)
        old = {(s.path, c.id, c.agent) for s in before.skills for c in s.cases if c.preexisting}

        def marked(path: str, case: CaseRecord) -> CaseRecord:
            return replace(case, preexisting=case.status == "fail" and (path, case.id, case.agent) in old)

        skills = (replace(s, cases=tuple(marked(s.path, case) for case in s.cases)) for s in record.skills)
        return Finished(replace(record, skills=tuple(skills)), interrupted=not whole)

    async def _again(self, old: TrialRecord) -> None:
        if old.via == "probe":  # no agent took part, so there is nothing to judge
            with suppress(InputError):
                self._target.write_trial(old, self._source.read_transcript(old.dir))
                self._trials.append(old)
            return
        brief = Brief("", old.skill, "", "")
        try:
            brief = self._source.read_brief(old.skill)
            self._target.write_brief(brief)
            graded = await self._graded(old, brief, self._cases[old.skill, old.case])
        except InputError as error:
            graded = not_started(Fault("environment", str(error)))
        trial = trial_record((old.skill, old.case, old.agent), old.number, brief, graded)
        trial = replace(trial, rule=old.rule)
        self._target.write_trial(trial, graded.transcript)
        self._trials.append(trial)

    async def _graded(self, old: TrialRecord, brief: Brief, planned: PlannedCase) -> Graded:
        transcript = self._source.read_transcript(old.dir)
        case = Case(planned.id, planned.prompt, planned.expect, planned.background, negative=planned.negative)
        wanted = planned.judged and needs_judge(case, transcript, old.checks)
        judge, breaker, judgement = self._judging.judge, self._judging.breaker, Judgement()
        if wanted and (stopped := breaker.stops(old.agent)):
            judgement = Judgement(fault=Fault("judge", stopped.reason))
        elif wanted and judge:
            judgement = await judge.judge(brief, case, transcript)
            breaker.note(None, judgement.fault)
        facts = gather(brief, case, transcript, old.checks, judgement)
        return Graded(
            transcript, judgement, replace(facts, offline=old.offline, lacks_credential=old.lacks_credential)
        )
