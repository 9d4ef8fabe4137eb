"""Computes the encoded forms of secrets (URL, base64, wrapped, truncated) and finds them in a text."""

import re
from base64 import b64encode, urlsafe_b64encode
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus

from skillvigil.common.text import collapse_spaces
from skillvigil.masking.text_views import Span, TextView, strip_unprintable

MIN_SECRET_LENGTH = 8

# From this length, whitespace inside a secret is ignored. Below it, `1 2 3 4 5 6 7 8` is not `12345678`.
_MIN_WRAPPED_LENGTH = 16
_MIN_VARIANT_LENGTH = 6
_DISTINCT_PREFIX = 16  # longer than the part that all keys of one provider share, such as `sk-ant-api03-`
_ORIGIN = re.compile(r"\w+://[^/]*")
# A truncation mark, read forwards (after a prefix) or backwards (before a suffix). Two dots are
# enough, since the third may have matched the secret's next character.
_TRUNCATION_MARK = re.compile(r"[][()<>]?(?:\.\.|…|(?:output)?truncated|detacnurt)", re.IGNORECASE)


class SecretForms:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._exact: set[str] = set()
        self._folded: set[str] = set()
        self._spaceless: set[str] = set()
        self._truncatable: set[str] = set()
        for secret in secrets:
            for form in {secret, *_url_forms(secret), *_printed_forms(secret)}:
                self._add(form)
            self._spaceless.update(_base64_forms(secret.encode()))  # `base64` wraps its lines
            if len(secret) > MIN_SECRET_LENGTH and secret.split() == [secret]:
                self._truncatable.add(secret)
        forms = self._exact | self._folded | self._spaceless
        self.longest = max((len(form.encode()) for form in forms), default=0)
        self.shortest = min(MIN_SECRET_LENGTH, min(map(len, forms), default=0))

    def _add(self, form: str) -> None:
        words = form.split()
        if len(spaceless := "".join(words)) >= _MIN_WRAPPED_LENGTH:
            self._spaceless.add(spaceless)
            return
        self._exact.add(form)
        if len(words) > 1:
            self._folded.add(collapse_spaces(form))

    def spans_in(self, view: TextView) -> Iterator[Span]:
        """Yields matches as spans of the original text."""
        yield from _find_all(self._exact, view)
        if self._folded:
            yield from _find_all(self._folded, view.collapse_whitespace())
        if self._spaceless:
            spaceless = view.remove_whitespace()
            yield from _find_all(self._spaceless, spaceless)
            if any(mark in spaceless.text for mark in ("...", "…", "runcated")):
                yield from self._find_truncated(spaceless)

    def _find_truncated(self, view: TextView) -> Iterator[Span]:
        text, backwards = view.text, view.text[::-1]
        for secret in self._truncatable:
            min_length = max(MIN_SECRET_LENGTH, min(_DISTINCT_PREFIX, len(secret) // 2))
            origin = _ORIGIN.match(secret)  # docs may legitimately name the host of a secret URL
            for start, end in _find_prefixes(secret, min_length + (origin.end() if origin else 0), text):
                yield view.original(start, end)
            for start, end in _find_prefixes(secret[::-1], min_length, backwards):
                yield view.original(len(text) - end, len(text) - start)


def _find_all(forms: Iterable[str], view: TextView) -> Iterator[Span]:
    for form in forms:
        end = 0
        while (start := view.text.find(form, end)) >= 0:
            end = start + len(form)
            yield view.original(start, end)


def _find_prefixes(secret: str, min_length: int, text: str) -> Iterator[Span]:
    """Yields prefixes of the secret, at least `min_length` long, that are followed by a truncation mark."""
    head, end = secret[:min_length], 0
    while (start := text.find(head, end)) >= 0:
        end = start + len(head)
        while end - start < len(secret) and text.startswith(secret[end - start], end):
            end += 1
        if _TRUNCATION_MARK.match(text, end):
            yield start, end


def _printed_forms(secret: str) -> Iterator[str]:
    """Yields the secret as it appears once unprintable characters are dropped from it."""
    spellings = [secret]
    if not secret.isascii():  # output is read as UTF-8, whatever it was written in
        spellings += (secret.encode(order).decode(errors="replace") for order in ("utf-16-le", "utf-16-be"))
    return (
        form
        for form in map(strip_unprintable, spellings)
        if len(collapse_spaces(form)) >= _MIN_VARIANT_LENGTH
    )


def _url_forms(secret: str) -> Iterator[str]:
    for form in (quote(secret), quote(secret, safe=""), quote_plus(secret)):
        yield form
        yield re.sub("%[0-9A-F]{2}", lambda escape: escape[0].lower(), form)


def _base64_forms(secret: bytes) -> Iterator[str]:
    """Yields, for each of the three byte alignments, the characters that depend only on the secret."""
    for encode in (b64encode, urlsafe_b64encode):
        for offset in range(3):
            text = encode(bytes(offset) + secret).decode()
            form = text[-(-offset * 4 // 3) : (offset + len(secret)) * 4 // 3]
            if len(form) >= MIN_SECRET_LENGTH:
                yield form
