"""Puts a plan and its trials together into results. Pure."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from skillvigil.domain import TRIGGER_CHECKS, Outcome, Usage
from skillvigil.grading.evidence import Evidence
from skillvigil.records.formats import (
    CaseRecord,
    PlannedCase,
    PlannedSkill,
    PlanRecord,
    RunInfo,
    RunRecord,
    ScriptUse,
    SkillRecord,
    TrialRecord,
    TrialSummary,
)
from skillvigil.records.measures import gain, triggering
from skillvigil.text import count, cut_middle
from skillvigil.trial.decide import beside_other_agents, severity, untested
from skillvigil.trial.repeats import Rule

Key = tuple[str, str, str]  # a skill's path, a case's id and an agent's name

_LONGEST_DIFF = 8000
UNFINISHED = untested("environment", "the run ended before this case had a verdict")


def assemble(
    plan: PlanRecord, trials: Iterable[TrialRecord], folder: Path | None, untried: Mapping[Key, Outcome] = {}
) -> RunRecord:
    """Every planned case appears. `untried` says why a case that was meant to run has no trial."""
    by_case: dict[Key, list[TrialRecord]] = defaultdict(list)
    for trial in sorted(trials, key=lambda trial: trial.number):
        by_case[trial.skill, trial.case, trial.agent].append(trial)

    def record(skill: PlannedSkill, case: PlannedCase, agent: str) -> CaseRecord:
        key = (skill.path, case.id, agent)
        instead = case.decided or untried.get(key, UNFINISHED)
        return case_record(plan.run, skill, case, agent, by_case.get(key) or instead, folder)

    skills = [
        skill_record(
            skill,
            [record(skill, case, agent) for case in skill.cases for agent in plan.run.agents],
            plan.run.repeat,
        )
        for skill in plan.skills
    ]
    return run_record(plan.run, skills)


def case_record(
    run: RunInfo,
    skill: PlannedSkill,
    case: PlannedCase,
    agent: str,
    result: Sequence[TrialRecord] | Outcome,
    folder: Path | None = None,
) -> CaseRecord:
    selection = [
        "--skill",
        skill.path,
        "--case",
        case.id,
        *(["--agent", agent] * (run.agents != ("builtin",))),
    ]
    trials = () if isinstance(result, Outcome) else result
    rule = (trials[0].rule if trials else None) or Rule(run.confirm, run.repeat)
    outcome, index = (result, 0) if isinstance(result, Outcome) else rule.settle([t.outcome for t in trials])
    record = CaseRecord(
        id=case.id,
        agent=agent,
        prompt=case.prompt,
        should_trigger=case.should_trigger,
        rerun=f"{run.command} {shlex.join(selection)}",
        **vars(outcome),
    )
    if not trials:
        return record
    shown = trials[index]
    evidence = shown.evidence or Evidence()
    ran = [trial.evidence and trial.evidence.ran for trial in trials]
    return replace(
        record,
        command=shown.command,
        exit_code=shown.exit_code,
        output=shown.output,
        checks=shown.checks,
        verdict=shown.verdict,
        via=shown.via,
        scripts_ran=None if None in ran else tuple(sorted({path for paths in ran for path in paths or ()})),
        diff=cut_middle(evidence.diff, _LONGEST_DIFF),
        files=evidence.files,
        notes=(*evidence.notes, *_judges_notes(shown)),
        lacks_credential=shown.lacks_credential if shown.evidence else None,
        probe=None if outcome.status == "fail" else next((t.probe for t in trials if t.probe), None),
        trials=tuple(
            TrialSummary(
                dir=trial.dir,
                duration_sec=trial.duration_sec,
                status=trial.outcome.status,
                started_at=trial.started_at,
                usage=trial.usage,
                agent_tokens=trial.agent_tokens,
                loaded=trial.loaded,
                triggered=None if case.should_trigger is None else _triggered(trial, case.should_trigger),
                files=trial.files,
                run_folder=folder,
            )
            for trial in trials
        ),
    )


def _judges_notes(trial: TrialRecord) -> Iterator[str]:
    if trial.unseen:
        yield f"The judge's model saw no picture of {', '.join(trial.unseen[:10])}."
    yield from (f"{problem.rstrip('.')}." for problem in trial.unread[:5])
    if trial.unread[5:]:
        yield f"{count(len(trial.unread) - 5, 'more file')} could not be read for the judge."


def _triggered(trial: TrialRecord, wanted: bool) -> bool | None:
    answers = (
        c.passed == wanted for c in trial.checks if TRIGGER_CHECKS.get(c.type) is wanted and not c.cannot_run
    )
    return next(answers, None)


def skill_record(
    skill: PlannedSkill | SkillRecord, cases: Sequence[CaseRecord], repeat: int = 1
) -> SkillRecord:
    passed_with = defaultdict(list)
    for case in cases:
        if case.status == "pass" and case.via == "agent":  # a probe clears no skill
            passed_with[case.id].append(case.agent)
    cases = [
        replace(case, **vars(beside_other_agents(case.outcome, passed_with[case.id])))
        if case.blame == "skill"
        else case
        for case in cases
    ]
    worst = min((case.outcome for case in cases), key=severity, default=UNFINISHED)
    return SkillRecord(
        name=skill.name,
        path=skill.path,
        file=skill.file,
        status=worst.status,
        symptom=worst.symptom,
        blame=worst.blame,
        reason=worst.reason,
        cases=tuple(cases),
        gain=gain(cases, repeat),
        triggering=triggering(cases, repeat),
        scripts=_script_uses([s if isinstance(s, str) else s.path for s in skill.scripts], cases),
        changed_scripts=skill.changed_scripts,
    )


def _script_uses(scripts: Sequence[str], cases: Sequence[CaseRecord]) -> tuple[ScriptUse, ...]:
    ran = {path for case in cases for path in case.scripts_ran or ()}
    otherwise = None if any(case.scripts_ran is None for case in cases) else False
    return tuple(ScriptUse(path, path in ran or otherwise) for path in scripts)


def run_record(run: RunInfo, skills: Sequence[SkillRecord]) -> RunRecord:
    cases = (case for skill in skills for case in skill.cases)
    usage = sum((t.usage for case in cases for t in (*case.trials, *case.baseline, *case.against)), Usage())
    return RunRecord(run=run, usage=usage, skills=tuple(skills))
