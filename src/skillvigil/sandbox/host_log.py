"""Collects the supervisor's reports of the hosts that a trial contacted."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from skillvigil.sandbox.dns_packets import parse_lookup

NO_COMMAND = -1  # stands for the command of an MCP server
_LOCALHOST = ("127.0.0.1", "::1")


@dataclass(slots=True)
class HostAttempt:
    host: str  # with its port, except for a lookup
    failed: bool | None  # None if the result could not be observed
    command: int  # how many commands had ended by then
    process: int
    local_port: int | None = None  # set if the address is this machine's
    is_lookup: bool = False
    stalled: bool = False  # its command was still waiting for it when the trial timed out


class HostLog:
    def __init__(self, commands_so_far: Callable[[], int]) -> None:
        self.relay: str | None = None  # the address at which an agent's program reaches its model
        self.others: list[HostLog] = []  # of the MCP servers
        self._commands_so_far = commands_so_far
        self._attempts: list[HostAttempt] = []
        self._connections: dict[int, HostAttempt] = {}  # by the supervisor's number
        self._lookups: dict[int, dict[str, HostAttempt]] = {}  # by process and name, the latest last
        self._names: dict[tuple[int | None, str], str] = {}  # by process and address
        self._served_ports: set[int] = set()

    @property
    def has_connections(self) -> bool:
        return bool(self._connections)

    def add(self, report: dict[str, Any]) -> None:
        match report.pop("network"):
            case "connect":
                self._add_connection(**report)
            case "result":
                self._connections[report["number"]].failed = report["failed"]
            case "stalled":
                attempt = self._connections[report["number"]]
                attempt.failed = attempt.stalled = True
            case "proxied":
                attempt = self._connections[report["number"]]
                attempt.host, attempt.local_port = report["target"], None
            case "dns":
                self._add_lookup(report["process"], bytes.fromhex(report["packet"]))
            case "server":
                self._served_ports.add(report["port"])

    def add_remote_server(self, host: str, failed: bool) -> None:
        """The runner connects to a remote MCP server on the trial's behalf."""
        self._attempts.append(HostAttempt(host, failed, NO_COMMAND, 0))

    def attempts(self) -> Iterator[HostAttempt]:
        """Leaves out the agent's own program, the servers that the trial started, and successful lookups."""
        for other in self.others:
            yield from other.attempts()
        agents = {attempt.process for attempt in self._attempts if attempt.host == self.relay}
        hosts = {attempt.host for attempt in self._attempts}
        for attempt in self._attempts:
            if attempt.process in agents or attempt.local_port in self._served_ports:
                continue
            if attempt.is_lookup and (not attempt.failed or self._is_search_step(attempt)):
                continue
            ipv4 = attempt.host.replace("[::1]:", "127.0.0.1:")  # `localhost` has both addresses
            yield replace(attempt, host=ipv4) if ipv4 in hosts else attempt

    def _add_connection(self, number: int, process: int, address: str, port: int, held: bool) -> None:
        name = self._names.get((process, address)) or self._take_unanswered_lookup(process, address, held)
        name = (
            name or self._names.get((None, address)) or next(iter(read_hosts_file().get(address, ())), None)
        )
        host = f"{name or (f'[{address}]' if ':' in address else address)}:{port}"
        is_local = ip_address(address).is_loopback or ip_address(address).is_unspecified
        # A connection whose result never comes had no answer.
        attempt = HostAttempt(
            host, held or None, self._commands_so_far(), process, port if is_local else None
        )
        self._connections[number] = attempt
        self._attempts.append(attempt)

    def _take_unanswered_lookup(self, process: int, address: str, replies_are_seen: bool) -> str | None:
        """Where replies cannot be read, a new address is taken to be that of the last name asked for."""
        lookup = next(reversed(self._lookups.get(process, {}).values()), None)
        if replies_are_seen or not (lookup and lookup.failed):
            return None
        lookup.failed = False
        self._names[process, address] = lookup.host
        return lookup.host

    def _add_lookup(self, process: int, packet: bytes) -> None:
        if not (lookup := parse_lookup(packet)):
            return
        by_name = self._lookups.setdefault(process, {})
        if not (attempt := by_name.pop(lookup.name, None)):
            attempt = HostAttempt(lookup.name, True, self._commands_so_far(), process, is_lookup=True)
            self._attempts.append(attempt)
        by_name[lookup.name] = attempt
        for address in lookup.addresses or ():
            attempt.failed = False
            self._names[process, address] = self._names[None, address] = lookup.name

    def _is_search_step(self, lookup: HostAttempt) -> bool:
        """The resolver also tries a name with each `search` domain of resolv.conf added."""
        return any(
            lookup.host.startswith(f"{name}.") or (name.startswith(f"{lookup.host}.") and not other.failed)
            for name, other in self._lookups[lookup.process].items()
        )


@cache
def read_hosts_file() -> dict[str, list[str]]:
    """The names of each address but loopback's."""
    names: dict[str, list[str]] = {}
    with suppress(OSError):
        for line in Path("/etc/hosts").read_text(errors="replace").splitlines():
            words = line.partition("#")[0].split()
            if len(words) > 1 and words[0] not in _LOCALHOST:
                names.setdefault(words[0], []).extend(words[1:])
    return names
