"""Classifies a provider's HTTP error: retry, fail this request, or stop the run."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import partial

from skillvigil.common.errors import ErrorKind
from skillvigil.common.text import one_line
from skillvigil.llm.types import ProviderError

_QUOTA_MARKERS = (
    *("insufficient_quota", "billing_hard_limit_reached", "exceeded your current quota"),
    "credit balance is too low",
)
# What was wrong with one request. Providers share no codes for these, and llama.cpp answers some with 500.
_CAUSES: dict[ErrorKind, tuple[tuple[int, ...], str]] = {
    "moderation": ((400, 403), r"moderation|flagged|guardrail|content[ _](policy|filter|management)"),
    "needs-responses": ((400, 404), r"\b(use|supported in) (the )?/?(v1/responses|responses api)"),
    "context": ((400, 413, 422), r"context[ _](length|size|window)|prompt is too long"),
    "pictures": ((400, 404, 422, 500), r"\b(images?|image_url|vision|multi-?modal)\b"),
    "json-mode": ((400, 404, 422, 500, 501), r"response_format|json_(schema|object)|structured.output"),
}


def classify_error(model: str, status: int, body: str, headers: Mapping[str, str]) -> ProviderError:
    suffix = f"(HTTP {status}): {one_line(_read_message(body), 300)}"
    refused = f"{model} refused the request {suffix}"
    error = partial(ProviderError, status=status, kind="quota" if "quota" in suffix else None)
    if status == 401 or "API_KEY_INVALID" in body:  # Google answers an invalid key with 400
        return error(f"the key for {model} was rejected {suffix}", fatal=True, kind="bad-key")
    # Google reports a per-minute limit like an exhausted quota, with the wait time in the body.
    if status == 429 and "PerDay" not in body and (delay := re.search(r'"retryDelay": *"(\d{1,9})', body)):
        return error(refused, transient=True, retry_after=int(delay[1]) + 1)
    if cause := _find_cause(model, status, body):
        return error(refused, kind=cause)
    if status == 402 or any(marker in body for marker in _QUOTA_MARKERS):
        return error(f"the quota for {model} is spent {suffix}", fatal=True, kind="quota")
    if status == 403:  # the key, or a firewall's objection to this one request
        return error(refused, kind="bad-key")
    if status in (404, 410):
        return error(f"{model} was not found at this base URL {suffix}", fatal=True, kind="not-found")
    transient = status in (408, 409, 429) or status >= 500
    return error(refused, transient=transient, retry_after=_parse_retry_after(headers))


def _read_message(body: str) -> str:
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        data = json.loads(body)
        error = (data[0] if isinstance(data, list) else data)["error"]  # Google wraps it in a list
        # OpenRouter's own message says only that the model's host failed.
        raw = (error.get("metadata") or {}).get("raw")
        return f"{error['message']}: {raw}" if raw else str(error["message"])
    return body


def _find_cause(model: str, status: int, body: str) -> ErrorKind | None:
    if body.lstrip().startswith("<"):  # a proxy's HTML page says nothing of the request
        return None
    codes = re.findall(r'"(?:code|param|type)": *"([\w.]{1,80})"', body[:4096])
    text = " ".join([_read_message(body)[:4096], *codes])
    # A model's own name may hold a word such as "vision".
    text = re.sub(rf"(?<!\w){re.escape(model)}(?!\w)", "", text)
    for kind, (statuses, words) in _CAUSES.items():
        if status in statuses and re.search(words, text, re.IGNORECASE):
            return kind
    return None


def _parse_retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None
