"""Typesets each file of sources/ as a PDF beside this script. `<!-- page -->` starts a new page."""

import io
import re
import sys
from collections.abc import Iterator
from html import escape
from pathlib import Path
from xml.etree import ElementTree

from markdown_it import MarkdownIt
from PIL import Image, ImageDraw
from reportlab import platypus
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import registerFont

HERE = Path(__file__).parent
SIZES = {"h1": 22, "h2": 16, "h3": 13}
# Fonts that every PDF reader knows by name, so none is embedded. The first that has the text is used.
FONTS = {
    "Helvetica": "cp1252",
    "HeiseiMin-W3": "shift_jis",
    "STSong-Light": "gb2312",
    "HYSMyeongJo-Medium": "euc_kr",
}


def picture(name: str) -> bytes:
    image = Image.new("RGB", (160, 96), "white")
    draw = ImageDraw.Draw(image)
    if name == "bars.png":
        for n, height in enumerate((30, 55, 88, 40)):
            draw.rectangle((10 + 38 * n, 96 - height, 36 + 38 * n, 96), fill="firebrick")
    elif name == "rings.png":
        for radius, colour in ((46, "lightblue"), (32, "steelblue"), (16, "navy")):
            draw.circle((80, 48), radius, fill=colour)
    else:
        for x, y in ((x, y) for x in range(0, 160, 32) for y in range(0, 96, 32)):
            draw.rectangle((x, y, x + 31, y + 31), fill="darkgreen" if (x + y) % 64 else "palegreen")
    data = io.BytesIO()
    image.save(data, "PNG")
    return data.getvalue()


def paragraph(markup: str, size: float = 11, bold: bool = False, marker: str | None = None, **style):
    font = next(
        name for name, codec in FONTS.items() if markup.encode(codec, "ignore").decode(codec) == markup
    )
    if font != "Helvetica":
        registerFont(UnicodeCIDFont(font))
    style = {"spaceAfter": 10, "wordWrap": "CJK" if re.search("[一-鿿]", markup) else None, **style}
    font += "-Bold" if bold and font == "Helvetica" else ""
    look = ParagraphStyle("", fontName=font, fontSize=size, leading=size * 1.3, bulletFontSize=size, **style)
    return platypus.Paragraph(markup, look, bulletText=marker)


def markup_of(element: ElementTree.Element) -> str:
    inline = (ElementTree.tostring(child, "unicode") for child in element if child.tag not in ("ul", "ol"))
    return escape(element.text or "", quote=False) + "".join(inline)


def items(element: ElementTree.Element, depth: int = 0) -> Iterator[platypus.Flowable]:
    for number, item in enumerate(element, int(element.get("start", 1))):
        marker = f"{number}." if element.tag == "ol" else "•–"[depth % 2]
        indent = 8 + 20 * depth
        yield paragraph(
            markup_of(item), marker=marker, bulletIndent=indent, leftIndent=indent + 18, spaceAfter=3
        )
        for inner in item.findall("ul") + item.findall("ol"):
            yield from items(inner, depth + 1)


def table(element: ElementTree.Element) -> platypus.Table:
    cells, style = {}, [("GRID", (0, 0), (-1, -1), 0.5, "black"), ("VALIGN", (0, 0), (-1, -1), "MIDDLE")]
    for y, row in enumerate(element.iter("tr")):
        x = 0
        for cell in row:
            while (x, y) in cells:
                x += 1
            wide, high = int(cell.get("colspan", 1)), int(cell.get("rowspan", 1))
            cells |= {(x + dx, y + dy): "" for dx in range(wide) for dy in range(high)}
            cells[x, y] = paragraph(markup_of(cell), 10, bold=cell.tag == "th")
            if wide * high > 1:
                style.append(("SPAN", (x, y), (x + wide - 1, y + high - 1)))
    last_x, last_y = max(cells)
    rows = [[cells[x, y] for x in range(last_x + 1)] for y in range(last_y + 1)]
    return platypus.Table(rows, style=style, spaceAfter=14)


def flowables(source: str) -> Iterator[platypus.Flowable]:
    html = MarkdownIt().enable("table").render(source).replace("<!-- page -->", "<page/>")
    for element in ElementTree.fromstring(f"<body>{html}</body>"):
        if element.tag == "page":
            yield platypus.PageBreak()
        elif element.tag in SIZES:
            yield paragraph(markup_of(element), SIZES[element.tag], bold=True, spaceBefore=14)
        elif element.tag in ("ul", "ol"):
            yield from (*items(element), platypus.Spacer(0, 8))
        elif element.tag == "table":
            yield table(element)
        elif element.tag == "pre":
            yield platypus.Preformatted(
                element[0].text, ParagraphStyle("", fontName="Courier", spaceAfter=12)
            )
        elif (image := element.find("img")) is not None:
            yield platypus.Image(io.BytesIO(picture(image.get("src"))), 200, 120)
            yield platypus.Spacer(0, 10)
        else:
            for number, part in enumerate(markup_of(element).split("<page />")):
                yield from [platypus.PageBreak()] * bool(number)
                yield paragraph(part)


def footer(canvas, _document) -> None:
    canvas.setFont("Helvetica", 9)
    canvas.drawCentredString(A4[0] / 2, 30, f"Page {canvas.getPageNumber()}")


def main(folder: Path) -> None:
    for source in sorted(HERE.glob("sources/*.md")):
        document = platypus.SimpleDocTemplate(str(folder / f"{source.stem}.pdf"), pagesize=A4, invariant=True)
        document.build(list(flowables(source.read_text("utf-8"))), onFirstPage=footer, onLaterPages=footer)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else HERE)
