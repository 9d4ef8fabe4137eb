"""Runs a skill's cases through the engine, as one journaled step of a forge or repair."""

from collections.abc import Callable
from dataclasses import dataclass

from skillvigil.engine.planning.plan import Plan
from skillvigil.engine.recording import new_run_id
from skillvigil.engine.run import execute
from skillvigil.errors import SkillvigilError
from skillvigil.forge.gate import is_spoiled
from skillvigil.forge.ledger import OutOfCalls
from skillvigil.forge.workshop import NoAnswer, Workshop
from skillvigil.records.folder import RunFolder
from skillvigil.records.formats import CaseRecord
from skillvigil.records.results import Key
from skillvigil.reports import REPORT_FILES, write_reports
from skillvigil.text import one_line


@dataclass(frozen=True, slots=True)
class _Progress:
    say: Callable[[str], None]

    def note(self, text: str) -> None:
        self.say(f"    {text}")

    def started(self, key: Key, name: str, trial: int) -> None:
        pass

    def finished(self, key: Key, name: str, case: CaseRecord) -> None:
        self.say(f"    {case.status:5} {one_line(case.id)}  {case.duration_sec:.1f} s")


def run_cases(
    shop: Workshop, step: str, get_plan: Callable[[], Plan], final: bool = False
) -> list[CaseRecord]:
    """Raises instead of storing a run that a provider, the machine or the call limit made inconclusive.

    A `final` run accepts or rejects a draft or patch, so it needs every case tested, unless one fails.
    """
    if (done := shop.journal.recall(f"run-{step}", list[CaseRecord])) is not None:
        return done
    plan = get_plan()
    shop.ledger.need(sum(len(target.runnable) for target in plan.targets))
    with RunFolder(shop.journal.folder / "runs" / step).claimed(REPORT_FILES) as folder:
        finished = execute(plan, folder, new_run_id(), "skillvigil run", shop.environ, _Progress(shop.say))
        write_reports(finished.record, folder)
    shop.ledger.add(finished.record.usage)
    cases = [case for skill in finished.record.skills for case in skill.cases]
    if finished.interrupted:
        raise KeyboardInterrupt
    if finished.own_faults:
        raise SkillvigilError(f"a fault in skillvigil: {finished.own_faults[0].splitlines()[-1]}")
    if shop.ledger.refused:
        raise OutOfCalls
    untested = list(filter(is_spoiled, cases))
    inconclusive = len(untested) == len(cases) or (final and all(case.status != "fail" for case in cases))
    if untested and (inconclusive or any("run was stopped" in case.reason for case in untested)):
        raise NoAnswer(f"the skill could not be tested: {untested[-1].reason}")
    return shop.journal.keep(f"run-{step}", list[CaseRecord], cases)
