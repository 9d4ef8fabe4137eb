"""Reads the ZIP of XML parts that Word, Excel and PowerPoint files have in common."""

import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib.resources import files
from io import BytesIO
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError, XMLParser, fromstring
from xml.parsers.expat import errors as expat_errors
from zipfile import BadZipFile, ZipFile

from skillvigil.documents import limits
from skillvigil.documents.content import Content, Picture
from skillvigil.documents.formats import detect_format
from skillvigil.documents.protocol import ReadRequest
from skillvigil.documents.worker import images
from skillvigil.documents.worker.errors import Damaged, Unreadable, describe_error, require_at_most
from skillvigil.documents.worker.office_text import extract_lines

_XML = (".xml", ".rels")
_CHART = r".*/charts/chart[^/]*\.xml"
_STRICT = b"purl.oclc.org/ooxml/officeDocument"


class OfficeFile:
    """Validates the size and the XML on opening, before any library parses the file."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._parts = _unpack(data)
        xml = [(name, part) for name, part in self._parts if name.endswith(_XML) and part]
        require_at_most(sum(part.count(b"<") for _, part in xml), limits.MAX_XML_TAGS, "XML tags")
        for name, part in xml:
            _require_well_formed(name, part)
        parts = dict(self._parts)
        for name in ("[Content_Types].xml", "_rels/.rels"):
            if name not in parts:
                raise Damaged(f"it has no {name}")
        if _STRICT in parts["_rels/.rels"]:
            raise Unreadable("is in the Strict Open XML format, which is not supported")

    def matching(self, pattern: str) -> list[bytes]:
        found = [(name, part) for name, part in self._parts if re.fullmatch(pattern, name)]
        return [part for _, part in sorted(found, key=lambda item: (len(item[0]), item[0]))]

    def content(self, job: ReadRequest, blocks: list[str], counts: Mapping[str, int]) -> Content:
        """Adds the charts, diagrams and pictures, which all three formats store alike."""
        charts = self.matching(_CHART)
        drawings = [*charts, *self.matching(r".*/diagrams/data[^/]*\.xml")]
        blocks = [*blocks, *("\n".join(_drawing_lines(fromstring(part))) for part in drawings)]
        text = "\n\n".join(filter(None, blocks))
        media = self.matching(r"(.*/)?media/.+")
        return Content(
            "document",
            job.format.summarize({**counts, "chart": len(charts), "picture": len(media)}),
            None if media and not text else text,  # a scanned document has words, but no text
            tuple(_read_pictures(media, job.pictures)),
            searchable=self._searchable_text(text) if job.searchable else None,
        )

    def _searchable_text(self, text: str) -> str | None:
        pieces = [text, self._data.decode("latin-1")]  # names and ZIP comments are not compressed
        for name, part in self._parts:
            try:
                root = fromstring(part)
            except ParseError:
                if part and not _is_template_part(name, part):
                    return None
                continue
            values = "\n".join(value for element in root.iter() for value in element.attrib.values())
            pieces += [part.decode(errors="replace"), "".join(root.itertext()), values, unquote(values)]
        return "\n".join(pieces)


def _unpack(data: bytes) -> list[tuple[str, bytes]]:
    """Returns (name, data) pairs rather than a dict, since a ZIP can contain a name twice."""
    try:
        with ZipFile(BytesIO(data)) as archive:
            entries = archive.infolist()
            require_at_most(len(entries), limits.MAX_PARTS, "parts")
            size = sum(entry.file_size for entry in entries)
            require_at_most(size >> 20, limits.MAX_UNPACKED_BYTES >> 20, "MiB when unpacked")
            # With no size, `read` would unpack all of an entry whose header understates it.
            return [(e.filename, archive.open(e).read(e.file_size + 1)) for e in entries if not e.is_dir()]
    except (BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise Damaged(f"its ZIP archive is cut off or corrupt ({describe_error(error)})") from None


def _require_well_formed(name: str, part: bytes) -> None:
    parser = XMLParser(target=object())  # builds no tree
    try:
        parser.feed(part)
        parser.close()
    except ParseError as error:
        if error.code == expat_errors.codes[expat_errors.XML_ERROR_NO_MEMORY]:
            raise MemoryError from None
        raise Damaged(f"{name[:100]!r} is not valid XML ({describe_error(error)})") from None


def _drawing_lines(root: Element) -> Iterator[str]:
    yield from extract_lines(root)
    for series in root.iterfind(".//{*}ser"):
        yield "\t".join(value.text or "" for value in series.iterfind(".//{*}v"))


def _read_pictures(media: list[bytes], wanted: int) -> Iterator[Picture]:
    for number, part in enumerate(media, 1):
        kind = detect_format(part, None)
        if wanted and kind and kind.kind == "picture":
            with suppress(Damaged, Unreadable):  # the text is still good
                (first,) = images.read(ReadRequest(kind, 1, False), part).pictures
                yield Picture(f"picture {number} of {len(media)}", first.media_type, first.data)
                wanted -= 1


def _is_template_part(name: str, part: bytes) -> bool:
    """python-docx and python-pptx copy their template's thumbnail into every file. It holds no secret."""
    for package in ("docx", "pptx"):
        template = files(package) / "templates" / f"default.{package}"
        with suppress(KeyError, OSError), ZipFile(BytesIO(template.read_bytes())) as archive:
            if archive.read(name) == part:
                return True
    return False
