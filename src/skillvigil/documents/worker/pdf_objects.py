"""Decodes every object in a PDF, visible or not, so that it can be scanned for secrets."""

import re
from collections.abc import Iterator
from io import BytesIO

from pypdf import PdfReader
from pypdf.generic import IndirectObject, StreamObject, TextStringObject

from skillvigil.documents.limits import MAX_SEARCHABLE_CHARS


def decoded_objects(data: bytes) -> str | None:
    pieces, size = [], 0
    try:
        for piece in _decode_pieces(data):
            pieces.append(piece)
            size += len(piece)
            if size > MAX_SEARCHABLE_CHARS:
                return None
    except Exception:  # whatever pypdf cannot decode has not been searched
        return None
    return "\n".join(pieces)


def _decode_pieces(data: bytes) -> Iterator[str]:
    reader = PdfReader(BytesIO(data))
    numbers = {(number, generation) for generation, table in reader.xref.items() for number in table}
    numbers |= {(number, 0) for number in reader.xref_objStm}
    objects = [reader.get_object(IndirectObject(*key, reader)) for key in sorted(numbers)]
    # An incremental update leaves replaced streams in the file, where no xref table lists them.
    if sum(isinstance(item, StreamObject) for item in objects) < len(re.findall(rb"endstream\s", data)):
        raise ValueError("the file has unlisted streams")
    yield data.decode("latin-1")
    yield from _find_strings([reader.trailer, *objects])


def _find_strings(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        if "/EF" in value or value.get("/Subtype") == "/Image" or value.get("/Type") == "/EmbeddedFile":
            raise ValueError("an image or embedded file cannot be scanned as text")
        if isinstance(value, StreamObject):
            yield from _find_strings(value.get_data())
        yield from _find_strings([*value.keys(), *value.values()])
    elif isinstance(value, list):
        for item in value:
            yield from _find_strings(item)
    elif isinstance(value, bytes):
        yield value.replace(b"\0", b"").decode(errors="replace")  # without NULs, UTF-16 reads too
    elif isinstance(value, TextStringObject):
        yield from (str(value), value.original_bytes.decode(errors="replace"))
    elif isinstance(value, str):
        yield value
