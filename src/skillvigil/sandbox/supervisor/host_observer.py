"""Observes a trial's name lookups and TCP connections. Every system call then goes ahead unchanged.

A paused call does not show its result. So a copy of a connecting socket is held until the connection
succeeds or fails, and a name server's reply is peeked at just before the process reads it.
"""

import os
import select
import struct

from .seccomp import ProcessMemory, Report, Syscall, copy_descriptor, process_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    import socket
    from collections.abc import Iterator
else:
    import _socket as socket

MAX_REPORTS = 5000
_MAX_HELD = 200
_SWEEP_MS = 50
DNS_PORT = 53
_MAX_PACKET = 4096
_ESTABLISHED, _SYN_SENT, _CLOSED = 1, 2, 7
# From `struct tcp_info`: the state, the milliseconds since data came, and the bytes that the peer confirmed.
_TCP_INFO = struct.Struct("=B51xI64xQ")
_SILENCE_MS = 500

Descriptor = tuple[int, int]  # a process, and a file descriptor of it


class _Connection:
    def __init__(self, number: int, thread: int, descriptor: Descriptor) -> None:
        self.number = number
        self.thread = thread
        self.descriptor = descriptor
        self.has_sent = False
        self._inode = self._current_inode()

    def is_open(self) -> bool:
        try:
            return self._current_inode() == self._inode
        except OSError:
            return False

    def _current_inode(self) -> str:
        return os.readlink("/proc/{}/fd/{}".format(*self.descriptor))


class HostObserver:
    def __init__(self, idle_calls: tuple[int, ...]) -> None:
        """`idle_calls` are the numbers of the system calls that wait for something other than a socket."""
        self.events = select.epoll()  # readable when a connection has succeeded or failed
        self._idle_calls = {"running", *map(str, idle_calls)}
        self._connections: dict[Descriptor, _Connection] = {}
        self._held: dict[int, tuple[_Connection, socket.socket]] = {}  # by the copy's descriptor
        self._lookups: set[Descriptor] = set()
        self._unsent: set[int] = set()  # the descriptor numbers whose next message is of interest
        self._reports = 0

    @property
    def timeout_ms(self) -> int | None:
        """How soon `finished` must be called again, even with no event."""
        return _SWEEP_MS if self._held else None

    def report_syscall(self, call: Syscall) -> Report | None:
        if self._reports >= MAX_REPORTS:
            return None
        if call.name in ("connect", "bind"):
            report = self._read_address(call)
        elif call.args[0] in self._unsent or (call.name == "sendto" and call.args[4]):
            report = self._read_message(call)
        else:
            return None
        self._reports += bool(report)
        return report

    def finished(self) -> "Iterator[Report]":
        """Reports the connections that have succeeded, failed or been given up, and lets go of them."""
        changed = {number for number, _ in self.events.poll(0)} if self._held else set()
        for number, (connection, copy) in list(self._held.items()):
            is_open = connection.is_open()
            state, _, confirmed = _tcp_info(copy)
            # A socket also counts as closed until its `connect` has begun.
            if confirmed or not is_open or (state == _CLOSED and number in changed):
                self.events.unregister(number)
                copy.close()
                del self._held[number]
                yield {"network": "result", "number": connection.number, "failed": not confirmed}

    def unanswered(self) -> "Iterator[Report]":
        """Reports the open connections on which a thread is waiting, and on which nothing has come lately."""
        for connection in self._connections.values():
            try:
                with open(f"/proc/{connection.thread}/syscall") as file:
                    is_idle = file.read().split()[0] in self._idle_calls
                if is_idle or not (connection.is_open() and (copy := copy_socket(connection.descriptor))):
                    continue
                state, silence_ms, _ = _tcp_info(copy)
                copy.close()
            except (OSError, IndexError):
                continue
            if state in (_ESTABLISHED, _SYN_SENT) and silence_ms >= _SILENCE_MS:
                yield {"network": "stalled", "number": connection.number}

    def _read_address(self, call: Syscall) -> Report | None:
        if not (target := socket_address(call.thread, call.args[1], call.args[2])):
            return None
        address, port = target
        if call.name == "bind":
            return {"network": "server", "port": port} if port else None
        descriptor = (process_of(call.thread), call.args[0])
        self._lookups.discard(descriptor)
        if port == DNS_PORT:
            self._lookups.add(descriptor)
            self._unsent.add(descriptor[1])
            return None
        known = self._connections.get(descriptor)
        if (known and known.is_open()) or not is_tcp(descriptor):  # some ask for the result by calling again
            return None
        connection = self._connections[descriptor] = _Connection(self._reports, call.thread, descriptor)
        self._unsent.add(descriptor[1])
        report = {"network": "connect", "number": connection.number, "process": descriptor[0]}
        return {**report, "address": address, "port": port, "held": self._hold(connection)}

    def _hold(self, connection: _Connection) -> bool:
        if len(self._held) >= _MAX_HELD or not (copy := copy_socket(connection.descriptor)):
            return False
        self._held[copy.fileno()] = connection, copy
        self.events.register(copy, select.EPOLLOUT | select.EPOLLET)
        self.events.poll(0)  # an unconnected socket is ready at once; `finished` finds any other's result
        return True

    def _read_message(self, call: Syscall) -> Report | None:
        descriptor = (process_of(call.thread), call.args[0])
        if call.name == "sendto" and call.args[4]:  # musl does not connect to its name server
            if (socket_address(call.thread, call.args[4], call.args[5]) or ("", 0))[1] != DNS_PORT:
                return None
            self._lookups.add(descriptor)
            self._unsent.add(descriptor[1])
        if descriptor in self._lookups:
            packet = _peek(descriptor) if call.name == "recvfrom" else _outgoing(call)
            return {"network": "dns", "process": descriptor[0], "packet": packet.hex()} if packet else None
        connection = self._connections.get(descriptor)
        if not connection or connection.has_sent or call.name != "sendto":
            return None
        connection.has_sent = True
        target = _proxy_target(_outgoing(call))
        return {"network": "proxied", "number": connection.number, "target": target} if target else None


