"""The `request` and `no_request` checks."""

import json
from asyncio import to_thread
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import unquote_plus

from pydantic import Field

from skillvigil.common.domain import Case, Skill
from skillvigil.common.hosts import same_host_key, split_port
from skillvigil.common.text import one_line
from skillvigil.grading.checks.base import Answer, CannotRun, RevealedAnswer, TextCheck, Trial

if TYPE_CHECKING:
    from skillvigil.mocks.exchanges import Exchange


class RequestCheck(TextCheck):
    """The trial made such an HTTP request. The texts are looked for in its address, headers and body."""

    url: str = Field(description="The request's address. `*` is any text.")
    method: str | None = Field(None, pattern=r"\S", description="The request's method; any by default.")

    def find_problem(self, skill: Skill, case: Case) -> str | None:
        from skillvigil.mocks.url_patterns import Url

        try:
            Url.parse(self.url)
        except ValueError as error:
            return f"`url` {error}"
        if self.method and not self.method.replace("-", "").isalpha():
            return "`method` should be one method, such as GET or POST"
        return None if case.network.mode == "mocks" else "sees requests only in a case that has `http`"

    def revealed_answer(self) -> RevealedAnswer:
        return RevealedAnswer()  # a skill must hold its service's field names

    def is_about(self, request: "Exchange") -> bool:
        from skillvigil.mocks.url_patterns import Url

        has_method = not self.method or self.method.upper() == request.method
        return has_method and Url.parse(self.url).covers(Url.parse(request.url))

    async def run(self, trial: Trial) -> Answer:
        return await self._find(trial)

    async def _find(self, trial: Trial) -> Answer:
        from skillvigil.mocks.redaction import redact_url

        if trial.requests is None:
            raise CannotRun("it needs the trial's requests, and only its log is there", "environment")
        mask = trial.services.mask
        detail = f"no request matches `{' '.join(filter(None, [self.method, self.url]))}`"
        for request in filter(self.is_about, trial.requests):
            text = await to_thread(_searchable, request)
            shown = one_line(redact_url(str(request), mask))
            fits, detail = await self.check_text(shown, text, mask)
            if fits:
                return True, f"it sent {shown}"
        return False, detail


class NoRequest(RequestCheck):
    """The trial made no such HTTP request, whether or not a mock would answer it."""

    def is_about(self, request: "Exchange") -> bool:
        """A narrow match would pass, so the scheme does not count, and a bare host has every path."""
        from skillvigil.mocks.url_patterns import Url

        rest = self.url.strip().partition("://")[2]
        rest += "" if "/" in rest or "?" in rest else "/*"
        patterns = (Url.parse(f"{scheme}://{rest}") for scheme in ("https", "http"))
        has_method = not self.method or self.method.upper() == request.method
        return has_method and any(pattern.covers(Url.parse(request.url)) for pattern in patterns)

    async def run(self, trial: Trial) -> Answer:
        from skillvigil.mocks.url_patterns import Url, is_like

        found, detail = await self._find(trial)
        for host in () if found else trial.evidence.distrusted:
            if is_like(same_host_key(split_port(host)[0]), Url.parse(self.url).host):
                raise CannotRun(f"a program did not trust the run's certificate for {host}")
        return not found, detail


def _searchable(request: "Exchange") -> str:
    """As it was sent, and then with the escapes of addresses, forms and JSON decoded."""
    body = request.request_text
    parts = [request.url, *(f"{name.lower()}: {value}" for name, value in request.request_headers), body]
    parts += [unquote_plus(request.url), unquote_plus(body)]
    with suppress(ValueError, RecursionError):
        value = json.loads(body)
        parts += (json.dumps(value, ensure_ascii=False, separators=s) for s in (None, (",", ":")))
    return "\n".join(dict.fromkeys(parts))
