"""Mutation testing for cases: runs them on the skill, then on broken copies, to see if they notice."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from skillvigil.audit.mutants import Mutant, list_mutants, make_mutator
from skillvigil.common.domain import Case, Transcript
from skillvigil.common.errors import InputError
from skillvigil.common.text import one_line
from skillvigil.engine.throwaway_runs import ExperimentRunner, narrow_plan, run_experiment
from skillvigil.engine.visible_files import describe_repository, list_visible_files
from skillvigil.engine.workers import Progress
from skillvigil.grading.command_analysis import paths_mentioned_in
from skillvigil.grading.evidence import Evidence, ScriptRun
from skillvigil.planning.plan import Plan, Target
from skillvigil.records.audit_and_draft import Audit, AuditedCase, AuditedSkill, MutantKind, MutantResult
from skillvigil.records.formats import CaseRecord, RunRecord
from skillvigil.records.run_folder import RunFolder
from skillvigil.skills.snapshot import snapshot_skill

_CANCELLED = "the audit was interrupted"


@dataclass(slots=True)
class _SkillAudit:
    target: Target  # with only the cases that pass on the unbroken skill
    summary: AuditedSkill
    mutants: Sequence[Mutant] = ()
    working: frozenset[str] = frozenset()  # the cases in which a script ran successfully
    results: dict[Mutant, MutantResult] = field(default_factory=dict)

    def report(self) -> AuditedSkill:
        pending = {m: MutantResult(m.kind, m.files, problem=_CANCELLED) for m in self.mutants}
        return replace(self.summary, mutants=tuple((pending | self.results).values()))


def audit(plan: Plan, environ: Mapping[str, str], progress: Progress) -> Audit:
    plan = plan.without_plugin_cases()
    subjects: list[_SkillAudit] = []

    async def work(runner: ExperimentRunner) -> None:
        # A case that must not trigger the skill cannot notice that it is broken.
        usable = (replace(t, cases=tuple(c for c in t.cases if not c.must_not_trigger)) for t in plan.targets)
        record, folder = await runner.run(narrow_plan(plan, *(t for t in usable if t.cases)), "unbroken")
        by_path = {skill.path: skill.cases for skill in record.skills}
        subjects.extend(_start_audit(t, by_path.get(t.skill.path, ()), folder) for t in plan.targets)

        async def test_mutant(pair: tuple[_SkillAudit, Mutant]) -> None:
            subject, mutant = pair
            outcome = await _run_mutant(runner, subject.target, mutant)
            subject.results[mutant] = _score_mutant(subject, mutant, *outcome)

        await runner.run_each([(s, mutant) for s in subjects for mutant in s.mutants], test_mutant)

    ending = run_experiment(plan, environ, progress, work)
    unreached = (AuditedSkill(t.skill.name, t.skill.path, problem=_CANCELLED) for t in plan.targets)
    return Audit(tuple(subject.report() for subject in subjects) or tuple(unreached), ending)


async def try_break(
    runner: ExperimentRunner,
    target: Target,
    passes: Sequence[CaseRecord],
    folder: RunFolder,
    kinds: Sequence[MutantKind],
) -> MutantResult:
    """Runs cases that passed, once, on the first of these breaks that applies. `no-skill` always does."""
    subject = _start_audit(target, passes, folder)
    mutant = next(mutant for kind in kinds for mutant in subject.mutants if mutant.kind == kind)
    once = replace(runner, plan=runner.plan.with_settings(confirm=0))
    return _score_mutant(subject, mutant, *await _run_mutant(once, subject.target, mutant))


def _start_audit(target: Target, records: Sequence[CaseRecord], folder: RunFolder) -> _SkillAudit:
    skill = target.skill
    if target.skip:
        return _SkillAudit(target, AuditedSkill(skill.name, skill.path, skip=target.skip))
    left_out = {case.id: "it must not trigger the skill" for case in target.cases if case.must_not_trigger}
    not_passed = [record for record in records if record.status != "pass"]
    left_out |= {r.id: f"{r.status} on the unbroken skill: {r.reason}" for r in not_passed}
    passing = tuple(case for case in target.cases if case.id not in left_out)
    summary = AuditedSkill(skill.name, skill.path, tuple(AuditedCase(*item) for item in left_out.items()))
    if not passing:
        return _SkillAudit(target, replace(summary, problem="no case passes on the unbroken skill"))
    trials = {case.id: load_trials((r for r in records if r.id == case.id), folder) for case in passing}
    runs = {case_id: _find_runs(of_case) for case_id, of_case in trials.items()}
    every_run = [pair for pairs in runs.values() for pair in pairs]
    tools = [tool for of_case in trials.values() for log, _ in of_case for tool in log.tools]
    visible = list_visible_files(skill)
    scripts = [script for script in snapshot_skill(skill).scripts if script in visible]
    ran = [script for script in scripts if any(run.path == script for run, _ in every_run)]
    loaded = {script for record in records for script in record.scripts_ran or ()}
    named = paths_mentioned_in(skill.body, scripts)
    broken = ran or named or scripts
    others = [name for name in visible if name not in scripts and name != skill.file.name]
    opened = paths_mentioned_in("\n".join(str(t.command or t.args) for t in tools if not t.skill), others)
    needed = next(iter(opened or broken or paths_mentioned_in(skill.body, others)), None)
    prints = not ran or any(output.strip() for _, output in every_run)
    summary = replace(
        summary,
        cases=(*(_summarize_case(case, runs[case.id]) for case in passing), *summary.cases),
        unused_scripts=tuple(script for script in named if script not in {*ran, *loaded}),
    )
    working = frozenset(case_id for case_id in runs if not all(run.went_wrong for run, _ in runs[case_id]))
    mutants = list_mutants(skill.folder, broken, needed, prints)
    return _SkillAudit(replace(target, cases=passing), summary, mutants, working)


def _summarize_case(case: Case, runs: Sequence[tuple[ScriptRun, str]]) -> AuditedCase:
    outputs = (output for run, output in runs if not run.went_wrong)
    printed = [line.rstrip(", ") for output in outputs for line in output.splitlines()]
    # The last lines of JSON or of a table are only brackets or rules.
    sample = next((one_line(line, 80) for line in reversed(printed) if re.search(r"[^\W_]", line)), "")
    return AuditedCase(case.id, "", case.smoke, case.negative, bool(runs), sample)


def load_trials(records: Iterable[CaseRecord], folder: RunFolder) -> list[tuple[Transcript, Evidence]]:
    """Returns an empty list if any of the trials cannot be read."""
    dirs = [trial.dir for record in records for trial in record.trials]
    try:
        return [(folder.read_transcript(d), folder.read_trial(d).evidence or Evidence()) for d in dirs]
    except InputError:
        return []


def _find_runs(trials: Iterable[tuple[Transcript, Evidence]]) -> list[tuple[ScriptRun, str]]:
    """Returns each run of the skill's scripts, with the output of its command."""
    pairs = ((run, run.command_in(log)) for log, evidence in trials for run in evidence.unedited_runs)
    return [(run, tool.output if tool else "") for run, tool in pairs]


