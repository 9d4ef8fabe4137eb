"""Matches addresses against patterns in which `*` is any text."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote

from skillvigil.common.hosts import same_host_key, split_port

_URL = re.compile(r"(?is)(https?)://(?:[^/?#]*@)?([^/?#\s@]+)([^?#]*)(?:\?([^#]*))?(?:#.*)?")
_USUAL_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True, slots=True)
class Url:
    """An address or a pattern, with its escapes decoded."""

    scheme: str
    host: str
    port: int | None  # None in a pattern that ends in its host's `*`
    path: str
    query: tuple[tuple[str, str], ...]

    @classmethod
    def parse(cls, text: str) -> "Url":
        if not (found := _URL.fullmatch(text.strip())):
            raise ValueError("should be an address that starts with https:// or http://")
        scheme, (host, port) = found[1].lower(), split_port(found[2])
        if port and port > 65535:
            raise ValueError(f"has no such port as {port}")
        if host.endswith(":*"):
            host, port = host.removesuffix(":*"), None
        elif not host.endswith("*"):
            port = port or _USUAL_PORTS[scheme]
        host = host if host.isascii() else host.encode("idna").decode()
        path = _decode(found[3]) or ("*" if found[2].endswith("*") else "/")
        pairs = parse_qsl(found[4] or "", keep_blank_values=True, errors="backslashreplace")
        return cls(scheme, same_host_key(host), port, path, tuple(pairs))

    def covers_origin(self, url: "Url") -> bool:
        return self.scheme == url.scheme and self.port in (None, url.port) and is_like(url.host, self.host)

    def covers(self, url: "Url") -> bool:
        """The address must have the pattern's parameters, in any order, and may have others."""
        whole = f"{url.path}?{'&'.join(map('='.join, url.query))}"
        if not (self.covers_origin(url) and (is_like(url.path, self.path) or is_like(whole, self.path))):
            return False
        return all(
            any(
                is_like(name, wanted) and is_like(value, pattern or _bare(wanted))
                for name, value in url.query
            )
            for wanted, pattern in self.query
        )


def is_like(text: str, pattern: str) -> bool:
    if "*" not in pattern:
        return text == pattern
    first, *middle, last = pattern.split("*")
    position = len(first)
    for part in middle:
        if (found := text.find(part, position)) < 0:
            return False
        position = found + len(part)
    return text.startswith(first) and text.endswith(last) and position <= len(text) - len(last)


def format_url(scheme: str, host: str, port: int, target: str) -> str:
    host = f"[{host}]" if ":" in host and not host.startswith("[") else host
    return f"{scheme}://{host}{'' if port == _USUAL_PORTS[scheme] else f':{port}'}{target}"


def _decode(text: str) -> str:
    return unquote(text, errors="backslashreplace")


def _bare(name: str) -> str:
    """The value that a parameter with none stands for: any, as in `?page*`, or else the empty one."""
    return "*" if name.endswith("*") else ""
