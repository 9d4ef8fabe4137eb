"""Grades a run of the original install benchmark against a folder of our cases."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from skillvigil.agents.api_keys import run_secrets
from skillvigil.agents.recorder import mask_event
from skillvigil.common.domain import Case, Skill, SkillSnapshot
from skillvigil.common.errors import UsageError
from skillvigil.engine.batch_judge import BatchJudge
from skillvigil.engine.workers import RunOutcome
from skillvigil.grading.checks import check_trial, needs_judge_model
from skillvigil.grading.checks.base import CheckServices, Trial
from skillvigil.masking import Masker
from skillvigil.parsing import display_path
from skillvigil.planning.plan import Target, validate_checks
from skillvigil.planning.record_plan import new_run_id, record_skill
from skillvigil.records.assemble_results import assemble_results
from skillvigil.records.formats import PlanRecord, RunInfo, TrialRecord
from skillvigil.records.run_folder import RunFolder
from skillvigil.records.runlog import timestamp
from skillvigil.records.trial_record import trial_record
from skillvigil.regrade.benchmark_reader import ManifestRow, read_manifest, read_session
from skillvigil.settings import Settings, SkillSettings
from skillvigil.skills.cases import load_cases
from skillvigil.skills.overrides import Override
from skillvigil.trial.collect_evidence import evidence_from_log
from skillvigil.trial.facts import Facts
from skillvigil.trial.pipeline import CheckedTrial, grade

_IMPORT_NOTE = "Graded from another tool's logs: programs were read off the typed commands, and not observed."


class BenchmarkImporter:
    def __init__(
        self, source: Path, cases_dir: Path, target: RunFolder, settings: Settings, environ: Mapping[str, str]
    ) -> None:
        self._target = target
        self._mask = Masker(run_secrets(settings, environ))
        self._judging = BatchJudge(settings, environ, self._mask)
        self._trials: list[TrialRecord] = []
        self._rows = read_manifest(source)
        folder = cases_dir.resolve()
        self._skill = Skill(folder.name, folder.name, folder, folder, loose=True)
        self._skill_snapshot = SkillSnapshot(folder.name, folder.name, "", "")
        started = min(row.started_at for row in self._rows)
        today = datetime.fromtimestamp(started, UTC).date()
        cases = load_cases(self._skill, Override.model_construct(), folder, today, [])
        if not cases:
            raise UsageError(f"{display_path(cases_dir)} holds no case-*.txt or cases.yml")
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
        self._plan = PlanRecord(run=run, skills=(record_skill(planned, self._mask),))

    def regrade(self) -> RunOutcome:
        self._target.write_plan(self._plan)
        self._target.write_skill_snapshot(self._skill_snapshot)
        rows = [row for row in self._rows if not self._cases[row.case_id].problem]
        judged = any(needs_judge_model(self._cases[row.case_id]) for row in rows)
        completed = self._judging.grade_all(rows, self._grade, needs_judge=judged)
        return RunOutcome(
            assemble_results(self._plan, self._trials, self._target.path), interrupted=not completed
        )

    async def _grade(self, row: ManifestRow) -> None:
        case, mask, breaker = self._cases[row.case_id], self._mask, self._judging.breaker
        unmasked = read_session(row, case)
        transcript = replace(
            unmasked,
            events=tuple(mask_event(event, mask) for event in unmasked.events),
            fault=unmasked.fault and replace(unmasked.fault, reason=mask(unmasked.fault.reason)),
        )
        stopped = breaker.stop_outcome(row.provider)
        judge = None if stopped else self._judging.judge
        services = CheckServices(mask, judge, partial(breaker.record, None))
        evidence = evidence_from_log(self._skill_snapshot, transcript)
        subject = Trial(self._skill, self._skill_snapshot, case, transcript, None, services, evidence)
        checks = await check_trial(subject)
        result = await grade(CheckedTrial(self._skill_snapshot, case, transcript, evidence, checks), services)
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
        return Case(
            case_id, "", problem=f"{display_path(skill.folder)} has no case {case_id}, so nothing tests it"
        )
    case = matches[0]
    return replace(case, id=case_id, problem=case.problem or validate_checks(skill, case))
