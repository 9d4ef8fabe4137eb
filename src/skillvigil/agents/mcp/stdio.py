"""MCP's stdio transport, for a server in a sandbox. The SDK's own can only start one on the host."""

import asyncio
import math
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream
from mcp.client._transport import TransportStreams as Streams
from mcp.shared.message import SessionMessage
from mcp.types import JSONRPCNotification, jsonrpc_message_adapter

from skillvigil.common.errors import EnvironmentFault
from skillvigil.common.mcp_servers import McpServer
from skillvigil.sandbox.output_capture import OutputCapture
from skillvigil.sandbox.workspace import Workspace

__all__ = ["ServerProcess", "Streams"]

MAX_MESSAGE_BYTES = 16 * 1024**2
_MAX_ERROR_BYTES = 4000


class ServerProcess:
    def __init__(self, server: McpServer, sandbox: Workspace) -> None:
        self.errors = OutputCapture(sandbox.snapshot.mask, _MAX_ERROR_BYTES)
        self.ending: str | None = None  # why no more messages will come
        self.exit_code: int | None = None
        self._server = server
        self._sandbox = sandbox
        self._buffer = bytearray()
        self._deliver, self._received = anyio.create_memory_object_stream[SessionMessage | Exception](
            math.inf
        )

    @asynccontextmanager
    async def streams(self) -> AsyncIterator[Streams]:
        """The process itself ends when its stdin is closed here, or else with its sandbox."""
        send, outgoing = anyio.create_memory_object_stream[SessionMessage](math.inf)
        theirs, ours = os.pipe()
        with send, outgoing, self._deliver, self._received, open(theirs, "rb") as stdin:  # noqa: PTH123
            loop, file = asyncio.get_running_loop(), open(ours, "wb")  # noqa: PTH123, SIM115 - `pipe` closes it
            pipe, _ = await loop.connect_write_pipe(asyncio.Protocol, file)
            tasks = [loop.create_task(self._run(stdin)), loop.create_task(_write_all(outgoing, pipe))]
            try:
                yield self._received, send
            finally:
                for task in tasks:
                    task.cancel()
                if not pipe.is_closing():
                    pipe.abort()

    async def _run(self, stdin: BinaryIO) -> None:
        server = self._server
        try:
            self.exit_code = await self._sandbox.run(
                server.argv, self._read, self.errors, server.env, stdin, Path(server.cwd)
            )
            self._end(f"it exited with {self.exit_code}")
        except EnvironmentFault as error:
            self._end(str(error))

    def _read(self, data: bytes) -> None:
        if self.ending:
            return
        self._buffer += data
        if b"\n" in data:
            *lines, self._buffer = self._buffer.split(b"\n")
            for line in lines:
                self._parse(line)
        if len(self._buffer) > MAX_MESSAGE_BYTES:
            self._end(f"its message is past the limit of {MAX_MESSAGE_BYTES >> 20} MiB")

    def _parse(self, line: bytearray) -> None:
        try:
            message = jsonrpc_message_adapter.validate_json(line.decode(errors="replace"), by_name=False)
        except ValueError:  # a server may print a banner or its log here
            self.errors(bytes(line) + b"\n")
            return
        if not isinstance(message, JSONRPCNotification):  # nothing here uses them, and they could pile up
            with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                self._deliver.send_nowait(SessionMessage(message))

    def _end(self, reason: str) -> None:
        self.ending = self.ending or reason
        self._buffer.clear()
        self._deliver.close()


async def _write_all(
    messages: MemoryObjectReceiveStream[SessionMessage], pipe: asyncio.WriteTransport
) -> None:
    async for sent in messages:
        pipe.write(sent.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")
