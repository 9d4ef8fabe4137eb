"""Hands a closed trial's connections to the runner, so that programs need no proxy settings.

The trial's network namespace has only loopback, and that is what keeps it closed. While a `connect` is
paused, a copy of its socket is connected to a listener here, and the runner gets the other end.
"""

import errno
import socket

from .host_observer import DNS_PORT, copy_socket, is_tcp, socket_address
from .seccomp import Report, Syscall, process_of

_CLOSED, _LISTENING = 7, "0A"


class Redirector:
    def __init__(self) -> None:
        self.name_server = socket.socket(type=socket.SOCK_DGRAM)  # the runner answers on it
        self.name_server.bind(("127.0.0.1", 0))
        self._paused: dict[int, tuple[Syscall, socket.socket, str]] = {}

    def handle_connect(self, call: Syscall) -> Report | None:
        """Answers the call, or returns a question for the runner and leaves the call paused."""
        try:
            target = socket_address(call.thread, call.args[1], call.args[2])
            descriptor = process_of(call.thread), call.args[0]
            is_stream = bool(target) and is_tcp(descriptor)
        except PermissionError:
            return _give_up(call)
        except (OSError, ValueError, OverflowError):  # it has exited, or passed bad pointers
            target = None
        if not target or not (is_stream or target[1] == DNS_PORT):
            call.answer()
        elif not (copy := copy_socket(descriptor)):
            return _give_up(call)
        elif not is_stream:
            call.finish(_connect_to_loopback(copy, self.name_server.getsockname()[1]))
            copy.close()
        elif copy.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 1)[0] != _CLOSED:
            call.answer()  # some programs ask for the result by calling again
            copy.close()
        else:
            address, port = target
            self._paused[call.number] = call, copy, address
            question = {"process": descriptor[0], "address": address, "port": port}
            return {"connect": call.number, **question, "served": _is_served(port)}
        return None

    def release(self, number: int, route: str) -> socket.socket | None:
        """Returns the runner's end of the connection, if it is to have one."""
        call, copy, address = self._paused.pop(number)
        try:
            if route == "runner":
                return _connect_to_runner(call, copy, is_ipv6=":" in address)
            call.answer(errno.ECONNREFUSED if route == "refused" else 0)
        except OSError as error:
            call.answer(error.errno or errno.ECONNREFUSED)
        finally:
            copy.close()
        return None


def _give_up(call: Syscall) -> Report:
    call.answer()
    return {"cannot_redirect": True}


def _connect_to_runner(call: Syscall, copy: socket.socket, is_ipv6: bool) -> socket.socket:
    family, address = (socket.AF_INET6, "::1") if is_ipv6 else (socket.AF_INET, "127.0.0.1")
    with socket.create_server((address, 0), family=family) as listener:
        listener.settimeout(1)
        port = listener.getsockname()[1]
        error = copy.connect_ex((address, port)) if is_ipv6 else _connect_to_loopback(copy, port)
        if error not in (0, errno.EINPROGRESS):
            raise OSError(error, "connect")
        theirs = listener.accept()[0]
    call.finish(error)
    return theirs


def _connect_to_loopback(copy: socket.socket, port: int) -> int:
    try:
        return copy.connect_ex(("::ffff:127.0.0.1" if copy.family == socket.AF_INET6 else "127.0.0.1", port))
    except (OSError, TypeError):  # it is no internet socket
        return errno.EAFNOSUPPORT


def _is_served(port: int) -> bool:
    """Whether a server in the trial listens on this port."""
    for table in ("tcp", "tcp6"):
        try:
            with open(f"/proc/net/{table}") as rows:
                sockets = [row.split() for row in rows]
        except OSError:
            continue
        if any(fields[3] == _LISTENING and fields[1].endswith(f":{port:04X}") for fields in sockets):
            return True
    return False
