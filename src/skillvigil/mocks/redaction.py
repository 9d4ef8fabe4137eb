"""Takes credentials out of a trial's exchanges, so that a recording is fit to commit.

A value is known to be secret from its name, its shape, or the run's masker. It is then removed wherever
else it appears too. Other text keeps every byte, since a skill may search it.
"""

import re
from base64 import b64decode
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from urllib.parse import unquote, unquote_plus

from skillvigil.common.domain import Headers
from skillvigil.masking import MASK, MIN_SECRET_LENGTH, Masker
from skillvigil.masking.credentials import KEY_SHAPES, find_secret_parts, is_secret_name
from skillvigil.mocks.exchanges import MAX_RECORDED_BODY, Exchange, decode_body

_MIN_TOKEN = 16
_MAX_SOUGHT = 200  # of one exchange's secrets; each costs a search of every body
_NAME = r"(?<![\w.-])(?P<name>[\w.-]{1,80})"
_PARAMETER = r"(?P<name>[\w.-]{1,80})"
# Each finds a `value` by its `name`.
_NAMED_VALUES = tuple(
    map(
        re.compile,
        (
            rf"""{_NAME}["']?\s{{0,40}}[:=]\s{{0,40}}"(?P<value>(?:[^"\\\n]|\\.)++)(?=")""",  # JSON, code
            rf"""{_NAME}["']?\s{{0,40}}[:=]\s{{0,40}}'(?P<value>[^'\n]++)(?=')""",
            rf""""(?:name|key)":\s{{0,40}}"{_NAME}",\s{{0,40}}"value":\s{{0,40}}"(?P<value>[^"\n]++)""",
            rf"""{_NAME}\\":\s?\\"(?P<value>[^"\\\n]++)""",  # JSON in a JSON string
            rf"""(?:^|[?&;#\s]|\\u0026){_PARAMETER}=(?P<value>(?:[^?&;#\s"'<>\\]|\\/)++)""",  # queries
            rf"""(?i)%(?:3F|26){_PARAMETER}%3D(?P<value>(?:[\w.~-]|%(?!26|3F))++)""",  # an address in another
            rf"""<(?:\w+:)?{_NAME}(?: [^<>]{{0,200}})?>(?P<value>[^<>\s]++)(?=</)""",  # XML
            rf"""\bname=["']{_NAME}["'][^<>]{{0,200}}?\b(?:value|content)=["'](?P<value>[^"'<>]++)""",  # HTML
            rf"""\b(?:value|content)=["'](?P<value>[^"'<>]++)["'][^<>]{{0,200}}?\bname=["']{_NAME}""",
            rf"""; name="{_NAME}"\r\n\r\n(?P<value>[^\r\n]++)""",  # multipart
            rf"""(?m)^[ \t]{{0,40}}{_NAME}: (?P<value>[\w+/=.~-]{{12,}}+)\r?$""",  # YAML, plain text
            r"""(?P<name>://)[^/:@\s"']{0,200}:(?P<value>[^/@\s"']{1,200})@""",
        ),
    )
)
_NUMBERS = re.compile(
    r"""(?i)("[\w.-]{0,60}(?:password|secret|passcode|(?<![a-z])pin)"\s{0,40}:\s{0,40})\d+"""
)
_MORE_NAMES = re.compile(
    r"(?i)://|.*(?:signature|hmac|jwt|csrf|xsrf|sess(?:ion)?[_-]?id)|(?:.*[_.-])?(?:sig|sid|session|appid|otp|pw)"
)
# Many services call an id a key. Such a value is secret only if it is long.
_PLAIN_KEY = re.compile(
    r"(?i)(?!.*(?:subscription|api|access|secret|private|auth|service|app|client|licen[sc]e)).*keys?"
)
_RANDOM_CODE = re.compile(rf"(?=.*\d)(?=.*[a-z])[\w+/=.~%-]{{{_MIN_TOKEN},}}")
_PREFERENCE = re.compile(r"(?i).*(?:lang|locale|tz|zone|theme|country|currency|region|consent).*")
_SHAPES = re.compile(
    rf"{KEY_SHAPES.pattern}|(?<![\w-])eyJ[\w-]{{8,}}+\.[\w-]{{8,}}+\.[\w-]*|\bAIza[\w-]{{35}}|\b[sr]k_(?:live|test)_\w{{16,}}"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^-]++-----END [A-Z ]{0,20}PRIVATE KEY-----"
    r"|(?<=Bearer )[\w+/=.~-]{16,}"
)
_KEPT_HEADERS = re.compile(
    r"(?i)content-(?:type|disposition|range)|location|link|retry-after|etag|last-modified"
    r"|(?:x-)?[\w-]*(?:page|total|count|ratelimit)[\w-]*"
)


