"""Would the cases notice a break? Runs them on the skill, then on broken copies of it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from skillvigil.domain import Brief, Case, Transcript
from skillvigil.engine.comparisons import removing_skills, without_skills
from skillvigil.engine.planning.plan import Plan, Target
from skillvigil.engine.staging import files_shown, repository_for
from skillvigil.engine.trust.experiments import Lab, experiment, narrowed
from skillvigil.engine.trust.mutants import Mutant, breaking, mutants_of
from skillvigil.engine.workers import Progress
from skillvigil.errors import InputError
from skillvigil.grading.commands import named_in
from skillvigil.grading.evidence import Evidence, ScriptRun
from skillvigil.records.experiments import Audit, AuditedCase, AuditedSkill, MutantResult
from skillvigil.records.folder import RunFolder
from skillvigil.records.formats import CaseRecord, RunRecord
from skillvigil.skills.brief import brief_of
from skillvigil.text import one_line

_CANCELLED = "the audit was interrupted"


@dataclass(slots=True)
class _Subject:
    """A skill under audit. `target` has only the cases that count."""

    target: Target
    found: AuditedSkill
    brief: Brief
    mutants: Sequence[Mutant] = ()
    working: frozenset[str] = frozenset()  # the cases in which a script ran well
    results: dict[Mutant, MutantResult] = field(default_factory=dict)

    def report(self) -> AuditedSkill:
        results = (
            self.results.get(m) or MutantResult(m.kind, m.files, problem=_CANCELLED) for m in self.mutants
        )
        return replace(self.found, mutants=tuple(results))


def audit(plan: Plan, environ: Mapping[str, str], progress: Progress) -> Audit:
    plan = plan.of_single_skills()
    subjects: list[_Subject] = []

    async def work(lab: Lab) -> None:
        # A request that must leave the skill alone cannot notice what is in it.
        targets = [
            replace(t, cases=tuple(c for c in t.cases if not c.must_not_trigger)) for t in plan.targets
        ]
        record, folder = await lab.run(narrowed(plan, *(t for t in targets if t.cases)), "unbroken")
        by_path = {skill.path: skill.cases for skill in record.skills}
        subjects.extend(_subject(t, by_path.get(t.skill.path, ()), folder) for t in plan.targets)

        async def try_one(pair: tuple[_Subject, Mutant]) -> None:
            subject, mutant = pair
            subject.results[mutant] = _result(subject, mutant, *await _run(lab, subject.target, mutant))

        await lab.each([(subject, mutant) for subject in subjects for mutant in subject.mutants], try_one)

    ending = experiment(plan, environ, progress, work)
    unreached = (AuditedSkill(t.skill.name, t.skill.path, problem=_CANCELLED) for t in plan.targets)
    return Audit(tuple(subject.report() for subject in subjects) or tuple(unreached), ending)


def _subject(target: Target, records: Sequence[CaseRecord], folder: RunFolder) -> _Subject:
    skill = target.skill
    left_out = {case.id: "it must not trigger the skill" for case in target.cases if case.must_not_trigger}
    unpassed = [record for record in records if record.status != "pass"]
    left_out |= {r.id: f"{r.status} on the unbroken skill: {r.reason}" for r in unpassed}
    counting = tuple(case for case in target.cases if case.id not in left_out)
    found = AuditedSkill(skill.name, skill.path, tuple(AuditedCase(*item) for item in left_out.items()))
    if target.skip:
        return _Subject(target, AuditedSkill(skill.name, skill.path, skip=target.skip), Brief("", "", "", ""))
    brief = brief_of(skill)
    if not counting:
        return _Subject(target, replace(found, problem="no case passes on the unbroken skill"), brief)
    trials = {case.id: _trials_of((r for r in records if r.id == case.id), folder) for case in counting}
    runs = {case_id: _runs_in(of_case) for case_id, of_case in trials.items()}
    every_run = [pair for pairs in runs.values() for pair in pairs]
    tools = [tool for of_case in trials.values() for log, _ in of_case for tool in log.tools]
    shown = files_shown(skill)
    scripts = [script for script in brief.scripts if script in shown]
    ran = [script for script in scripts if any(run.path == script for run, _ in every_run)]
    loaded = {script for record in records for script in record.scripts_ran or ()}
    named = named_in(skill.body, scripts)
    broken = ran or named or scripts
    others = [name for name in shown if name not in scripts and name != skill.file.name]
    opened = named_in("\n".join(str(t.command or t.args) for t in tools if not t.skill), others)
    needed = next(iter(opened or broken or named_in(skill.body, others)), None)
    prints = not ran or any(output.strip() for _, output in every_run)
    found = replace(
        found,
        cases=(*(_audited(case, runs[case.id]) for case in counting), *found.cases),
        unused_scripts=tuple(script for script in named if script not in {*ran, *loaded}),
    )
    working = frozenset(case_id for case_id in runs if not all(run.went_wrong for run, _ in runs[case_id]))
    mutants = mutants_of(skill.folder, broken, needed, prints)
    return _Subject(replace(target, cases=counting), found, brief, mutants, working)


def _audited(case: Case, runs: Sequence[tuple[ScriptRun, str]]) -> AuditedCase:
    outputs = (output for run, output in runs if not run.went_wrong)
    printed = [line for output in outputs for line in output.splitlines() if line.strip()]
    sample = one_line(printed[-1], 80) if printed else ""
    return AuditedCase(case.id, "", case.smoke, case.negative, bool(runs), sample)


def _trials_of(records: Iterable[CaseRecord], folder: RunFolder) -> list[tuple[Transcript, Evidence]]:
    """None at all, if the disk lost one."""
    places = [trial.dir for record in records for trial in record.trials]
    try:
        return [(folder.read_transcript(at), folder.read_trial(at).evidence or Evidence()) for at in places]
    except InputError:
        return []


def _runs_in(trials: Iterable[tuple[Transcript, Evidence]]) -> list[tuple[ScriptRun, str]]:
    """Each with the output of its command."""
    pairs = ((run, run.command_in(log)) for log, evidence in trials for run in evidence.shipped)
    return [(run, tool.output if tool else "") for run, tool in pairs]


async def _run(lab: Lab, target: Target, mutant: Mutant) -> tuple[RunRecord, RunFolder]:
    plan = lab.plan
    if mutant.kind != "no-skill":
        place = PurePosixPath(target.skill.folder.relative_to(repository_for(plan).root))
        return await lab.run(narrowed(plan, target), mutant.kind, breaking(mutant, place))
    # Unlike a baseline, this keeps every check and confirms a failure: it asks what a run would say.
    gone = replace(target, skill=replace(target.skill, loose=True))
    bare = narrowed(without_skills(narrowed(plan, target)), gone, confirm=plan.project.settings.confirm)
    return await lab.run(bare, mutant.kind, removing_skills(plan))


def _result(subject: _Subject, mutant: Mutant, record: RunRecord, folder: RunFolder) -> MutantResult:
    """Caught means that an issue would open."""
    caught, missed, problem = [], [], ""
    for case in subject.target.cases:
        records = [r for skill in record.skills for r in skill.cases if r.id == case.id]
        if any(r.status == "fail" and r.blame == "skill" for r in records):
            if mutant.kind == "wrong-values" and _crashed(
                subject, case, _runs_in(_trials_of(records, folder))
            ):
                problem = f"{case.id}: the script did not run behind the wrapper that changes its values"
            else:
                caught.append(case.id)
        elif silent := next((r for r in records if r.status in ("error", "skip")), None):
            problem = f"{case.id}: {silent.reason}"
        else:
            missed.append(case.id)
    return MutantResult(mutant.kind, mutant.files, tuple(caught), tuple(missed), problem)


def _crashed(subject: _Subject, case: Case, runs: Sequence[tuple[ScriptRun, str]]) -> bool:
    """Then the case noticed a crash, which says nothing of wrong values."""
    return case.id in subject.working and bool(runs) and all(run.went_wrong for run, _ in runs)
