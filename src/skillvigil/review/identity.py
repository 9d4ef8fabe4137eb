"""Identifies an error by all the text behind it, so that a new danger cannot pass for an old one.

A finding's own evidence would not do: it is cut short, and a rule reports only a file's first hits.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from skillvigil.records.findings import Finding
from skillvigil.review.collect_files import ESCAPING_LINK, UNREVIEWABLE
from skillvigil.review.rules import scan
from skillvigil.review.scan_file import CHUNK_BYTES, kind_of, to_document, to_finding
from skillvigil.review.signatures import Document, ScanHit

_MAX_ERRORS = 200  # in one file
_REACH = 10  # lines: as far as any rule looks
_ADDRESS = re.compile(r"://|\b\d{1,3}(?:\.\d{1,3}){3}\b")
_ASSIGNED = re.compile(r"\b(\w++) ?[:+]?=(?!=)")


def identify_errors(file: Path, errors: list[Finding]) -> dict[Finding, str]:
    """Takes one file's errors, and adds those past a rule's limit. One with no identity is left out."""
    with suppress(OSError):
        if all(error.rule == ESCAPING_LINK for error in errors):
            return dict.fromkeys(errors, _digest(file.readlink()))
        if any(error.rule == UNREVIEWABLE for error in errors):  # what was not read may be new
            return {}
        with file.open("rb") as stream:
            data = stream.read(CHUNK_BYTES + 1)
            if len(data) <= CHUNK_BYTES and (found := _identify_by_passage(file, data)):
                return found
            stream.seek(0)
            return dict.fromkeys(errors, hashlib.file_digest(stream, "sha256").hexdigest())
    return {}


def _identify_by_passage(file: Path, data: bytes) -> dict[Finding, str]:
    document = to_document(data, kind_of(file, data))
    every_error = ((rule, hit) for rule, hit in scan(document, limit=None) if rule.severity == "error")
    hits = list(islice(every_error, _MAX_ERRORS + 1))
    if len(hits) > _MAX_ERRORS:
        return {}
    passages, identities = _Passages(document), {}
    seen: Counter[str] = Counter()
    for rule, hit in hits:
        digest = _digest(rule.id, hit.text, passages.behind(hit))
        seen[digest] += 1  # a further copy of an old line is new
        identities[to_finding(file, rule, hit)] = f"{digest}-{seen[digest]}"
    return identities


class _Passages:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._raw = document.raw.split("\n")
        self._addresses = [index for index, line in enumerate(document.lines) if _ADDRESS.search(line)]
        self._assignments: dict[str, list[int]] = defaultdict(list)
        for index, line in enumerate(document.lines):
            for name in set(_ASSIGNED.findall(line)):
                self._assignments[name].append(index)

    def behind(self, hit: ScanHit) -> list[str]:
        """The hit's own lines, those that set its variables, and the code that names an address."""
        own = hit.line - 1
        indexes = {own, *self._setting_variables_of(own), *self._addresses_near(own)}
        return [text for index in sorted(indexes) for text in self._as_written(index)]

    def _setting_variables_of(self, own: int) -> set[int]:
        found, names, pending = {own}, set[str](), [own]
        while pending:
            used = set(re.findall(r"\w+", self._document.lines[pending.pop()])) - names
            setting = {index for name in used for index in self._assignments.get(name, ())} - found
            names |= used
            found |= setting
            pending += setting
        return found

    def _addresses_near(self, own: int) -> list[int]:
        if self._document.kind != "prose":
            return self._addresses
        near = (index for index in self._addresses if abs(index - own) <= _REACH)
        return [index for index in near if self._document.markdown[index].language is not None]

    def _as_written(self, index: int) -> Iterator[str]:
        """The line and its continuations, which `Document.lines` leaves empty."""
        lines = self._document.lines
        end = next((later for later in range(index + 1, len(lines)) if lines[later]), len(lines))
        return filter(None, (line.strip(" \t") for line in self._raw[index:end]))


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
