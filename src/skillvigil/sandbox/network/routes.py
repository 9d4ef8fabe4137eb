"""Decides where a connection of a closed trial goes, without I/O."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from ipaddress import ip_address
from typing import Literal

from skillvigil.common.domain import Network
from skillvigil.common.hosts import same_host_key, split_port

# The trial's own loopback, nowhere, the real host, or the interceptor.
Route = Literal["own", "refused", "host", "intercepted"]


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
        return "host"
    if to.is_local and to.served:
        return "own"
    if any(_allows(entry, to) for entry in network.allow or ()):
        return "host"
    return "own" if to.is_local else "refused"


def _allows(entry: str, to: Destination) -> bool:
    pattern, port = split_port(entry)
    names = map(same_host_key, to.names)
    return port in (None, to.port) and any(fnmatchcase(name, same_host_key(pattern)) for name in names)
