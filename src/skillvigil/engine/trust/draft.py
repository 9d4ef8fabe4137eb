"""Drafts cases for each skill, and keeps those that pass with it and fail without it."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from skillvigil.documents import shown
from skillvigil.domain import Case, Skill
from skillvigil.engine.comparisons import removing_skills, without_skills
from skillvigil.engine.planning.eligibility import reason_never_to_run
from skillvigil.engine.planning.plan import Plan, Target
from skillvigil.engine.planning.selection import Selection, chosen_cases
from skillvigil.engine.staging import files_shown, repository_for
from skillvigil.engine.trust.drafter import MOST_CASES, as_entry, id_of, propose
from skillvigil.engine.trust.experiments import Lab, experiment, narrowed
from skillvigil.engine.workers import Progress
from skillvigil.errors import EnvironmentFault
from skillvigil.records.experiments import DraftedSkill, Drafts
from skillvigil.records.formats import RunRecord
from skillvigil.records.writing import write_new
from skillvigil.schemas import copies
from skillvigil.skills.brief import brief_of
from skillvigil.skills.cases import cases_in
from skillvigil.skills.overrides import Override

USUAL_CASES = 3
_HEADER = (
    "# Drafted by a model. Each case passed with the skill and failed without it. Read them before use.\n"
)


def draft(plan: Plan, wanted: Selection, out: Path, environ: Mapping[str, str], progress: Progress) -> Drafts:
    """`wanted` chooses among the drafted cases."""
    plan = plan.of_single_skills()
    done = {t.skill.path: left for t in plan.targets if (left := _left_alone(plan, t, out))}
    todo = [target for target in plan.targets if target.skill.path not in done]

    async def work(lab: Lab) -> None:
        async def one(target: Target) -> None:
            file = destination(plan, target.skill, out)
            done[target.skill.path] = await _Drafting(lab, target, wanted).to(
                file, _schema_for(plan, file, out)
            )

        if todo and not lab.session.crew.budget.spent():
            await lab.session.crew.muster(with_judge=True)
        await lab.each(todo, one)

    ending = experiment(plan, environ, progress, work)
    skills = (
        done.get(t.skill.path) or DraftedSkill(t.skill.name, problem="interrupted") for t in plan.targets
    )
    return Drafts(tuple(skills), ending)


def destination(plan: Plan, skill: Skill, out: Path) -> Path:
    """`out` mirrors PATH, so that with PATH itself each file lands where a run reads it."""
    if len(plan.targets) == 1 and out.name.lower() == "evals":
        return out / "cases.yml"
    start = plan.project.checkout.start
    place = skill.folder.relative_to(start) if skill.folder.is_relative_to(start) else Path(skill.folder.name)
    return out / place / "evals/cases.yml"


def _schema_for(plan: Plan, file: Path, out: Path) -> Path:
    """One copy serves all the drafts. For a lone skill it goes into `evals/`, which no agent sees."""
    root = plan.project.checkout.root
    home = file.parent if file.parent.parent == out else out
    return copies.copy_for("cases", file, home, root if out.resolve().is_relative_to(root) else out)


def _left_alone(plan: Plan, target: Target, out: Path) -> DraftedSkill | None:
    project, skill = plan.project, target.skill
    named = DraftedSkill(skill.name)
    # An override's prompt names one safe use. It does not vouch for what a model thinks up.
    unvouched = Override(category_override=project.override_of(skill).category_override)
    if target.skip:
        return replace(named, skip=target.skip)
    if reason_never_to_run(project.needs_of(skill), target.settings, unvouched):
        return replace(named, skip="has side effects, and only the use that its override names is safe")
    if unusable := target.decided(Case("", "")):
        return replace(named, problem=f"{unusable.reason} {unusable.evidence}".strip())
    file = destination(plan, skill, out)
    if existing := next((f for f in (file, file.with_suffix(".yaml")) if os.path.lexists(f)), None):
        return replace(named, skip=f"{shown(existing)} exists, and is never overwritten")
    has_cases = any(not case.smoke and case.id != "override" for case in target.cases)
    if has_cases and not (plan.selection.skills or project.checkout.start == skill.folder):
        return replace(named, skip="has cases already; name it with --skill to draft more")
    return None


def _input_files(plan: Plan, skill: Skill) -> list[str]:
    """Not its text or scripts, which in the workspace would be the skill by another road. Nor credentials."""
    own, private = {skill.file.name, *brief_of(skill).scripts}, repository_for(plan).hidden
    files = {name: skill.folder / name for name in files_shown(skill) if name not in own}
    return [
        name
        for name, file in files.items()
        if not file.is_symlink() and private.isdisjoint((file.resolve(), *file.resolve().parents))
    ]


@dataclass(slots=True)
class _Drafting:
    lab: Lab
    target: Target
    wanted: Selection
    entries: dict[str, dict[str, Any]] = field(default_factory=dict)  # the candidates that are left, by id
    dropped: dict[str, str] = field(default_factory=dict)
    problem: str = ""

    async def to(self, file: Path, schema: Path) -> DraftedSkill:
        await self._ask()
        if cases := self._as_a_run_reads_them():
            record, _ = await self.lab.run(self._plan_for(cases), "with the skill")
            self._sift(record, "pass", "with the skill")
        if cases := [case for case in cases if case.id in self.entries]:
            bare = without_skills(self._plan_for(cases))
            record, _ = await self.lab.run(bare, "without the skill", removing_skills(self.lab.plan))
            self._sift(record, "fail", "without the skill")
        result = DraftedSkill(
            self.target.skill.name, dropped=tuple(self.dropped.items()), problem=self.problem
        )
        if not self.entries:
            return result
        try:
            self._write(file, copies.editor_line(schema, file))
        except OSError as error:
            return replace(result, problem=f"{shown(file)} cannot be written: {error.strerror}")
        with suppress(EnvironmentFault):  # only an editor would miss it
            copies.keep("cases", schema)
        return replace(result, file=file, kept=tuple(self.entries))

    async def _ask(self) -> None:
        crew, skill = self.lab.session.crew, self.target.skill
        stopped = crew.breaker.stops(next(iter(crew.specs))) if crew.stopped else None
        if (obstacle := crew.budget.spent() or stopped) or not crew.judge:
            self.problem = obstacle.reason if obstacle else "no model was available"
            return
        offered = _input_files(self.lab.plan, skill)
        self.lab.progress.note(f"Drafting cases for {skill.name}")
        most = min(self.wanted.cases_per_skill or USUAL_CASES, MOST_CASES)
        proposal = await propose(crew.judge, skill, offered, most)
        crew.budget.usage += proposal.usage
        crew.breaker.note(None, proposal.fault)
        if proposal.fault:
            self.problem = self.lab.session.mask(f"the drafter failed: {proposal.fault.reason}")
        for drafted in proposal.cases:
            case_id = id_of(drafted, {*self.entries, *self.dropped})
            try:
                self.entries[case_id] = self.lab.session.mask.within(as_entry(drafted, case_id, offered))
            except ValueError as error:
                self.dropped[case_id] = f"not tried: {error}"

    def _as_a_run_reads_them(self) -> list[Case]:
        """What is tried is read from the very text that may be kept."""
        if not self.entries:
            return []
        file = Path(tempfile.mkdtemp(dir=self.lab.session.scratch), "cases.yml")
        self._write(file)
        read = cases_in(file, self.target.skill, self.lab.plan.project.checkout.root, self.lab.plan.today)
        self.dropped |= {case.id: f"not tried: {case.problem}" for case in read if case.problem}
        cases = chosen_cases([case for case in read if not case.problem], self.wanted)
        self.entries = {case.id: self.entries[case.id] for case in cases}
        return cases

    def _plan_for(self, cases: Sequence[Case]) -> Plan:
        return narrowed(self.lab.plan, replace(self.target, cases=tuple(cases)), confirm=0)

    def _sift(self, record: RunRecord, needed: str, how: str) -> None:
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
        write_new(file, first_line + _HEADER + text)  # one that appeared meanwhile stays too
