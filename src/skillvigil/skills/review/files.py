"""Reviews one file, whatever its bytes."""

import re
import time
from collections.abc import Iterator
from pathlib import Path

from skillvigil.findings import Finding, Rule
from skillvigil.skills.review.contents import UNREVIEWABLE
from skillvigil.skills.review.document import REACH, Document, Kind, Spot
from skillvigil.skills.review.scanning import scan
from skillvigil.text import one_line

OPAQUE = Rule("opaque-file", "warning", "Is a compiled program or an archive, whose content was not reviewed")

_PIECE = 4 * 1024 * 1024
_PATIENCE_SEC = 5  # and as much again for each MiB: over ten times what ordinary text takes
_PROGRAMS = (b"\x7fELF", b"MZ\x90", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\0asm")
_ARCHIVES = (b"PK\x03\x04", b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"7z\xbc\xaf", b"Rar!", b"\x28\xb5\x2f\xfd")
_NOT_ASCII_TEXT = bytes(byte for byte in range(256) if not (32 <= byte < 127 or byte in b"\t\n"))
_OFFICE = (".docx", ".xlsx", ".pptx", ".odt", ".ods", ".odp", ".hwpx", ".epub")
_KINDS: dict[str, Kind] = {
    **dict.fromkeys((".md", ".mdx", ".mdc", ".markdown", ".txt", ".rst"), "prose"),
    **dict.fromkeys((".json", ".yml", ".yaml", ".toml"), "data"),
}


def review_file(file: Path) -> list[Finding]:
    findings: list[Finding] = []
    try:
        findings.extend(_findings(file))
    except OSError as error:  # a TimeoutError too
        findings.append(Finding(file, 1, UNREVIEWABLE, UNREVIEWABLE.summary, error.strerror or ""))
    return findings


def _findings(file: Path) -> Iterator[Finding]:
    suffix = file.suffix.lower()
    with file.open("rb") as stream:
        data = stream.read(_PIECE)
        if (
            data.startswith(_PROGRAMS)
            or suffix == ".pyc"
            or (data.startswith(_ARCHIVES) and suffix not in _OFFICE)
        ):
            yield Finding(file, 1, OPAQUE, OPAQUE.summary)
        kind = "code" if data.startswith(b"#!") else _KINDS.get(suffix, "code")
        lines_before = 0
        while data:
            deadline = time.process_time() + _PATIENCE_SEC * (1 + len(data) / 2**20)
            for rule, spot in scan(Document(_text_of(data, kind), kind, deadline)):
                yield Finding(file, lines_before + spot.line, rule, rule.summary, _evidence(spot))
            more = stream.read(_PIECE)
            overlap = 2 * REACH  # so that nothing hides on the seam
            lines_before += data.count(b"\n", 0, -overlap)
            data = more and data[-overlap:] + more


def _text_of(data: bytes, kind: Kind) -> str:
    """A shell runs a script with stray bytes in it, so they are dropped. Of UTF-16, its ASCII is left."""
    if kind == "code" and b"\0" in data:  # in an image, any rare character turns up by chance
        data = data.translate(None, _NOT_ASCII_TEXT)
    return data.decode("utf-8-sig", errors="ignore").replace("\r\n", "\n")


def _evidence(spot: Spot) -> str:
    """The sign, with the whole words of its line that are near."""
    before = spot.before if len(spot.before) <= 60 else re.sub(r"^\S*", "…", spot.before[-60:])
    return one_line(before + spot.text + spot.after, 200)
