"""Replaces secrets in a text, and leaves every other character as it is."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from skillvigil.common import log
from skillvigil.common.text import replace_surrogates
from skillvigil.masking.secret_forms import SecretForms
from skillvigil.masking.text_views import Span, iter_views

MASK = "***"
_MAX_DEPTH = 100
_LONGEST_ESCAPE = len(r"\u0026")
_PARTIAL_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{0,3})?\Z")


class Masker:
    def __init__(self, secrets: Iterable[str] = (), shapes: re.Pattern[str] | None = None) -> None:
        """`shapes` matches secrets whose values are not known."""
        self._secrets = set(filter(None, map(replace_surrogates, secrets)))
        self._forms = SecretForms(self._secrets)
        self._shapes = shapes
        self.longest = _LONGEST_ESCAPE * self._forms.longest  # in bytes, if fully escaped
        if self._secrets or shapes:
            log.maskers.add(self)

    def __call__(self, text: str) -> str:
        text, kept, position = replace_surrogates(text), [], 0
        for start, end in self.spans(text):
            kept.append(text[position:start])
            position = end
        return MASK.join([*kept, text[position:]])

    def contains_secret(self, text: str) -> bool:
        return next(self._find_spans(replace_surrogates(text)), None) is not None

    def contains_secret_in_any_case(self, text: str) -> bool:
        return any(secret.lower() in text.lower() for secret in self._secrets)

    def all(self, texts: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(self, texts))

    def mask_json(self, value: Any, levels: int = _MAX_DEPTH) -> Any:
        """Masks every string in a JSON value. Values nested too deeply to store are replaced with `…`."""
        if isinstance(value, str):
            return self(value)
        if not levels:
            return "…"
        if isinstance(value, Mapping):
            return {self.mask_json(key): self.mask_json(item, levels - 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.mask_json(item, levels - 1) for item in value]
        return value

    def spans(self, text: str) -> list[Span]:
        """Returns the sorted spans of all secrets, with overlapping spans merged."""
        merged: list[Span] = []
        for start, end in sorted(self._find_spans(text)):
            if merged and start < merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            else:
                merged.append((start, end))
        return merged

    def partial_secret_length(self, text: str) -> int:
        """Returns how many characters at the end of a streamed text may be the start of a secret."""
        tail = text[max(0, len(text) - self.longest) :]
        partial = _PARTIAL_ESCAPE.search(tail)
        complete = tail[: partial.start()].rstrip("\\") if partial else tail
        earliest = len(complete)
        for view in iter_views(complete):
            for secret in self._secrets:
                start = max(0, len(view.text) - len(secret) + 1)
                while (start := view.text.find(secret[0], start)) >= 0:
                    if secret.startswith(view.text[start:]):
                        earliest = min(earliest, view.original(start, start + 1)[0])
                        break
                    start += 1
        return len(tail) - earliest

    def _find_spans(self, text: str) -> Iterator[Span]:
        if not (self._secrets or self._shapes) or len(text) < self._forms.shortest:
            return
        for view in iter_views(text):
            yield from self._forms.spans_in(view)
            if self._shapes:
                yield from (view.original(*match.span()) for match in self._shapes.finditer(view.text))
