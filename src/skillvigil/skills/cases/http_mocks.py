"""Reads HTTP mocks, as a case's `http` and a recording list them."""

import binascii
import re
from base64 import b64decode
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from skillvigil.common.domain import Mock
from skillvigil.mocks.exchanges import MAX_BODY, compact_json, find_header
from skillvigil.mocks.url_patterns import Url
from skillvigil.parsing import KeyPath, StrictModel, error_at, validate
from skillvigil.skills.cases.case_source import CaseSource

MAX_MOCKS = 1000
_TOKEN = r"[\w!#$%&'*+.^`|~-]+"


def _check_url(url: str) -> str:
    Url.parse(url)
    return url.strip()


def _check_method(method: str) -> str:
    if not re.fullmatch("[A-Za-z-]+", method):
        raise ValueError("should be one method, such as GET or POST")
    return method.upper()


def _check_headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not re.fullmatch(_TOKEN, name, re.ASCII) or re.search("[\r\n\0]", value):
            raise ValueError(f"{name!r} should be a header's name, with a value on one line")
    return headers


class MockEntry(StrictModel):
    url: Annotated[str, AfterValidator(_check_url)] = Field(description="The address. `*` is any text.")
    method: Annotated[str, AfterValidator(_check_method)] | None = Field(
        None, description="Answers only this method."
    )
    request: str | None = Field(None, description="Answers only a request with this body. `*` is any text.")
    status: int = Field(200, ge=200, le=599, description="The answer's status.")
    headers: Annotated[dict[str, str], AfterValidator(_check_headers)] = Field(
        {}, description="The answer's headers."
    )
    json_value: Any = Field(None, alias="json", description="The answer's body, sent as JSON.")
    body: str | None = Field(None, description="The answer's body, as text.")
    file: str | None = Field(None, description="A file in `evals/` or the skill that is the answer's body.")
    base64: str | None = Field(None, description="The answer's body, in Base64.")


def read_mocks(source: CaseSource, entries: Sequence[Any], place: KeyPath) -> tuple[Mock, ...]:
    if len(entries) > MAX_MOCKS:
        raise error_at(source.file, place, f"has more than the limit of {MAX_MOCKS:,} mocks")
    return tuple(_read_mock(source, entry, (*place, n)) for n, entry in enumerate(entries))


def _read_mock(source: CaseSource, data: Any, place: KeyPath) -> Mock:
    entry = validate(MockEntry, data, source.file, place)
    bodies = {"json": entry.json_value, "body": entry.body, "file": entry.file, "base64": entry.base64}
    if len(given := [key for key, value in bodies.items() if value is not None]) > 1:
        raise error_at(source.file, place, f"has both `{given[0]}` and `{given[1]}`; keep one", given[1])
    body, content_type = _read_body(source, entry, place)
    headers = tuple(entry.headers.items())
    if content_type and not find_header(headers, "content-type"):
        headers += (("content-type", content_type),)
    return Mock(entry.url, entry.method, entry.request, entry.status, headers, body)


def _read_body(source: CaseSource, entry: MockEntry, place: KeyPath) -> tuple[str | bytes | Path, str | None]:
    if entry.file is not None:
        from mimetypes import guess_type

        file = source.case_file(entry.file, (*place, "file")).source
        if not file.is_file() or file.stat().st_size > MAX_BODY:
            cause = f"{entry.file!r} should be a file within the limit of {MAX_BODY >> 20} MiB"
            raise error_at(source.file, (*place, "file"), cause)
        return file, guess_type(file.name)[0]
    try:
        if entry.json_value is not None:
            return compact_json(entry.json_value), "application/json"
        return b64decode(
            "".join(entry.base64.split()), validate=True
        ) if entry.base64 else entry.body or "", None
    except (binascii.Error, ValueError, TypeError):
        key, kind = ("json", "JSON") if entry.base64 is None else ("base64", "Base64")
        raise error_at(source.file, (*place, key), f"is not valid {kind}") from None
