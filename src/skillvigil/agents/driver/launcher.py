"""Runs a program that talks to its provider through a relay of its own."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

from skillvigil.agents.base import AgentError
from skillvigil.agents.driver.shelf import Shelf, write_home
from skillvigil.agents.recorder import Recorder
from skillvigil.agents.relay.server import Relay
from skillvigil.agents.relay.upstream import Upstream
from skillvigil.errors import EnvironmentFault
from skillvigil.sandbox.capture import Capture
from skillvigil.sandbox.processes import Sink
from skillvigil.sandbox.workspace import Workspace
from skillvigil.text import one_line


class Launcher:
    def __init__(
        self, workspace: Workspace, recorder: Recorder, upstream: Upstream, model: str, role: str
    ) -> None:
        self.relay = Relay(upstream, model, role, self.give_up)
        self._workspace = workspace
        self._recorder = recorder
        self._trouble: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        self._complaints = ""

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        try:
            async with self.relay.listening():
                yield
        finally:
            self._recorder.usage += self.relay.usage

    async def furnish(self, shelf: Shelf, files: Mapping[str, str]) -> None:
        with self._recorder.off_the_clock():
            await self._workspace.make()
            try:
                shelf.install()
                write_home(self._workspace, files)
            except OSError as error:
                raise EnvironmentFault(f"the agent's home folder could not be written: {error}") from None
            await self._workspace.start()

    def give_up(self, error: Exception) -> None:
        """Ends the turn now. A CLI left to itself may go on trying until the trial times out."""
        if not self._trouble.done():
            self._trouble.set_result(error)

    def raise_trouble(self) -> None:
        if self._trouble.done():
            raise self._trouble.result()

    async def run(self, argv: Sequence[str], variables: Mapping[str, str], prompt: str, output: Sink) -> int:
        mask, errors = self._recorder.mask, Capture(self._recorder.mask, 16 * 1024)
        inherited = self._workspace.environment()
        direct = ",".join(filter(None, [inherited.get("no_proxy") or inherited.get("NO_PROXY"), "127.0.0.1"]))
        variables = {"no_proxy": direct, "NO_PROXY": direct, **variables}
        running = asyncio.ensure_future(
            self._workspace.run(argv, output, errors, variables, mask(prompt).encode())
        )
        try:
            either: list[asyncio.Future[Any]] = [running, self._trouble]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            if running.cancel():
                await asyncio.wait([running])
        self.raise_trouble()
        self._complaints = errors.text()
        return running.result()

    def failure(self, what: str, said: str | None = None) -> Exception:
        """If the provider's last answer was a refusal, that is the cause."""
        detail = one_line(self._recorder.mask(said) if said else self._complaints[-400:], 400)
        return self.relay.last_failure or AgentError(f"{what}: {detail}" if detail else what)
