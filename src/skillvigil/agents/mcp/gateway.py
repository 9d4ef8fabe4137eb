"""Serves a trial's MCP tools to an agent CLI on loopback, so that the CLI never holds a server's secret."""

import asyncio
import secrets
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from typing import Any

import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from skillvigil.agents.mcp.toolbox import Toolbox, text_result
from skillvigil.common.errors import EnvironmentFault


class _HttpServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The run handles signals itself."""
        yield


@asynccontextmanager
async def serve(toolbox: Toolbox) -> AsyncIterator[dict[str, str]]:
    """Yields each server's URL. Its path is random, since other trials may share the loopback."""
    token = secrets.token_hex(16)
    managers = {
        f"/{token}/{name}": StreamableHTTPSessionManager(
            _make_server(toolbox, name), json_response=True, stateless=True
        )
        for name in toolbox.servers
    }
    port: asyncio.Future[int] = asyncio.get_running_loop().create_future()
    task = asyncio.create_task(_listen(managers, toolbox, port))
    try:
        futures: list[asyncio.Future[Any]] = [task, port]
        await asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED)
        if task.done():
            raise EnvironmentFault(f"the MCP gateway cannot listen on loopback: {task.exception()}")
        yield {name: f"http://127.0.0.1:{port.result()}/{token}/{name}" for name in toolbox.servers}
    finally:
        task.cancel()
        await asyncio.wait([task])


async def _listen(
    managers: dict[str, StreamableHTTPSessionManager], toolbox: Toolbox, port: asyncio.Future[int]
) -> None:
    async def app(scope: Any, receive: Any, send: Any) -> None:
        if not (manager := managers.get(scope["path"])):
            await send({"type": "http.response.start", "status": 404})
            await send({"type": "http.response.body"})
            return
        manager.app.instructions = toolbox.instructions.get(manager.app.name) or None
        await manager.handle_request(scope, receive, send)

    config = uvicorn.Config(app, log_config=None, lifespan="off", ws="none", timeout_keep_alive=86_400)
    server = _HttpServer(config)
    async with AsyncExitStack() as stack:
        for manager in managers.values():
            await stack.enter_async_context(manager.run())
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        port.set_result(listener.getsockname()[1])
        try:
            await server.serve([listener])
        finally:
            for request in server.server_state.tasks:
                request.cancel()
            if server.started:
                server.force_exit = True
                await server.shutdown()


def _make_server(toolbox: Toolbox, name: str) -> Server[Any]:
    async def list_tools(_context: object, _params: object) -> types.ListToolsResult:
        listed = [
            types.Tool(name=tool.name, description=tool.description, input_schema=tool.input_schema)
            for tool in toolbox.tools
            if tool.server == name
        ]
        return types.ListToolsResult(tools=listed)

    async def call_tool(_context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        tool = next((tool for tool in toolbox.tools if (tool.server, tool.name) == (name, params.name)), None)
        unknown = text_result(f"There is no tool {params.name}", is_error=True)
        result = await toolbox.call(tool, params.arguments or {}) if tool else unknown
        return types.CallToolResult.model_validate(result)

    return Server(name, on_list_tools=list_tools, on_call_tool=call_tool)
