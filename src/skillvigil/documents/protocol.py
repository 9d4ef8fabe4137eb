"""A worker's request and reply. The reply is JSON, since a malicious file may have compromised the worker."""

import json
from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

from skillvigil.documents.content import Content, Picture
from skillvigil.documents.formats import Format


@dataclass(frozen=True, slots=True)
class ReadRequest:
    format: Format
    pictures: int
    searchable: bool

    def as_arguments(self) -> list[str]:
        return [self.format.name, str(self.pictures), str(self.searchable)]

    @classmethod
    def from_arguments(cls, arguments: Sequence[str]) -> Self:
        name, pictures, searchable = arguments
        return cls(Format[name], int(pictures), searchable == "True")


def encode_content(content: Content) -> bytes:
    fields = json.dumps(asdict(content), ensure_ascii=False, default=lambda data: b64encode(data).decode())
    return fields.encode(errors="replace")


def decode_content(output: bytes) -> Content | None:
    try:
        fields = json.loads(output)
        pictures = tuple(Picture(**{**p, "data": b64decode(p["data"])}) for p in fields["pictures"])
        return Content(**{**fields, "pictures": pictures})
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
