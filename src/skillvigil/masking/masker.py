"""Replaces secrets in a text, and leaves every other character as it is."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from skillvigil.masking.forms import Forms
from skillvigil.masking.views import Span, views_of
from skillvigil.text import encodable

MASK = "***"
_MOST_LEVELS = 100
_LONGEST_ESCAPE = len(r"\u0026")
_HALF_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{0,3})?\Z")


class Masker:
    def __init__(self, secrets: Iterable[str] = (), shapes: re.Pattern[str] | None = None) -> None:
        """`shapes` matches secrets whose values are not known."""
        self._secrets = set(filter(None, map(encodable, secrets)))
        self._forms = Forms(self._secrets)
        self._shapes = shapes
        self.longest = _LONGEST_ESCAPE * self._forms.longest  # in bytes, of a secret as a text may spell it

    def __call__(self, text: str) -> str:
        text, kept, at = encodable(text), [], 0
        for start, end in self.spans(text):
            kept.append(text[at:start])
            at = end
        return MASK.join([*kept, text[at:]])

    def finds(self, text: str) -> bool:
        """Whether the text holds a secret in any known form."""
        return next(self._found(encodable(text)), None) is not None

    def all(self, texts: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(self, texts))

    def within(self, value: Any, levels: int = _MOST_LEVELS) -> Any:
        """A JSON value with every string in it masked. What lies too deep to be stored is left out."""
        if isinstance(value, str):
            return self(value)
        if not levels:
            return "…"
        if isinstance(value, Mapping):
            return {self.within(key): self.within(item, levels - 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.within(item, levels - 1) for item in value]
        return value

    def spans(self, text: str) -> list[Span]:
        """Where the secrets stand, in order. Those that overlap make one span."""
        merged: list[Span] = []
        for start, end in sorted(self._found(text)):
            if merged and start < merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            else:
                merged.append((start, end))
        return merged

    def unfinished(self, text: str) -> int:
        """How many characters at the end of a growing text may be the start of a secret."""
        tail = text[max(0, len(text) - self.longest) :]
        half = _HALF_ESCAPE.search(tail)
        whole = tail[: half.start()].rstrip("\\") if half else tail
        earliest = len(whole)
        for view in views_of(whole):
            for secret in self._secrets:
                start = max(0, len(view.text) - len(secret) + 1)
                while (start := view.text.find(secret[0], start)) >= 0:
                    if secret.startswith(view.text[start:]):
                        earliest = min(earliest, view.original(start, start + 1)[0])
                        break
                    start += 1
        return len(tail) - earliest

    def _found(self, text: str) -> Iterator[Span]:
        if not (self._secrets or self._shapes) or len(text) < self._forms.shortest:
            return
        for view in views_of(text):
            yield from self._forms.spans_in(view)
            if self._shapes:
                yield from (view.original(*match.span()) for match in self._shapes.finditer(view.text))
