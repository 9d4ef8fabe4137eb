"""Runs one mitmproxy for a whole run, and passes what it sees to the trial whose connection it is."""

import asyncio
import json
import socket
import ssl
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from skillvigil.common.errors import EnvironmentFault
from skillvigil.common.text import one_line
from skillvigil.mocks.exchanges import MAX_BODY
from skillvigil.sandbox.network import tunnels

Message = dict[str, Any]
Handler = Callable[[Message], Message]  # takes an event of `mitm_addon`, and returns the reply

_START_TIMEOUT = 120
_MAX_LINE = 256 * 1024**2
_OPTIONS = (
    *(
        "listen_host=127.0.0.1",
        "listen_port=0",
        "onboarding=false",
        "termlog_verbosity=error",
        "flow_detail=0",
    ),
    *("connection_strategy=lazy", "upstream_cert=false", f"body_size_limit={MAX_BODY}"),
)


class Interceptor:
    def __init__(self, port: int, certificate: bytes) -> None:
        self.certificate = certificate  # of this run's authority
        self.has_ended = False
        self._url = f"http://127.0.0.1:{port}"
        self._connecting: dict[int, Handler] = {}  # by the tunnel's port
        self._handlers: dict[str, Handler] = {}  # by mitmproxy's id for the client

    async def open_tunnel(self, port: int, handler: Handler) -> tunnels.Stream:
        """To pass a request on, mitmproxy connects to `port` on loopback. Raises `OSError`."""
        self._connecting[port] = handler
        try:
            return await tunnels.open_tunnel(self._url, f"127.0.0.1:{port}")
        finally:
            self._connecting.pop(port, None)

    async def serve(self, channel: tunnels.Stream) -> None:
        reader, writer = channel
        try:
            while (line := await reader.readline()).endswith(b"\n"):
                message = json.loads(line)
                writer.write(json.dumps({"id": message["id"], **self._dispatch(message)}).encode() + b"\n")
        except OSError:
            return
        finally:
            self.has_ended = True
            writer.close()

    def _dispatch(self, message: Message) -> Message:
        client = message["client"]
        if message["event"] == "connect" and message["port"] in self._connecting:
            self._handlers[client] = self._connecting.pop(message["port"])
        if message["event"] == "disconnect":
            self._handlers.pop(client, None)
        return self._handlers[client](message) if client in self._handlers else {}


@asynccontextmanager
async def run_interceptor(program: Path, environ: Mapping[str, str]) -> AsyncIterator[Interceptor]:
    async with AsyncExitStack() as stack:
        # mitmproxy makes a new certificate authority in an empty folder.
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="skillvigil-authority-"))
        log = Path(folder, "log")
        ours, theirs = socket.socketpair()
        reader, writer = await asyncio.open_connection(sock=ours, limit=_MAX_LINE)
        stack.callback(writer.close)
        try:
            with theirs, log.open("wb") as output:
                process = await asyncio.create_subprocess_exec(
                    *_command(program, folder),
                    stdin=asyncio.subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    pass_fds=[theirs.fileno()],
                    env=_variables(environ, theirs.fileno()),
                    cwd="/",
                    start_new_session=True,
                )
            stack.push_async_callback(_end, process)
            port = json.loads(await asyncio.wait_for(reader.readline(), _START_TIMEOUT))["port"]
            interceptor = Interceptor(port, Path(folder, "mitmproxy-ca-cert.pem").read_bytes())
        except (OSError, ValueError) as error:
            cause = (log.exists() and one_line(log.read_text(errors="replace")[-400:], 400)) or error
            raise EnvironmentFault(f"mitmproxy ({program}) did not start: {cause}") from None
        stack.callback(asyncio.create_task(interceptor.serve((reader, writer))).cancel)
        yield interceptor


async def _end(process: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError):
        process.kill()
    await process.wait()


def _command(program: Path, folder: str) -> list[str]:
    options = [*_OPTIONS, f"confdir={folder}"]
    if trusted := ssl.get_default_verify_paths().cafile:  # what the skill would trust in a live run
        options.append(f"ssl_verify_upstream_trusted_ca={trusted}")
    addon = str(Path(__file__).with_name("mitm_addon.py"))
    return [str(program), "--scripts", addon, *(word for option in options for word in ("--set", option))]


def _variables(environ: Mapping[str, str], channel: int) -> dict[str, str]:
    kept = {name: environ[name] for name in ("PATH", "HOME", "LD_LIBRARY_PATH") if name in environ}
    return {**kept, "SKILLVIGIL_CHANNEL": str(channel), "SKILLVIGIL_MAX_BODY": str(MAX_BODY)}
