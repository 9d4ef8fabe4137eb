#!/usr/bin/env python3
"""convert.py FILE.pdf...: writes FILE.md, and its pictures to FILE-images/, in the working folder."""

import html
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from urllib.parse import quote

import pdfplumber
from pdfplumber.utils.exceptions import PdfminerException

MARGIN = 0.06  # of a page's height: running headers and page numbers
MARKER = re.compile(r"(?:[•◦▪‣–*-]|(\d{1,3})[.)]) +")
UNSPACED = "\u3000-\u30ff\u4e00-\u9fff\uff00-\uffef"  # Chinese and Japanese


@dataclass
class Text:
    """A line, or several that belong together."""

    pieces: list[tuple[str, str]]  # text, and the stars that go around it
    top: float
    bottom: float
    left: float
    size: float
    code: bool

    @property
    def plain(self) -> str:
        return "".join(text for text, _ in self.pieces)


@dataclass
class Figure:
    """A table or a picture, as Markdown."""

    markdown: str
    top: float


def lines_of(page) -> Iterator[Text]:
    for line in page.extract_text_lines(x_tolerance_ratio=0.15, y_tolerance=4):
        if line["bottom"] < MARGIN * page.height or line["top"] > (1 - MARGIN) * page.height:
            continue
        chars, pieces, rest = line["chars"], [], line["text"]
        for char in chars:
            gap, found, after = rest.partition(char["text"])
            if found and not gap.strip():
                pieces += [(gap, pieces[-1][1])] if gap and pieces else []
                pieces.append((found, stars_for(char["fontname"])))
                rest = after
        pieces += [(rest, "")] if rest else []
        size = Counter(round(char["size"] * 2) / 2 for char in chars).most_common(1)[0][0]
        code = all(re.search("Courier|Mono|Consolas", char["fontname"]) for char in chars)
        yield Text(pieces, line["top"], line["bottom"], line["x0"], size, code)


def stars_for(font: str) -> str:
    return "**" * ("Bold" in font) + "*" * bool(re.search("Italic|Oblique", font))


def continues(block: Text, line: Text, on_new_page: bool) -> bool:
    if (block.size, block.code) != (line.size, line.code):
        return False
    if on_new_page:
        return not (re.search(r"[.!?:。！？]\W?$", block.plain) or MARKER.match(line.plain)) and (
            not MARKER.match(block.plain) or line.left > block.left + 3
        )
    marker = MARKER.match(line.plain)
    if marker and not line.code and (MARKER.match(block.plain) or marker[1] in (None, "1")):
        return False
    return line.top - block.bottom < 0.6 * line.size


def join(block: Text, line: Text) -> None:
    seam = block.plain[-2:] + "\n" + line.plain[:1]
    if block.code:
        indent = round((line.left - block.left) / (0.6 * line.size))
        block.pieces.append(("\n" + " " * indent, ""))
    elif re.fullmatch(r"[^\W\d]-\n[a-zà-ÿ]", seam):
        block.pieces.pop()
    elif not re.search(f"[{UNSPACED}]\n|\n[{UNSPACED}]|\\w-\n", seam):
        block.pieces.append((" ", block.pieces[-1][1]))
    block.pieces += line.pieces
    block.bottom = line.bottom


def table_markdown(table) -> str:
    xs = sorted({x for cell in table.cells for x in (cell[0], cell[2])})
    ys = sorted({y for cell in table.cells for y in (cell[1], cell[3])})
    rows = []
    for row, texts in zip(table.rows, table.extract(), strict=True):
        cells = [(cell, text) for cell, text in zip(row.cells, texts, strict=True) if cell]
        rows.append(
            [
                (unwrapped(text), xs.index(right) - xs.index(left), ys.index(bottom) - ys.index(top))
                for (left, top, right, bottom), text in cells
            ]
        )
    if all(wide == high == 1 for row in rows for _, wide, high in row):
        lines = ["| " + " | ".join(escaped(text) for text, _, _ in row) + " |" for row in rows]
        return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])
    # Markdown's own tables cannot merge cells.
    header_rows = max(high for _, _, high in rows[0])
    lines = ["<table>"]
    for number, row in enumerate(rows):
        tag, line = "th" if number < header_rows else "td", ""
        for text, wide, high in row:
            spans = f' colspan="{wide}"' * (wide > 1) + f' rowspan="{high}"' * (high > 1)
            line += f"<{tag}{spans}>{html.escape(text)}</{tag}>"
        lines.append(f"<tr>{line}</tr>")
    return "\n".join([*lines, "</table>"])