class Redactor:
    def __init__(
        self,
        exchanges: Sequence[Exchange],
        run_mask: Masker,
        granted: Collection[str] = (),
        has_account: bool = False,
    ) -> None:
        """`granted` holds the skill's keys, of any length. `has_account` says that it was given a secret."""
        each = (islice(dict.fromkeys(_secrets_in(exchange)), _MAX_SOUGHT) for exchange in exchanges)
        found = {*granted, *chain.from_iterable(each)}
        self._masks = run_mask, Masker((value for value in found if len(value) >= MIN_SECRET_LENGTH), _SHAPES)
        short = [re.escape(value) for value in granted if 0 < len(value) < MIN_SECRET_LENGTH]
        self._short = re.compile(rf"(?<![A-Za-z0-9])(?:{'|'.join(short) or '(?!)'})(?![A-Za-z0-9])")
        self._has_account = has_account

    def url(self, url: str) -> str:
        """The result is still a pattern for the address where its start is a secret, as a webhook's is."""
        redacted = self.text(url, is_request=True)
        if not (redacted.startswith(MASK) and "://" in url):
            return redacted
        return f"{url.partition('://')[0]}://{MASK}/{MASK}{redacted.removeprefix(MASK).removeprefix('/')}"

    def text(self, text: str, *, is_request: bool = False) -> str:
        for mask in self._masks:
            text = mask(text)
        return _redact_named(self._short.sub(MASK, text), is_request)

    def headers(self, headers: Headers) -> dict[str, str]:
        """Keeps those that steer a client. One that holds a token keeps only its name."""
        kept: dict[str, str] = {}
        for name, value in ((name.lower(), value) for name, value in headers):
            if "cookie" in name:
                continue
            if _is_secret(name, value, is_request=False) and "ratelimit" not in name:  # which counts tokens
                kept[name] = MASK
            elif _KEPT_HEADERS.fullmatch(name):
                kept[name] = ", ".join(filter(None, [kept.get(name), self.text(value, is_request=True)]))
        return kept

    def data(self, body: bytes) -> bytes | None:
        """For a body in no known encoding. None if it may hold a secret that cannot be taken out."""
        text = body.decode("latin-1")
        if "\0" not in text:
            return self.text(text).encode("latin-1")
        # Compressed data, as in a picture or a document, cannot be searched.
        is_unsafe = self._has_account or any(mask.contains_secret(text) for mask in self._masks)
        return None if is_unsafe else body


def redact_url(url: str, mask: Masker) -> str:
    return _redact_named(_SHAPES.sub(MASK, mask(url)), is_request=True)


def _redact_named(text: str, is_request: bool) -> str:
    parts, position = [], 0
    for start, end in sorted(_secret_spans(text, is_request)):
        if start >= position:
            parts += [text[position:start], MASK]
        position = max(position, end)
    return _NUMBERS.sub(rf'\1"{MASK}"', "".join([*parts, text[position:]]))


def _secret_spans(text: str, is_request: bool) -> Iterator[tuple[int, int]]:
    for pattern in _NAMED_VALUES:
        found = (one for one in pattern.finditer(text) if _is_secret(one["name"], one["value"], is_request))
        yield from (one.span("value") for one in found)


def _is_secret(name: str, value: str, is_request: bool) -> bool:
    """In a request the mask matches any value, so redacting too much there loses little."""
    if not is_request and _PLAIN_KEY.fullmatch(name) and (len(value) < _MIN_TOKEN or " " in value):
        return False
    if name.lower() == "code":  # as OAuth's is, unlike an airport's or an error's
        return bool(_RANDOM_CODE.fullmatch(value))
    if not is_request and name.lower() == "session" and " " in value:  # as a conference's is
        return False
    return is_secret_name(name) or bool(_MORE_NAMES.fullmatch(name))


def _secrets_in(exchange: Exchange) -> Iterator[str]:
    headers = (*exchange.request_headers, *exchange.headers)
    for name, value in ((name.lower(), value) for name, value in headers):
        if name in ("cookie", "set-cookie"):
            cookies = (
                part.strip().partition("=") for part in value.split(";")[: None if name == "cookie" else 1]
            )
            values = [cookie.strip('"') for key, _, cookie in cookies if not _PREFERENCE.fullmatch(key)]
            yield from (*values, *map(unquote, values))
        elif _is_secret(name, value, is_request=False):
            yield from _credentials_in(value)
    answer = (decode_body(exchange.body, exchange.headers) or "")[:MAX_RECORDED_BODY]
    sent = exchange.request_text[:MAX_RECORDED_BODY]
    # In JSON, a list or an object may bear the name. Shorter values there are words, as a tokenizer's are.
    nested = (part for text in (sent, answer) for part in find_secret_parts(text))
    yield from (
        value for value, certain in nested if certain and re.fullmatch(rf"[\w+/=.~-]{{{_MIN_TOKEN},}}", value)
    )
    for text in (exchange.url, sent, answer, *(value for _, value in headers)):
        for start, end in _secret_spans(text, is_request=False):
            yield from (text[start:end], unquote(text[start:end]), unquote_plus(text[start:end]))


def _credentials_in(header: str) -> Iterator[str]:
    scheme, _, credential = header.strip().rpartition(" ")
    yield credential
    if scheme.lower() == "basic":
        with suppress(ValueError):
            user, _, password = b64decode(credential).decode().partition(":")
            yield password or user