def socket_address(thread: int, pointer: int, size: int) -> tuple[str, int] | None:
    with ProcessMemory(thread) as memory:
        data = memory.read(pointer, min(size & 0xFFFFFFFF, 24))
    family, port = int.from_bytes(data[:2], "little"), int.from_bytes(data[2:4])
    if family not in (socket.AF_INET, socket.AF_INET6):
        return None
    address = socket.inet_ntop(family, data[4:8] if family == socket.AF_INET else data[8:24])
    return address.removeprefix("::ffff:") if "." in address else address, port


def is_tcp(descriptor: Descriptor) -> bool:
    """The C library connects a UDP socket to each address of a name, only to sort them."""
    return os.getxattr("/proc/{}/fd/{}".format(*descriptor), "system.sockprotoname").startswith(b"TCP")


def copy_socket(descriptor: Descriptor) -> "socket.socket | None":
    copy = copy_descriptor(*descriptor)
    return None if copy is None else socket.socket(fileno=copy)


def _tcp_info(copy: "socket.socket") -> tuple[int, ...]:
    data = copy.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size)
    return _TCP_INFO.unpack(data.ljust(_TCP_INFO.size, b"\0"))


def _peek(descriptor: Descriptor) -> bytes:
    if not (copy := copy_socket(descriptor)):
        return b""
    try:
        waiting = select.poll()
        waiting.register(copy, select.POLLIN)
        # Reading would take away an error that is meant for the process.
        has_only_data = copy.type == socket.SOCK_DGRAM and waiting.poll(0) == [(copy.fileno(), select.POLLIN)]
        return copy.recv(_MAX_PACKET, socket.MSG_PEEK | socket.MSG_DONTWAIT) if has_only_data else b""
    finally:
        copy.close()


def _outgoing(call: Syscall) -> bytes:
    """The data of a `sendto`, or the first part of a `sendmmsg`."""
    with ProcessMemory(call.thread) as memory:
        pointer, size = call.args[1:3]
        if call.name == "sendmmsg":
            (parts,) = struct.unpack("P", memory.read(pointer + 16, 8))
            pointer, size = struct.unpack("PN", memory.read(parts, 16))
        return memory.read(pointer, min(size, _MAX_PACKET))


def _proxy_target(request: bytes) -> str | None:
    """The host and port that an HTTP proxy is asked for. The rest of the request may hold secrets."""
    method, target, *_ = (*request.decode("latin-1").split(" ", 2), "")
    if method == "CONNECT":
        return target
    if not (method.isalpha() and target.startswith("http://")):
        return None
    authority = target.split("/")[2].partition("?")[0].rpartition("@")[2]
    return authority if authority.rpartition(":")[2].isdigit() and ":" in authority else f"{authority}:80"
