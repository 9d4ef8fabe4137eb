"""The relay's HTTP server: a loopback port and a temporary key, both valid for one trial."""

import asyncio
import json
import secrets
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import TYPE_CHECKING

import h11

from skillvigil.agents.relay.provider_apis import COUNT_PATHS, GENERATE_PATHS, TokenCounter, requested_model
from skillvigil.agents.relay.upstream import RequestRejected, Upstream
from skillvigil.common.domain import Usage
from skillvigil.common.errors import EnvironmentFault
from skillvigil.common.log import log
from skillvigil.llm import ProviderError

if TYPE_CHECKING:
    from httpx2 import Response

MAX_REQUEST = 64 * 1024**2
_KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key", "api-key")
_DROPPED_HEADERS = {
    *_KEY_HEADERS,
    *("host", "connection", "keep-alive", "content-length", "transfer-encoding", "te", "upgrade", "expect"),
    *("accept-encoding", "proxy-authorization", "set-cookie"),
}


class Relay:
    def __init__(self, upstream: Upstream, model: str, role: str, abort: Callable[[Exception], None]) -> None:
        """`abort` is called with a provider error that the CLI cannot recover from."""
        self.key = f"skillvigil-stand-in-{secrets.token_hex(16)}"
        self.url = ""
        self.usage = Usage()
        self.last_request = b""
        self.last_failure: ProviderError | None = None  # cleared by a successful reply
        self._upstream = upstream
        self._model = model
        self._role = role
        self._abort = abort
        self._tasks: set[asyncio.Task[None]] = set()
        self._in_flight = 0
        self._busy_since = self._busy = 0.0

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        try:
            server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        except OSError as error:
            raise EnvironmentFault(f"the relay cannot listen on loopback: {error}") from None
        self.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        try:
            yield
        finally:
            server.close()
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    def idle_clock(self) -> float:
        """Returns seconds on a clock that is paused while a model request is in flight."""
        return (self._busy_since if self._in_flight else time.monotonic()) - self._busy

    @contextmanager
    def _waiting_for_the_model(self) -> Iterator[None]:
        if not self._in_flight:
            self._busy_since = time.monotonic()
        self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1
            if not self._in_flight:
                self._busy += time.monotonic() - self._busy_since

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(self._serve(_Connection(reader, writer)))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: writer.close())

    async def _serve(self, client: "_Connection") -> None:
        with suppress(OSError, UnicodeError, h11.ProtocolError):
            request = await client.next_event()
            if not isinstance(request, h11.Request):
                return
            headers = {name.decode(): value.decode("ascii") for name, value in request.headers}
            target = request.target.decode()
            path = target.partition("?")[0]
            body = await client.body()
            keys = {name: headers.get(name, "").rpartition(" ")[2] for name in _KEY_HEADERS}
            key_headers = [name for name, key in keys.items() if secrets.compare_digest(key, self.key)]
            if "upgrade" in headers:  # codex then falls back from a WebSocket at once
                await client.refuse(426, "the relay speaks plain HTTP")
            elif request.method != b"POST" or not (
                GENERATE_PATHS.fullmatch(path) or COUNT_PATHS.fullmatch(path)
            ):
                await client.refuse(404, "the relay passes on model requests only")
            elif not key_headers:
                await client.refuse(401, "that is not this trial's key")
            elif body is None:
                await client.refuse(413, f"the request is past the limit of {MAX_REQUEST >> 20} MiB")
            else:
                forwarded = {name: value for name, value in headers.items() if name not in _DROPPED_HEADERS}
                with self._waiting_for_the_model():
                    await self._forward(client, target, forwarded, key_headers, body)

    async def _forward(
        self, client: "_Connection", target: str, headers: dict[str, str], key_headers: list[str], body: bytes
    ) -> None:
        is_generation = bool(GENERATE_PATHS.fullmatch(target.partition("?")[0]))
        log.debug("model call: %s, as %s, from an agent CLI through the relay", self._model, self._role)
        if is_generation:
            self.last_request = body
        try:
            response = await self._upstream.post(target, headers, key_headers, body, self._model, self._role)
        except ProviderError as error:
            if is_generation:
                self.last_failure = error
            if isinstance(error, RequestRejected):
                return await client.answer(error.status or 502, error.body)
            if is_generation:
                self._abort(error)
            return await client.refuse(error.status or 502, str(error))
        if is_generation:
            self.last_failure = None
        model = (requested_model(target, body) or self._model) if is_generation else None
        return await self._stream_reply(response, client, model)

    async def _stream_reply(self, response: "Response", client: "_Connection", model: str | None) -> None:
        """`model` is None for a request that costs nothing."""
        import httpx2

        is_whole = False
        meter = TokenCounter(streamed="event-stream" in response.headers.get("content-type", ""))
        headers = [
            (name, self._upstream.mask(value))
            for name, value in response.headers.items()
            if name not in _DROPPED_HEADERS and name != "content-encoding" and value.isascii()
        ]
        try:
            await client.begin(response.status_code, headers)
            async for data in self._upstream.masked_body(response):
                meter.feed(data)
                await client.send(h11.Data(data))
            is_whole = True
            await client.send(h11.EndOfMessage())
        except httpx2.HTTPError as error:  # the CLI sees a truncated reply, and may retry
            self.last_failure = self._upstream.unreachable(error)
        except ProviderError as error:
            self._abort(error)
        finally:
            usage = meter.total()
            if model and (usage.total or (is_whole and not meter.saw_error)):
                self.usage += self._upstream.with_cost(usage, model)
            await response.aclose()


class _Connection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer
        self._http = h11.Connection(h11.SERVER)

    async def next_event(self) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            self._http.receive_data(await self._reader.read(256 * 1024))
        return event

    async def body(self) -> bytes | None:
        body = bytearray()
        while isinstance(event := await self.next_event(), h11.Data):
            body += event.data
            if len(body) > MAX_REQUEST:
                return None
        return bytes(body)

    async def send(self, event: h11.Event) -> None:
        self._writer.write(self._http.send(event) or b"")
        await self._writer.drain()

    async def begin(self, status: int, headers: list[tuple[str, str]]) -> None:
        await self.send(h11.Response(status_code=status, headers=[*headers, ("connection", "close")]))

    async def answer(self, status: int, body: str) -> None:
        await self.begin(status, [("content-type", "application/json")])
        await self.send(h11.Data(body.encode()))
        await self.send(h11.EndOfMessage())

    async def refuse(self, status: int, reason: str) -> None:
        await self.answer(status, json.dumps({"error": {"message": reason}}))
