"""Phase 1: criteria, strategies, the critic, candidate test skills and their tournament, round by round."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from skillvigil.forge import prompts, views
from skillvigil.forge.admission import Work, as_skill
from skillvigil.forge.criteria import is_vague
from skillvigil.forge.files import Files, changed, digest, under
from skillvigil.forge.goldens import files_of
from skillvigil.forge.ledger import OutOfCalls
from skillvigil.forge.order import Order
from skillvigil.forge.replies import read_criteria, read_kept
from skillvigil.forge.standings import THRESHOLD, Candidate, Score, ranked, recited
from skillvigil.forge.tournament import examine
from skillvigil.forge.workshop import Bench, NoAnswer, Workshop
from skillvigil.sandbox.places import Layout
from skillvigil.sandbox.stage import Repository
from skillvigil.text import count, cut_middle, one_line

T = TypeVar("T")

ASKS_FOR_CRITERIA = 3
ROUNDS_WITHOUT_GAIN = 2  # in a row; then further rounds are not worth their calls
_LONGEST_STRATEGY = 6000


@dataclass
class Contest:
    shop: Workshop
    order: Order
    criteria: list[str] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)

    @property
    def best(self) -> Candidate | None:
        return next(iter(ranked(self.candidates, self.order.bar)), None)

    @property
    def winner(self) -> Candidate | None:
        return self.best if self.best and self.order.bar.is_met_by(self.best.score) else None

    async def hold(self) -> None:
        """Until there is a winner, or no more gain. May raise `OutOfCalls`."""
        self.criteria = await self._criteria()
        idle = 0
        for number in itertools.count(1):
            before = self.best.score.f1 if self.best else -1
            await self._round(number)
            idle = 0 if self.best and self.best.score.f1 > before else idle + 1
            if self.winner or idle >= ROUNDS_WITHOUT_GAIN:
                return

    async def _criteria(self) -> list[str]:
        first = prompt = self._prompt("criteria")
        concrete: list[str] = []
        for number in range(1, ASKS_FOR_CRITERIA + 1):
            criteria = read_criteria(await self._ask(f"criteria-{number}", "criteria", prompt))
            vague = list(filter(is_vague, criteria))
            concrete = [criterion for criterion in criteria if criterion not in vague] or concrete
            if criteria and not vague:
                break
            fate = "sent back" if number < ASKS_FOR_CRITERIA else "dropped"
            self.shop.say(f"  criteria: {fate} as vague: {one_line(' | '.join(vague) or 'no answer')}")
            again = prompts.text(
                "criteria-again", given=prompts.bullets(criteria), vague=prompts.bullets(vague)
            )
            prompt = f"{first}\n\n{again}"
        self.shop.say(
            f"  criteria: {len(concrete)} concrete" + "; the task stands in for them" * (not concrete)
        )
        return concrete

    async def _round(self, number: int) -> None:
        shop, step = self.shop, f"round-{number}"
        entrants = shop.journal.recall(step, list[Candidate])
        cut_off = False
        if entrants is None:
            lessons = prompts.lessons(ranked(self.candidates, self.order.bar), self.order.goldens.shown)
            strategies = await self._strategies(number, lessons)
            shop.say(f"  round {number}: writing and trying {count(self.order.candidates, 'test skill')}")
            turns = enumerate(itertools.islice(itertools.cycle(strategies), self.order.candidates), 1)
            works = [partial(self._candidate, number, n, strategy, lessons) for n, strategy in turns]
            results = await _side_by_side(works, self._at_once)
            _those_that_answered(results)
            entrants = [
                Candidate(number, n, {}, Score(out=one_line(str(result)) or "the calls ran out"))
                if isinstance(result, Exception)
                else result
                for n, result in enumerate(results, 1)
            ]
            cut_off = shop.ledger.refused
        self.candidates += entrants
        shop.say(views.tournament(ranked(entrants, self.order.bar), self.winner))
        if cut_off and not self.winner:  # with more calls, this round goes on
            raise OutOfCalls
        shop.journal.keep(step, list[Candidate], entrants)

    async def _strategies(self, number: int, lessons: str) -> list[str]:
        shop, step, total = self.shop, f"round-{number}", self.order.candidates
        plans = shop.journal.recall(f"{step}-plans", list[str])
        if plans is None:
            shop.say(f"  round {number}: planning with {count(total, 'planner')}")
            angles = itertools.cycle(prompts.text("angles").splitlines())
            asks = [
                self._prompt("planner", number=n, total=total, angle=next(angles), lessons=lessons)
                for n in range(1, total + 1)
            ]
            works = [partial(self._ask, f"{step}-planner-{n}", "planner", a) for n, a in enumerate(asks, 1)]
            answers = _those_that_answered(await _side_by_side(works, self._at_once))
            if shop.ledger.refused:
                raise OutOfCalls
            plans = [cut_middle(answer.strip(), _LONGEST_STRATEGY) for answer in answers]
            shop.journal.keep(f"{step}-plans", list[str], plans)
        listed = "\n\n".join(f"### Strategy {n}\n\n{plan}" for n, plan in enumerate(plans, 1))
        review = await self._ask(f"{step}-critic", "critic", self._prompt("critic", strategies=listed))
        kept = read_kept(review, len(plans))
        shop.say(f"  round {number}: the critic keeps {len(kept)} of {len(plans)} strategies")
        return [plans[index] for index in kept]

    async def _candidate(self, round_number: int, number: int, strategy: str, lessons: str) -> Candidate:
        shop, order, step = self.shop, self.order, f"round-{round_number}-executor-{number}"
        prompt = self._prompt(
            "executor",
            number=number,
            total=order.candidates,
            strategy=strategy,
            lessons=lessons,
            threshold=THRESHOLD,
        )
        work = await shop.journal.once(step, Work, partial(self._write, prompt))
        if not (files := changed({}, work.changes)):
            return Candidate(round_number, number, {}, Score(out=work.fault or "it wrote no file"))
        tester = dict(as_skill(files, order.tester, f"Checks the output of the {order.name} skill."))
        if script := tester.get("scripts/verify"):
            tester["scripts/verify"] = replace(script, executable=True)
        held = recited(tester, order.goldens.training)
        if held > 1:
            return Candidate(round_number, number, tester, Score(out="it memorised the goldens"), held)
        return Candidate(round_number, number, tester, await self._score(tester), held)

    async def _write(self, prompt: str) -> Work:
        name = self.order.tester
        async with self.shop.folder(under("goldens", files_of(self.order.goldens.shown))) as root:
            (root / name).mkdir()
            bench = Bench(Repository(root), Layout(root / name, "skill"), [name], script="scripts/verify")
            return await self.shop.write("executor", prompt, bench)

    async def _score(self, tester: Files) -> Score:
        order = self.order
        work = partial(examine, self.shop, order.tester, tester, order.goldens.training)
        return await self.shop.journal.once(f"score-{digest(tester)[:16]}", Score, work)

    async def _ask(self, step: str, role: str, prompt: str) -> str:
        return await self.shop.journal.once(step, str, partial(self.shop.ask, role, prompt))

    def _prompt(self, name: str, /, **values: object) -> str:
        order = self.order
        return prompts.text(
            name,
            tester=order.tester,
            task=order.task,
            criteria=prompts.criteria(self.criteria),
            examples=prompts.examples(order.goldens.shown),
            **values,
        )

    @property
    def _at_once(self) -> int:
        settings = self.shop.settings
        chosen = settings.parallel if "parallel" in settings.model_fields_set else self.order.candidates
        return 1 if self.shop.on_this_cpu else chosen


def _those_that_answered(results: Sequence[T | Exception]) -> list[T]:
    """If none did, the cause is not theirs."""
    answers = [result for result in results if not isinstance(result, Exception)]
    if not answers:
        raise next(result for result in results if isinstance(result, Exception))
    return answers


async def _side_by_side(works: Sequence[Callable[[], Awaitable[T]]], at_once: int) -> list[T | Exception]:
    """One that gets no answer, or runs out of calls, stops no other."""
    turn = asyncio.Semaphore(at_once)

    async def attempt(work: Callable[[], Awaitable[T]]) -> T | Exception:
        async with turn:
            try:
                return await work()
            except (NoAnswer, OutOfCalls) as error:
                return error

    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(attempt(work)) for work in works]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [task.result() for task in tasks]
