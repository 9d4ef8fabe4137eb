"""Drafts one skill's cases and tries them. It keeps those that notice a break, or that find a fault."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from skillvigil.audit.auditor import load_trials, try_break
from skillvigil.common.domain import Case, Fault, Skill, Usage
from skillvigil.common.errors import EnvironmentFault
from skillvigil.draft.case_files import write_cases
from skillvigil.draft.describe_scripts import describe_scripts, list_scripts, without_a_case
from skillvigil.draft.drafted_case import DraftedCase, make_case_id, read_draft
from skillvigil.draft.propose_cases import MAX_DRAFTED_CASES, describe_skill, propose_cases, review_failure
from skillvigil.engine.throwaway_runs import ExperimentRunner, narrow_plan
from skillvigil.engine.visible_files import describe_repository, list_visible_files
from skillvigil.engine.workers import run_parallel
from skillvigil.grading.judge import Judge
from skillvigil.lint.scripts.sources import Script
from skillvigil.parsing import display_path
from skillvigil.planning.case_networks import with_network
from skillvigil.planning.plan import Plan, Target, validate_checks
from skillvigil.planning.selection import Selection, select_cases
from skillvigil.records.audit_and_draft import DraftedSkill, MutantKind
from skillvigil.records.formats import CaseRecord
from skillvigil.records.run_folder import RunFolder
from skillvigil.sandbox.network.mitm_install import can_provide_mitmdump
from skillvigil.sandbox.setup_commands import run_setup
from skillvigil.skills.cases import read_cases_file
from skillvigil.skills.pages import with_linked_pages
from skillvigil.skills.snapshot import snapshot_skill

_FEWEST_CASES, _MOST_CASES = 4, 10  # unless the user asks for a number
_CASES_PER_SCRIPT = 2
_MISSED: dict[MutantKind, str] = {
    "wrong-values": "passes when its script prints wrong values too",
    "no-output": "passes when its script does nothing too",
    "no-skill": "passes without the skill too",
}


def own_cases(target: Target) -> list[Case]:
    return [case for case in target.cases if not case.smoke and case.id != "override"]


def breaks_to_notice(case: Case, ran_a_script: bool) -> tuple[MutantKind, ...]:
    """The first that applies to the skill decides whether the case is sharp."""
    if case.negative or not ran_a_script:
        return ("no-skill",)
    kinds = {check.type for check in case.checks}
    # `wrong-values` changes what a script prints, and not the files that it writes.
    knows_the_output = "file" not in kinds and bool(kinds & {"script_output", "output"})
    return ("wrong-values", "no-output", "no-skill") if knows_the_output else ("no-output", "no-skill")


def _list_public_files(plan: Plan, skill: Skill) -> list[str]:
    """The files that may be shown to a model: no credentials, and no links, which could lead to some."""
    private = describe_repository(plan).hidden
    files = {name: skill.folder / name for name in list_visible_files(skill)}
    return [
        name
        for name, file in files.items()
        if not file.is_symlink() and private.isdisjoint((file.resolve(), *file.resolve().parents))
    ]


def _read_pages(skill: Skill, files: Sequence[str]) -> dict[str, str]:
    """The pages that the skill's text links to, which may promise more or less than it does."""
    pages = with_linked_pages(skill, {skill.file: skill.body}, files).items()
    return {
        file.relative_to(skill.folder).as_posix(): text
        for file, text in pages
        if text.strip() not in skill.body
    }


