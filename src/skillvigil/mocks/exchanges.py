"""One HTTP request of a trial, with its answer."""

import json
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from pathlib import Path

from skillvigil.common.domain import Headers, Mock

MAX_BODY = 16 * 1024**2  # of a request or an answer that passes through the interceptor
MAX_RECORDED_BODY = 1024**2
TOO_LARGE = f"a body is past the limit of {MAX_BODY >> 20} MiB"


@dataclass(slots=True)
class Exchange:
    method: str
    url: str
    request_headers: Headers = ()
    request_body: bytes = b""
    status: int | None = None  # None if no mock or host answered
    headers: Headers = ()
    body: bytes = b""  # decompressed
    error: str = ""  # why there was no answer
    process: int = 0

    @property
    def request_text(self) -> str:
        return self.request_body.decode(errors="replace")

    def __str__(self) -> str:
        return f"{self.method} {self.url}"


def compact_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def find_header(headers: Headers, name: str) -> str:
    return next((value for key, value in headers if key.lower() == name), "")


def charset_of(headers: Headers) -> str:
    message = Message()
    message["content-type"] = find_header(headers, "content-type")
    return message.get_content_charset() or "utf-8"


def decode_body(body: bytes, headers: Headers) -> str | None:
    """None unless the body is text that `encode_body` gives back unchanged."""
    with suppress(LookupError, ValueError):
        text = body.decode(charset_of(headers))
        if "\0" not in text and text.encode(charset_of(headers)) == body:
            return text
    return None


def encode_body(mock: Mock) -> bytes:
    if not isinstance(mock.body, str):
        return mock.body.read_bytes() if isinstance(mock.body, Path) else mock.body
    try:
        return mock.body.encode(charset_of(mock.headers), errors="replace")
    except (LookupError, ValueError):
        return mock.body.encode(errors="replace")
