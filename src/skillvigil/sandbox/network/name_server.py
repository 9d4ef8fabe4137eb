"""Answers a closed trial's name lookups with made-up addresses, which later tell the name it asked for."""

import asyncio
import re
import socket
from contextlib import suppress
from ipaddress import ip_network
from itertools import chain

from skillvigil.sandbox.dns_packets import build_reply, parse_lookup
from skillvigil.sandbox.host_log import read_hosts_file

# The first range is retired but counts as public, since some skills refuse to call a private address.
_RANGES = ("192.88.99.0/24", "198.18.0.0/20")
_NAME = re.compile(r"[a-z0-9_.-]{1,253}")


class NameServer:
    def __init__(self) -> None:
        self._unused = map(str, chain.from_iterable(ip_network(block).hosts() for block in _RANGES))
        self._addresses: dict[str, str] = {}
        self._names: dict[str, str] = {}
        self._socket: socket.socket | None = None

    def listen(self, listener: socket.socket) -> None:
        self._socket = listener
        listener.setblocking(False)
        asyncio.get_running_loop().add_reader(listener, self._answer, listener)

    def close(self) -> None:
        if self._socket:
            asyncio.get_running_loop().remove_reader(self._socket)
            self._socket.close()

    def names_of(self, address: str) -> list[str]:
        """The names by which a program may have come to this address. The likeliest comes first."""
        if address in self._names:
            return [self._names[address]]
        return [*read_hosts_file().get(address, ()), f"[{address}]" if ":" in address else address]

    def _answer(self, listener: socket.socket) -> None:
        with suppress(OSError):
            question, client = listener.recvfrom(512)
            lookup = parse_lookup(question)
            if reply := build_reply(question, self._address_of(lookup.name.lower()) if lookup else None):
                listener.sendto(reply, client)

    def _address_of(self, name: str) -> str | None:
        if name not in self._addresses and _NAME.fullmatch(name) and (address := next(self._unused, None)):
            self._addresses[name], self._names[address] = address, name
        return self._addresses.get(name)
