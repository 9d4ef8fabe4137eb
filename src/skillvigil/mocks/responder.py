"""Chooses the mock that answers each request of one trial."""

from dataclasses import replace
from datetime import date
from functools import cached_property

from skillvigil.common.domain import Mock, Network
from skillvigil.mocks.exchanges import Exchange
from skillvigil.mocks.url_patterns import Url, is_like
from skillvigil.mocks.variation import Changes, Fields, Variation, apply_changes, body_fields


class Responder:
    """Mocks for the same request answer in turn, and the last one then repeats."""

    def __init__(self, network: Network) -> None:
        self._mocks = network.mocks
        self._urls = [Url.parse(mock.url) for mock in network.mocks]
        self._bodies = [None if mock.request is None else body_fields(mock.request) for mock in network.mocks]
        self._recorded_on = network.recorded_on
        self._used: set[int] = set()

    @cached_property
    def variation(self) -> Variation:
        if not (day := self._recorded_on):
            return Variation()
        years = range(day.year - 1, max(day, date.today()).year + 2)
        return Variation(years, "\n".join(mock.body for mock in self._mocks if isinstance(mock.body, str)))

    def answer(self, request: Exchange) -> Mock | None:
        url = Url.parse(request.url)
        body = body_fields(request.request_text) if any(self._bodies) else []
        compared = ((n, self._compare(n, request, url, body)) for n in range(len(self._mocks)))
        if not (fits := {n: changes for n, changes in compared if changes is not None}):
            return None
        best = min(fits, key=lambda n: len(fits[n]))
        rivals = [n for n in fits if self._is_rival(n, best) and len(fits[n]) == len(fits[best])]
        chosen = next((n for n in rivals if n not in self._used), rivals[-1])
        self._used.add(chosen)
        mock = self._mocks[chosen]
        return (
            replace(mock, body=apply_changes(mock.body, fits[chosen])) if isinstance(mock.body, str) else mock
        )

    def _is_rival(self, number: int, best: int) -> bool:
        one, other = self._mocks[number], self._mocks[best]
        is_same = (one.url, one.method, one.request) == (other.url, other.method, other.request)
        return is_same or bool(self._recorded_on)

    def _compare(self, number: int, request: Exchange, url: Url, body: Fields) -> Changes | None:
        pattern, wanted = self._urls[number], self._bodies[number]
        mock = self._mocks[number]
        if mock.method not in (None, request.method) or not pattern.covers_origin(url):
            return None
        if self._recorded_on:
            in_url = self.variation.compare(_url_fields(pattern), _url_fields(url))
        else:
            in_url = [] if pattern.covers(url) else None
        if in_url is None or wanted is None or is_like(request.request_text, mock.request or ""):
            return in_url
        in_body = self.variation.compare(wanted, body)
        return None if in_body is None else in_url + in_body


def _url_fields(url: Url) -> Fields:
    return [("/", url.path), *sorted(url.query)]
