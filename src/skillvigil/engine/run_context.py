"""The agents, judge, budget and circuit breaker that all parts of a run share."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING

from skillvigil.agents import agent_spec
from skillvigil.agents.base import Agent, AgentError
from skillvigil.engine.health_checks import open_agent, open_checked_judge
from skillvigil.engine.model_pool import ModelPool
from skillvigil.engine.network import NetworkChecker
from skillvigil.engine.stop_conditions import Budget, CircuitBreaker
from skillvigil.grading.judge import Judge
from skillvigil.llm import ProviderError
from skillvigil.llm.throttle import DynamicSemaphore
from skillvigil.masking import Masker
from skillvigil.settings import Settings, is_local

if TYPE_CHECKING:
    from skillvigil.sandbox.network.interceptor import Interceptor


class RunContext:
    def __init__(self, settings: Settings, environ: Mapping[str, str], mask: Masker) -> None:
        self.specs = {name: agent_spec(name, settings) for name in settings.agent}
        self.uses_local_model = any(is_local(spec.model) for spec in self.specs.values())
        # Parallel trials on a local model would only queue for the CPU and time out.
        self.parallel = 1 if self.uses_local_model else settings.parallel
        self.budget = Budget(settings.max_trials, settings.max_tokens, settings.max_cost)
        self.breaker = CircuitBreaker()
        self.network = NetworkChecker(settings, environ)
        self.agents: dict[str, Agent] = {}
        self.judge: Judge | None = None
        self.internal_errors: list[str] = []
        self._unchecked_judge: Judge | None = None
        self._settings = settings
        self._mask = mask
        self._environ = environ
        self._interceptor: Interceptor | None = None
        self._interceptor_lock = asyncio.Lock()
        self._stack = AsyncExitStack()
        self._models = ModelPool(settings, environ, self._stack)
        # Cases queue here under a rate limit, since waits inside a trial count towards its timeout.
        self.rate_gate = DynamicSemaphore(self._models.max_concurrency)

    @property
    def stopped(self) -> bool:
        return all(map(self.breaker.stop_outcome, self.specs))

    def stop(self, reason: str) -> None:
        self.breaker.trip(None, "environment", self._mask(reason))

    async def check_health(self, *, with_judge: bool) -> None:
        """Opens and health-checks the agents and the judge, each only once."""
        if self.stopped:
            return
        shared_args = (self._models, self._mask, self._settings, self.breaker)

        async def check_agent(name: str) -> None:
            self.agents[name] = await open_agent(self.specs[name], *shared_args)

        async def check_judge() -> None:
            # Scheduled last, so an agent with no key or CLI has already stopped the run.
            if with_judge and not self.judge and not self.stopped:
                self.judge = await open_checked_judge(*shared_args)

        await asyncio.gather(*(check_agent(n) for n in self.specs if n not in self.agents), check_judge())

    async def unchecked_judge(self) -> Judge | None:
        """Opens the judge without a health check, for trials that can do without one. Never stops the run."""
        if not (self._unchecked_judge or is_local(self._settings.judge)):
            with suppress(ProviderError, AgentError):
                self._unchecked_judge = await self._models.judge(self._mask)
        return self._unchecked_judge

    async def open_interceptor(self, note: Callable[[str], None] = lambda _: None) -> "Interceptor":
        """Starts mitmproxy on first need. Raises `EnvironmentFault`."""
        from skillvigil.sandbox.network.interceptor import run_interceptor
        from skillvigil.sandbox.network.mitm_install import provide_mitmdump

        async with self._interceptor_lock:
            if not self._interceptor or self._interceptor.has_ended:
                program = await provide_mitmdump(self._environ, note)
                self._interceptor = await self._stack.enter_async_context(
                    run_interceptor(program, self._environ)
                )
        return self._interceptor

    async def aclose(self) -> None:
        await self._stack.aclose()
