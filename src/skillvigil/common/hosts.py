"""Host names, with or without a port."""

import re

_LOCALHOST = ("localhost", "127.0.0.1", "::1", "0.0.0.0")


def split_port(host: str) -> tuple[str, int | None]:
    found = re.fullmatch(r"(\[.*\]|[^:]*):([0-9]{1,5})", host)
    return (found[1], int(found[2])) if found else (host, None)


def same_host_key(name: str) -> str:
    """Equal for the spellings of one host."""
    name = name.lower().strip("[]").removesuffix(".")
    return "localhost" if name in _LOCALHOST else name
