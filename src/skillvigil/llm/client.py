"""Sends requests to one endpoint through the openai SDK, with one connection pool for all its models."""

import asyncio
import json
from dataclasses import dataclass, field
from functools import partial
from urllib.parse import urlsplit

from skillvigil.common.log import log
from skillvigil.common.text import one_line, printable
from skillvigil.llm import chat_api, responses_api
from skillvigil.llm.http_errors import classify_error
from skillvigil.llm.throttle import Throttle
from skillvigil.llm.types import FailedReply, Model, ProviderError, Reply, Request
from skillvigil.masking import Masker

OPENAI_URL = "https://api.openai.com/v1"


@dataclass(frozen=True, slots=True)
class Endpoint:
    base_url: str = OPENAI_URL
    key: str = field(default="", repr=False)
    api: str = "auto"
    retries: int = 3
    request_timeout: float = 300

    @property
    def uses_responses(self) -> bool:
        if self.api == "auto":
            return urlsplit(self.base_url).hostname == urlsplit(OPENAI_URL).hostname
        return self.api == "responses"

    def masker(self) -> Masker:
        """Returns a masker for the provider's replies, which may echo the key."""
        return Masker([self.key] if len(self.key) > 3 else [])


class Client:
    def __init__(self, endpoint: Endpoint) -> None:
        import openai  # slow to import, and `plan` and `lint` never need it

        from skillvigil.llm.size_limit import limit_size

        self._endpoint = endpoint
        self.throttle = Throttle(endpoint.retries)
        self._mask = endpoint.masker()
        # Servers on a private network often want no key, but the SDK insists on one.
        self._sdk = openai.AsyncOpenAI(
            base_url=endpoint.base_url,
            api_key=endpoint.key or "none",
            max_retries=0,
            timeout=None,
            http_client=openai.DefaultAsyncHttpxClient(event_hooks={"response": [limit_size]}),
        )
        self._api = responses_api if endpoint.uses_responses else chat_api
        # An absolute URL, or the SDK would join and parse it again for every request.
        self._url = f"{self._sdk.base_url}{self._api.PATH.lstrip('/')}"

    def model(self, name: str) -> Model:
        return _NamedModel(self, name)

    async def close(self) -> None:
        await self._sdk.close()

    async def complete(self, model: str, request: Request) -> Reply:
        log.debug("model call: %s, as %s, with %d messages", model, request.role, len(request.messages))
        reply = await self.throttle.send_with_retries(partial(self._send, model, request))
        log.debug("model reply: %s, %d tokens: %s", model, reply.usage.total, reply.text or "a tool call")
        return reply

    async def _send(self, model: str, request: Request) -> Reply:
        import openai

        api, limit = self._api, self._endpoint.request_timeout
        try:
            # The SDK's timeout restarts with every byte, so it never ends a reply that trickles in.
            async with asyncio.timeout(limit):
                # `post` skips the typed methods' message conversion, most of a request's CPU time.
                data = await self._sdk.post(
                    self._url,
                    body={"model": model, **api.build_body(request), **request.extra},
                    cast_to=bytes,
                    options={"headers": {"X-Skillvigil-Role": request.role}},
                )
        except TimeoutError:
            raise ProviderError(f"{model} gave no whole reply in {limit:g} s", transient=True) from None
        except openai.APIStatusError as error:
            text = self._mask(error.response.text)
            raise classify_error(model, error.status_code, text, error.response.headers) from None
        except openai.APIError as error:
            host = urlsplit(self._endpoint.base_url).netloc.rpartition("@")[2]
            cause = self._mask(str(error.__cause__ or "") or str(error))
            raise ProviderError(f"cannot reach {host}: {one_line(cause)}", transient=True) from None
        try:
            reply: Reply = api.parse_reply(json.loads(data))
        except FailedReply as failure:
            detail = one_line(self._mask(printable(str(failure))), 300)
            raise ProviderError(f"{model} replied with an error: {detail}", transient=True) from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
            sample = one_line(self._mask(data.decode(errors="replace")))
            message = f"{model} sent a reply that cannot be read: {sample}"
            raise ProviderError(message, transient=True) from None
        return reply


@dataclass(frozen=True, slots=True)
class _NamedModel:
    client: Client
    name: str

    async def complete(self, request: Request) -> Reply:
        return await self.client.complete(self.name, request)


async def check_health(model: Model) -> None:
    """Sends one small request, to detect an invalid key or model name before any trial starts."""
    try:
        await model.complete(Request("health", [{"role": "user", "content": "Reply with OK."}]))
    except ProviderError as error:
        # Any other error is specific to this request, and shows that the provider is reachable.
        if error.fatal or error.transient:
            raise