@dataclass(slots=True)
class SkillDrafter:
    runner: ExperimentRunner
    target: Target
    wanted: Selection
    candidates: dict[str, DraftedCase] = field(default_factory=dict)  # by id, as the next two are
    dropped: dict[str, str] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    problem: str = ""
    scripts: Sequence[Script] = ()
    offered: Sequence[str] = ()  # the skill's files that a case may take as input
    description: dict[str, Any] = field(default_factory=dict)  # of the skill, for the model
    ran: set[str] = field(default_factory=set)  # the scripts that the skill's cases, old and new, run

    async def run(self) -> tuple[DraftedSkill, list[DraftedCase]]:
        skill = self.target.skill
        public = _list_public_files(self.runner.plan, skill)
        self.scripts = list_scripts(skill, public)
        # SKILL.md and the scripts would leak the skill into the workspace.
        own = {skill.file.name, *snapshot_skill(skill).scripts}
        self.offered = [name for name in public if name not in own]
        await self._request_cases()
        mended = await self._try_cases(list(self.candidates), may_mend=True)
        await self._try_cases(mended, may_mend=False)
        result = DraftedSkill(
            skill.name,
            kept=tuple(self.candidates),
            dropped=tuple(sorted(self.dropped.items())),
            problem=self.problem,
            faults=tuple(sorted(self.faults.items())),
            unused_scripts=tuple(without_a_case(skill, self.scripts, self.ran) if self.candidates else ()),
        )
        return result, list(self.candidates.values())

    async def _request_cases(self) -> None:
        skill, scripts = self.target.skill, self.scripts
        if not (judge := self._available_judge()):
            return
        if scripts and (existing := own_cases(self.target)):
            record, _ = await self.runner.run(self._make_plan(existing, confirm=0), "its own cases")
            self.ran |= {path for s in record.skills for case in s.cases for path in case.scripts_ran or ()}
        self.runner.progress.note(f"Drafting cases for {skill.name}")
        snapshot = self.runner.session.new_snapshot(self.runner.plan, self.runner.session.scratch)
        with suppress(EnvironmentFault):  # the trials will report it
            if scripts:
                await run_setup(snapshot)
        described = await describe_scripts(skill, scripts, snapshot, self.target.settings.env.set)
        pages, session = _read_pages(skill, self.offered), self.runner.session
        may_mock = not session.sandbox.warning and can_provide_mitmdump(session.environ)
        self.description = describe_skill(judge, skill, pages, described) | {
            "may_mock": may_mock,
            "reaches_hosts": self.target.settings.live_network.reaches_hosts,
        }
        untested = without_a_case(skill, scripts, self.ran)
        usual = max(_FEWEST_CASES, min(_CASES_PER_SCRIPT * len(untested), _MOST_CASES))
        limit = min(self.wanted.cases_per_skill or usual, MAX_DRAFTED_CASES)
        drafts, fault, usage = await propose_cases(judge, self.description, untested, self.offered, limit)
        self._record_call("drafter", fault, usage)
        for drafted in drafts or ():
            self._add(drafted, make_case_id(drafted, {*self.candidates, *self.dropped}))

    def _add(self, drafted: Any, case_id: str) -> None:
        taken = [path for key, other in self.candidates.items() if key != case_id for path in other.inputs]
        try:
            masked = self.runner.session.mask.mask_json(drafted)
            self.candidates[case_id] = read_draft(masked, case_id, self.offered, taken)
        except ValueError as error:
            self._drop(case_id, f"not tried: {error}")

    async def _try_cases(self, ids: Sequence[str], may_mend: bool) -> list[str]:
        """Returns the ids of the cases that the reviewer mended, which have to be tried again."""
        if not (cases := self._round_trip(ids)):
            return []
        record, folder = await self.runner.run(self._make_plan(cases), "with the skill")
        mended: set[str] = set()

        async def follow_up(case: Case) -> None:
            records = [r for skill in record.skills for r in skill.cases if r.id == case.id]
            other = next((r for r in records if r.status != "pass"), None)
            if not other:
                await self._keep_if_sharp(case, records, folder)
            elif other.status == "error" or other.skip_kind == "budget":
                self._drop_untried(case.id, f"with the skill: {other.reason}")
            elif other.status != "fail" or other.blame != "skill":
                self._drop(case.id, f"{other.status} with the skill: {other.reason}")
            elif await self._review(other, folder, may_mend):
                mended.add(case.id)
                return
            if case.id in self.candidates:
                self.ran |= {path for r in records for path in r.scripts_ran or ()}

        context = self.runner.session.run_context  # a case takes one place for each agent
        await run_parallel(cases, max(1, context.parallel // len(context.specs)), follow_up)
        return [case_id for case_id in self.candidates if case_id in mended]

    async def _keep_if_sharp(self, case: Case, records: Sequence[CaseRecord], folder: RunFolder) -> None:
        kinds = breaks_to_notice(case, any(record.scripts_ran for record in records))
        result = await try_break(self.runner, replace(self.target, cases=(case,)), records, folder, kinds)
        if result.status == "missed":
            self._drop(case.id, f"{_MISSED[result.kind]}, so it does not test it")
        elif result.status == "untested":
            how = "without the skill" if result.kind == "no-skill" else "on a broken copy"
            self._drop_untried(case.id, f"{how}: {result.problem.removeprefix(f'{case.id}: ')}")

    async def _review(self, failed: CaseRecord, folder: RunFolder, may_mend: bool) -> bool:
        """The drafter's answer may be the wrong one. Returns whether the case was mended."""
        judge, failure = self._available_judge(), f"fail with the skill: {failed.reason}"
        if not judge or judge.advisory:
            self._drop(failed.id, failure)
            return False
        commands = [tool for log, _ in load_trials([failed], folder)[:1] for tool in log.commands]
        case = self.candidates[failed.id]
        scripts = self.description["scripts"]
        ran = [script for script in scripts if script["path"] in (failed.scripts_ran or ())]
        skill = {**self.description, "scripts": ran or scripts}
        review, fault, usage = await review_failure(judge, skill, case, failed.reason, commands)
        self._record_call("reviewer", fault, usage)
        if review and review.blames_skill:
            self.faults[failed.id] = f"{review.reason} ({failed.reason})"
        elif review and review.mended and may_mend:
            self._add(review.mended, failed.id)
            return True
        else:
            self._drop(failed.id, f"no clear fault of the skill: {review.reason}" if review else failure)
        return False

    def _round_trip(self, ids: Sequence[str]) -> list[Case]:
        """Writes the cases as YAML and parses them again, so that what is tested is what will be saved."""
        if not ids:
            return []
        plan, skill = self.runner.plan, self.target.skill
        file = Path(tempfile.mkdtemp(dir=self.runner.session.scratch)) / "evals/cases.yml"
        write_cases(file, [self.candidates[case_id] for case_id in ids])
        usable, root = [], plan.project.checkout.root
        for case in plan.project.complete_cases(skill, read_cases_file(file, skill, plan.today)):
            if problem := case.problem or validate_checks(skill, case):
                self._drop(case.id, f"not tried: {problem.replace(display_path(file), file.name)}")
            else:
                usable.append(with_network(case, skill, self.target.settings, "live", root))
        cases = select_cases(usable, self.wanted)
        for case_id in {case.id for case in usable} - {case.id for case in cases}:
            del self.candidates[case_id]
        return cases

    def _make_plan(self, cases: Sequence[Case], **settings: object) -> Plan:
        return narrow_plan(self.runner.plan, replace(self.target, cases=tuple(cases)), **settings)

    def _available_judge(self) -> Judge | None:
        context = self.runner.session.run_context
        stopped = context.breaker.stop_outcome(next(iter(context.specs))) if context.stopped else None
        if (blocker := context.budget.skip_if_spent() or stopped) or not context.judge:
            self.problem = blocker.reason if blocker else "no model was available"
            return None
        return context.judge

    def _record_call(self, role: str, fault: Fault | None, usage: Usage) -> None:
        context = self.runner.session.run_context
        context.budget.usage += usage
        context.breaker.record(None, fault)
        if fault:
            self.problem = self.runner.session.mask(f"the {role} failed: {fault.reason}")

    def _drop(self, case_id: str, reason: str) -> None:
        self.candidates.pop(case_id, None)
        self.dropped[case_id] = reason

    def _drop_untried(self, case_id: str, reason: str) -> None:
        self._drop(case_id, f"could not be tried {reason}")
        self.problem = "some cases could not be tried"
