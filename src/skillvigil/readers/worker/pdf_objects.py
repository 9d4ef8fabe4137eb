"""All that a PDF holds, shown or not, for a search for secrets."""

import re
from collections.abc import Iterator
from io import BytesIO

from pypdf import PdfReader
from pypdf.generic import IndirectObject, StreamObject, TextStringObject

from skillvigil.readers.limits import MAX_SEARCHABLE_CHARS


class _Opaque(Exception):
    """The file holds something that cannot be searched as text."""


def decoded_objects(data: bytes) -> str | None:
    pieces, size = [], 0
    try:
        for piece in _pieces(data):
            pieces.append(piece)
            size += len(piece)
            if size > MAX_SEARCHABLE_CHARS:
                return None
    except Exception:  # whatever pypdf cannot decode has not been searched
        return None
    return "\n".join(pieces)


def _pieces(data: bytes) -> Iterator[str]:
    reader = PdfReader(BytesIO(data))
    numbers = {(number, generation) for generation, table in reader.xref.items() for number in table}
    numbers |= {(number, 0) for number in reader.xref_objStm}
    objects = [reader.get_object(IndirectObject(*key, reader)) for key in sorted(numbers)]
    # An edit that was appended leaves the streams that it replaced in the file, where no table lists them.
    if sum(isinstance(item, StreamObject) for item in objects) < len(re.findall(rb"endstream\s", data)):
        raise _Opaque
    yield data.decode("latin-1")
    yield from _strings([reader.trailer, *objects])


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        if "/EF" in value or value.get("/Subtype") == "/Image" or value.get("/Type") == "/EmbeddedFile":
            raise _Opaque
        if isinstance(value, StreamObject):
            yield from _strings(value.get_data())
        yield from _strings([*value.keys(), *value.values()])
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, bytes):
        yield value.replace(b"\0", b"").decode(errors="replace")  # without NULs, UTF-16 reads too
    elif isinstance(value, TextStringObject):
        yield from (str(value), value.original_bytes.decode(errors="replace"))
    elif isinstance(value, str):
        yield value
