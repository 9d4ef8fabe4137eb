"""The HTTP services that the skills call, each host on a loopback port of its own."""

import json
import select
import socket
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from world import BLIP_RATE, SHARED_HOST, World

KEY = "a-key-for-the-prices"
_GONE = ("endpoint gone", "dismissed", "unreadable", "case renamed")


class Services:
    def __init__(self, world: World, blip_sec: float) -> None:
        self._world = world
        self._blip_sec = blip_sec
        self._first_request: dict[tuple[int, str], float] = {}
        self.requests: Counter[tuple[int, str]] = Counter()  # by day and skill
        self.first_was_right: set[tuple[int, str]] = set()
        # These keep the ports for the whole simulation. A port with no listener refuses connections.
        self._ports = {host: _bind(0) for host in sorted(set(map(world.host_of, world.skills)))}

    def url(self, skill: str) -> str:
        return f"http://127.0.0.1:{self._ports[self._world.host_of(skill)].getsockname()[1]}/{skill}"

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Serves one day."""
        world = self._world
        dead = {skill for skill in world.skills if world.trouble(skill) == "host dead"}
        alive = [] if world.is_down("network") else [host for host in self._ports if host not in dead]
        with ExitStack() as stack:
            listeners = [stack.enter_context(_bind(self._ports[host].getsockname()[1])) for host in alive]
            for listener in listeners:
                listener.listen(64)
            stop, stopped = map(stack.enter_context, socket.socketpair())
            thread = threading.Thread(target=self._serve, args=(listeners, stopped))
            thread.start()
            stack.callback(thread.join)
            stack.callback(stop.close)
            yield

    def _serve(self, listeners: list[socket.socket], stopped: socket.socket) -> None:
        while stopped not in (ready := select.select([*listeners, stopped], [], [])[0]):
            with suppress(OSError, IndexError), ready[0].accept()[0] as client:
                status, body = self._answer(client.recv(4096).decode().split()[1])
                text = json.dumps(body)
                client.sendall(f"HTTP/1.1 {status} .\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode())

    def _answer(self, path: str) -> tuple[int, object]:
        world, (skill, _, query) = self._world, path[1:].partition("?")
        today, trouble, role = (world.day, skill), world.trouble(skill), world.roles.get(skill, "")
        self.requests[today] += 1
        waited = time.monotonic() - self._first_request.setdefault(today, time.monotonic())
        is_blip = world.chance("blip", *today).random() < BLIP_RATE and waited < self._blip_sec
        if is_blip or (world.host_of(skill) == SHARED_HOST and world.is_down("shared host")):
            return 503, {}
        if trouble == "host answers 500":
            return 500, {}
        if trouble == "key demanded" or ("key lost" in role and f"key={KEY}" not in query):
            return 401, {}
        if trouble == "flapping":  # with another symptom each time
            return (404 if world.day % 4 < 2 else 401), {}
        if trouble in _GONE or not query.startswith("city=seoul&"):
            return (404 if trouble in _GONE else 400), {}
        data = world.chance("data", *today)
        is_wrong = (
            trouble == "wrong 4 times in 5" and world.chance(*today, self.requests[today]).random() < 0.8
        )
        if self.requests[today] == 1 and not is_wrong:
            self.first_was_right.add(today)
        city, price = "busan" if is_wrong else "seoul", "cost" if trouble == "field renamed" else "price"
        rows = [{"name": f"{city}-{data.randrange(999)}", price: data.randrange(5, 500)} for _ in range(4)]
        if trouble == "error reply":
            return 200, {"status": "error", "message": "Invalid API key"}
        if role == "error reply":
            return 200, {"status": "ok", "message": "{name} costs {price}".format(**rows[0])}
        return 200, {"rows": [] if trouble == "empty result" else rows[: data.randint(1, 4)]}


def _bind(port: int) -> socket.socket:
    server = socket.socket()
    server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    server.bind(("127.0.0.1", port))
    return server
