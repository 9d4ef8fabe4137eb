"""Notices when Ollama has cut a request to fit its context, which it does without saying so."""

from collections.abc import Iterator
from typing import Any

from skillvigil.common.domain import Usage
from skillvigil.llm.types import Request

FINGERPRINT = "fp_ollama"  # the `system_fingerprint` of its replies
LOADED_MODELS_PATH = "/api/ps"
_BYTES_PER_TOKEN = 4  # about right for English, and too many for code and for other languages


def context_length(loaded: Any, model: str) -> int | None:
    """Reads it from Ollama's list of loaded models."""
    lengths = {entry["name"].lower(): int(entry["context_length"]) for entry in loaded["models"]}
    name = model.lower()
    if name.endswith("cloud"):  # Ollama's own servers run it
        return None
    # Models that share their weights are listed once, under the name that loaded them.
    return lengths.get(name) or lengths.get(f"{name}:latest") or max(lengths.values(), default=0) or None


def was_cut(request: Request, usage: Usage, context: int | None) -> bool:
    """Ollama drops the oldest messages and then tokens, and counts only the tokens that it kept."""
    words = [word for text in _texts(request) for word in text.split()]
    if 0 < usage.input_tokens < max(len(words), request.min_input_tokens):  # a word is a token or more
        return True
    estimate = len(" ".join(words).encode(errors="replace")) // _BYTES_PER_TOKEN
    return context is not None and usage.input_tokens <= context <= max(usage.total, estimate)


def _texts(request: Request) -> Iterator[str]:
    for message in request.messages:
        content = message.get("content") or ""
        if message["role"] == "assistant":  # a chat template may leave out some of what the model said
            continue
        yield from [content] if isinstance(content, str) else (part.get("text", "") for part in content)
