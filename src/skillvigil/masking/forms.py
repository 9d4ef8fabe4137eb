"""The strings to look for, given some secrets, and where they stand in one view of a text."""

import re
from base64 import b64encode, urlsafe_b64encode
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus

from skillvigil.masking.views import Span, View, as_printed
from skillvigil.text import fold

SHORTEST_SECRET = 8

# From this length a secret is known however it is wrapped. `1 2 3 4 5 6 7 8` is not `12345678`.
_SHORTEST_WRAPPED = 16
_SHORTEST_VARIANT = 6
_LONG_PIECE = 16  # longer than the part that all keys of one provider share, such as `sk-ant-api03-`
_ORIGIN = re.compile(r"\w+://[^/]*")
# What follows the first piece of a cut text or, read backwards, what comes before the last. Two dots are
# enough, since a third may have been taken for the secret's next character.
_CUT_MARK = re.compile(r"[][()<>]?(?:\.\.|…|(?:output)?truncated|detacnurt)", re.IGNORECASE)


class Forms:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._exact: set[str] = set()
        self._folded: set[str] = set()
        self._squeezed: set[str] = set()
        self._cuttable: set[str] = set()
        for secret in secrets:
            for form in {secret, *_url_forms(secret), *_variants(secret)}:
                self._add(form)
            self._squeezed.update(_base64_forms(secret.encode()))  # `base64` wraps its lines
            if len(secret) > SHORTEST_SECRET and secret.split() == [secret]:
                self._cuttable.add(secret)
        forms = self._exact | self._folded | self._squeezed
        self.longest = max((len(form.encode()) for form in forms), default=0)
        self.shortest = min(SHORTEST_SECRET, min(map(len, forms), default=0))

    def _add(self, form: str) -> None:
        words = form.split()
        if len(squeezed := "".join(words)) >= _SHORTEST_WRAPPED:
            self._squeezed.add(squeezed)
            return
        self._exact.add(form)
        if len(words) > 1:
            self._folded.add(fold(form))

    def spans_in(self, view: View) -> Iterator[Span]:
        """As places in the original text."""
        yield from _occurrences(self._exact, view)
        if self._folded:
            yield from _occurrences(self._folded, view.folded())
        if self._squeezed:
            squeezed = view.squeezed()
            yield from _occurrences(self._squeezed, squeezed)
            if any(sign in squeezed.text for sign in ("...", "…", "runcated")):
                yield from self._cut_pieces(squeezed)

    def _cut_pieces(self, view: View) -> Iterator[Span]:
        text, backwards = view.text, view.text[::-1]
        for secret in self._cuttable:
            least = max(SHORTEST_SECRET, min(_LONG_PIECE, len(secret) // 2))
            origin = _ORIGIN.match(secret)  # a manual may well name the host of a secret URL
            for start, end in _heads(secret, least + (origin.end() if origin else 0), text):
                yield view.original(start, end)
            for start, end in _heads(secret[::-1], least, backwards):
                yield view.original(len(text) - end, len(text) - start)


def _occurrences(forms: Iterable[str], view: View) -> Iterator[Span]:
    for form in forms:
        end = 0
        while (start := view.text.find(form, end)) >= 0:
            end = start + len(form)
            yield view.original(start, end)


def _heads(secret: str, least: int, text: str) -> Iterator[Span]:
    """Where at least the first `least` characters of the secret run into a cut mark."""
    head, end = secret[:least], 0
    while (start := text.find(head, end)) >= 0:
        end = start + len(head)
        while end - start < len(secret) and text.startswith(secret[end - start], end):
            end += 1
        if _CUT_MARK.match(text, end):
            yield start, end


def _variants(secret: str) -> Iterator[str]:
    """What is left of a secret in a view that drops some of its own characters."""
    spellings = [secret]
    if not secret.isascii():  # output is read as UTF-8, whatever it was written in
        spellings += (secret.encode(order).decode(errors="replace") for order in ("utf-16-le", "utf-16-be"))
    return (form for form in map(as_printed, spellings) if len(fold(form)) >= _SHORTEST_VARIANT)


def _url_forms(secret: str) -> Iterator[str]:
    for form in (quote(secret), quote(secret, safe=""), quote_plus(secret)):
        yield form
        yield re.sub("%[0-9A-F]{2}", lambda escape: escape[0].lower(), form)


def _base64_forms(secret: bytes) -> Iterator[str]:
    """At each of three offsets, the characters that depend on the secret alone."""
    for encode in (b64encode, urlsafe_b64encode):
        for offset in range(3):
            text = encode(bytes(offset) + secret).decode()
            form = text[-(-offset * 4 // 3) : (offset + len(secret)) * 4 // 3]
            if len(form) >= SHORTEST_SECRET:
                yield form
