"""Reads a Word document's body, then its headers, footers, notes and comments."""

from io import BytesIO
from xml.etree.ElementTree import fromstring

from docx.opc.constants import RELATIONSHIP_TYPE as RELATION
from docx.opc.package import OpcPackage

from skillvigil.documents.content import Content
from skillvigil.documents.protocol import ReadRequest
from skillvigil.documents.worker.errors import Damaged, Unreadable, describe_error
from skillvigil.documents.worker.office import OfficeFile
from skillvigil.documents.worker.office_text import extract_text

_AFTER_THE_BODY = (RELATION.HEADER, RELATION.FOOTER, RELATION.FOOTNOTES, RELATION.ENDNOTES, RELATION.COMMENTS)


def read(job: ReadRequest, data: bytes) -> Content:
    file = OfficeFile(data)
    try:
        main = OpcPackage.open(BytesIO(data)).main_document_part
    except KeyError as error:
        raise Damaged(f"a part is missing: {describe_error(error)}") from None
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
    return file.content(job, [extract_text(root) for root in roots], counts)
