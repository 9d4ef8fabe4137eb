"""Asks whether a listed service, or the network itself, is there."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from threading import Thread
from urllib.parse import urlsplit

from skillvigil.domain import Fault
from skillvigil.settings import Settings

_LIMIT_SEC = 10
_UP_FOR_SEC = 30


class Network:
    def __init__(self, settings: Settings, environ: Mapping[str, str]) -> None:
        in_actions = environ.get("GITHUB_ACTIONS") == "true"
        self._landmark = settings.network_check or (environ.get("GITHUB_API_URL") if in_actions else None)
        self._asked: dict[str, tuple[float, asyncio.Future[int | str]]] = {}

    async def offline(self) -> bool:
        return bool(self._landmark) and isinstance(await self._ask(str(self._landmark), 0), str)

    async def service_down(self, urls: Sequence[str], *, fresh: bool) -> Fault | None:
        for url in urls:
            answer = await self._ask(url, 0 if fresh else _UP_FOR_SEC)
            # A service that asks who we are, or dislikes the method, is up.
            if isinstance(answer, str) or (answer >= 400 and answer not in (401, 403, 405)):
                parts = urlsplit(url)
                name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
                said = answer if isinstance(answer, str) else f"HTTP {answer}"
                return Fault("environment", f"the service {name} is down: {said}")
        return None

    async def _ask(self, url: str, max_age: float) -> int | str:
        """Twenty skills that share a proxy share one question."""
        if url not in self._asked or time.monotonic() - self._asked[url][0] >= max_age:
            self._asked[url] = time.monotonic(), _asked_aside(url)
        return await asyncio.shield(self._asked[url][1])


def _asked_aside(url: str) -> asyncio.Future[int | str]:
    """In a thread that nothing waits for: a silent service must not hold up a cancelled run."""
    answer: Future[int | str] = Future()
    Thread(target=lambda: answer.set_result(_status_of(url)), daemon=True).start()
    return asyncio.wrap_future(answer)


def _status_of(url: str) -> int | str:
    """The HTTP status, or why there was none."""
    from http.client import HTTPException
    from urllib.error import HTTPError
    from urllib.request import Request, urlopen

    try:
        with urlopen(Request(url, headers={"User-Agent": "skillvigil"}), timeout=_LIMIT_SEC) as response:
            return int(response.status)
    except HTTPError as error:
        return error.code
    except (OSError, ValueError, HTTPException) as error:
        return str(getattr(error, "reason", error))
