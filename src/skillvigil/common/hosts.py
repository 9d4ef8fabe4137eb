"""Host names, with or without a port."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

_LOCALHOST = ("localhost", "127.0.0.1", "::1", "0.0.0.0")


def split_port(host: str) -> tuple[str, int | None]:
    found = re.fullmatch(r"(\[.*\]|[^:]*):([0-9]{1,5})", host)
    return (found[1], int(found[2])) if found else (host, None)


def is_allowed(entries: Iterable[str], names: Iterable[str], port: int | None) -> bool:
    """Whether an entry of `network.allow` covers one of a host's names."""
    keys = [*map(same_host_key, names)]
    patterns = (name for name, wanted in map(split_port, entries) if wanted in (None, port))
    return any(fnmatchcase(key, same_host_key(pattern)) for pattern in patterns for key in keys)


def same_host_key(name: str) -> str:
    """Equal for the spellings of one host."""
    name = name.lower().strip("[]").removesuffix(".")
    return "localhost" if name in _LOCALHOST else name
