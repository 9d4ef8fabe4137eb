"""Runs a skill's cases through the engine, as one journaled step of a forge or repair."""

from collections.abc import Callable
from dataclasses import dataclass

from skillvigil.common.errors import SkillvigilError
from skillvigil.common.text import one_line
from skillvigil.engine.execute_plan import execute_plan
from skillvigil.engine.workers import Progress
from skillvigil.forge.call_budget import OutOfCalls
from skillvigil.forge.model_calls import ForgeContext, NoAnswer
from skillvigil.planning.plan import Plan
from skillvigil.planning.record_plan import new_run_id
from skillvigil.records.assemble_results import CaseKey
from skillvigil.records.formats import CaseRecord
from skillvigil.records.run_folder import RunFolder
from skillvigil.reports import REPORT_FILES, write_reports


@dataclass(frozen=True, slots=True)
class _CaseProgress(Progress):
    say: Callable[[str], None]

    def note(self, text: str) -> None:
        self.say(f"    {text}")

    def finished(self, key: CaseKey, name: str, case: CaseRecord) -> None:
        self.say(f"    {case.status:5} {one_line(case.id)}  {case.duration_sec:.1f} s")


def is_untested(case: CaseRecord) -> bool:
    return case.status == "error" and case.blame != "case"


def run_cases(
    context: ForgeContext, step: str, get_plan: Callable[[], Plan], final: bool = False
) -> list[CaseRecord]:
    """Raises instead of storing a run that a provider, the machine or the call limit made inconclusive.

    A `final` run accepts or rejects a draft or patch, so it needs every case tested, unless one fails.
    """
    if (done := context.journal.load(f"run-{step}", list[CaseRecord])) is not None:
        return done
    plan = get_plan()
    context.budget.require(sum(len(target.runnable) for target in plan.targets))
    with RunFolder(context.journal.folder / "runs" / step).lock_and_clear(REPORT_FILES) as folder:
        finished = execute_plan(
            plan, folder, new_run_id(), "skillvigil run", context.environ, _CaseProgress(context.say)
        )
        write_reports(finished.record, folder)
    context.budget.add(finished.record.usage)
    cases = [case for skill in finished.record.skills for case in skill.cases]
    if finished.interrupted:
        raise KeyboardInterrupt
    if finished.internal_errors:
        raise SkillvigilError(f"a fault in skillvigil: {finished.internal_errors[0].splitlines()[-1]}")
    if context.budget.refused:
        raise OutOfCalls
    untested = list(filter(is_untested, cases))
    inconclusive = len(untested) == len(cases) or (final and all(case.status != "fail" for case in cases))
    if untested and (inconclusive or any(case.stopped for case in untested)):
        raise NoAnswer(f"the skill could not be tested: {untested[-1].reason}")
    return context.journal.save(f"run-{step}", list[CaseRecord], cases)
