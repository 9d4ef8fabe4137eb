"""Documents and pictures, made with the libraries that skills use."""

import zipfile
from io import BytesIO

import docx
import openpyxl
import pptx
import pypdf
from PIL import Image
from reportlab.pdfgen.canvas import Canvas


def saved(save, *args, **options):
    buffer = BytesIO()
    save(buffer, *args, **options)
    return buffer.getvalue()


def picture(colour="red", kind="PNG", size=(40, 30), mode="RGB"):
    return saved(Image.new(mode, size, colour).save, kind)


def animation(kind="GIF", frames=24, **options):
    """Frame N has N * 10 of red."""
    first, *rest = (Image.new("RGB", (32, 32), (number * 10, 0, 0)) for number in range(frames))
    return saved(first.save, kind, save_all=True, append_images=rest, duration=100, **options)


def pdf(*pages, draw=lambda canvas: None, **options):
    buffer = BytesIO()
    canvas = Canvas(buffer, **options)
    draw(canvas)
    for text in pages:
        canvas.drawString(72, 720, text)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def edited_pdf(data, edit, **options):
    writer = (
        pypdf.PdfWriter(BytesIO(data), **options) if options else pypdf.PdfWriter(clone_from=BytesIO(data))
    )
    edit(writer)
    return saved(writer.write)


def word(text="Hello", edit=lambda document: None):
    document = docx.Document()
    document.add_paragraph(text)
    edit(document)
    return saved(document.save)


def workbook(*rows, edit=lambda book: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    edit(book)
    return saved(book.save)


def slides(*titles, edit=lambda deck: None):
    deck = pptx.Presentation()
    for title in titles:
        deck.slides.add_slide(deck.slide_layouts[5]).shapes.title.text = title
    edit(deck)
    return saved(deck.save)


def repacked(data, changes):
    """A change is a part's new bytes, a pair of old and new text, or None to remove the part."""
    with zipfile.ZipFile(BytesIO(data)) as old:
        parts = {name: old.read(name) for name in old.namelist()}
    for name, change in changes.items():
        if isinstance(change, tuple):
            assert change[0].encode() in parts[name]
            change = parts[name].replace(*map(str.encode, change), 1)
        parts[name] = change
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new:
        for name, part in parts.items():
            if part is not None:
                new.writestr(name, part)
    return buffer.getvalue()
