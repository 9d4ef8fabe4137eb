"""Decides how a file is read. Only plain text is decoded in this process."""

from dataclasses import replace
from importlib.util import find_spec

from skillvigil.documents import formats
from skillvigil.documents.content import Content
from skillvigil.documents.formats import OFFICE, Format
from skillvigil.documents.limits import MAX_FILE_BYTES
from skillvigil.documents.protocol import ReadRequest
from skillvigil.documents.worker_process import read_in_worker

_EXTRA_MODULES = ("docx", "openpyxl", "PIL", "pptx", "pypdf", "pypdfium2")


def missing_readers() -> list[str]:
    return [module for module in _EXTRA_MODULES if find_spec(module) is None]


async def read_content(name: str, data: bytes, *, pictures: int = 0, searchable: bool = False) -> Content:
    """Reads a file, rendering at most `pictures` frames or pages. Never raises on bad input."""
    named = formats.format_from_name(name)
    if len(data) > MAX_FILE_BYTES:
        problem = f"is past the limit of {MAX_FILE_BYTES >> 20} MiB"
        return named.unreadable(problem) if named else Content("binary", "large file", None, problem=problem)
    detected = formats.detect_format(data, named)
    if not detected:
        return _describe_mismatch(named, data) if named else _read_plain(data, searchable)
    content = await read_in_worker(ReadRequest(detected, max(pictures, 0), searchable), data)
    if named and named is not detected:
        # Keep the pictures, since a viewer would show a JPEG that is named .png.
        misnamed = named.damaged(f"its name says {named.value}, but its format is {detected.value}")
        return replace(misnamed, summary=content.summary, pictures=content.pictures)
    return content


def _describe_mismatch(named: Format, data: bytes) -> Content:
    if not data:
        return named.damaged("it is empty")
    if named in OFFICE and formats.is_encrypted_office(data):
        return named.unreadable("needs a password")
    return named.damaged(f"its name says {named.value}, but its format is {_read_plain(data, False).summary}")


def _read_plain(data: bytes, searchable: bool) -> Content:
    text = formats.decode_text(data)
    if text is None:
        return Content("binary", "ZIP archive" if formats.is_zip(data) else "binary data", None)
    if not searchable:
        return Content("text", "text", text)
    # An undecodable byte may be part of a secret.
    full_text = f"{text}\n{data.decode('latin-1')}" if "\ufffd" in text else text
    return Content("text", "text", text, searchable=full_text)
