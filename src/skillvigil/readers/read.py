"""Decides how a file is read. Only plain text is decoded in this process."""

from dataclasses import replace
from importlib.util import find_spec

from skillvigil.readers.content import Content
from skillvigil.readers.formats import (
    OFFICE,
    Format,
    decode_text,
    detect_format,
    is_encrypted_office,
    is_zip,
    named_format,
)
from skillvigil.readers.limits import MAX_FILE_BYTES
from skillvigil.readers.process import read_in_worker
from skillvigil.readers.protocol import Job

_EXTRA = ("docx", "openpyxl", "PIL", "pptx", "pypdf", "pypdfium2")


def missing_readers() -> list[str]:
    """The modules of the `documents` extra that are not installed."""
    return [module for module in _EXTRA if find_spec(module) is None]


async def read_content(name: str, data: bytes, *, pictures: int = 0, searchable: bool = False) -> Content:
    """With at most `pictures` frames or pages. No input makes it raise."""
    named = named_format(name)
    if len(data) > MAX_FILE_BYTES:
        problem = f"is past the limit of {MAX_FILE_BYTES >> 20} MiB"
        return named.unread(problem) if named else Content("binary", "large file", None, problem=problem)
    found = detect_format(data, named)
    if not found:
        return _not_as_named(named, data) if named else _plain(data, searchable)
    content = await read_in_worker(Job(found, max(pictures, 0), searchable), data)
    if named and named is not found:
        # Its pictures stay, since a viewer would show a JPEG that is called a PNG.
        misnamed = named.damaged(f"its name says {named.value}, but its format is {found.value}")
        return replace(misnamed, summary=content.summary, pictures=content.pictures)
    return content


def _not_as_named(named: Format, data: bytes) -> Content:
    if not data:
        return named.damaged("it is empty")
    if named in OFFICE and is_encrypted_office(data):
        return named.unread("needs a password")
    return named.damaged(f"its name says {named.value}, but its format is {_plain(data, False).summary}")


def _plain(data: bytes, searchable: bool) -> Content:
    text = decode_text(data)
    if text is None:
        return Content("binary", "ZIP archive" if is_zip(data) else "binary data", None)
    if not searchable:
        return Content("text", "text", text)
    # A replaced byte may be a letter of a secret.
    whole = f"{text}\n{data.decode('latin-1')}" if "\ufffd" in text else text
    return Content("text", "text", text, searchable=whole)
