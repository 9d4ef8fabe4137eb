"""Which parts of a variable's value or of a credentials file are secret."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote

KEY_SHAPES = re.compile(
    r"\b(?:gh[pousr]_\w{36,}|github_pat_\w{50,}|sk-(?:proj|ant|svcacct)-[\w-]{40,}|sk-[A-Za-z0-9]{40,}"
    r"|xox[abprs]-[\w-]{20,}|A[KS]IA[A-Z0-9]{16}\b)"
)
_DOTENV = re.compile(r"\.env(\.(?!example$|sample$|template$|dist$).+)?|\.envrc")
# These two are matched against a name's words, in lower case.
_SECRET_NAME = re.compile(
    r"(?<!public )keys?\b|tokens?\b(?! (?:ur[il]|endpoint|type)\b)|(?:secret|password|credential)s?\b"
    r"|\b(?:pass|passwd|passphrase|pwd|pat|bearer|cookie)\b|\b(?:auth|authorization)$"
)
_HARMLESS_NAME = re.compile(r"\b(?:type|ur[il]s?|endpoint|host|domain|region|id|email|name|scopes?)$")
_URL_USER = re.compile(r"""://([^/:@\s"?]*)(?::([^/\s"?]+))?@""")
_URL_PARAMETER = re.compile(r"[?&]([\w-]{1,50})=([^&#\s\"']+)")
_NAMED_LINE = re.compile(r"""(?:export )?["']?([\w./:@-]{1,200}?)["']?\s*[=:](?!//)\s*([^=].*|)""")
_QUOTED_VALUE = re.compile(r'(?:"([^"]+)"\s*:\s*)?"([^"]+)"(?=\s*(?:[,}\]]|$))')
_MAX_DEPTH = 20


class SecretPart(NamedTuple):
    value: str
    certain: bool  # known from its name or position, rather than guessed from looking random


def is_credentials_name(name: str) -> bool:
    """Whether a file or folder of this name is where a checkout keeps its credentials."""
    return name.lower() in (".git", ".git-credentials", ".netrc") or bool(_DOTENV.fullmatch(name.lower()))


def is_secret_name(name: str) -> bool:
    """True for `API_KEY`, `PGPASSWORD` and `accessToken`; false for `KEYWORDS` and `token_uri`."""
    return bool(_SECRET_NAME.search(_split_words(name)))


def find_secret_parts(value: str, levels: int = _MAX_DEPTH) -> Iterator[SecretPart]:
    """Yields the parts that are secret whatever the variable's name: URL passwords and JSON secrets."""
    if document := _parse_json(value):
        yield from _secret_fields(document, False, levels)
    elif "://" in value:
        # With no password, the user is often a token.
        found = [word or user for user, word in _URL_USER.findall(value) if word or _looks_random(user)]
        found += (argument for name, argument in _URL_PARAMETER.findall(value) if is_secret_name(name))
        for secret in found:
            yield from (SecretPart(secret, certain=True), SecretPart(unquote(secret), certain=True))


def maskable_lines(value: str) -> list[str]:
    """Returns the lines to mask one by one, as a program may print just one. Skips JSON and PEM markers."""
    lines = [] if _parse_json(value) else map(str.strip, value.splitlines())
    return [line for line in lines if not line.startswith("-----")]


def config_values(config: str) -> Iterator[str]:
    return (value for _, value in config_items(config))


def config_items(config: str) -> Iterator[tuple[str, str]]:
    """Yields (name, value) for every value in a credentials file of any format. The name may be empty."""
    for line in filter(None, map(str.strip, config.splitlines())):
        if line.startswith(("#", "-----")) or re.fullmatch(r"\[[\w .-]+\]", line):
            continue
        named = _NAMED_LINE.fullmatch(line)
        name, value = (named[1], named[2].rstrip(",").strip("\"'")) if named else ("", line)
        yield name, value
        yield from ((field or name, quoted) for field, quoted in _QUOTED_VALUE.findall(line))
        yield from (("password", password) for _, password in _URL_USER.findall(line) if password)
        yield from re.findall(r"(?i)\b(password|bearer|token)\s+([^\s\"']+)", line)
        yield from ((name, bare) for bare in re.findall(r"^(\S+)\s+[#;]", value))
        yield from re.findall(r"^(\w+)=([^=].*)", value)  # .npmrc has a colon before the name


def _secret_fields(value: object, secret: bool, levels: int) -> Iterator[SecretPart]:
    if not levels:
        return
    if isinstance(value, dict):
        for name, item in value.items():
            inherited = secret and not _HARMLESS_NAME.search(_split_words(name))
            yield from _secret_fields(item, inherited or is_secret_name(name), levels - 1)
    elif isinstance(value, list):
        for item in value:
            yield from _secret_fields(item, secret, levels - 1)
    elif isinstance(value, str) and value:
        if secret or _looks_random(value):
            yield SecretPart(value, secret)
        if header := re.fullmatch(r"(?:Bearer|Basic) +(\S+)", value):
            yield SecretPart(header[1], secret)
        yield from find_secret_parts(value, levels - 1)


def _parse_json(value: str) -> object:
    if value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            # A number may be a password, and a shell may have left real line breaks in a private key.
            return json.loads(value, parse_int=str, strict=False)
    return None


def _looks_random(value: str) -> bool:
    return any(not (run.isalpha() or run.isdigit()) for run in re.findall("[A-Za-z0-9]{20,}", value))


def _split_words(name: str) -> str:
    return " ".join(re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)).lower()
