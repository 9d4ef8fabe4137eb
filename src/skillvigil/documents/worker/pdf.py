"""Reads a PDF: text and page images with PDFium, form values and annotations with pypdf."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

import pypdfium2 as pdfium
from pypdf import PdfReader
from pypdf.generic import StreamObject

from skillvigil.documents import limits
from skillvigil.documents.content import Content
from skillvigil.documents.protocol import ReadRequest
from skillvigil.documents.worker.errors import Damaged, Unreadable, require_at_most
from skillvigil.documents.worker.images import as_picture
from skillvigil.documents.worker.pdf_objects import decoded_objects


def read(job: ReadRequest, data: bytes) -> Content:
    document = _open(data)
    total = len(document)
    require_at_most(total, limits.MAX_PAGES, "pages")
    document.init_forms()  # before any page is loaded, or the fields are not drawn
    texts, pictures = [], []
    size = images = annotations = 0
    for index in range(total):
        page = _load_page(document, index)
        texts.append(_page_text(page))
        size += len(texts[-1])
        require_at_most(size, limits.MAX_TEXT_CHARS, "characters of text")
        images += sum(1 for _ in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))
        annotations += pdfium.raw.FPDFPage_GetAnnotCount(page)
        if index < job.pictures:
            bitmap = page.render(scale=limits.PICTURE_SIDE / max(page.get_size()), may_draw_forms=True)
            pictures.append(as_picture(bitmap.to_pil(), f"page {index + 1} of {total}"))
        page.close()
    fields: list[str] = []
    if annotations or document.get_formtype():
        reader = PdfReader(BytesIO(data))
        fields = list(_field_lines(reader))
        texts += ["\n".join(fields), "\n".join(_annotation_texts(reader))]
    text = "\n\n".join(filter(None, texts))
    objects = decoded_objects(data) if job.searchable and not images else None
    summary = job.format.summarize({"page": total, "picture": images, "filled form field": len(fields)})
    return Content(
        "document",
        summary if text else f"{summary}, no text",
        None if images and not text else text,  # a scanned document has words, but no text
        tuple(pictures),
        searchable=None if objects is None else f"{text}\n{objects}",
    )


def _open(data: bytes) -> Any:
    # PDFium would accept a truncated file.
    _, marker, rest = data.rpartition(b"%%EOF")
    if not marker or b" obj" in rest:
        raise Damaged("its end is missing")
    try:
        return pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise Unreadable("needs a password") from None
        raise Damaged("it has no page that can be opened") from None


def _load_page(document: Any, index: int) -> Any:
    try:
        return document[index]
    except pdfium.PdfiumError:
        raise Damaged(f"page {index + 1} cannot be opened") from None


def _page_text(page: Any) -> str:
    text: str = page.get_textpage().get_text_range()
    # PDFium joins the lines around a hyphen, and leaves this mark in its place.
    return text.replace("\r\n", "\n").replace("\ufffe", "-").strip()


def _field_lines(reader: PdfReader) -> Iterator[str]:
    for name, field in (reader.get_fields() or {}).items():
        if value := _as_text(field.get("/V")):
            yield f"{name}: {value}"


def _annotation_texts(reader: PdfReader) -> Iterator[str]:
    for page in reader.pages:
        for reference in page.annotations or ():
            annotation = reference.get_object()
            if isinstance(annotation, dict) and (text := _as_text(annotation.get("/Contents"))):
                yield text


def _as_text(value: Any) -> str:
    value = value.get_object() if hasattr(value, "get_object") else value
    if isinstance(value, StreamObject):
        value = value.get_data()
    if isinstance(value, list):
        return ", ".join(map(_as_text, value))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value) if isinstance(value, str | int | float) else ""
