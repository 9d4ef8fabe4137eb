"""The prices of the models that a plan uses, and what `--max-cost` needs of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from skillvigil.agents import AGENT_TYPES, agent_spec, judge_spec
from skillvigil.agents.base import AgentSpec
from skillvigil.common.errors import UsageError
from skillvigil.llm import OPENAI_URL, Endpoint
from skillvigil.llm.price import Price
from skillvigil.llm.prices import Prices
from skillvigil.planning.plan import Plan
from skillvigil.settings import Settings


@dataclass(frozen=True, slots=True)
class UsedModel:
    name: str
    host: str
    price: Price | None
    own_prompt: int = 0  # the tokens that an agent CLI adds to each request

    def __str__(self) -> str:
        return f"{self.name} at {self.host}"


@dataclass(frozen=True, slots=True)
class UsedModels:
    agents: tuple[UsedModel, ...]
    judge: UsedModel

    @classmethod
    def of(cls, settings: Settings, environ: Mapping[str, str]) -> Self:
        prices = Prices(settings.prices)

        def at(model: str, url: str, own_prompt: int = 0) -> UsedModel:
            return UsedModel(model, Endpoint(url).host, prices.find(model, url), own_prompt)

        def url_of(spec: AgentSpec) -> str:
            return spec.base_url or AGENT_TYPES[spec.type].default_url

        specs = (agent_spec(name, settings, environ) for name in dict.fromkeys(settings.agent))
        agents = tuple(at(s.model, url_of(s), AGENT_TYPES[s.type].own_prompt_tokens) for s in specs)
        if spec := judge_spec(settings, environ):
            return cls(agents, at(spec.model, url_of(spec)))
        return cls(agents, at(settings.judge, settings.judge_base_url or settings.base_url or OPENAI_URL))


def why_max_cost_is_refused(plan: Plan, environ: Mapping[str, str]) -> str | None:
    """The judge counts even if no case has criteria, since it may be asked whom a failure is to blame on."""
    settings = plan.project.settings
    if settings.max_cost is None or settings.probe == "only":
        return None
    models = UsedModels.of(settings, environ)
    unpriced = [model for model in (*models.agents, models.judge) if not model.price]
    if not unpriced:
        return None
    return (
        f"--max-cost needs the price of {' and '.join(dict.fromkeys(map(str, unpriced)))}. "
        "Give it in skillvigil.yml, in dollars for a million tokens, as in "
        f'`prices: {{"{unpriced[0].name}": {{input: 1.25, output: 10}}}}`, or use --max-tokens'
    )


def require_prices(plan: Plan, environ: Mapping[str, str]) -> None:
    if reason := why_max_cost_is_refused(plan, environ):
        raise UsageError(reason)


def shard_share(plan: Plan) -> float:
    """This shard's share of `--max-cost`. Else a workflow with a job for each skill would multiply it."""
    if not plan.other_shards or plan.project.settings.max_cost is None:
        return 1
    own, others = (sum(len(t.runnable) for t in targets) for targets in (plan.targets, plan.other_shards))
    return own / (own + others) if own else 1
