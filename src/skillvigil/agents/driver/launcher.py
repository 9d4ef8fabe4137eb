"""Runs an agent program that reaches its provider through a per-trial relay."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from skillvigil.agents.base import AgentError
from skillvigil.agents.driver.skill_installer import SkillInstaller, write_home_files
from skillvigil.agents.recorder import Recorder
from skillvigil.agents.relay.server import Relay
from skillvigil.agents.relay.upstream import Upstream
from skillvigil.common.errors import EnvironmentFault
from skillvigil.common.text import one_line
from skillvigil.sandbox.output_capture import OutputCapture
from skillvigil.sandbox.supervisor_client import OutputSink
from skillvigil.sandbox.workspace import Workspace

if TYPE_CHECKING:
    from skillvigil.agents.mcp.toolbox import Toolbox


class Launcher:
    def __init__(
        self, workspace: Workspace, recorder: Recorder, upstream: Upstream, model: str, role: str
    ) -> None:
        self.relay = Relay(upstream, model, role, self.abort)
        self._workspace = workspace
        self._recorder = recorder
        self._abort_error: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        self._stderr = ""

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        try:
            async with self.relay.listening():
                self._workspace.runner_ports.add(int(self.relay.url.rpartition(":")[2]))
                if (log := self._workspace.script_log) and log.hosts:
                    log.hosts.relay = self.relay.url.removeprefix("http://")
                yield
        finally:
            self._recorder.usage += self.relay.usage

    @asynccontextmanager
    async def serve_tools(self, toolbox: "Toolbox | None") -> AsyncIterator[dict[str, str]]:
        """Yields the URL at which the program finds each MCP server."""
        if not (toolbox and toolbox.servers):
            yield {}
            return
        from skillvigil.agents.mcp.gateway import serve

        async with serve(toolbox) as urls:
            self._workspace.runner_ports |= {urlsplit(url).port or 0 for url in urls.values()}
            yield urls

    async def prepare_workspace(self, installer: SkillInstaller, files: Mapping[str, str]) -> None:
        with self._recorder.pause_timeout():
            await self._workspace.create()
            try:
                installer.install()
                write_home_files(self._workspace, files)
            except OSError as error:
                raise EnvironmentFault(f"the agent's home folder could not be written: {error}") from None
            await self._workspace.start()

    def abort(self, error: Exception) -> None:
        """Ends the turn now. Otherwise the CLI might retry until the trial times out."""
        if not self._abort_error.done():
            self._abort_error.set_result(error)

    def raise_if_aborted(self) -> None:
        if self._abort_error.done():
            raise self._abort_error.result()

    async def run(
        self, argv: Sequence[str], variables: Mapping[str, str], prompt: str, output: OutputSink
    ) -> int:
        mask, errors = self._recorder.mask, OutputCapture(self._recorder.mask, 16 * 1024)
        env = self._workspace.environment()
        no_proxy = ",".join(filter(None, [env.get("no_proxy") or env.get("NO_PROXY"), "127.0.0.1"]))
        variables = {"no_proxy": no_proxy, "NO_PROXY": no_proxy, **variables}
        stdin = mask(prompt).encode()
        running = asyncio.ensure_future(self._workspace.run(argv, output, errors, variables, stdin))
        try:
            futures: list[asyncio.Future[Any]] = [running, self._abort_error]
            await asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED)
        finally:
            if running.cancel():
                await asyncio.wait([running])
        self.raise_if_aborted()
        self._stderr = errors.text()
        return running.result()

    def failure(self, summary: str, message: str | None = None) -> Exception:
        """Returns the provider's last error, or else an `AgentError` with the CLI's message."""
        detail = one_line(self._recorder.mask(message) if message else self._stderr[-400:], 400)
        return self.relay.last_failure or AgentError(f"{summary}: {detail}" if detail else summary)
