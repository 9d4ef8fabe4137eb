"""The `repair` command: asks a model for patches until an existing skill passes its own cases."""

import re
from collections.abc import Sequence
from functools import partial

from skillvigil.common.text import cut_middle, pluralize
from skillvigil.forge import prompts
from skillvigil.forge.call_budget import OutOfCalls
from skillvigil.forge.change_filter import ModelEdit
from skillvigil.forge.cycle_scoring import (
    OUT_OF_CALLS,
    CycleError,
    StopReason,
    collect_errors,
    reason_to_stop,
)
from skillvigil.forge.folder_contents import Files, apply_changes, changes_between, digest
from skillvigil.forge.model_calls import ForgeContext, NoAnswer
from skillvigil.forge.result import Cycle, ForgeResult
from skillvigil.forge.run_cases import run_cases
from skillvigil.records.formats import CaseRecord
from skillvigil.records.repairs import CaseComparison
from skillvigil.repair.hard_coded_answers import expected_answers
from skillvigil.repair.patch_acceptance import (
    MAX_FILES,
    broken_cases,
    check_patch,
    check_results,
    still_broken,
    untested_required,
)
from skillvigil.repair.patches import make_patch
from skillvigil.repair.repair_target import RepairTarget

_NO_CHANGE = re.compile(r"(?im)^[*_#> ]*+NO CHANGE[*_]*+:[*_]*+")
_FILES_IN_ANSWER = re.compile(r"(?s)(`{3,}+).*?(?:\1|\Z)")


