"""Keeps secrets out of everything that is stored, shown or sent to a model."""

import json
import re
from base64 import b64encode, urlsafe_b64encode
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, quote_plus

from skillvigil.text import encodable

MASK = "***"
SHORTEST_SECRET = 8
_MOST_LEVELS = 100
_DOTENV = re.compile(r"\.env(\.(?!example$|sample$|template$|dist$).+)?|\.envrc")


class Masker:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        plain: set[str] = set()
        encoded: set[str] = set()
        for secret in filter(None, map(encodable, secrets)):
            plain.update((secret, json.dumps(secret)[1:-1], *_url_forms(secret)))
            encoded.update(_base64_forms(secret.encode()))
        self._plain = sorted(plain, key=len, reverse=True)
        self._encoded = sorted(encoded, key=len, reverse=True)
        self._shortest = min(map(len, plain | encoded), default=0)
        self.longest = 2 * max((len(form.encode()) for form in plain | encoded), default=0)

    def __call__(self, text: str) -> str:
        text = encodable(text)
        if len(text) < self._shortest:
            return text
        for form in self._plain:
            text = text.replace(form, MASK)
        joined = text.replace("\r", "").replace("\n", "")  # far quicker to search than with the pattern
        for form in self._encoded:
            if form in joined:  # `base64` wraps its lines, so a break may fall anywhere in it
                text = re.sub(r"(?:\r?\n)?".join(map(re.escape, form)), MASK, text)
        return text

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


def may_hold_keys(name: str) -> bool:
    """Whether a file or folder of this name is where a checkout keeps its credentials."""
    return name.lower() in (".git", ".git-credentials", ".netrc") or bool(_DOTENV.fullmatch(name.lower()))


def values_in(config: str) -> Iterator[str]:
    """What may be secret in a credentials file: each value, whatever the file's format."""
    for line in filter(None, map(str.strip, config.splitlines())):
        if line.startswith(("#", "-----")) or re.fullmatch(r"\[[\w .-]+\]", line):
            continue
        named = re.fullmatch(r"""(?:export )?["']?[\w./:@-]{1,200}?["']?\s*[=:](?!//)\s*([^=].*|)""", line)
        value = named[1].rstrip(",").strip("\"'") if named else line
        yield value
        yield from re.findall(r'"([^"]+)"(?=\s*(?:[,}\]]|$))', line)
        yield from re.findall(r"://[^/:@\s]*:([^/@\s]+)@", line)
        yield from re.findall(r"(?i)\b(?:password|bearer|token)\s+([^\s\"']+)", line)
        yield from re.findall(r"^(\S+)\s+[#;]", value)
        yield from re.findall(r"^\w+=([^=].*)", value)  # .npmrc has a colon before the name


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
