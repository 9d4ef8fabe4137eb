"""Each provider API's paths, key header, simplest request and token counts."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from skillvigil.common.domain import Usage
from skillvigil.llm.strict_schema import object_schema
from skillvigil.llm.token_counts import parse_usage

# With a tool, a health check learns whether the model needs the Responses API for tools.
_CHAT_TOOL = {
    "type": "function",
    "function": {
        "name": "note",
        "description": "Keep a note.",
        "parameters": object_schema(text={"type": "string"}),
    },
}
_MAX_EVENT_BYTES = 16 * 1024**2
_ERROR_EVENT = re.compile(rb'(data: ?)?\{\s*"(error"\s*:\s*[{"]|type"\s*:\s*"(error|response\.failed)")')
_counts = attrgetter("input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens")

# The relay forwards only these paths, so a trial cannot reach files, fine-tuning or the account.
GENERATE_PATHS = re.compile(
    r"(/v1\w*)?/(responses(/compact)?|chat/completions|messages|models/[\w.@-]+:(streamG|g)enerateContent)"
)
COUNT_PATHS = re.compile(r"(/v1\w*)?/(messages/count_tokens|models/[\w.@-]+:countTokens)")


@dataclass(frozen=True, slots=True)
class ProviderApi:
    key_header: str
    request: Callable[[str, str], tuple[str, dict[str, Any]]]  # model and prompt -> path and body
    adds_version: bool = False  # its clients add `/v1` themselves

    def root(self, base_url: str) -> str:
        """Strips `/v1` where the client adds it, so that one gateway URL works for every API."""
        return re.sub(r"/v1(beta)?/?(?=$|\?)", "", base_url) if self.adds_version else base_url


def _user_message(prompt: str) -> list[dict[str, str]]:
    return [{"role": "user", "content": prompt}]


RESPONSES = ProviderApi(
    "authorization",
    lambda model, prompt: ("/responses", {"model": model, "input": _user_message(prompt), "store": False}),
)
CHAT = ProviderApi(
    "authorization",
    lambda model, prompt: (
        "/chat/completions",
        {"model": model, "messages": _user_message(prompt), "tools": [_CHAT_TOOL]},
    ),
)
ANTHROPIC = ProviderApi(
    "x-api-key",
    lambda model, prompt: (
        "/v1/messages",
        {"model": model, "max_tokens": 16, "messages": _user_message(prompt)},
    ),
    adds_version=True,
)
GEMINI = ProviderApi(
    "x-goog-api-key",
    lambda model, prompt: (
        f"/v1beta/models/{model}:generateContent",
        {"contents": [{"role": "user", "parts": [{"text": prompt}]}]},
    ),
    adds_version=True,
)


def requested_model(target: str, body: bytes) -> str | None:
    """A CLI resolves aliases, and asks other models for its subagents and small tasks."""
    if in_path := re.search(r"/models/([^/:]+):", target):
        return in_path[1]
    with suppress(ValueError, AttributeError, RecursionError):
        if isinstance(model := json.loads(body).get("model"), str):
            return model[:200]
    return None


class TokenCounter:
    def __init__(self, streamed: bool) -> None:
        self._streamed = streamed
        self._buffer = bytearray()
        self._usage = Usage()
        self.saw_error = False  # such a reply may have no counts

    def feed(self, data: bytes) -> None:
        self._buffer += data
        if self._streamed and b"\n" in data:
            *lines, self._buffer = self._buffer.split(b"\n")
            for line in lines:
                self._read(line)
        if len(self._buffer) > _MAX_EVENT_BYTES:
            self._buffer.clear()

    def total(self) -> Usage:
        self._read(self._buffer)
        return self._usage

    def _read(self, line: bytearray) -> None:
        self.saw_error |= bool(_ERROR_EVENT.match(line))
        if b'"usage' not in line:
            return
        with suppress(ValueError, AttributeError, OverflowError, RecursionError):
            event = json.loads(line.removeprefix(b"data:"))
            holder = event.get("response") or event.get("message") or event
            seen = parse_usage(holder.get("usage") or holder.get("usageMetadata"))
            # A stream reports running totals.
            self._usage = Usage(*map(max, _counts(seen), _counts(self._usage)))
