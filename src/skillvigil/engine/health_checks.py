"""Health-checks each agent and the judge before any trial spends tokens."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from skillvigil.agents import AGENT_TYPES
from skillvigil.agents.base import Agent, AgentError, AgentSpec
from skillvigil.common.domain import Blame
from skillvigil.engine.model_pool import ModelPool
from skillvigil.engine.stop_conditions import CircuitBreaker
from skillvigil.grading.judge import Judge
from skillvigil.llm import ProviderError, check_health
from skillvigil.masking import Masker
from skillvigil.settings import Settings, is_local


async def open_agent(
    spec: AgentSpec, models: ModelPool, mask: Masker, settings: Settings, breaker: CircuitBreaker
) -> Agent:
    agent = AGENT_TYPES[spec.type](spec, models)
    async with _trip_on_failure(spec.name, mask, health_timeout(spec.model, settings), breaker):
        await agent.check_health()
    return agent


async def open_checked_judge(
    models: ModelPool, mask: Masker, settings: Settings, breaker: CircuitBreaker
) -> Judge | None:
    judge = None
    async with _trip_on_failure(None, mask, health_timeout(settings.judge, settings), breaker):
        judge = await models.judge(mask)
        await check_health(judge.model)
    return judge


def health_timeout(model: str, settings: Settings) -> float | None:
    """A local model gets no timeout, because its first use downloads it. 90 s cover the retries of a 5xx."""
    return None if is_local(model) else min(90, max(10, settings.timeout or 90))


@asynccontextmanager
async def _trip_on_failure(
    party: str | None, mask: Masker, timeout: float | None, breaker: CircuitBreaker
) -> AsyncIterator[None]:
    blame: Blame = "agent" if party else "judge"
    try:
        async with asyncio.timeout(timeout):
            yield
    except TimeoutError:
        breaker.trip(party, blame, f"the {blame} did not answer its health check in {timeout:g} s")
    except (ProviderError, AgentError) as error:
        breaker.trip(party, blame, mask(f"the {blame} failed its health check: {error}"))
