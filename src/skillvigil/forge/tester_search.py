"""Phase 1: has models write candidate test skills, round by round, until one wins the tournament."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from skillvigil.common.text import cut_middle, one_line, pluralize
from skillvigil.forge import output, prompts
from skillvigil.forge.call_budget import OutOfCalls
from skillvigil.forge.change_filter import ModelEdit, normalize_skill
from skillvigil.forge.folder_contents import apply_changes, digest, in_folder
from skillvigil.forge.goldens import golden_files
from skillvigil.forge.model_calls import ForgeContext, NoAnswer, WritingArea
from skillvigil.forge.reply_parser import read_criteria, read_kept_strategies
from skillvigil.forge.spec import ForgeSpec
from skillvigil.forge.tester_scoring import (
    THRESHOLD,
    Candidate,
    TesterScore,
    count_memorized,
    rank_candidates,
)
from skillvigil.forge.try_test_skill import score_tester
from skillvigil.forge.vague_criteria import is_vague
from skillvigil.sandbox.repo_snapshot import SnapshotSource
from skillvigil.sandbox.workspace_paths import WorkspaceSpec

T = TypeVar("T")

CRITERIA_ATTEMPTS = 3
ROUNDS_WITHOUT_GAIN = 2  # stop after this many in a row
_MAX_STRATEGY_LENGTH = 6000


@dataclass
class TesterSearch:
    context: ForgeContext
    spec: ForgeSpec
    criteria: list[str] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)

    @property
    def best(self) -> Candidate | None:
        return next(iter(rank_candidates(self.candidates, self.spec.bar)), None)

    @property
    def winner(self) -> Candidate | None:
        return self.best if self.best and self.spec.bar.is_met_by(self.best.score) else None

    async def run(self) -> None:
        """Runs rounds until a candidate wins or the scores stop improving. May raise `OutOfCalls`."""
        self.criteria = await self._ask_for_criteria()
        idle = 0
        for number in itertools.count(1):
            before = self.best.score.f1 if self.best else -1
            await self._run_round(number)
            idle = 0 if self.best and self.best.score.f1 > before else idle + 1
            if self.winner or idle >= ROUNDS_WITHOUT_GAIN:
                return

    async def _ask_for_criteria(self) -> list[str]:
        first = prompt = self._prompt("criteria")
        concrete: list[str] = []
        for number in range(1, CRITERIA_ATTEMPTS + 1):
            criteria = read_criteria(await self._ask(f"criteria-{number}", "criteria", prompt))
            vague = list(filter(is_vague, criteria))
            concrete = [criterion for criterion in criteria if criterion not in vague] or concrete
            if criteria and not vague:
                break
            action = "sent back" if number < CRITERIA_ATTEMPTS else "dropped"
            self.context.say(f"  criteria: {action} as vague: {one_line(' | '.join(vague) or 'no answer')}")
            given, rejected = prompts.bullets(criteria), prompts.bullets(vague)
            prompt = f"{first}\n\n{prompts.render('criteria-again', given=given, vague=rejected)}"
        fallback = "" if concrete else "; using the task instead"
        self.context.say(f"  criteria: {len(concrete)} concrete{fallback}")
        return concrete

    async def _run_round(self, number: int) -> None:
        context, step = self.context, f"round-{number}"
        entrants = context.journal.load(step, list[Candidate])
        cut_off = False
        if entrants is None:
            ranked = rank_candidates(self.candidates, self.spec.bar)
            lessons = prompts.lessons(ranked, self.spec.goldens.shown)
            strategies = await self._plan_strategies(number, lessons)
            count = pluralize(self.spec.candidates, "test skill")
            context.say(f"  round {number}: writing and trying {count}")
            numbered = enumerate(itertools.islice(itertools.cycle(strategies), self.spec.candidates), 1)
            jobs = [partial(self._make_candidate, number, n, strategy, lessons) for n, strategy in numbered]
            results = await _run_concurrently(jobs, self._concurrency)
            _successes(results)  # raises if all failed
            entrants = [
                Candidate(number, n, {}, TesterScore(out=one_line(str(result)) or "the calls ran out"))
                if isinstance(result, Exception)
                else result
                for n, result in enumerate(results, 1)
            ]
            cut_off = context.budget.refused
        self.candidates += entrants
        context.say(output.tournament_table(rank_candidates(entrants, self.spec.bar), self.winner))
        if cut_off and not self.winner:  # not journaled, so that a restart resumes this round
            raise OutOfCalls
        context.journal.save(step, list[Candidate], entrants)

    async def _plan_strategies(self, number: int, lessons: str) -> list[str]:
        context, step, total = self.context, f"round-{number}", self.spec.candidates
        plans = context.journal.load(f"{step}-plans", list[str])
        if plans is None:
            context.say(f"  round {number}: planning with {pluralize(total, 'planner')}")
            angles = itertools.cycle(prompts.render("angles").splitlines())
            jobs = []
            for n in range(1, total + 1):
                prompt = self._prompt("planner", number=n, total=total, angle=next(angles), lessons=lessons)
                jobs.append(partial(self._ask, f"{step}-planner-{n}", "planner", prompt))
            answers = _successes(await _run_concurrently(jobs, self._concurrency))
            if context.budget.refused:
                raise OutOfCalls
            plans = [cut_middle(answer.strip(), _MAX_STRATEGY_LENGTH) for answer in answers]
            context.journal.save(f"{step}-plans", list[str], plans)
        listed = "\n\n".join(f"### Strategy {n}\n\n{plan}" for n, plan in enumerate(plans, 1))
        review = await self._ask(f"{step}-critic", "critic", self._prompt("critic", strategies=listed))
        kept = read_kept_strategies(review, len(plans))
        context.say(f"  round {number}: the critic keeps {len(kept)} of {len(plans)} strategies")
        return [plans[index] for index in kept]

    async def _make_candidate(self, round_number: int, number: int, strategy: str, lessons: str) -> Candidate:
        context, spec, step = self.context, self.spec, f"round-{round_number}-executor-{number}"
        values = {"number": number, "total": spec.candidates, "threshold": THRESHOLD}
        prompt = self._prompt("executor", strategy=strategy, lessons=lessons, **values)
        edit = await context.journal.run_once(step, ModelEdit, partial(self._write, prompt))
        if not (files := apply_changes({}, edit.changes)):
            return Candidate(round_number, number, {}, TesterScore(out=edit.fault or "it wrote no file"))
        tester = dict(normalize_skill(files, spec.tester, f"Checks the output of the {spec.name} skill."))
        if script := tester.get("scripts/verify"):
            tester["scripts/verify"] = replace(script, executable=True)
        memorized = count_memorized(tester, spec.goldens.training)
        if memorized > 1:
            return Candidate(
                round_number, number, tester, TesterScore(out="it memorised the goldens"), memorized
            )
        run = partial(score_tester, context, spec.tester, tester, spec.goldens.training)
        score = await context.journal.run_once(f"score-{digest(tester)[:16]}", TesterScore, run)
        return Candidate(round_number, number, tester, score, memorized)

    async def _write(self, prompt: str) -> ModelEdit:
        name, goldens = self.spec.tester, in_folder("goldens", golden_files(self.spec.goldens.shown))
        async with self.context.temp_folder(goldens) as root:
            (root / name).mkdir()
            workspace_spec = WorkspaceSpec(root / name, "skill")
            area = WritingArea(SnapshotSource(root), workspace_spec, [name], script="scripts/verify")
            return await self.context.write("executor", prompt, area)

    async def _ask(self, step: str, role: str, prompt: str) -> str:
        return await self.context.journal.run_once(step, str, partial(self.context.ask, role, prompt))

    def _prompt(self, name: str, /, **values: object) -> str:
        values |= {"tester": self.spec.tester, "task": self.spec.task}
        criteria, examples = prompts.criteria(self.criteria), prompts.examples(self.spec.goldens.shown)
        return prompts.render(name, criteria=criteria, examples=examples, **values)

    @property
    def _concurrency(self) -> int:
        settings = self.context.settings
        chosen = settings.parallel if "parallel" in settings.model_fields_set else self.spec.candidates
        return 1 if self.context.uses_embedded_model else chosen


def _successes(results: Sequence[T | Exception]) -> list[T]:
    """Raises the first error if there is no other result."""
    answers = [result for result in results if not isinstance(result, Exception)]
    if not answers:
        raise next(result for result in results if isinstance(result, Exception))
    return answers


async def _run_concurrently(jobs: Sequence[Callable[[], Awaitable[T]]], limit: int) -> list[T | Exception]:
    """Returns `NoAnswer` and `OutOfCalls` as results, so that they do not cancel the other tasks."""
    semaphore = asyncio.Semaphore(limit)

    async def attempt(job: Callable[[], Awaitable[T]]) -> T | Exception:
        async with semaphore:
            try:
                return await job()
            except (NoAnswer, OutOfCalls) as error:
                return error

    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(attempt(job)) for job in jobs]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [task.result() for task in tasks]