def unwrapped(text: str) -> str:
    return re.sub(f"(?<=[{UNSPACED}])\n", "", text).replace("\n", " ")


def escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<|~]|&(?=#?\w+;))", r"\\\1", text)


def save_picture(page, image: dict, file: Path) -> str:
    box = (image["x0"], image["top"], image["x1"], image["bottom"])
    resolution = min(300, max(72, 72 * image["srcsize"][0] / image["width"]))
    file.parent.mkdir(exist_ok=True)
    page.crop(box, strict=False).to_image(resolution=resolution).original.save(file)
    return f"![]({quote(file.as_posix())})"


def blocks_of(pdf, pictures: Path) -> list[Text | Figure]:
    blocks: list[Text | Figure] = []
    for page in pdf.pages:
        for char in page.chars:  # the bullet of the standard fonts, which pdfminer has no name for
            char["text"] = char["text"].replace("(cid:127)", "•")
        parts: list[Text | Figure] = []
        rest = page
        for table in page.find_tables():
            parts.append(Figure(table_markdown(table), table.bbox[1]))
            rest = rest.outside_bbox(table.bbox, strict=False)
        for number, image in enumerate(page.images, 1):
            file = pictures / f"page-{page.page_number}-{number}.png"
            parts.append(Figure(save_picture(page, image, file), image["top"]))
        for number, part in enumerate(sorted([*parts, *lines_of(rest)], key=lambda part: part.top)):
            last = blocks[-1] if blocks else None
            if isinstance(part, Text) and isinstance(last, Text) and continues(last, part, number == 0):
                join(last, part)
            else:
                blocks.append(part)
    return blocks


def inline(pieces: list[tuple[str, str]]) -> str:
    text = ""
    for stars, group in groupby(pieces, key=lambda piece: piece[1]):
        before, words, after = re.fullmatch(r"(\s*)(.*?)(\s*)", "".join(t for t, _ in group)).groups()
        text += f"{before}{stars}{escaped(words)}{stars}{after}" if words else before
    return re.sub(r"^(\d*)([#>+=-]|(?<=\d)[.)](?= ))", r"\1\\\2", text)


def markdown_of(blocks: list[Text | Figure]) -> str:
    sizes: Counter[float] = Counter()
    for block in blocks:
        if isinstance(block, Text) and not block.code:
            sizes[block.size] += len(block.pieces)
    body = max(sizes, key=sizes.__getitem__, default=0)
    headings = sorted((size for size in sizes if size > body + 0.5), reverse=True)
    text = ""
    lists: list[tuple[float, int]] = []  # of each open list: its place on the page, and its marker's width
    for block in blocks:
        is_body = isinstance(block, Text) and not block.code and block.size not in headings
        if is_body and (marker := MARKER.match(block.plain)):
            text += "\n" if lists else "\n\n"
            lists = [entry for entry in lists if entry[0] < block.left - 8]
            sign = f"{marker[1]}. " if marker[1] else "- "
            text += " " * sum(width for _, width in lists) + sign + inline(block.pieces[marker.end() :])
            lists.append((block.left, len(sign)))
            continue
        text, lists = text + "\n\n", []
        if isinstance(block, Figure):
            text += block.markdown
        elif block.code:
            text += f"```\n{block.plain}\n```"
        elif is_body:
            text += inline(block.pieces)
        else:
            text += "#" * min(6, headings.index(block.size) + 1) + " " + escaped(block.plain)
    return text.strip() + "\n"


def convert(file: Path) -> str:
    with pdfplumber.open(file) as pdf:
        blocks = blocks_of(pdf, Path(f"{file.stem}-images"))
        Path(f"{file.stem}.md").write_text(markdown_of(blocks), encoding="utf-8")
        note = "" if any(page.chars for page in pdf.pages) else "; the PDF has no text, so it may be a scan"
    return f"wrote {file.stem}.md{note}"


def main(files: list[str]) -> int | str:
    failed = False
    for name in files:
        try:
            print(convert(Path(name)))
        except (OSError, PdfminerException) as error:
            print(f"{name}: cannot be converted: {error or 'it needs a password'}", file=sys.stderr)
            failed = True
    return int(failed) if files else __doc__


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
