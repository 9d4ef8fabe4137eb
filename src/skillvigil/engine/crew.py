"""The agents, the judge and the budget, which every part of a run shares."""

import asyncio
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress

from skillvigil.agents import agent_spec
from skillvigil.agents.base import Agent, AgentError
from skillvigil.engine.limits import Breaker, Budget
from skillvigil.engine.models import Models
from skillvigil.engine.network import Network
from skillvigil.engine.preflight import checked_agent, checked_judge
from skillvigil.grading.judge import Judge
from skillvigil.llm import ProviderError
from skillvigil.llm.throttle import Gate
from skillvigil.masking import Masker
from skillvigil.settings import Settings, is_local


class Crew:
    def __init__(self, settings: Settings, environ: Mapping[str, str], mask: Masker) -> None:
        self.specs = {name: agent_spec(name, settings) for name in settings.agent}
        self.on_this_cpu = any(is_local(spec.model) for spec in self.specs.values())
        # Trials on an embedded model would only queue for the CPU, with their clocks running.
        self.parallel = 1 if self.on_this_cpu else settings.parallel
        self.budget = Budget(settings.max_trials, settings.max_tokens)
        self.breaker = Breaker()
        self.network = Network(settings, environ)
        self.agents: dict[str, Agent] = {}
        self.judge: Judge | None = None
        self.own_faults: list[str] = []
        self._unchecked_judge: Judge | None = None
        self._settings = settings
        self._mask = mask
        self._stack = AsyncExitStack()
        self._models = Models(settings, environ, self._stack)
        # Under a rate limit a case waits here, since a trial that waits for the provider uses up its time.
        self.pace = Gate(self._models.allowed)

    @property
    def stopped(self) -> bool:
        return all(map(self.breaker.stops, self.specs))

    def stop(self, reason: str) -> None:
        """The machine cannot run trials. No further one starts."""
        self.breaker.trip(None, "environment", self._mask(reason))

    async def muster(self, *, with_judge: bool) -> None:
        """Each health check is made once, just before its model is first needed."""
        if self.stopped:
            return
        given = (self._models, self._mask, self._settings, self.breaker)

        async def agent(name: str) -> None:
            self.agents[name] = await checked_agent(self.specs[name], *given)

        async def judge() -> None:
            # It starts last, so an agent that lacks its key or its CLI has already said so.
            if with_judge and not self.judge and not self.stopped:
                self.judge = await checked_judge(*given)

        await asyncio.gather(*(agent(name) for name in self.specs if name not in self.agents), judge())

    async def unchecked_judge(self) -> Judge | None:
        """For a trial that can do without a judge, so its failure stops nothing."""
        if not (self._unchecked_judge or is_local(self._settings.judge)):
            with suppress(ProviderError, AgentError):
                self._unchecked_judge = await self._models.judge(self._mask)
        return self._unchecked_judge

    async def aclose(self) -> None:
        await self._stack.aclose()
