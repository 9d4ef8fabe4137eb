"""Drafts cases for each skill, and keeps those that pass with it and fail without it."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from skillvigil.common.domain import Case, Skill
from skillvigil.common.errors import EnvironmentFault
from skillvigil.draft.propose_cases import MAX_DRAFTED_CASES, make_case_id, propose_cases, to_case_entry
from skillvigil.engine.comparisons import make_skill_remover, plan_baseline
from skillvigil.engine.throwaway_runs import ExperimentRunner, narrow_plan, run_experiment
from skillvigil.engine.visible_files import describe_repository, list_visible_files
from skillvigil.engine.workers import Progress
from skillvigil.parsing import display_path
from skillvigil.planning.eligibility import reason_never_to_run
from skillvigil.planning.plan import Plan, Target
from skillvigil.planning.selection import Selection, select_cases
from skillvigil.records.atomic_write import write_new
from skillvigil.records.audit_and_draft import DraftedSkill, Drafts
from skillvigil.records.formats import RunRecord
from skillvigil.schemas import editor_copies
from skillvigil.skills.cases import read_cases_file
from skillvigil.skills.overrides import Override
from skillvigil.skills.snapshot import snapshot_skill
from skillvigil.trial.decide_verdict import decide

_DEFAULT_CASES = 3
_HEADER = (
    "# Drafted by a model. Each case passed with the skill and failed without it. Read them before use.\n"
)


def draft(plan: Plan, wanted: Selection, out: Path, environ: Mapping[str, str], progress: Progress) -> Drafts:
    """`wanted` filters the drafted cases."""
    plan = plan.without_plugin_cases()
    done = {t.skill.path: skipped for t in plan.targets if (skipped := _check_skip(plan, t, out))}
    todo = [target for target in plan.targets if target.skill.path not in done]

    async def work(runner: ExperimentRunner) -> None:
        async def draft_one(target: Target) -> None:
            file = _output_path(plan, target.skill, out)
            schema = _schema_path(plan, file, out)
            done[target.skill.path] = await _SkillDrafter(runner, target, wanted).run(file, schema)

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
    categories_only = Override(category_override=project.override_of(skill).category_override)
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
    has_cases = any(not case.smoke and case.id != "override" for case in target.cases)
    if has_cases and not (plan.selection.skills or project.checkout.start == skill.folder):
        return replace(result, skip="has cases already; name it with --skill to draft more")
    return None


def _list_input_files(plan: Plan, skill: Skill) -> list[str]:
    """Excludes credentials, and SKILL.md and the scripts, which would leak the skill into the workspace."""
    own, private = {skill.file.name, *snapshot_skill(skill).scripts}, describe_repository(plan).hidden
    files = {name: skill.folder / name for name in list_visible_files(skill) if name not in own}
    return [
        name
        for name, file in files.items()
        if not file.is_symlink() and private.isdisjoint((file.resolve(), *file.resolve().parents))
    ]


@dataclass(slots=True)
class _SkillDrafter:
    runner: ExperimentRunner
    target: Target
    wanted: Selection
    entries: dict[str, dict[str, Any]] = field(default_factory=dict)  # the remaining candidates, by id
    dropped: dict[str, str] = field(default_factory=dict)
    problem: str = ""

    async def run(self, file: Path, schema: Path) -> DraftedSkill:
        await self._request_cases()
        if cases := self._round_trip():
            record, _ = await self.runner.run(self._make_plan(cases), "with the skill")
            self._keep_with_status(record, "pass", "with the skill")
        if cases := [case for case in cases if case.id in self.entries]:
            bare, remover = plan_baseline(self._make_plan(cases)), make_skill_remover(self.runner.plan)
            record, _ = await self.runner.run(bare, "without the skill", remover)
            self._keep_with_status(record, "fail", "without the skill")
        dropped = tuple(self.dropped.items())
        result = DraftedSkill(self.target.skill.name, dropped=dropped, problem=self.problem)
        if not self.entries:
            return result
        try:
            self._write(file, editor_copies.editor_line(schema, file))
        except OSError as error:
            return replace(result, problem=f"{display_path(file)} cannot be written: {error.strerror}")
        with suppress(EnvironmentFault):  # only editors use the schema
            editor_copies.write_if_missing("cases", schema)
        return replace(result, file=file, kept=tuple(self.entries))

    async def _request_cases(self) -> None:
        context, mask, skill = self.runner.session.run_context, self.runner.session.mask, self.target.skill
        stopped = context.breaker.stop_outcome(next(iter(context.specs))) if context.stopped else None
        if (blocker := context.budget.skip_if_spent() or stopped) or not context.judge:
            self.problem = blocker.reason if blocker else "no model was available"
            return
        offered = _list_input_files(self.runner.plan, skill)
        self.runner.progress.note(f"Drafting cases for {skill.name}")
        limit = min(self.wanted.cases_per_skill or _DEFAULT_CASES, MAX_DRAFTED_CASES)
        drafts, fault, usage = await propose_cases(context.judge, skill, offered, limit)
        context.budget.usage += usage
        context.breaker.record(None, fault)
        if fault:
            self.problem = mask(f"the drafter failed: {fault.reason}")
        for drafted in drafts or ():
            case_id = make_case_id(drafted, {*self.entries, *self.dropped})
            try:
                self.entries[case_id] = mask.mask_json(to_case_entry(drafted, case_id, offered))
            except ValueError as error:
                self.dropped[case_id] = f"not tried: {error}"

    def _round_trip(self) -> list[Case]:
        """Writes the cases as YAML and parses them again, so that what is tested is what will be saved."""
        if not self.entries:
            return []
        file = Path(tempfile.mkdtemp(dir=self.runner.session.scratch), "cases.yml")
        self._write(file)
        plan = self.runner.plan
        read = read_cases_file(file, self.target.skill, plan.project.checkout.root, plan.today)
        self.dropped |= {case.id: f"not tried: {case.problem}" for case in read if case.problem}
        cases = select_cases([case for case in read if not case.problem], self.wanted)
        self.entries = {case.id: self.entries[case.id] for case in cases}
        return cases

    def _make_plan(self, cases: Sequence[Case]) -> Plan:
        smoke = self.target.cases[0]  # planning gave it the skill's servers and network
        tried = tuple(replace(case, mcp=smoke.mcp, network=smoke.network) for case in cases)
        return narrow_plan(self.runner.plan, replace(self.target, cases=tried), confirm=0)

    def _keep_with_status(self, record: RunRecord, needed: str, how: str) -> None:
        for case in (case for skill in record.skills for case in skill.cases):
            if case.status == needed or not self.entries.pop(case.id, None):
                continue
            if case.status == "error" or case.skip_kind == "budget":
                self.dropped[case.id] = f"could not be tried {how}: {case.reason}"
                self.problem = "some cases could not be tried"
            elif case.status == "pass":
                self.dropped[case.id] = f"passes {how} too, so it does not test it"
            else:
                self.dropped[case.id] = f"{case.status} {how}: {case.reason}"

    def _write(self, file: Path, first_line: str = "") -> None:
        cases = list(self.entries.values())
        text = yaml.safe_dump({"cases": cases}, sort_keys=False, allow_unicode=True, width=110)
        write_new(file, first_line + _HEADER + text)  # never overwrites a file created meanwhile
