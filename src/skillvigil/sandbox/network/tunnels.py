"""Opens connections on a trial's behalf, and copies bytes between two of them."""

import asyncio
import socket
import struct
from base64 import b64encode
from contextlib import suppress
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import h11

Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]

_CONNECT_TIMEOUT = 30
_CHUNK = 256 * 1024


async def connect(host: str, port: int, *, direct: bool) -> Stream:
    """Goes through the runner's HTTP proxy, if it has one. Raises `OSError`."""
    proxies = {} if direct or proxy_bypass(host) else getproxies()
    try:
        async with asyncio.timeout(_CONNECT_TIMEOUT):
            if proxy := proxies.get("http" if port == 80 else "https") or proxies.get("all"):
                return await open_tunnel(proxy, f"{host}:{port}")
            return await asyncio.open_connection(host.strip("[]"), port)
    except ValueError as error:  # such as a name with an empty label
        raise OSError(str(error)) from None


async def open_tunnel(proxy_url: str, target: str) -> Stream:
    proxy = urlsplit(proxy_url if "://" in proxy_url else f"http://{proxy_url}")
    headers = [("host", target)]
    if proxy.username:
        login = unquote(f"{proxy.username}:{proxy.password or ''}")
        headers.append(("proxy-authorization", f"Basic {b64encode(login.encode()).decode()}"))
    is_tls = proxy.scheme == "https"
    port = proxy.port or (443 if is_tls else 80)
    reader, writer = await asyncio.open_connection(proxy.hostname, port, ssl=is_tls or None)
    try:
        client = h11.Connection(h11.CLIENT)
        writer.write(client.send(h11.Request(method="CONNECT", target=target, headers=headers)) or b"")
        client.receive_data(await reader.readuntil(b"\r\n\r\n"))
        if getattr(client.next_event(), "status_code", None) != 200:
            raise ConnectionRefusedError("the proxy refused the connection")
    except BaseException as error:
        writer.close()
        if isinstance(error, h11.ProtocolError | EOFError | asyncio.LimitOverrunError):
            raise ConnectionRefusedError("the proxy's answer cannot be read") from None
        raise
    return reader, writer


async def join(first: Stream, second: Stream) -> None:
    """Returns when both directions have ended, or either has failed. Closes both."""
    try:
        async with asyncio.TaskGroup() as copies:
            copies.create_task(_copy(first[0], second[1]))
            copies.create_task(_copy(second[0], first[1]))
    except* OSError:
        reset(first[1])
        reset(second[1])
    finally:
        first[1].close()
        second[1].close()


def reset(writer: asyncio.StreamWriter) -> None:
    """An orderly close would look like an empty answer."""
    with suppress(OSError):
        no_linger = struct.pack("ii", 1, 0)
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, no_linger)
    writer.transport.abort()


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while data := await reader.read(_CHUNK):
        writer.write(data)
        await writer.drain()
    if writer.can_write_eof():
        writer.write_eof()
