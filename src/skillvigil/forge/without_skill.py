"""Runs the delivered cases without the skill, as `audit` does. One that passes proves nothing about it."""

from collections.abc import Callable, Iterator, Sequence

from skillvigil.common.errors import SkillvigilError
from skillvigil.common.text import one_line
from skillvigil.engine.throwaway_runs import ExperimentRunner, run_experiment
from skillvigil.engine.workers import Progress
from skillvigil.forge.call_budget import OutOfCalls
from skillvigil.forge.model_calls import ForgeContext
from skillvigil.forge.result import WithoutSkill
from skillvigil.planning.plan import Plan
from skillvigil.records.formats import CaseRecord

_STEP = "without-skill"


def try_without_skill(
    context: ForgeContext, ids: Sequence[str], get_plan: Callable[[], Plan]
) -> WithoutSkill:
    """Only a complete answer is stored, so running forge again tries what could not be tested."""
    if done := context.journal.load(_STEP, WithoutSkill):
        return done
    try:
        context.budget.require(len(ids))
    except OutOfCalls:
        return WithoutSkill(untested=tuple(ids))
    result = _summarize(ids, _run(context, get_plan()))
    return result if result.untested else context.journal.save(_STEP, WithoutSkill, result)


def describe(result: WithoutSkill) -> Iterator[str]:
    if result.passed:
        yield (
            f"These cases pass without the skill: {one_line(', '.join(result.passed), 500)}. An agent does "
            "them unaided, so they may not notice if the skill breaks. Replace them with harder goldens."
        )
    if result.untested:
        yield (
            f"These cases could not be tried without the skill: {one_line(', '.join(result.untested), 500)}. "
            "Run forge again, with a higher --max-calls if the calls ran out."
        )


def _run(context: ForgeContext, plan: Plan) -> list[CaseRecord]:
    cases: list[CaseRecord] = []

    async def work(runner: ExperimentRunner) -> None:
        record, _ = await runner.run_without_skill(*plan.targets)
        cases.extend(case for skill in record.skills for case in skill.cases)

    ending = run_experiment(plan, context.environ, Progress(), work)
    context.budget.add(ending.usage)
    if ending.interrupted:
        raise KeyboardInterrupt
    if ending.internal_errors:
        raise SkillvigilError(f"a fault in skillvigil: {ending.internal_errors[0].splitlines()[-1]}")
    return cases


def _status(case: CaseRecord) -> str:
    """An agent that looks for the missing script first is failed for that, even if its output is right."""
    return "pass" if case.checks and all(check.passed for check in case.checks) else case.status


def _summarize(ids: Sequence[str], cases: Sequence[CaseRecord]) -> WithoutSkill:
    """A case needs the skill only if it fails with every agent."""
    statuses = {name: {_status(case) for case in cases if case.id == name} for name in ids}
    passed = tuple(name for name in ids if statuses[name] & {"pass", "flaky"})
    failed = tuple(name for name in ids if statuses[name] == {"fail"})
    return WithoutSkill(failed, passed, tuple(name for name in ids if name not in (*passed, *failed)))
