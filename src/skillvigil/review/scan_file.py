"""Reviews one file, text or binary."""

import re
import time
from collections.abc import Iterator
from pathlib import Path

from skillvigil.common.text import one_line
from skillvigil.records.findings import Finding, Rule
from skillvigil.review.collect_files import UNREVIEWABLE
from skillvigil.review.rules import scan
from skillvigil.review.signatures import SEARCH_RADIUS, Document, Kind, ScanHit

OPAQUE = Rule("opaque-file", "warning", "Is a compiled program or an archive, whose content was not reviewed")

CHUNK_BYTES = 4 * 1024 * 1024
_PATIENCE_SEC = 5  # plus the same per MiB: over ten times what ordinary text takes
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
        findings.extend(_scan_file(file))
    except OSError as error:  # a TimeoutError too
        findings.append(Finding(file, 1, UNREVIEWABLE, UNREVIEWABLE.summary, error.strerror or ""))
    return findings


def _scan_file(file: Path) -> Iterator[Finding]:
    suffix = file.suffix.lower()
    with file.open("rb") as stream:
        data = stream.read(CHUNK_BYTES)
        is_archive = data.startswith(_ARCHIVES) and suffix not in _OFFICE
        if is_archive or data.startswith(_PROGRAMS) or suffix == ".pyc":
            yield Finding(file, 1, OPAQUE, OPAQUE.summary)
        kind = kind_of(file, data)
        lines_before = 0
        while data:
            for rule, hit in scan(to_document(data, kind)):
                yield to_finding(file, rule, hit, lines_before)
            more = stream.read(CHUNK_BYTES)
            overlap = 2 * SEARCH_RADIUS  # so that a match across two chunks is found
            lines_before += data.count(b"\n", 0, -overlap)
            data = more and data[-overlap:] + more


def kind_of(file: Path, data: bytes) -> Kind:
    return "code" if data.startswith(b"#!") else _KINDS.get(file.suffix.lower(), "code")


def to_document(data: bytes, kind: Kind) -> Document:
    deadline = time.process_time() + _PATIENCE_SEC * (1 + len(data) / 2**20)
    return Document(_decode(data, kind), kind, deadline)


def to_finding(file: Path, rule: Rule, hit: ScanHit, lines_before: int = 0) -> Finding:
    return Finding(file, lines_before + hit.line, rule, rule.summary, _quote_with_context(hit))


def _decode(data: bytes, kind: Kind) -> str:
    """Drops invalid bytes, since a shell runs a script despite them. UTF-16 is reduced to its ASCII."""
    if kind == "code" and b"\0" in data:  # in an image, any rare character turns up by chance
        data = data.translate(None, _NOT_ASCII_TEXT)
    return data.decode("utf-8-sig", errors="ignore").replace("\r\n", "\n")


def _quote_with_context(hit: ScanHit) -> str:
    before = hit.before if len(hit.before) <= 60 else re.sub(r"^\S*", "…", hit.before[-60:])
    return one_line(before + hit.text + hit.after, 200)
