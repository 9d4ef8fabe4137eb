"""Logs the HTTP requests of one sandbox, and answers them from its mocks."""

import re
from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import replace

from skillvigil.common.domain import Headers, Mock, Network
from skillvigil.common.text import replace_surrogates
from skillvigil.mocks.exchanges import MAX_BODY, TOO_LARGE, Exchange, encode_body
from skillvigil.mocks.responder import Responder
from skillvigil.mocks.url_patterns import format_url
from skillvigil.sandbox.network.interceptor import Message
from skillvigil.sandbox.network.routes import Destination

MAX_REQUESTS = 1000
_MAX_KEPT = 128 * 1024**2
_HOST = re.compile(r"[a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63})*\.?|[0-9a-f]*:[0-9a-f]*:[0-9a-f:]*")


class ExchangeLog:
    def __init__(self, network: Network) -> None:
        self.problems: dict[tuple[str, int], None] = {}  # why requests are missing, with their process
        self.distrusted: dict[tuple[str, int], None] = {}  # the hosts whose certificate a process rejected
        self.heard: set[tuple[str, int]] = set()  # the hosts that got HTTP or TLS, with the process
        self._responder = Responder(network) if network.is_mocked else None
        self._by_flow: dict[str, Exchange] = {}
        self._kept = 0

    @property
    def exchanges(self) -> list[Exchange]:
        return list(self._by_flow.values())

    def add_others(
        self, exchanges: Sequence[Exchange], problems: Sequence[str], distrusted: Sequence[str]
    ) -> None:
        """Adds what another sandbox of the trial did. Its processes have other numbers, so none is kept."""
        self._by_flow |= {f"other {id(one)}": replace(one, process=0) for one in exchanges}
        self.problems |= dict.fromkeys((text, 0) for text in problems)
        self.distrusted |= dict.fromkeys((host, 0) for host in distrusted)

    def handle(self, to: Destination, message: Message) -> Message:
        if (event := message["event"]) == "connect":
            return {"host": to.names[0].strip("[]")}
        self.heard.add((str(to), to.process))
        if event == "distrust":
            self.distrusted[str(to), to.process] = None
            return {}
        exchange = self._by_flow.get(message["flow"])
        if not exchange and event != "response":
            exchange = self._add_request(to, message)
        if not exchange:
            return self._refuse("the trial is past its limit of requests") if self._responder else {}
        if event == "request":
            return self._answer(exchange) if self._responder else {}
        if event == "response":
            exchange.status, exchange.headers = message["status"], _read_headers(message)
            exchange.body = self._keep(exchange, message)
        elif "body_size_limit" in message["error"]:  # mitmproxy tells this error by its text alone
            self._note_too_large(exchange)
        else:
            exchange.error = replace_surrogates(message["error"])
        return {}

    def _add_request(self, to: Destination, message: Message) -> Exchange | None:
        if len(self._by_flow) >= MAX_REQUESTS or self._kept > _MAX_KEPT:
            limits = f"{MAX_REQUESTS:,} requests or {_MAX_KEPT >> 20} MiB"
            self.problems[f"the trial is past the limit of {limits}", to.process] = None
            return None
        named = (message["host"] or "").lower()
        host = named if _HOST.fullmatch(named) else to.names[0]
        target = replace_surrogates(message["target"])
        scheme = "https" if message["scheme"] == "https" else "http"
        url = format_url(scheme, host, to.port, target if target.startswith("/") else f"/{target}")
        exchange = Exchange(
            replace_surrogates(message["method"]), url, _read_headers(message), process=to.process
        )
        exchange.request_body = self._keep(exchange, message)
        self._by_flow[message["flow"]] = exchange
        return exchange

    def _keep(self, exchange: Exchange, message: Message) -> bytes:
        if len(body := b64decode(message["body"])) > MAX_BODY:
            self._note_too_large(exchange)
            return b""
        self._kept += len(body)
        return body

    def _note_too_large(self, exchange: Exchange) -> None:
        exchange.error = TOO_LARGE
        self.problems[
            f"{TOO_LARGE}: {exchange.method} {exchange.url.partition('?')[0]}", exchange.process
        ] = None

    def _answer(self, exchange: Exchange) -> Message:
        assert self._responder
        try:
            mock = self._responder.answer(exchange)
            reply = mock and _reply(mock, exchange.method)
        except OSError as error:
            self.problems[f"a mock's file cannot be read: {error.strerror}", exchange.process] = None
            reply = None
        exchange.status = reply["status"] if reply else None
        return reply or self._refuse("no mock answers this request")

    def _refuse(self, reason: str) -> Message:
        return _reply(Mock("", status=501, body=f"skillvigil: {reason}\n"), "GET")


def _reply(mock: Mock, method: str) -> Message:
    body = b"" if method == "HEAD" or mock.status in (204, 304) else encode_body(mock)
    return {"status": mock.status, "headers": mock.headers, "body": b64encode(body).decode()}


def _read_headers(message: Message) -> Headers:
    return tuple((replace_surrogates(name), replace_surrogates(value)) for name, value in message["headers"])
