"""Reads a Word document's body, then its headers, footers, notes and comments."""

from io import BytesIO
from xml.etree.ElementTree import fromstring

from docx.opc.constants import RELATIONSHIP_TYPE as RELATION
from docx.opc.package import OpcPackage

from skillvigil.readers.content import Content
from skillvigil.readers.protocol import Job
from skillvigil.readers.worker.errors import Damaged, Unreadable, cause_of
from skillvigil.readers.worker.office import OfficeFile
from skillvigil.readers.worker.paragraphs import text_of

_AFTER_THE_BODY = (RELATION.HEADER, RELATION.FOOTER, RELATION.FOOTNOTES, RELATION.ENDNOTES, RELATION.COMMENTS)


def read(job: Job, data: bytes) -> Content:
    file = OfficeFile(data)
    try:
        main = OpcPackage.open(BytesIO(data)).main_document_part
    except KeyError as error:
        raise Damaged(f"a part is missing: {cause_of(error)}") from None
    # python-docx's own paragraphs leave out text boxes, content controls and tracked insertions.
    body = fromstring(main.blob)
    if body.find(".//{*}altChunk") is not None:
        raise Unreadable("holds text in another format (an altChunk), which is not supported")
    related = [relation for relation in main.rels.values() if not relation.is_external]
    parts = [r.target_part for kind in _AFTER_THE_BODY for r in related if r.reltype == kind]
    roots = [body, *(fromstring(part.blob) for part in parts)]

    def count_tags(*names: str) -> int:
        return sum(len(root.findall(f".//{{*}}{name}")) for root in roots for name in names)

    counts = {
        "table": count_tags("tbl"),
        "comment": count_tags("comment"),
        "tracked change": count_tags("ins", "del", "moveTo"),
    }
    return file.content(job, [text_of(root) for root in roots], counts)
