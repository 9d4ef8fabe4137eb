"""Estimates the tokens and the dollars that a plan will use if every case passes on its first trial."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from skillvigil.common.domain import Case, Skill, Usage
from skillvigil.common.money import describe_cost
from skillvigil.planning.model_prices import UsedModel, UsedModels
from skillvigil.planning.plan import Plan
from skillvigil.planning.skill_catalog import SIBLINGS, is_about_choosing

_BYTES_PER_TOKEN = 4
_SYSTEM_PROMPT = 1_500  # bytes of instructions and tools, in each call
_JUDGE_PROMPT = 3_000
_TRANSCRIPT = 4_000
_REPLY_TOKENS = 200


@dataclass(frozen=True, slots=True)
class Estimate:
    tokens: int = 0
    known_cost: float = 0  # in dollars, of the models that have a price
    unpriced: tuple[str, ...] = ()  # the other models

    @property
    def cost(self) -> float | None:
        return None if self.unpriced else self.known_cost

    def times(self, runs: int) -> "Estimate":
        """Rounds to two significant digits."""
        tokens, cost = (float(f"{runs * amount:.2g}") for amount in (self.tokens, self.known_cost))
        return Estimate(int(tokens), cost, self.unpriced)

    def __str__(self) -> str:
        tokens = f"roughly {self.tokens:,} tokens"
        if self.unpriced and not self.known_cost:
            return f"{tokens}, at an unknown cost"
        cost = describe_cost(Usage(self.tokens, cost_usd=self.cost, known_cost_usd=self.known_cost))
        return f"{tokens} and {cost}" if cost else tokens

    @property
    def advice(self) -> str:
        names = " or ".join(self.unpriced)
        return names and f"No price is known for {names}. Set one under `prices` in skillvigil.yml."


def estimate(plan: Plan, environ: Mapping[str, str], runs: int = 1) -> Estimate:
    settings = plan.project.settings
    if settings.probe == "only" or not any(target.runnable for target in plan.targets):
        return Estimate()
    tokens, cost = 0, 0.0
    unpriced: dict[str, None] = {}
    for model, request in _requests(plan, UsedModels.of(settings, environ)):
        tokens += request.total
        if model.price:
            cost += model.price.of_request(request)
        else:
            unpriced[str(model)] = None
    return Estimate(tokens, cost, (*unpriced,)).times(runs * settings.planned_trials)


def _requests(plan: Plan, models: UsedModels) -> Iterator[tuple[UsedModel, Usage]]:
    skills, settings = plan.project.skills, plan.project.settings
    listed = min(len(skills), 1 + (SIBLINGS if settings.siblings is None else settings.siblings))
    description = sum(len(skill.description.encode()) for skill in skills) // max(1, len(skills))
    for target in plan.targets:
        body = len(target.skill.body.encode())
        for case in target.runnable:
            catalog = description * (listed if is_about_choosing(target.skill, case) else 1)
            grading = [(models.judge, request) for request in _grading(target.skill, case)]
            for agent in models.agents:
                requests = _conversation(catalog + len(case.prompt.encode()), body, agent.own_prompt)
                yield from ((agent, request) for request in requests)
                yield from grading


def _conversation(request: int, body: int, own_prompt: int = 0) -> Iterator[Usage]:
    """Loads the skill, runs a command and answers. After the first call, a CLI's own prompt is cached."""
    for call, size in enumerate((request, request + body, request + body + _TRANSCRIPT)):
        read = own_prompt + (_SYSTEM_PROMPT + size) // _BYTES_PER_TOKEN
        yield Usage(read, _REPLY_TOKENS, own_prompt if call else 0)


def _grading(skill: Skill, case: Case) -> Iterator[Usage]:
    if case.judged:
        size = _JUDGE_PROMPT + len(skill.body.encode()) + _TRANSCRIPT
        yield Usage(size // _BYTES_PER_TOKEN, _REPLY_TOKENS)
    for oracle in (oracle for oracle in case.oracles.values() if not oracle.script):
        yield from _conversation(0, len(oracle.skill.body.encode()))
