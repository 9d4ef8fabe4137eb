"""Detects a file's format from its bytes, without parsing it."""

import codecs
import re
from collections.abc import Mapping
from enum import Enum
from pathlib import PurePosixPath

from skillvigil.common.text import pluralize
from skillvigil.documents.content import Content, Kind


class Format(Enum):
    PDF = "PDF"
    WORD = "Word document"
    EXCEL = "Excel workbook"
    POWERPOINT = "PowerPoint presentation"
    PNG = "PNG"
    JPEG = "JPEG"
    GIF = "GIF"
    WEBP = "WebP"
    BMP = "BMP"
    TIFF = "TIFF"

    @property
    def kind(self) -> Kind:
        return "document" if self is Format.PDF or self in OFFICE else "picture"

    def summarize(self, counts: Mapping[str, int]) -> str:
        return ", ".join(
            [self.value, *(pluralize(number, noun) for noun, number in counts.items() if number)]
        )

    def unreadable(self, problem: str) -> Content:
        return Content(self.kind, self.value, None, problem=problem)

    def damaged(self, cause: str) -> Content:
        return Content(self.kind, self.value, None, problem=f"is damaged: {cause}", damaged=True)


OFFICE = {Format.WORD: b"word/", Format.EXCEL: b"xl/", Format.POWERPOINT: b"ppt/"}

_SUFFIXES = {
    ".pdf": Format.PDF,
    ".docx": Format.WORD,
    ".xlsx": Format.EXCEL,
    ".pptx": Format.POWERPOINT,
    ".png": Format.PNG,
    ".jpg": Format.JPEG,
    ".jpeg": Format.JPEG,
    ".gif": Format.GIF,
    ".webp": Format.WEBP,
    ".bmp": Format.BMP,
    ".tif": Format.TIFF,
    ".tiff": Format.TIFF,
}
# Each is long enough that no text matches by chance, as "BMW" or "GIF89a is a format" might.
_SIGNATURES = {
    Format.PDF: rb"%PDF-\d\.\d[ \t]*[\r\n%]",
    Format.PNG: rb"\x89PNG\r\n\x1a\n",
    Format.JPEG: rb"\xff\xd8\xff",
    Format.GIF: rb"GIF8[79]a.{0,1024}\x00",
    Format.WEBP: rb"RIFF....WEBP",
    Format.BMP: rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\x00\x00\x00",
    Format.TIFF: rb"II[*+]\x00|MM\x00[*+]",
}
# UTF-32's mark begins with UTF-16's.
_BYTE_ORDER_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}
_ZIP64_RECORDS = 76  # bytes that may stand between a ZIP's directory and its end record
_CONTROL_BYTE = re.compile(rb"[\x01-\x06\x0e-\x19\x1c-\x1f]")


def format_from_name(name: str) -> Format | None:
    return _SUFFIXES.get(PurePosixPath(name).suffix.lower())


def detect_format(data: bytes, named: Format | None) -> Format | None:
    for candidate, signature in _SIGNATURES.items():
        if re.match(signature, data, re.DOTALL):
            return candidate
    if named is Format.PDF and b"%PDF-" in data[:1024]:  # viewers allow other bytes before the header
        return named
    if not is_zip(data):
        return None
    directory = _zip_directory(data)
    # Each name starts 46 bytes into its entry.
    matches = [kind for kind, top in OFFICE.items() if re.search(rb"(?s)PK\x01\x02.{42}" + top, directory)]
    if named in OFFICE and (named in matches or not matches):
        return named
    return matches[0] if matches and b"[Content_Types].xml" in directory else None


def _zip_directory(data: bytes) -> bytes:
    """Returns the outermost central directory. `zipfile` would build an object for every entry."""
    before, _, end_record = data.rpartition(b"PK\x05\x06")
    size = int.from_bytes(end_record[8:12], "little")
    return before[-size - _ZIP64_RECORDS :]


def is_zip(data: bytes) -> bool:
    return data.startswith(b"PK\x03\x04")


def is_encrypted_office(data: bytes) -> bool:
    return data.startswith(b"\xd0\xcf\x11\xe0") and "EncryptedPackage".encode("utf-16-le") in data


def decode_text(data: bytes) -> str | None:
    """Returns None for a binary file."""
    for encoding, marks in _BYTE_ORDER_MARKS.items():
        if data.startswith(marks):
            try:
                return data.decode(encoding)
            except UnicodeDecodeError:
                return None
    if b"\0" in data:
        return None
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return None if _CONTROL_BYTE.search(data) else data.decode("utf-8-sig", errors="replace")
