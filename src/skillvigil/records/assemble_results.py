"""Builds the results of a run from its plan and its trials."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from skillvigil.common.domain import TRIGGER_CHECKS, Outcome, Usage
from skillvigil.common.text import cut_middle, pluralize
from skillvigil.grading.evidence import Evidence
from skillvigil.records.formats import (
    CaseRecord,
    Change,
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
from skillvigil.records.skill_metrics import measure_gain, measure_triggering
from skillvigil.trial.decide_verdict import blame_agent_if_others_pass, severity, untested
from skillvigil.trial.repeats import RepeatRule

CaseKey = tuple[str, str, str]  # a skill's path, a case's id and an agent's name

_MAX_DIFF_CHARS = 8000
UNFINISHED = untested("environment", "the run ended before this case had a verdict")


def iter_cases(record: RunRecord) -> Iterator[tuple[CaseKey, CaseRecord]]:
    return (((s.path, case.id, case.agent), case) for s in record.skills for case in s.cases)


def map_cases(record: RunRecord, update: Callable[[CaseKey, CaseRecord], CaseRecord]) -> RunRecord:
    """Replaces each case. The skills' statuses are not recomputed."""
    skills = (
        replace(s, cases=tuple(update((s.path, c.id, c.agent), c) for c in s.cases)) for s in record.skills
    )
    return replace(record, skills=tuple(skills))


def assemble_results(
    plan: PlanRecord,
    trials: Iterable[TrialRecord],
    folder: Path | None,
    untried: Mapping[CaseKey, Outcome] = {},
    finished: Mapping[CaseKey, CaseRecord] = {},
) -> RunRecord:
    """Every planned case appears. `untried` says why a case that was meant to run has no trial.

    `finished` holds the records that were made during the run, so that a cancelled run ends quickly.
    """
    by_case: dict[CaseKey, list[TrialRecord]] = defaultdict(list)
    for trial in sorted(trials, key=lambda trial: trial.number):
        by_case[trial.skill, trial.case, trial.agent].append(trial)

    def record(skill: PlannedSkill, case: PlannedCase, agent: str) -> CaseRecord:
        key = (skill.path, case.id, agent)
        if key in finished:
            return finished[key]
        fallback = case.decided or untried.get(key, UNFINISHED)
        return case_record(plan.run, skill, case, agent, by_case.get(key) or fallback, folder)

    skills = []
    for skill in plan.skills:
        cases = [record(skill, case, agent) for case in skill.cases for agent in plan.run.agents]
        skills.append(skill_record(skill, cases, plan.run.repeat))
    return run_record(plan.run, skills)


def case_record(
    run: RunInfo,
    skill: PlannedSkill,
    case: PlannedCase,
    agent: str,
    result: Sequence[TrialRecord] | Outcome,
    folder: Path | None = None,
) -> CaseRecord:
    selection = ["--skill", skill.path, "--case", case.id]
    if run.agents != ("builtin",):
        selection += ["--agent", agent]
    trials = () if isinstance(result, Outcome) else result
    rule = (trials[-1].rule if trials else None) or RepeatRule(run.confirm, run.repeat)
    outcome, index = (result, 0) if isinstance(result, Outcome) else rule.combine([t.outcome for t in trials])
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
    best = trials[index]
    evidence = best.evidence or Evidence()
    passes = sorted((t for t in trials if t.outcome.status == "pass"), key=lambda t: len(t.trouble_signs))
    ran = [trial.evidence and trial.evidence.ran for trial in trials]
    return replace(
        record,
        command=best.command,
        exit_code=best.exit_code,
        output=best.output,
        checks=best.checks,
        verdict=best.verdict,
        via=best.via,
        scripts_ran=None if None in ran else tuple(sorted({path for paths in ran for path in paths or ()})),
        diff=cut_middle(evidence.diff, _MAX_DIFF_CHARS),
        files=evidence.files,
        network=evidence.network,
        notes=(
            *(n for n in evidence.notes if not outcome.reason.startswith(n.rstrip("."))),
            *_unseen_file_notes(best),
        ),
        lacks_credential=best.lacks_credential if best.evidence else None,
        probe=next((t.probe for t in passes if t.probe), None) if outcome.status == "pass" else None,
        trouble_signs=passes[0].trouble_signs if passes else (),
        trials=tuple(_summarize_trial(trial, case.should_trigger, folder) for trial in trials),
    )


def with_change(
    case: CaseRecord, found: Change | str | None, trials: Sequence[TrialRecord], folder: Path
) -> CaseRecord:
    """Adds a comparison with the case's recording. A text says why it had no result."""
    summaries = (_summarize_trial(replace(t, dir=f"recorded/{t.dir}"), None, folder) for t in trials)
    case = replace(case, recorded=tuple(summaries))
    if isinstance(found, str):
        note = f"Its recording does not tell whether the service or the skill changed: {found}"
        return replace(case, notes=(*case.notes, cut_middle(note, 1000)))
    return replace(case, change=found)


def _summarize_trial(trial: TrialRecord, should_trigger: bool | None, folder: Path | None) -> TrialSummary:
    return TrialSummary(
        dir=trial.dir,
        duration_sec=trial.duration_sec,
        status=trial.outcome.status,
        started_at=trial.started_at,
        usage=trial.usage,
        agent_tokens=trial.agent_tokens,
        loaded=trial.loaded,
        triggered=None if should_trigger is None else _was_triggered(trial, should_trigger),
        files=trial.files,
        hosts=trial.hosts,
        run_folder=folder,
    )


def _unseen_file_notes(trial: TrialRecord) -> Iterator[str]:
    if trial.unseen:
        yield f"The judge's model saw no picture of {', '.join(trial.unseen[:10])}."
    yield from (f"{problem.rstrip('.')}." for problem in trial.unread[:5])
    if trial.unread[5:]:
        yield f"{pluralize(len(trial.unread) - 5, 'more file')} could not be read for the judge."


def _was_triggered(trial: TrialRecord, wanted: bool) -> bool | None:
    checks = (c for c in trial.checks if TRIGGER_CHECKS.get(c.type) is wanted and not c.cannot_run)
    return next((check.passed == wanted for check in checks), None)


def skill_record(
    skill: PlannedSkill | SkillRecord, cases: Sequence[CaseRecord], repeat: int = 1
) -> SkillRecord:
    passed_with = defaultdict(list)
    for case in cases:
        if case.status == "pass" and case.via == "agent":  # a probe does not prove that the skill works
            passed_with[case.id].append(case.agent)
    cases = [
        replace(case, **vars(blame_agent_if_others_pass(case.outcome, passed_with[case.id])))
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
        gain=measure_gain(cases, repeat),
        triggering=measure_triggering(cases, repeat),
        scripts=_script_uses([s if isinstance(s, str) else s.path for s in skill.scripts], cases),
        changed_scripts=skill.changed_scripts,
        owners=skill.owners,
    )


def _script_uses(scripts: Sequence[str], cases: Sequence[CaseRecord]) -> tuple[ScriptUse, ...]:
    ran = {path for case in cases for path in case.scripts_ran or ()}
    not_run = None if any(case.scripts_ran is None for case in cases) else False
    return tuple(ScriptUse(path, path in ran or not_run) for path in scripts)


def run_record(run: RunInfo, skills: Sequence[SkillRecord]) -> RunRecord:
    cases = (case for skill in skills for case in skill.cases)
    usage = sum(
        (t.usage for case in cases for t in (*case.trials, *case.baseline, *case.against, *case.recorded)),
        Usage(),
    )
    return RunRecord(run=run, usage=usage, skills=tuple(skills))