class Repair:
    def __init__(self, context: ForgeContext, target: RepairTarget, max_cycles: int, max_lines: int) -> None:
        self._context = context
        self._target = target
        self._max_cycles = max_cycles
        self._max_lines = max_lines
        self.files = target.original  # with all accepted patches applied
        self._before: Sequence[CaseRecord] = ()
        self._current: Sequence[CaseRecord] = ()
        self._answers: dict[str, str] = {}
        self._history: list[Cycle] = []
        self._rejected: dict[str, str] = {}  # patch -> reason
        self._explanations: list[str] = []

    def run(self) -> ForgeResult:
        try:
            stop, reason = self._run_phases()
        except OutOfCalls:
            stop, reason = "budget", OUT_OF_CALLS
        is_patched = self._current is not self._before
        after = {(case.id, case.agent): case.status for case in self._current} if is_patched else {}
        return ForgeResult(
            skill=self._target.planned.skill.name,
            stop=stop,
            reason=reason,
            cycles=len(self._history),
            tests_sha256=self._target.tests_sha256,
            best_cycle=max((cycle.number for cycle in self._history if not cycle.rejected), default=None),
            history=tuple(self._history),
            cases=tuple(CaseComparison.of(case, after.get((case.id, case.agent))) for case in self._before),
            max_calls=self._context.budget.max_calls,
            notes=tuple(self._target.cautions(changes_between(self._target.original, self.files))),
            explanation=self._context.mask(cut_middle("\n\n".join(filter(None, self._explanations)), 4000)),
        )

    def _run_phases(self) -> tuple[StopReason, str]:
        context = self._context
        context.say("Running the cases as they are")
        with context.budget.phase("before"):
            plan = partial(self._target.plan, self.files)
            self._before = self._current = run_cases(context, "before", plan)
        if not broken_cases(self._before):
            context.journal.save("identity", str, "")  # do not resume: the same files may fail later
            not_passed = [case for case in self._before if case.status not in ("pass", "flaky")]
            if any(case.status != "skip" for case in not_passed) or len(not_passed) == len(self._before):
                case = max(not_passed, key=lambda case: case.status != "skip")
                detail = f"{case.id}: {case.status}: {case.reason}"
                raise NoAnswer(f"no failure of the skill was confirmed: {detail}")
            return "passed", "no case fails, so there is nothing to repair"
        context.say(f"Repairing {pluralize(len(broken_cases(self._before)), 'failing case')}")
        with context.budget.phase("repair"):
            return self._run_cycles()

    def _run_cycles(self) -> tuple[StopReason, str]:
        errors: list[frozenset[CycleError]] = []
        self._answers = expected_answers(self._target.planned.cases, self._before)
        while True:
            cycle = len(self._history) + 1
            self._context.say(f"  cycle {cycle}: the author is writing")
            edit = self._context.run_step(f"author-{cycle}", ModelEdit, self._write_fix)
            if not (edit.changes or edit.ignored) and _NO_CHANGE.search(edit.answer):
                self._explanations.append(_NO_CHANGE.sub("", edit.answer).strip())
                return "no-change", "the author finds no fault in the skill, though a case still fails"
            files = apply_changes(self.files, edit.changes)
            cases, objection = self._try_patch(cycle, files)
            if objection:
                objection = f"{objection} ({edit.fault})" if edit.fault else objection
                self._rejected.setdefault(make_patch(self.files, files), objection)
            else:
                self.files, self._current = files, cases
                self._explanations.append(_FILES_IN_ANSWER.sub("", edit.answer).strip())
            self._history.append(Cycle.of(cycle, cases, edit, objection or ""))
            self._context.say(self._history[-1].line)
            if not (remaining := still_broken(self._before, self._current)):
                fixed = pluralize(len(broken_cases(self._before)), "failing case")
                return "passed", f"{fixed} fixed and confirmed, and none broken"
            errors.append(collect_errors(still_broken(self._before, cases) or remaining))
            if stop := reason_to_stop(errors, self._max_cycles):
                return stop

    def _try_patch(self, cycle: int, files: Files) -> tuple[Sequence[CaseRecord], str | None]:
        """Returns the cases' results with these files, and why the patch is rejected, if it is."""
        context, target = self._context, self._target
        objection = check_patch(self.files, files, target.planned, self._answers, self._max_lines)
        if objection or (objection := self._rejected.get(make_patch(self.files, files))):
            return (), objection
        step = f"cycle-{cycle}-{digest(files)[:8]}"
        cases = run_cases(context, step, partial(target.plan, files))
        for number, case in enumerate(untested_required(self._before, self._current, cases), 1):
            cases[cases.index(case)] = self._retry_case(f"{step}-again-{number}", files, case)
        self._answers |= expected_answers((), cases)
        if objection := check_results(self._before, self._current, cases):
            return cases, objection
        # A single pass may be luck, so confirm it.
        passing = {(case.id, case.agent) for case in cases if case.status == "pass"}
        fixed = passing & {(case.id, case.agent) for case in broken_cases(self._before)}
        for number in range(1, max(1, context.settings.confirm) + 1):
            plan = partial(target.plan, files, {case for case, _ in fixed}, confirm=0)
            for case in run_cases(context, f"{step}-confirm-{number}", plan, final=True):
                if (case.id, case.agent) in fixed and case.status != "pass":
                    return cases, f"{case.id} passed once, but not on confirmation: {case.reason}"
        return cases, None

    def _retry_case(self, step: str, files: Files, case: CaseRecord) -> CaseRecord:
        """A second error counts against the patch only if the case can be tested without the patch."""
        context, plan = self._context, self._target.plan
        try:
            again = run_cases(context, step, partial(plan, files, {case.id}), final=True)
        except NoAnswer:
            run_cases(context, f"{step}-without", partial(plan, self.files, {case.id}, confirm=0), final=True)
            return case
        return next(other for other in again if other.agent == case.agent)

    async def _write_fix(self) -> ModelEdit:
        values = {"name": self._target.planned.skill.name, "lines": self._max_lines, "most_files": MAX_FILES}
        editable = {path: file for path, file in self.files.items() if not self._target.is_frozen(path)}
        files, rejected = prompts.quote_files(editable), prompts.rejected(self._rejected)
        failures = prompts.failures(still_broken(self._before, self._current), with_requests=True)
        prompt = prompts.render("repair", files=files, failures=failures, rejected=rejected, **values)
        if self._history and self._history[-1].ignored:
            prompt += "\n\n" + prompts.render("ignored", paths=", ".join(self._history[-1].ignored))
        return await self._context.write("author", prompt, self._target.writing_area(self.files))
