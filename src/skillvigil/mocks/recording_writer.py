"""Turns a trial's exchanges into the text of a recording."""

import json
from base64 import encodebytes
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

import yaml

from skillvigil.common.errors import InputError
from skillvigil.mocks.exchanges import MAX_RECORDED_BODY, Exchange, compact_json, decode_body, find_header
from skillvigil.mocks.redaction import Redactor
from skillvigil.parsing import parse_yaml
from skillvigil.parsing.yaml_parser import JSON_SCALAR

MAX_RECORDING = 16 * 1024**2
_MAX_REQUEST = 64 * 1024  # a longer body is left out, and any then matches
_HEADING = "# Made by `skillvigil run --http record`. In `url` and `request`, * is any text.\n"


class NotRecordable(Exception):
    pass


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        """Double quotes keep the characters that an editor or YAML would take for a line break."""
        is_odd = not data.replace("\n", "").isprintable() or JSON_SCALAR.match(data)
        return self.represent_scalar(
            "tag:yaml.org,2002:str", data, '"' if is_odd else "|" if "\n" in data else None
        )


_Dumper.add_representer(str, _Dumper.represent_str)


def write_recording(
    exchanges: Sequence[Exchange], redactor: Redactor, today: date, skill_digest: str
) -> bytes:
    """Leaves out the requests that had no answer. Raises `NotRecordable`."""
    entries = [_to_entry(exchange, redactor) for exchange in exchanges if exchange.status]
    # `recorded` is required and comes last, so that a file which was cut short is refused.
    data = (_HEADING + _dump({"http": entries, "skill": skill_digest, "recorded": today})).encode()
    if len(data) > MAX_RECORDING:
        raise NotRecordable(f"its recording is past the limit of {MAX_RECORDING >> 20} MiB")
    return data


def _to_entry(exchange: Exchange, redactor: Redactor) -> dict[str, Any]:
    url = redactor.url(exchange.url)
    if len(exchange.body) > MAX_RECORDED_BODY:
        limit = f"the limit of {MAX_RECORDED_BODY >> 20} MiB"
        raise NotRecordable(
            f"the answer to {exchange.method} {url} has {len(exchange.body):,} bytes, past {limit}"
        )
    if not 200 <= (exchange.status or 0) <= 599:
        raise NotRecordable(f"{exchange.method} {url} was answered with {exchange.status}, as a WebSocket is")
    entry: dict[str, Any] = {"url": url, "method": exchange.method}
    if 0 < len(exchange.request_body) <= _MAX_REQUEST and (sent := decode_body(exchange.request_body, ())):
        entry["request"] = redactor.text(sent, is_request=True)
    entry["status"] = exchange.status
    if headers := redactor.headers(exchange.headers):
        entry["headers"] = headers
    return entry | _body_entry(exchange, redactor, url)


def _body_entry(exchange: Exchange, redactor: Redactor, url: str) -> dict[str, Any]:
    if (text := decode_body(exchange.body, exchange.headers)) is None:
        if (data := redactor.data(exchange.body)) is None:
            raise NotRecordable(f"the answer to {exchange.method} {url} is not text, and may hold a secret")
        return {"base64": encodebytes(data).decode()}
    text = redactor.text(text)
    # As a tree it is easier to read, but the skill must get the same bytes back.
    with suppress(ValueError, RecursionError, InputError):
        tree = {"json": json.loads(text)}
        read_back = parse_yaml(_dump({"http": [tree]}), Path(), typed="json")["http"][0]["json"]
        if (
            text != "null"
            and compact_json(read_back) == text
            and find_header(exchange.headers, "content-type")
        ):
            return tree
    return {"body": text} if text else {}


def _dump(value: object) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10**9)
