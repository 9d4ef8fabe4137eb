"""Classifies a provider's HTTP error: retry, fail this request, or stop the run."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import partial

from skillvigil.common.text import one_line
from skillvigil.llm.types import ProviderError

_QUOTA_MARKERS = (
    *("insufficient_quota", "billing_hard_limit_reached", "exceeded your current quota"),
    "credit balance is too low",
)


def classify_error(model: str, status: int, body: str, headers: Mapping[str, str]) -> ProviderError:
    detail = body
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        detail = str(json.loads(body)["error"]["message"])
    suffix = f"(HTTP {status}): {one_line(detail, 300)}"
    refused = f"{model} refused the request {suffix}"
    error = partial(ProviderError, status=status, kind="quota" if "quota" in suffix else None)
    if status in (401, 403) or "API_KEY_INVALID" in body:  # Google answers an invalid key with 400
        return error(f"the key for {model} was rejected {suffix}", fatal=True, kind="bad-key")
    # Google reports a per-minute limit like an exhausted quota, with the wait time in the body.
    if status == 429 and "PerDay" not in body and (delay := re.search(r'"retryDelay": *"(\d{1,9})', body)):
        return error(refused, transient=True, retry_after=int(delay[1]) + 1)
    if status == 402 or any(marker in body for marker in _QUOTA_MARKERS):
        return error(f"the quota for {model} is spent {suffix}", fatal=True, kind="quota")
    if status == 404:
        return error(f"{model} was not found at this base URL {suffix}", fatal=True, kind="not-found")
    transient = status in (408, 409, 429) or status >= 500
    return error(refused, transient=transient, retry_after=_parse_retry_after(headers))


def _parse_retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None
