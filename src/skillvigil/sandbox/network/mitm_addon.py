"""Runs inside mitmproxy, in its own environment, and asks the runner about everything that it sees.

Messages are JSON lines on an inherited socket. mitmproxy ends when that closes.
"""

import asyncio
import itertools
import json
import os
import socket
from base64 import b64decode, b64encode
from typing import Any

from mitmproxy import ctx, http

_MAX_LINE = 256 * 1024**2


class Addon:
    def __init__(self) -> None:
        self._ids = itertools.count()
        self._waiting: dict[int, asyncio.Future[dict[str, Any]]] = {}
        self._hosts: dict[str, str] = {}  # by client
        self._tunnels: dict[str, tuple[str, int]] = {}

    async def running(self) -> None:
        channel = socket.socket(fileno=int(os.environ["SKILLVIGIL_CHANNEL"]))
        reader, self._writer = await asyncio.open_connection(sock=channel, limit=_MAX_LINE)
        self._reading = asyncio.create_task(self._read_replies(reader))
        self._send({"port": ctx.master.addons.get("proxyserver").listen_addrs()[0][1]})

    async def http_connect(self, flow: Any) -> None:
        reply = await self._ask("connect", flow.client_conn, port=flow.request.port)
        if flow.request.host == "127.0.0.1" and "host" in reply:
            self._hosts[flow.client_conn.id] = reply["host"]
            self._tunnels[flow.client_conn.id] = flow.request.host, flow.request.port
        else:
            flow.response = http.Response.make(403)

    def server_connect(self, data: Any) -> None:
        """The runner listens at a tunnel's address, and alone connects to real hosts."""
        if data.server.address != self._tunnels.get(data.client.id):
            data.server.error = "only skillvigil's trials may use this proxy"

    def tls_clienthello(self, data: Any) -> None:
        client = data.context.client
        client.sni = client.sni or self._hosts.get(client.id)  # an IP address is sent as no name

    async def tls_failed_client(self, data: Any) -> None:
        await self._ask("distrust", data.conn)

    async def client_disconnected(self, client: Any) -> None:
        self._hosts.pop(client.id, None)
        if self._tunnels.pop(client.id, None):
            await self._ask("disconnect", client)

    async def request(self, flow: Any) -> None:
        reply = await self._ask("request", flow.client_conn, **_describe_request(flow))
        if "status" in reply:
            headers = [(name.encode(), value.encode()) for name, value in reply["headers"]]
            flow.response = http.Response.make(reply["status"], b64decode(reply["body"]), headers)
            flow.metadata["mocked"] = True

    async def response(self, flow: Any) -> None:
        if not flow.metadata.get("mocked"):
            answer = {"status": flow.response.status_code, **_describe_message(flow.response)}
            await self._ask("response", flow.client_conn, flow=flow.id, **answer)

    async def error(self, flow: Any) -> None:
        if not flow.metadata.get("mocked"):
            await self._ask("error", flow.client_conn, error=flow.error.msg, **_describe_request(flow))

    async def _ask(self, event: str, client: Any, **fields: object) -> dict[str, Any]:
        number = next(self._ids)
        self._waiting[number] = asyncio.get_running_loop().create_future()
        self._send({"id": number, "event": event, "client": client.id, **fields})
        return await self._waiting[number]

    def _send(self, message: dict[str, object]) -> None:
        self._writer.write(json.dumps(message).encode() + b"\n")

    async def _read_replies(self, reader: asyncio.StreamReader) -> None:
        try:
            while line := await reader.readline():
                reply = json.loads(line)
                if not (waiting := self._waiting.pop(reply["id"])).done():
                    waiting.set_result(reply)
        finally:
            os._exit(0)


def _describe_request(flow: Any) -> dict[str, object]:
    request = flow.request
    named = {"host": request.pretty_host if request.host_header else None, "target": request.path}
    return {
        "flow": flow.id,
        "method": request.method,
        "scheme": request.scheme,
        **named,
        **_describe_message(request),
    }


def _describe_message(message: Any) -> dict[str, object]:
    body = message.get_content(strict=False) or b""
    limit = int(os.environ["SKILLVIGIL_MAX_BODY"]) + 1  # enough to show that it unpacks past the limit
    return {"headers": list(message.headers.items(multi=True)), "body": b64encode(body[:limit]).decode()}


addons = [Addon()]