async def _run_mutant(
    runner: ExperimentRunner, target: Target, mutant: Mutant
) -> tuple[RunRecord, RunFolder]:
    plan = runner.plan
    if mutant.kind != "no-skill":
        place = PurePosixPath(target.skill.folder.relative_to(describe_repository(plan).root))
        return await runner.run(narrow_plan(plan, target), mutant.kind, make_mutator(mutant, place))
    return await runner.run_without_skill(target)


def _score_mutant(subject: _SkillAudit, mutant: Mutant, record: RunRecord, folder: RunFolder) -> MutantResult:
    """A case catches the mutant if its failure would open an issue."""
    caught, missed, problem = [], [], ""
    for case in subject.target.cases:
        records = [r for skill in record.skills for r in skill.cases if r.id == case.id]
        if any(r.status == "fail" and r.blame == "skill" for r in records):
            runs = _find_runs(load_trials(records, folder)) if mutant.kind == "wrong-values" else []
            # A case that only noticed a crash says nothing about wrong values.
            if case.id in subject.working and runs and all(run.went_wrong for run, _ in runs):
                problem = f"{case.id}: the script did not run behind the wrapper that changes its values"
            else:
                caught.append(case.id)
        elif ungraded := next((r for r in records if r.status in ("error", "skip")), None):
            problem = f"{case.id}: {ungraded.reason}"
        else:
            missed.append(case.id)
    return MutantResult(mutant.kind, mutant.files, tuple(caught), tuple(missed), problem)
