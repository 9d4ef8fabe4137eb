"""Reads a PowerPoint presentation's slides in order, each with its speaker notes."""

from io import BytesIO
from typing import Any
from xml.etree.ElementTree import fromstring

from pptx.package import Package

from skillvigil.readers.content import Content
from skillvigil.readers.protocol import Job
from skillvigil.readers.worker.errors import Damaged, cause_of
from skillvigil.readers.worker.office import OfficeFile
from skillvigil.readers.worker.paragraphs import text_of


def read(job: Job, data: bytes) -> Content:
    file = OfficeFile(data)
    try:
        # `pptx.Presentation` refuses a template or a slide show.
        slides = list(Package.open(BytesIO(data)).main_document_part.presentation.slides)
    except KeyError as error:
        raise Damaged(f"a part is missing: {cause_of(error)}") from None
    notes = [_notes(slide) for slide in slides]
    texts = (text_of(fromstring(slide.part.blob)) for slide in slides)
    blocks = [f"{text}\n{note}".strip() for text, note in zip(texts, notes, strict=True)]
    for root in map(fromstring, file.matching(r"ppt/comments/[^/]*\.xml")):
        blocks += [text_of(root), *(comment.text or "" for comment in root.iterfind(".//{*}text"))]
    return file.content(job, blocks, {"slide": len(slides), "speaker note": sum(map(bool, notes))})


def _notes(slide: Any) -> str:
    frame = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
    return "" if frame is None else str(frame.text).replace("\v", "\n").strip()
