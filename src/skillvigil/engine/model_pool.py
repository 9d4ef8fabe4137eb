"""Opens models on first use, with one client for each endpoint and one throttle for each host."""

import asyncio
from collections.abc import Mapping
from contextlib import AsyncExitStack

from skillvigil.agents import AGENT_TYPES, judge_is_a_cli, judge_spec
from skillvigil.agents.api_keys import judge_key_variable
from skillvigil.agents.cli_as_model import as_model
from skillvigil.agents.headers import Headers, fill_headers, header_secrets, judge_headers, origin
from skillvigil.agents.relay.upstream import Upstream
from skillvigil.grading.judge import Judge
from skillvigil.llm import OPENAI_URL, Client, Endpoint, Model, ProviderError
from skillvigil.llm.prices import PricedModel, Prices
from skillvigil.llm.throttle import Throttle
from skillvigil.masking import Masker
from skillvigil.settings import Settings, is_local


class ModelPool:
    def __init__(self, settings: Settings, environ: Mapping[str, str], stack: AsyncExitStack) -> None:
        self._settings = settings
        self.environ = environ
        self._stack = stack
        self._prices = Prices(settings.prices, warn=settings.max_cost is not None)
        self._clients: dict[Endpoint, Client] = {}
        self._upstreams: dict[Endpoint, Upstream] = {}
        self._throttles: dict[object, Throttle] = {}
        self._local: dict[str, Model] = {}
        self._loading = asyncio.Lock()

    async def connect(self, name: str, base_url: str | None, key_env: str, headers: Headers) -> Model:
        if is_local(name):
            return PricedModel(await self._embedded(name), name, "", self._prices)
        endpoint = self._endpoint(base_url or OPENAI_URL, key_env, headers)
        if not endpoint.key and not base_url:
            message = f"{key_env} is not set; set it, or use `--model local`"
            raise ProviderError(message, fatal=True, kind="missing-key")
        if endpoint not in self._clients:
            self._clients[endpoint] = Client(endpoint, self._throttle(endpoint))
            self._stack.push_async_callback(self._clients[endpoint].close)
        return PricedModel(self._clients[endpoint].model(name), name, endpoint.base_url, self._prices)

    def upstream(self, base_url: str, key_env: str, headers: Headers) -> Upstream:
        endpoint = self._endpoint(base_url, key_env, headers)
        if endpoint not in self._upstreams:
            self._upstreams[endpoint] = Upstream(endpoint, self._throttle(endpoint), self._prices)
            self._stack.push_async_callback(self._upstreams[endpoint].close)
        return self._upstreams[endpoint]

    def max_concurrency(self) -> float:
        """Returns how many concurrent requests the most throttled provider currently allows."""
        return min((throttle.allowed for throttle in self._throttles.values()), default=float("inf"))

    def _throttle(self, endpoint: Endpoint) -> Throttle:
        """A provider's limit covers all its APIs, and often all the keys of an account."""
        return self._throttles.setdefault(origin(endpoint.base_url), Throttle(endpoint.retries))

    def _endpoint(self, base_url: str, key_env: str, headers: Headers) -> Endpoint:
        key, settings = self.environ.get(key_env, "").strip(), self._settings
        if not (key.isascii() and key.isprintable()):
            raise ProviderError(f"{key_env} holds characters that no key has", fatal=True, kind="bad-key")
        filled, secrets = fill_headers(headers, self.environ), header_secrets(headers, self.environ)
        return Endpoint(
            base_url, key, settings.api, settings.retries, settings.request_timeout, filled, secrets
        )

    async def judge(self, mask: Masker) -> Judge:
        settings = self._settings
        key_env = judge_key_variable(self.environ)
        if spec := judge_spec(settings, self.environ):
            cli_model = as_model(AGENT_TYPES[spec.type](spec, self), self.environ, mask, settings)
            model = await self._stack.enter_async_context(cli_model)
        else:
            url = settings.judge_base_url or settings.base_url
            model = await self.connect(settings.judge, url, key_env, judge_headers(settings))
        timeout = settings.timeout if settings.judge_timeout is None else settings.judge_timeout
        is_embedded = is_local(settings.judge)
        takes_pictures = not (is_embedded or judge_is_a_cli(settings))
        return Judge(model, mask, timeout, advisory=is_embedded, takes_pictures=takes_pictures)

    async def _embedded(self, name: str) -> Model:
        from skillvigil.llm.local import open_model

        async with self._loading:
            if name not in self._local:
                self._local[name] = await self._stack.enter_async_context(open_model(name))
        return self._local[name]
