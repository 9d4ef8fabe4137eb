"""Grades a run of the original install benchmark against a folder of our cases."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from skillvigil.agents.keys import own_secrets
from skillvigil.agents.recorder import masked
from skillvigil.documents import shown
from skillvigil.domain import Brief, Case, Skill
from skillvigil.engine.planning.plan import Target, problem_with_checks
from skillvigil.engine.recording import new_run_id, planned_skill
from skillvigil.engine.regrading.judging import Judging
from skillvigil.engine.run import Finished
from skillvigil.errors import UsageError
from skillvigil.grading.checks import asks_a_model, check_trial
from skillvigil.grading.checks.base import Services, Trial
from skillvigil.masking import Masker
from skillvigil.records.folder import RunFolder
from skillvigil.records.formats import PlanRecord, RunInfo, TrialRecord
from skillvigil.records.original import Row, read_manifest, read_session
from skillvigil.records.results import assemble
from skillvigil.records.runlog import timestamp
from skillvigil.records.trials import trial_record
from skillvigil.settings import Settings, SkillSettings
from skillvigil.skills.cases import load_cases
from skillvigil.skills.overrides import Override
from skillvigil.trial.collect import evidence_in
from skillvigil.trial.facts import Facts
from skillvigil.trial.pipeline import Checked, grade

_IMPORT_NOTE = "Graded from another tool's logs: programs were read off the typed commands, and not observed."


class Importer:
    def __init__(
        self, source: Path, cases_dir: Path, target: RunFolder, settings: Settings, environ: Mapping[str, str]
    ) -> None:
        self._target = target
        self._mask = Masker(own_secrets(settings, environ))
        self._judging = Judging(settings, environ, self._mask)
        self._trials: list[TrialRecord] = []
        self._rows = read_manifest(source)
        folder = cases_dir.resolve()
        self._skill = Skill(folder.name, folder.name, folder, folder, loose=True)
        self._brief = Brief(folder.name, folder.name, "", "")
        started = min(row.started_at for row in self._rows)
        today = datetime.fromtimestamp(started, UTC).date()
        cases = load_cases(self._skill, Override.model_construct(), folder, today, [])
        if not cases:
            raise UsageError(f"{shown(cases_dir)} holds no case-*.txt or cases.yml")
        self._cases = {row.case_id: _find_case(row.case_id, cases, self._skill) for row in self._rows}
        run = RunInfo(
            id=new_run_id(),
            started_at=timestamp(started),
            filters=(f"--cases {cases_dir}",),
            agents=tuple(dict.fromkeys(row.provider for row in self._rows)),
            judge_model=settings.judge,
            confirm=0,
            command=f"skillvigil run --cases {shlex.quote(str(cases_dir))}",
            notes=(_IMPORT_NOTE,),
        )
        planned = Target(self._skill, tuple(self._cases.values()), SkillSettings(), Facts(), {}, {})
        self._plan = PlanRecord(run=run, skills=(planned_skill(planned, self._mask),))

    def regrade(self) -> Finished:
        self._target.write_plan(self._plan)
        self._target.write_brief(self._brief)
        rows = [row for row in self._rows if not self._cases[row.case_id].problem]
        judged = any(asks_a_model(self._cases[row.case_id]) for row in rows)
        completed = self._judging.each(rows, self._grade, needs_judge=judged)
        return Finished(assemble(self._plan, self._trials, self._target.path), interrupted=not completed)

    async def _grade(self, row: Row) -> None:
        case, mask, breaker = self._cases[row.case_id], self._mask, self._judging.breaker
        unmasked = read_session(row, case)
        transcript = replace(
            unmasked,
            events=tuple(masked(event, mask) for event in unmasked.events),
            fault=unmasked.fault and replace(unmasked.fault, reason=mask(unmasked.fault.reason)),
        )
        stopped = breaker.stops(row.provider)
        judge = None if stopped else self._judging.judge
        services = Services(mask, judge, partial(breaker.note, None))
        evidence = evidence_in(self._brief, transcript)
        subject = Trial(self._skill, self._brief, case, transcript, None, services, evidence)
        checks = await check_trial(subject)
        result = await grade(Checked(self._brief, case, transcript, evidence, checks), services)
        trial = trial_record((self._skill.path, case.id, row.provider), 1, result)
        if stopped and trial.outcome.blame == "judge":
            trial = replace(trial, outcome=stopped)
        self._target.write_trial(trial, transcript)
        self._trials.append(trial)


def _find_case(case_id: str, cases: Sequence[Case], skill: Skill) -> Case:
    """Matches by id, or failing that by the number in `case-04-...`."""
    number = re.match(r"case-\d+(?!\d)", case_id)
    numbered = [case for case in cases if number and re.match(rf"{number[0]}(?!\d)", case.id)]
    matches = [case for case in cases if case.id == case_id] or numbered
    if len(matches) != 1:
        return Case(case_id, "", problem=f"{shown(skill.folder)} has no case {case_id}, so nothing tests it")
    case = matches[0]
    return replace(case, id=case_id, problem=case.problem or problem_with_checks(skill, case))
