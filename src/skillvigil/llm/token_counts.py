"""Reads the token counts of a reply, under the names that each provider and agent CLI gives them."""

from collections.abc import Mapping
from typing import Any

from skillvigil.common.domain import Usage

_ANTHROPIC_CACHE = ("cache_read_input_tokens", "cache_creation_input_tokens")
_CACHED = (
    *("cached_tokens", "cache_read_input_tokens", "cachedContentTokenCount"),
    *("prompt_cache_hit_tokens", "cached_input_tokens", "cached"),  # DeepSeek, codex and gemini
)
_CACHE_WRITE = ("cache_write_tokens", "cache_creation_input_tokens", "cache_write_input_tokens")


def parse_usage(counts: Mapping[str, Any]) -> Usage:
    """Cached tokens count as input, and reasoning as output. A gateway may give a count under two names."""
    details = counts.get("prompt_tokens_details") or counts.get("input_tokens_details")
    named = {**counts, **details} if isinstance(details, dict) else counts
    found = {name: int(value) for name, value in named.items() if _is_count(value)}

    def total(*names: str) -> int:
        return sum(found.get(name, 0) for name in names)

    if read := total("prompt_tokens"):
        # xAI and Gemini's Chat Completions count reasoning only in the total.
        written = max(total("completion_tokens"), total("total_tokens") - read)
    else:
        read = total("input_tokens", "promptTokenCount", "toolUsePromptTokenCount")
        read += 0 if details else total(*_ANTHROPIC_CACHE)  # only Anthropic's input leaves them out
        written = total("output_tokens", "completion_tokens", "candidatesTokenCount", "thoughtsTokenCount")
    cached = min(read, max(map(total, _CACHED)))
    return Usage(read, written, cached, min(read - cached, max(map(total, _CACHE_WRITE))))


def _is_count(value: object) -> bool:
    return value.isdecimal() if isinstance(value, str) else isinstance(value, int | float) and value > 0
