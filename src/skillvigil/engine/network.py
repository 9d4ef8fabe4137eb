"""Checks whether the network and a skill's listed services are reachable."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from threading import Thread
from urllib.parse import urlsplit

from skillvigil.common.domain import Fault
from skillvigil.settings import Settings

_TIMEOUT_SEC = 10
_CACHE_SEC = 30


class NetworkChecker:
    def __init__(self, settings: Settings, environ: Mapping[str, str]) -> None:
        in_actions = environ.get("GITHUB_ACTIONS") == "true"
        self._check_url = settings.network_check or (environ.get("GITHUB_API_URL") if in_actions else None)
        self._cache: dict[str, tuple[float, asyncio.Future[int | str]]] = {}

    async def is_offline(self) -> bool:
        return isinstance(await self._get_status(self._check_url, 0), str) if self._check_url else False

    async def find_outage(self, urls: Sequence[str], *, fresh: bool) -> Fault | None:
        for url in urls:
            answer = await self._get_status(url, 0 if fresh else _CACHE_SEC)
            # A service that demands authentication or rejects the method is still up.
            if isinstance(answer, str) or (answer >= 400 and answer not in (401, 403, 405)):
                parts = urlsplit(url)
                name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
                detail = answer if isinstance(answer, str) else f"HTTP {answer}"
                return Fault("environment", f"the service {name} is down: {detail}")
        return None

    async def _get_status(self, url: str, max_age: float) -> int | str:
        """Caches the result, so that skills that share a service share one request."""
        if url not in self._cache or time.monotonic() - self._cache[url][0] >= max_age:
            self._cache[url] = time.monotonic(), _fetch_in_thread(url)
        return await asyncio.shield(self._cache[url][1])


def _fetch_in_thread(url: str) -> asyncio.Future[int | str]:
    """Uses a daemon thread, so that an unresponsive service cannot delay a cancelled run."""
    answer: Future[int | str] = Future()
    Thread(target=lambda: answer.set_result(_fetch_status(url)), daemon=True).start()
    return asyncio.wrap_future(answer)


def _fetch_status(url: str) -> int | str:
    """Returns the HTTP status, or an error message if there was no response."""
    from http.client import HTTPException
    from urllib.error import HTTPError
    from urllib.request import Request, urlopen

    try:
        with urlopen(Request(url, headers={"User-Agent": "skillvigil"}), timeout=_TIMEOUT_SEC) as response:
            return int(response.status)
    except HTTPError as error:
        return error.code
    except (OSError, ValueError, HTTPException) as error:
        return str(getattr(error, "reason", error))
