"""Sends requests to one endpoint through the openai SDK, with one connection pool for all its models."""

import asyncio
import json
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from skillvigil.common.log import log
from skillvigil.common.text import one_line, printable
from skillvigil.llm import chat_api, ollama_context, responses_api
from skillvigil.llm.dialect import Dialect
from skillvigil.llm.endpoint import Endpoint
from skillvigil.llm.http_errors import classify_error
from skillvigil.llm.throttle import Throttle
from skillvigil.llm.types import FailedReply, Model, ProviderError, Reply, Request

HEALTH_PROMPT = "Reply with OK."
_UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)


class Client:
    def __init__(self, endpoint: Endpoint, throttle: Throttle | None = None) -> None:
        import openai  # slow to import, and `plan` and `lint` never need it

        from skillvigil.llm.size_limit import limit_size

        self._endpoint = endpoint
        self._throttle = throttle or Throttle(endpoint.retries)
        self._mask = endpoint.masker()
        self._sdk = openai.AsyncOpenAI(
            base_url=endpoint.base_url,
            api_key=endpoint.key or "none",
            default_headers={name.title(): value for name, value in endpoint.request_headers().items()},
            max_retries=0,
            timeout=None,
            http_client=openai.DefaultAsyncHttpxClient(event_hooks={"response": [limit_size]}),
        )
        # Absolute URLs, or the SDK would join and parse them again for every request.
        self._urls = {api: endpoint.url(api.PATH) for api in (chat_api, responses_api)}
        self._first_dialect = Dialect(endpoint.uses_responses)
        self._dialects: dict[str, Dialect] = {}
        self._ollama_contexts: dict[str, int | None] = {}

    def model(self, name: str) -> Model:
        return _NamedModel(self, name)

    async def close(self) -> None:
        await self._sdk.close()

    async def complete(self, model: str, request: Request) -> Reply:
        """Rewrites a refused request in other dialects, and keeps to the one that the model accepts."""
        log.debug("model call: %s, as %s, with %d messages", model, request.role, len(request.messages))
        dialect = self._dialects.setdefault(model, self._first_dialect)
        while True:
            try:
                reply = await self._throttle.send_with_retries(partial(self._send, model, request, dialect))
                break
            except ProviderError as error:
                other = dialect.after_refusal(request, error, may_switch=self._endpoint.api == "auto")
                if not other:
                    raise
                log.debug("%s is asked again, in another form: %s", model, other)
                dialect = other
        self._dialects[model] = self._dialects[model].after_reply(request, dialect)
        log.debug("model reply: %s, %d tokens: %s", model, reply.usage.total, reply.text or "a tool call")
        return replace(reply, json_mode=dialect.json_mode)

    async def _send(self, model: str, request: Request, dialect: Dialect) -> Reply:
        import openai

        api, limit = responses_api if dialect.responses else chat_api, self._endpoint.request_timeout
        try:
            # The SDK's timeout restarts with every byte, so it never ends a reply that trickles in.
            async with asyncio.timeout(limit):
                # `post` skips the typed methods' message conversion, most of a request's CPU time.
                data = await self._sdk.post(
                    self._urls[api],
                    body={"model": model, **api.build_body(dialect.rewrite(request)), **request.extra},
                    cast_to=bytes,
                    options={"headers": {"X-Skillvigil-Role": request.role}},
                )
        except TimeoutError:
            raise ProviderError(f"{model} gave no whole reply in {limit:g} s", transient=True) from None
        except openai.APIStatusError as error:
            text = self._mask(error.response.text)
            raise classify_error(model, error.status_code, text, error.response.headers) from None
        except openai.APIError as error:
            cause = one_line(self._mask(str(error.__cause__ or "") or str(error)))
            raise ProviderError(f"cannot reach {self._endpoint.host}: {cause}", transient=True) from None
        except ValueError as error:  # a message of the model's own may hold an infinite number
            raise ProviderError(f"the request to {model} cannot be written as JSON: {error}") from None
        try:
            body = json.loads(data)
            reply: Reply = api.parse_reply(body)
        except FailedReply as failure:
            message = f"{model} replied with an error: {one_line(self._mask(printable(str(failure))), 300)}"
            raise ProviderError(message, transient=True, status=failure.server_status) from None
        except _UNREADABLE:
            sample = one_line(self._mask(data.decode(errors="replace")))
            message = f"{model} sent a reply that cannot be read: {sample}"
            raise ProviderError(message, transient=True) from None
        if body.get("system_fingerprint") == ollama_context.FINGERPRINT:
            await self._check_ollama_context(model, request, reply)
        return reply

    async def _check_ollama_context(self, model: str, request: Request, reply: Reply) -> None:
        """A reply to part of a request must not become a verdict."""
        import openai

        if model not in self._ollama_contexts:
            context = None
            url = self._endpoint.url("/").removesuffix("/v1/") + ollama_context.LOADED_MODELS_PATH
            with suppress(openai.APIError, ProviderError, TimeoutError, *_UNREADABLE):  # a proxy may hide it
                async with asyncio.timeout(10):
                    loaded = await self._sdk.get(url, cast_to=bytes)
                context = ollama_context.context_length(json.loads(loaded), model)
            self._ollama_contexts[model] = context
        context = self._ollama_contexts[model]
        if ollama_context.was_cut(request, reply.usage, context):
            size = f" of {context:,} tokens" if context else ""
            raise ProviderError(
                f"the request to {model} does not fit Ollama's context{size}; "
                "start Ollama with OLLAMA_CONTEXT_LENGTH=32768",
                kind="context",
            )


@dataclass(frozen=True, slots=True)
class _NamedModel:
    client: Client
    name: str

    async def complete(self, request: Request) -> Reply:
        return await self.client.complete(self.name, request)


async def check_health(model: Model) -> None:
    """Sends one small request, to detect an invalid key or model name before any trial starts."""
    try:
        await model.complete(Request("health", [{"role": "user", "content": HEALTH_PROMPT}]))
    except ProviderError as error:
        # Any other error is specific to this request, and shows that the provider is reachable.
        if error.fatal or error.transient or error.status == 403:
            raise
