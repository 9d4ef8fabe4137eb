"""The gateway of a trial with mocks, or of one that is recorded. Its connections go through mitmproxy."""

import asyncio
from collections.abc import Collection
from functools import partial

from skillvigil.common.domain import Network
from skillvigil.mocks.exchanges import Exchange
from skillvigil.mocks.url_patterns import Url
from skillvigil.sandbox.network import tunnels
from skillvigil.sandbox.network.exchange_log import ExchangeLog
from skillvigil.sandbox.network.gateway import Gateway
from skillvigil.sandbox.network.interceptor import Interceptor
from skillvigil.sandbox.network.routes import Destination, Route, choose_intercepted_route

_DRAIN_TIMEOUT = 2


class InterceptingGateway(Gateway):
    def __init__(self, network: Network, runner_ports: Collection[int], interceptor: Interceptor) -> None:
        super().__init__(network, runner_ports)
        self._interceptor = interceptor
        self._log = ExchangeLog(network)
        self._intercepted: dict[tuple[str, int], None] = {}
        urls = map(Url.parse, (*(mock.url for mock in network.mocks), *network.watched))
        self._mocked_origins = {(url.host, url.port) for url in urls}

    @property
    def fault(self) -> str | None:
        return "mitmproxy ended in the middle of the run" if self._interceptor.has_ended else super().fault

    @property
    def exchanges(self) -> list[Exchange]:
        return self._log.exchanges

    @property
    def problems(self) -> list[str]:
        return self._of_commands(self._log.problems)

    @property
    def distrusted(self) -> list[str]:
        return self._of_commands(self._log.distrusted)

    @property
    def refused(self) -> list[str]:
        """Includes the connections that spoke another protocol, for which there are no mocks."""
        unheard = (entry for entry in self._intercepted if entry not in self._log.heard)
        return [*super().refused, *self._of_commands(unheard)]

    def add_log_of(self, other: Gateway) -> None:
        super().add_log_of(other)
        self._log.add_others(other.exchanges, other.problems, other.distrusted)

    async def close(self) -> None:
        if self._tasks:  # a request that was sent just before the end still counts
            await asyncio.wait(self._tasks, timeout=_DRAIN_TIMEOUT)
        await super().close()

    def _choose_route(self, to: Destination) -> Route:
        return choose_intercepted_route(self._network, to, super()._choose_route(to), self._mocked_origins)

    async def _forward(self, client: tunnels.Stream, to: Destination, route: Route) -> None:
        if route != "intercepted":
            return await super()._forward(client, to, route)

        def pass_on(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            if self._network.is_mocked:
                tunnels.reset(writer)
            else:
                self._start(self._forward((reader, writer), to, "host")).add_done_callback(
                    lambda _: writer.close()
                )

        if self._network.is_mocked:
            self._intercepted[str(to), to.process] = None
        server = await asyncio.start_server(pass_on, "127.0.0.1", 0)
        try:
            port = server.sockets[0].getsockname()[1]
            await tunnels.join(
                client, await self._interceptor.open_tunnel(port, partial(self._log.handle, to))
            )
        except OSError:
            tunnels.reset(client[1])
        finally:
            server.close()
        return None
