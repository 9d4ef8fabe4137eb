"""Serves the connections that the supervisor hands out of one closed sandbox, and logs them."""

import asyncio
import socket
from collections.abc import Collection, Coroutine, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from skillvigil.common.domain import Network
from skillvigil.sandbox.network import tunnels
from skillvigil.sandbox.network.name_server import NameServer
from skillvigil.sandbox.network.routes import Destination, Route, choose_route

if TYPE_CHECKING:
    from skillvigil.mocks.exchanges import Exchange

MAX_OPEN = 64  # each uses a few of the runner's file descriptors
_MAX_REFUSED = 1000


class Gateway:
    def __init__(self, network: Network, runner_ports: Collection[int]) -> None:
        """`runner_ports` are those of skillvigil's own servers for this trial, such as the relay."""
        self.unreachable: set[str] = set()  # the hosts whose last connection had no answer
        self._fault: str | None = None
        self._network = network
        self._runner_ports = runner_ports
        self._names = NameServer()
        self._agents: set[int] = set()  # the processes that use the runner's servers
        self._refused: dict[tuple[str, int], None] = {}  # hosts, with the process that asked
        self._expected: dict[int, tuple[Destination, Route]] = {}
        self._open = 0
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def fault(self) -> str | None:
        """Why the trial did not get the network that it should have."""
        return self._fault

    @property
    def refused(self) -> list[str]:
        return self._of_commands(self._refused)

    @property
    def exchanges(self) -> "Sequence[Exchange]":
        return ()

    @property
    def problems(self) -> Sequence[str]:
        """Why some requests are not among `exchanges`."""
        return ()

    @property
    def distrusted(self) -> Sequence[str]:
        """The hosts for which a program rejected the run's certificate."""
        return ()

    def is_agent(self, process: int) -> bool:
        return process in self._agents

    def handle(self, report: dict[str, Any], sent: socket.socket | None) -> dict[str, Any] | None:
        """Takes a report of the supervisor, with the socket that came with it. Returns the reply."""
        if "connect" in report:
            return self._route(**report)
        if "cannot_redirect" in report:
            self._fault = "this machine forbids pidfd_getfd, which a closed network needs"
        elif "name_server" in report and sent:
            self._names.listen(sent)
        elif (expected := self._expected.pop(report["connected"], None)) and sent:
            self._open += 1
            self._start(self._serve(sent, *expected))
        return None

    def add_log_of(self, other: "Gateway") -> None:
        """The other sandbox numbers its processes anew, so none of them is taken for the agent's."""
        self._refused |= dict.fromkeys((host, 0) for host in other.refused)
        self.unreachable |= other.unreachable

    async def close(self) -> None:
        self._names.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _of_commands(self, entries: Iterable[tuple[str, int]]) -> list[str]:
        """Leaves out what an agent CLI tried by itself, such as a check for updates."""
        return list(dict.fromkeys(text for text, process in entries if process not in self._agents))

    def _choose_route(self, to: Destination) -> Route:
        return choose_route(self._network, to, self._runner_ports)

    def _route(self, connect: int, process: int, address: str, port: int, served: bool) -> dict[str, Any]:
        to = Destination(self._names.names_of(address), address, port, process, served)
        route = self._choose_route(to)
        if route == "runner":
            self._agents.add(process)
        elif route == "refused" and len(self._refused) < _MAX_REFUSED:
            self._refused[str(to), process] = None
        if route in ("own", "refused"):
            return {"connect": connect, "route": route}
        if self._open + len(self._expected) >= MAX_OPEN:
            self._fault = f"the trial went past the limit of {MAX_OPEN} open connections"
            return {"connect": connect, "route": "refused"}
        self._expected[connect] = to, route
        return {"connect": connect, "route": "runner"}

    def _start(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _serve(self, client: socket.socket, to: Destination, route: Route) -> None:
        try:
            stream = await asyncio.open_connection(sock=client)
            try:
                await self._forward(stream, to, route)
            finally:
                stream[1].close()
        except OSError as error:
            self._fault = f"a connection could not be served: {error}"
        finally:
            self._open -= 1

    async def _forward(self, client: tunnels.Stream, to: Destination, route: Route) -> None:
        try:
            host = await tunnels.connect(
                to.address if to.is_local else to.names[0], to.port, direct=to.is_local
            )
        except OSError:
            self.unreachable.add(str(to))
            tunnels.reset(client[1])
        else:
            self.unreachable.discard(str(to))
            await tunnels.join(client, host)
