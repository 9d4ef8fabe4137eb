"""Chooses the skills to draft cases for, and saves the cases that are kept."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from skillvigil.common.domain import Skill
from skillvigil.common.errors import EnvironmentFault
from skillvigil.draft.case_files import write_cases
from skillvigil.draft.drafted_case import DraftedCase
from skillvigil.draft.skill_drafter import SkillDrafter, own_cases
from skillvigil.engine.throwaway_runs import ExperimentRunner, run_experiment
from skillvigil.engine.workers import Progress
from skillvigil.parsing import display_path
from skillvigil.planning.eligibility import reason_never_to_run
from skillvigil.planning.plan import Plan, Target
from skillvigil.planning.selection import Selection
from skillvigil.records.audit_and_draft import DraftedSkill, Drafts
from skillvigil.schemas import editor_copies
from skillvigil.trial.decide_verdict import decide


def draft(plan: Plan, wanted: Selection, out: Path, environ: Mapping[str, str], progress: Progress) -> Drafts:
    """`wanted` filters the drafted cases."""
    plan = plan.without_plugin_cases()
    done = {t.skill.path: skipped for t in plan.targets if (skipped := _check_skip(plan, t, out))}
    todo = [target for target in plan.targets if target.skill.path not in done]

    async def work(runner: ExperimentRunner) -> None:
        async def draft_one(target: Target) -> None:
            file = _output_path(plan, target.skill, out)
            result, cases = await SkillDrafter(runner, target, wanted).run()
            done[target.skill.path] = _save(result, cases, file, _schema_path(plan, file, out))

        if todo and not runner.session.run_context.budget.skip_if_spent():
            await runner.session.run_context.check_health(with_judge=True)
        await runner.run_each(todo, draft_one)

    ending = run_experiment(plan, environ, progress, work)
    skills = (done.get(t.skill.path, DraftedSkill(t.skill.name, problem="interrupted")) for t in plan.targets)
    return Drafts(tuple(skills), ending)


def _output_path(plan: Plan, skill: Skill, out: Path) -> Path:
    """`out` mirrors the layout of PATH, so with `--out PATH` each file lands where a run reads it."""
    if len(plan.targets) == 1 and out.name.lower() == "evals":
        return out / "cases.yml"
    start = plan.project.checkout.start
    subdir = skill.folder.relative_to(start) if skill.folder.is_relative_to(start) else skill.folder.name
    return out / subdir / "evals/cases.yml"


def _schema_path(plan: Plan, file: Path, out: Path) -> Path:
    """All drafts share one copy of the schema. For a single skill it goes in `evals/`, hidden from agents."""
    root = plan.project.checkout.root
    home = file.parent if file.parent.parent == out else out
    return editor_copies.find_copy("cases", file, home, root if out.resolve().is_relative_to(root) else out)


def _check_skip(plan: Plan, target: Target, out: Path) -> DraftedSkill | None:
    project, skill = plan.project, target.skill
    result = DraftedSkill(skill.name)
    # An override's prompt declares one use safe, which does not cover prompts that a model invents.
    categories_only = project.override_of(skill).only_categories()
    if target.skip:
        return replace(result, skip=target.skip)
    if reason_never_to_run(project.requirements_of(skill), target.settings, categories_only):
        return replace(result, skip="has side effects, and only the use that its override names is safe")
    if target.facts.unreadable or target.facts.fault:
        unusable = decide(target.facts)
        return replace(result, problem=f"{unusable.reason} {unusable.evidence}".strip())
    file = _output_path(plan, skill, out)
    if existing := next((f for f in (file, file.with_suffix(".yaml")) if os.path.lexists(f)), None):
        return replace(result, skip=f"{display_path(existing)} exists, and is never overwritten")
    if own_cases(target) and not (plan.selection.skills or project.checkout.start == skill.folder):
        return replace(result, skip="has cases already; name it with --skill to draft more")
    return None


def _save(result: DraftedSkill, cases: Collection[DraftedCase], file: Path, schema: Path) -> DraftedSkill:
    if not cases:
        return result
    try:
        write_cases(file, cases, editor_copies.editor_line(schema, file))
    except OSError as error:
        problem = f"{display_path(Path(error.filename or file))} cannot be written: {error.strerror}"
        return replace(result, kept=(), problem=problem)
    with suppress(EnvironmentFault):  # only editors use the schema
        editor_copies.write_if_missing("cases", schema)
    return replace(result, file=file)
