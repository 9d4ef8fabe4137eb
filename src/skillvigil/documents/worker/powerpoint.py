"""Reads a PowerPoint presentation's slides in order, each with its speaker notes."""

from io import BytesIO
from typing import Any
from xml.etree.ElementTree import fromstring

from pptx.package import Package

from skillvigil.documents.content import Content
from skillvigil.documents.protocol import ReadRequest
from skillvigil.documents.worker.errors import Damaged, describe_error
from skillvigil.documents.worker.office import OfficeFile
from skillvigil.documents.worker.office_text import extract_text


def read(job: ReadRequest, data: bytes) -> Content:
    file = OfficeFile(data)
    try:
        # `pptx.Presentation` refuses a template or a slide show.
        slides = list(Package.open(BytesIO(data)).main_document_part.presentation.slides)
    except KeyError as error:
        raise Damaged(f"a part is missing: {describe_error(error)}") from None
    notes = [_notes(slide) for slide in slides]
    texts = (extract_text(fromstring(slide.part.blob)) for slide in slides)
    blocks = [f"{text}\n{note}".strip() for text, note in zip(texts, notes, strict=True)]
    for root in map(fromstring, file.matching(r"ppt/comments/[^/]*\.xml")):
        blocks += [extract_text(root), *(comment.text or "" for comment in root.iterfind(".//{*}text"))]
    return file.content(job, blocks, {"slide": len(slides), "speaker note": sum(map(bool, notes))})


def _notes(slide: Any) -> str:
    frame = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
    return "" if frame is None else str(frame.text).replace("\v", "\n").strip()
