"""`repair`: phase 2 for a skill that exists. Its cases are the frozen tests."""

import itertools
from collections.abc import Sequence
from functools import partial

from skillvigil.forge import prompts
from skillvigil.forge.admission import Work
from skillvigil.forge.answers import expected_answers
from skillvigil.forge.cycles import OUT_OF_CALLS, Error, Stop, errors_in, reason_to_stop
from skillvigil.forge.files import Files, changed, changes_between, digest
from skillvigil.forge.gate import broken, left_open, objection_to_patch, objection_to_results, still_broken
from skillvigil.forge.ledger import OutOfCalls
from skillvigil.forge.patches import make_patch
from skillvigil.forge.patient import Patient
from skillvigil.forge.result import Comparison, Cycle, Result
from skillvigil.forge.runs import run_cases
from skillvigil.forge.workshop import NoAnswer, Workshop
from skillvigil.records.formats import CaseRecord
from skillvigil.text import count


class Repair:
    def __init__(self, shop: Workshop, patient: Patient, max_cycles: int, max_lines: int) -> None:
        self._shop = shop
        self._patient = patient
        self._max_cycles = max_cycles
        self._max_lines = max_lines
        self.files = patient.original  # with every patch that was accepted
        self._before: Sequence[CaseRecord] = ()
        self._now: Sequence[CaseRecord] = ()
        self._answers: dict[str, str] = {}
        self._history: list[Cycle] = []
        self._rejected: dict[str, str] = {}  # each patch, and why

    def run(self) -> Result:
        try:
            stop, reason = self._phases()
        except OutOfCalls:
            stop, reason = OUT_OF_CALLS
        after = {(case.id, case.agent): case.status for case in self._now if self._now is not self._before}
        return Result(
            skill=self._patient.target.skill.name,
            stop=stop,
            reason=reason,
            cycles=len(self._history),
            tests_sha256=self._patient.tests_sha256,
            best_cycle=max((cycle.number for cycle in self._history if not cycle.rejected), default=None),
            history=tuple(self._history),
            cases=tuple(
                Comparison(
                    c.id, c.agent, c.status, after.get((c.id, c.agent)), c.reason * (c.status != "pass")
                )
                for c in self._before
            ),
            max_calls=self._shop.ledger.max_calls,
            notes=tuple(
                f"A `script` check runs {path}, which the patch changes. See that the check can still fail."
                for path in changes_between(self._patient.original, self.files)
                if self._patient.folder / path in self._patient.checked_scripts
            ),
        )

    def _phases(self) -> tuple[Stop, str]:
        shop = self._shop
        shop.say("Running the cases as they are")
        with shop.ledger.phase("before"):
            self._before = self._now = run_cases(shop, "before", partial(self._patient.plan, self.files))
        if not broken(self._before):
            shop.journal.keep("identity", str, "")  # tomorrow it may be broken, with the same files
            unsure = [case for case in self._before if case.status not in ("pass", "flaky")]
            if any(case.status != "skip" for case in unsure) or len(unsure) == len(self._before):
                case = max(unsure, key=lambda case: case.status != "skip")
                raise NoAnswer(
                    f"no failure of the skill was confirmed: {case.id}: {case.status}: {case.reason}"
                )
            return "passed", "no case fails, so there is nothing to repair"
        shop.say(f"Repairing {count(len(broken(self._before)), 'failing case')}")
        with shop.ledger.phase("repair"):
            return self._loop()

    def _loop(self) -> tuple[Stop, str]:
        errors: list[frozenset[Error]] = []
        self._answers = expected_answers(self._patient.target.cases, self._before)
        for cycle in itertools.count(1):
            self._shop.say(f"  cycle {cycle}: the author is writing")
            work = self._shop.run(partial(self._shop.journal.once, f"author-{cycle}", Work, self._write))
            files = changed(self.files, work.changes)
            cases, objection = self._try(cycle, files)
            if objection:
                objection = f"{objection} ({work.fault})" if work.fault else objection
                self._rejected.setdefault(make_patch(self.files, files), objection)
            else:
                self.files, self._now = files, cases
            self._history.append(Cycle.of(cycle, cases, work, objection or ""))
            self._shop.say(self._history[-1].line)
            if not (left := still_broken(self._before, self._now)):
                mended = count(len(broken(self._before)), "failing case")
                return "passed", f"{mended} mended and confirmed, and none broken"
            errors.append(errors_in(still_broken(self._before, cases) or left))
            if stop := reason_to_stop(errors, self._max_cycles):
                return stop
        raise AssertionError

    def _try(self, cycle: int, files: Files) -> tuple[Sequence[CaseRecord], str | None]:
        """The cases' results with these files, and why the patch is rejected."""
        shop, patient = self._shop, self._patient
        objection = objection_to_patch(self.files, files, patient.target, self._answers, self._max_lines)
        if objection or (objection := self._rejected.get(make_patch(self.files, files))):
            return (), objection
        step = f"cycle-{cycle}-{digest(files)[:8]}"
        cases = run_cases(shop, step, partial(patient.plan, files))
        for number, case in enumerate(left_open(self._before, self._now, cases), 1):
            cases[cases.index(case)] = self._again(f"{step}-again-{number}", files, case)
        self._answers |= expected_answers((), cases)
        if objection := objection_to_results(self._before, self._now, cases):
            return cases, objection
        # One pass may be luck, just as one failure may be.
        mended = {(c.id, c.agent) for c in broken(self._before)} & {
            (c.id, c.agent) for c in cases if c.status == "pass"
        }
        for number in range(1, max(1, shop.settings.confirm) + 1):
            plan = partial(patient.plan, files, {case for case, _ in mended}, confirm=0)
            for case in run_cases(shop, f"{step}-confirm-{number}", plan, final=True):
                if (case.id, case.agent) in mended and case.status != "pass":
                    return cases, f"{case.id} passed once, but not on confirmation: {case.reason}"
        return cases, None

    def _again(self, step: str, files: Files, case: CaseRecord) -> CaseRecord:
        """A second error counts against the patch only if the case can be tested without it."""
        shop, plan = self._shop, self._patient.plan
        try:
            again = run_cases(shop, step, partial(plan, files, {case.id}), final=True)
        except NoAnswer:
            run_cases(shop, f"{step}-without", partial(plan, self.files, {case.id}, confirm=0), final=True)
            return case
        return next(other for other in again if other.agent == case.agent)

    async def _write(self) -> Work:
        skill = self._patient.target.skill
        own = {path: file for path, file in self.files.items() if not self._patient.is_frozen(path)}
        prompt = prompts.text(
            "repair",
            name=skill.name,
            lines=self._max_lines,
            files=prompts.listing(own),
            failures=prompts.failures(still_broken(self._before, self._now), with_requests=True),
            rejected=prompts.rejected(self._rejected),
        )
        if self._history and self._history[-1].ignored:
            prompt += "\n\n" + prompts.text("ignored", paths=", ".join(self._history[-1].ignored))
        return await self._shop.write("author", prompt, self._patient.bench(self.files))
