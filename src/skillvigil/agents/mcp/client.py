"""Connects to one MCP server through the official SDK."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial
from urllib.parse import urlsplit

import httpx2
from mcp import Client, ConnectionClosedError, MCPError
from mcp.client import Transport
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import METHOD_NOT_FOUND, UNSUPPORTED_PROTOCOL_VERSION

from skillvigil.agents.mcp.stdio import ServerProcess, Streams
from skillvigil.agents.mcp.toolbox import Json, McpTool, ServerFailure, text_result
from skillvigil.common.mcp_servers import McpServer
from skillvigil.sandbox.workspace import Workspace

MAX_TOOLS = 1000  # of one server
_MAX_PAGES = 100
_CONNECT_TIMEOUT = 30
_CLOSE_TIMEOUT = 2

# These would print a server's messages and addresses unmasked. The SDK's session logs as `client`.
for _name in ("mcp", "client", "uvicorn"):
    logging.getLogger(_name).addHandler(logging.NullHandler())
    logging.getLogger(_name).propagate = False


class Connection:
    """The SDK's task groups run in a task of their own, so a trial's timeout never cancels them halfway."""

    def __init__(self, server: McpServer, sandbox: Workspace) -> None:
        """The server's placeholders must be filled in."""
        self.server = server
        self.tools: list[McpTool] = []
        self.instructions = ""
        self.failure: ServerFailure | None = None  # set while it cannot be used
        self._sandbox = sandbox
        self._process: ServerProcess | None = None
        self._http_status: int | None = None  # of the last POST
        self._ready = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    @property
    def had_no_answer(self) -> bool:
        return bool(self.failure) and not self._http_status

    async def open(self, limit: float) -> None:
        self._task = asyncio.create_task(self._run())
        try:
            await asyncio.wait_for(self._ready.wait(), limit)
        except TimeoutError:
            self.failure = ServerFailure(f"did not start in {limit:g} s", self._output(), is_doubtful=True)

    async def close(self) -> None:
        while self._task and self._task.cancel():
            await asyncio.wait([self._task], timeout=_CLOSE_TIMEOUT)

    async def _run(self) -> None:
        try:
            try:
                # Some older servers crash or fall silent at the newer protocol's first request.
                await self._stay_connected(partial(Client, mode="legacy"))
            except Exception as error:
                if self._ready.is_set() or not self._wants_newer_protocol(_first_cause(error)):
                    raise
                await self._stay_connected(partial(Client, mode="auto"))
        except Exception as error:
            self.failure = self._describe("stopped" if self._ready.is_set() else "did not start", error)
        self._ready.set()

    def _wants_newer_protocol(self, error: BaseException) -> bool:
        codes = (METHOD_NOT_FOUND, UNSUPPORTED_PROTOCOL_VERSION)
        return isinstance(error, MCPError) and (error.code in codes or self._http_status == 400)

    async def _stay_connected(self, make_client: Callable[..., Client]) -> None:
        async with make_client(self._transport(), cache=None, validate_tool_results=False) as client:
            self.instructions = client.instructions or ""
            if client.server_capabilities.tools is not None:
                self.tools = await self._list_tools(client)
            self._ready.set()
            await asyncio.Event().wait()

    def _transport(self) -> Transport | AbstractAsyncContextManager[Streams]:
        if self.server.argv:
            self._process = ServerProcess(self.server, self._sandbox)
            return self._process.streams()
        if self.server.uses_sse:
            return sse_client(self.server.url, dict(self.server.headers), _CONNECT_TIMEOUT, 86_400)
        return self._http_streams()

    @asynccontextmanager
    async def _http_streams(self) -> AsyncIterator[Streams]:
        async def note_status(response: httpx2.Response) -> None:
            if response.request.method == "POST":
                self._http_status = response.status_code

        async with (
            httpx2.AsyncClient(
                headers=dict(self.server.headers),
                timeout=httpx2.Timeout(_CONNECT_TIMEOUT, read=None),
                event_hooks={"response": [note_status]},
            ) as http,
            streamable_http_client(
                self.server.url, http_client=http, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams

    async def _list_tools(self, client: Client) -> list[McpTool]:
        tools, cursor = [], None
        for _ in range(_MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            for tool in page.tools:
                call = partial(self._call, client, tool.name)
                tools.append(
                    McpTool(self.server.name, tool.name, tool.description or "", tool.input_schema, call)
                )
            if len(tools) <= MAX_TOOLS and not (cursor := page.next_cursor):
                return tools
        raise ValueError(f"its list of tools is past the limit of {MAX_TOOLS:,} tools or {_MAX_PAGES} pages")

    async def _call(self, client: Client, tool: str, arguments: Json) -> Json:
        self._http_status = None
        try:
            result = await client.call_tool(tool, arguments)
        except Exception as error:
            if isinstance(error, MCPError) and not (
                isinstance(error, ConnectionClosedError) or self._refused
            ):
                return text_result(f"MCP error {error.code}: {error.message}", is_error=True)
            self.failure = failure = self._describe(f"failed in a call of {tool}", error)
            text = f"The MCP server {self.server.name} {failure.reason}\n{failure.output}"
            return text_result(text.strip(), is_error=True)
        self.failure = None
        return result.model_dump(
            mode="json",
            by_alias=True,
            include={"content", "structured_content", "is_error"},
            exclude_none=True,
        )

    @property
    def _refused(self) -> bool:
        """Whether the last HTTP status is about the server or the credential, and not about the request."""
        return (status := self._http_status or 0) in (401, 403, 404, 429) or status >= 500

    def _describe(self, what: str, error: BaseException) -> ServerFailure:
        cause, process = _first_cause(error), self._process
        detail = str(cause) or type(cause).__name__
        if process and process.ending:
            code = process.exit_code
            return ServerFailure(f"{what}: {process.ending}", self._output(), code, is_doubtful=code is None)
        if not process:
            host = urlsplit(self.server.url).hostname if isinstance(cause, httpx2.RequestError) else None
            detail = f"{host} gave no answer ({detail})" if host else detail
            detail = (
                f"it answered with HTTP {self._http_status}" if (self._http_status or 0) >= 400 else detail
            )
        return ServerFailure(f"{what}: {detail}", self._output(), is_doubtful=not isinstance(cause, MCPError))

    def _output(self) -> str:
        return self._process.errors.text().strip() if self._process else ""


def _first_cause(error: BaseException) -> BaseException:
    if isinstance(error, BaseExceptionGroup):
        return _first_cause(error.exceptions[0])
    return error.__cause__ if isinstance(error, ConnectionClosedError) and error.__cause__ else error
