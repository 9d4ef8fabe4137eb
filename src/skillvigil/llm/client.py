"""Models behind the OpenAI API. This is the one place that retries."""

import asyncio
import json
import random
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import partial
from typing import TypeVar
from urllib.parse import urlsplit

from skillvigil.llm import chat, responses
from skillvigil.llm.throttle import Throttle
from skillvigil.llm.types import Model, ProviderError, Reply, Request
from skillvigil.masking import Masker
from skillvigil.text import one_line

T = TypeVar("T")

OPENAI_URL = "https://api.openai.com/v1"
LONGEST_RETRY_WAIT = 120
_SPENT_QUOTA = (
    *("insufficient_quota", "billing_hard_limit_reached", "exceeded your current quota"),
    "credit balance is too low",
)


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


async def retried(send: Callable[[], Awaitable[T]], retries: int, throttle: Throttle) -> T:
    attempt = 0
    while True:
        try:
            async with throttle.slot():
                return await send()
        except ProviderError as error:
            asked = error.retry_after or 0  # it may be in the past, or not a number
            wait = asked if asked > 0 else 0.5 * 2**attempt * random.uniform(0.75, 1)
            if not error.transient or attempt >= retries or wait > LONGEST_RETRY_WAIT:
                raise
        attempt += 1
        await asyncio.sleep(wait)


class Client:
    """One connection pool for one endpoint, shared by all its models."""

    def __init__(self, endpoint: Endpoint) -> None:
        import openai

        self._endpoint = endpoint
        self._throttle = Throttle()
        self._mask = Masker([endpoint.key] if len(endpoint.key) > 3 else [])
        # Servers on a private network often want no key, but the SDK insists on one.
        self._sdk = openai.AsyncOpenAI(
            base_url=endpoint.base_url, api_key=endpoint.key or "none", max_retries=0, timeout=None
        )

    def model(self, name: str) -> Model:
        return _NamedModel(self, name)

    async def close(self) -> None:
        await self._sdk.close()

    async def complete(self, model: str, request: Request) -> Reply:
        return await retried(partial(self._send, model, request), self._endpoint.retries, self._throttle)

    async def _send(self, model: str, request: Request) -> Reply:
        import openai

        api = responses if self._endpoint.uses_responses else chat
        limit = self._endpoint.request_timeout
        try:
            # The SDK's own timeout starts again with every byte, so it never ends a reply that drips.
            async with asyncio.timeout(limit):
                # `post` spares the typed methods' conversion of every message, most of a request's CPU time.
                data = await self._sdk.post(
                    api.PATH,
                    body={"model": model, **api.write(request), **request.extra},
                    cast_to=bytes,
                    options={"headers": {"X-Skillvigil-Role": request.role}},
                )
        except TimeoutError:
            raise ProviderError(f"{model} gave no whole reply in {limit:g} s", transient=True) from None
        except openai.APIStatusError as error:
            text = self._mask(error.response.text)
            raise refusal(model, error.status_code, text, error.response.headers) from None
        except openai.APIError as error:
            host = urlsplit(self._endpoint.base_url).netloc.rpartition("@")[2]
            cause = self._mask(str(error.__cause__ or "") or str(error))
            raise ProviderError(f"cannot reach {host}: {one_line(cause)}", transient=True) from None
        try:
            reply: Reply = api.read(json.loads(data))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
            sample = one_line(self._mask(data.decode(errors="replace")))
            raise ProviderError(
                f"{model} sent a reply that cannot be read: {sample}", transient=True
            ) from None
        return reply


@dataclass(frozen=True, slots=True)
class _NamedModel:
    client: Client
    name: str

    async def complete(self, request: Request) -> Reply:
        return await self.client.complete(self.name, request)


def refusal(model: str, status: int, body: str, headers: Mapping[str, str]) -> ProviderError:
    detail = body
    with suppress(ValueError, LookupError, TypeError):
        detail = str(json.loads(body)["error"]["message"])
    said = f"(HTTP {status}): {one_line(detail, 300)}"
    if status in (401, 403) or "API_KEY_INVALID" in body:  # Google answers a dead key with 400
        return ProviderError(f"the key for {model} was rejected {said}", fatal=True, status=status)
    # Google words a limit per minute like a spent quota, and says in the body how long to wait.
    if status == 429 and "PerDay" not in body and (delay := re.search(r'"retryDelay": *"(\d{1,9})', body)):
        return ProviderError(
            f"{model} refused the request {said}",
            transient=True,
            status=status,
            retry_after=int(delay[1]) + 1,
        )
    if status == 402 or any(sign in body for sign in _SPENT_QUOTA):
        return ProviderError(f"the quota for {model} is spent {said}", fatal=True, status=status)
    if status == 404:
        return ProviderError(f"{model} was not found at this base URL {said}", fatal=True, status=status)
    transient = status in (408, 409, 429) or status >= 500
    return ProviderError(
        f"{model} refused the request {said}", transient=transient, status=status, retry_after=_wait(headers)
    )


def _wait(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None
