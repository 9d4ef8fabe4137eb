"""The relay's client for one provider, shared by all trials. Only here is the real API key added."""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from skillvigil.agents.relay.provider_apis import ProviderApi, TokenCounter
from skillvigil.agents.relay.stream_masker import StreamMasker
from skillvigil.common.domain import Usage
from skillvigil.common.text import one_line
from skillvigil.llm import Endpoint, ProviderError
from skillvigil.llm.http_errors import classify_error
from skillvigil.llm.prices import Prices
from skillvigil.llm.throttle import Throttle
from skillvigil.masking import MIN_SECRET_LENGTH

if TYPE_CHECKING:
    from httpx2 import Response

_FEATURES = "anthropic-beta"


class RequestRejected(ProviderError):
    """The provider rejected one request. The CLI may recover, with a shorter context or another model."""

    def __init__(self, error: ProviderError, body: str) -> None:
        super().__init__(str(error), fatal=error.fatal, status=error.status, kind=error.kind)
        self.body = body


class Upstream:
    def __init__(self, endpoint: Endpoint, throttle: Throttle, prices: Prices) -> None:
        import httpx2

        self._endpoint = endpoint
        self._throttle = throttle
        self._prices = prices
        self.mask = endpoint.masker()
        # A placeholder such as `test` is no secret, and masking it would change the model's commands.
        self._reply_mask = endpoint.masker(MIN_SECRET_LENGTH)
        self._http = httpx2.AsyncClient(
            timeout=httpx2.Timeout(endpoint.request_timeout, connect=min(20, endpoint.request_timeout)),
            limits=httpx2.Limits(max_connections=None),
        )

    async def close(self) -> None:
        await self._http.aclose()

    def with_cost(self, usage: Usage, model: str) -> Usage:
        return self._prices.with_cost(usage, model, self._endpoint.base_url)

    async def ask(self, api: ProviderApi, model: str, key_header: str, prompt: str, role: str) -> Usage:
        """Sends a request of skillvigil's own, and returns only the reply's token counts."""
        import httpx2

        path, body = api.request(model, prompt)
        headers = {"content-type": "application/json", "anthropic-version": "2023-06-01"}
        response = await self.post(path, headers, [key_header], json.dumps(body).encode(), model, role)
        counter = TokenCounter(streamed="event-stream" in response.headers.get("content-type", ""))
        try:
            async for data in response.aiter_bytes():
                counter.feed(data)
        except httpx2.HTTPError as error:
            raise self.unreachable(error) from None
        finally:
            await asyncio.shield(response.aclose())
        return counter.total()

    async def post(
        self, target: str, headers: dict[str, str], key_headers: list[str], body: bytes, model: str, role: str
    ) -> "Response":
        """Returns a successful response, for the caller to close. Raises `ProviderError` after retries."""
        added = self._endpoint.request_headers(key_headers)
        if _FEATURES in added and _FEATURES in headers:  # the CLI relies on those that it asked for
            added[_FEATURES] = f"{headers[_FEATURES]},{added[_FEATURES]}"
        headers = {**headers, **added, "x-skillvigil-role": role}
        send = partial(self._send, self._endpoint.url(target), headers, body, model)
        return await self._throttle.send_with_retries(send)

    async def _send(self, url: str, headers: Mapping[str, str], body: bytes, model: str) -> "Response":
        import httpx2

        from skillvigil.llm.size_limit import limit_size

        try:
            request = self._http.build_request("POST", url, headers=headers, content=body)
            response = await self._http.send(request, stream=True)
            if response.is_success:
                return response
            try:
                await limit_size(response)
                await response.aread()
            finally:
                with suppress(httpx2.HTTPError):
                    await response.aclose()
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise self.unreachable(error) from None
        text = self.mask(response.text)
        refused = classify_error(model, response.status_code, text, response.headers)
        ends_the_run = refused.fatal and refused.status not in (404, 410)
        raise refused if refused.transient or ends_the_run else RequestRejected(refused, text)

    async def masked_body(self, response: "Response") -> AsyncIterator[bytes]:
        """Masks line by line, so that chunk boundaries cannot split the key and events are not delayed."""
        from skillvigil.llm.size_limit import MAX_REPLY, size_error

        stream = StreamMasker(self._reply_mask)
        buffer = bytearray()
        async for data in response.aiter_bytes():
            buffer += data
            if b"\n" in data:
                *lines, buffer = buffer.split(b"\n")
                if ready := b"".join(stream.feed(bytes(line) + b"\n") for line in lines):
                    yield ready
            if len(buffer) > MAX_REPLY:
                raise size_error()
        yield stream.feed(bytes(buffer)) + stream.flush()

    def unreachable(self, error: Exception) -> ProviderError:
        cause = one_line(self.mask(str(error) or type(error).__name__))
        return ProviderError(f"cannot reach {self._endpoint.host}: {cause}", transient=True)
