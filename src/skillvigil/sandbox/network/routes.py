"""Decides where a connection of a closed trial goes, without I/O."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Literal

from skillvigil.common.domain import Network
from skillvigil.common.hosts import is_allowed, same_host_key

# The trial's own loopback, nowhere, one of the runner's servers, the real host, or the interceptor.
Route = Literal["own", "refused", "runner", "host", "intercepted"]


@dataclass(frozen=True, slots=True)
class Destination:
    names: Sequence[str]  # of the address, the likeliest first
    address: str
    port: int
    process: int
    served: bool  # a server in the trial listens on the port

    @property
    def is_local(self) -> bool:
        return ip_address(self.address).is_loopback or ip_address(self.address).is_unspecified

    def __str__(self) -> str:
        return f"{self.names[0]}:{self.port}"


def choose_route(network: Network, to: Destination, runner_ports: Collection[int]) -> Route:
    if to.address == "127.0.0.1" and to.port in runner_ports:
        return "runner"
    if to.is_local and to.served:
        return "own"
    if network.allow is None or is_allowed(network.allow, to.names, to.port):
        return "host"
    return "own" if to.is_local else "refused"


def choose_intercepted_route(
    network: Network, to: Destination, live: Route, mocked: Collection[tuple[str, int | None]]
) -> Route:
    """`live` is the route without interception. `mocked` holds the hosts and ports that the case names."""
    if live == "runner" or not network.is_mocked:
        return "intercepted" if live == "host" else live
    origins = ((same_host_key(name), port) for name in to.names for port in (to.port, None))
    return "intercepted" if not to.is_local or any(origin in mocked for origin in origins) else "own"
