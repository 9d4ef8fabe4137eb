"""Reads a PDF's blocks from its glyphs, rules and images. The converter reads text with another library."""

import ctypes
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import pypdfium2
from blocks import RAISED, UNSPACED, Block, Cell, thumbnail
from pypdfium2 import raw

_MARGIN = 0.06  # of a page's height: running headers and page numbers
_NEAR = 2.5  # points
_MARKER = re.compile(r"(?:[•◦▪‣–*-]|(\d{1,3})[.)]) +")

Box = tuple[float, float, float, float]  # left, bottom, right, top


@dataclass
class Glyph:
    text: str
    x: float
    y: float  # of its baseline, from the page's foot
    size: float
    font: str
    spaced: bool  # a space comes before it


@dataclass
class Line:
    glyphs: list[Glyph]
    page: int

    def __post_init__(self) -> None:
        self.x, self.y = self.glyphs[0].x, self.glyphs[0].y
        self.size = Counter(glyph.size for glyph in self.glyphs).most_common(1)[0][0]
        self.is_code = all(re.search("Courier|Mono|Consolas", glyph.font) for glyph in self.glyphs)
        for glyph in self.glyphs:
            if glyph.y > self.y + 0.2 * self.size:
                glyph.text = glyph.text.translate(RAISED)
        self.runs = [(text, _style(g.font)) for g in self.glyphs for text in " " * g.spaced + g.text]
        self.runs = self.runs[self.glyphs[0].spaced :]
        self.text = "".join(text for text, _ in self.runs)


def read_pdf(file: Path) -> tuple[list[Block], list[str]]:
    """Its blocks in reading order, and the running headers and footers."""
    parts: list[tuple[int, float, Line | Block]] = []
    furniture = []
    with pypdfium2.PdfDocument(file) as document:
        for number, page in enumerate(document, 1):
            glyphs = list(_glyphs(page))
            for rules in _grids(page):
                left, bottom, right, top = _around(rules)
                inside = [g for g in glyphs if left <= g.x <= right and bottom <= g.y <= top]
                if len(cells := _cells(rules, inside)) > 1 and inside:
                    parts.append((number, top, Block("table", cells=cells)))
                    glyphs = [g for g in glyphs if not (left <= g.x <= right and bottom <= g.y <= top)]
            for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
                picture = thumbnail(image.get_bitmap(render=True).to_pil())
                parts.append((number, image.get_bounds()[3], Block("image", picture=picture)))
            for line in _lines(glyphs, number):
                if _MARGIN < line.y / page.get_height() < 1 - _MARGIN:
                    parts.append((number, line.y, line))
                else:
                    furniture.append(line.text)
    parts.sort(key=lambda part: (part[0], -part[1]))
    return _blocks([(page, part) for page, _, part in parts]), furniture


def _glyphs(page: pypdfium2.PdfPage) -> Iterator[Glyph]:
    text, spaced = page.get_textpage(), False
    x, y, matrix, font = (
        ctypes.c_double(),
        ctypes.c_double(),
        raw.FS_MATRIX(),
        ctypes.create_string_buffer(256),
    )
    for index in range(text.count_chars()):
        char = "-" if raw.FPDFText_IsHyphen(text, index) == 1 else chr(raw.FPDFText_GetUnicode(text, index))
        if char.isspace():
            spaced = True
            continue
        raw.FPDFText_GetCharOrigin(text, index, x, y)
        raw.FPDFText_GetMatrix(text, index, matrix)
        raw.FPDFText_GetFontInfo(text, index, font, len(font), None)
        size = round(raw.FPDFText_GetFontSize(text, index) * abs(matrix.d) * 2) / 2
        yield Glyph(char, x.value, y.value, size, font.value.decode("latin-1"), spaced)
        spaced = False


def _style(font: str) -> str:
    return "bold" * ("Bold" in font) + "italic" * bool(re.search("Italic|Oblique", font))


def _lines(glyphs: list[Glyph], page: int = 0) -> list[Line]:
    rows: list[list[Glyph]] = []
    for glyph in glyphs:
        if not rows or abs(glyph.y - rows[-1][0].y) > 0.6 * max(glyph.size, rows[-1][0].size):
            rows.append([])
        rows[-1].append(glyph)
    return [Line(row, page) for row in rows]


def _seam(before: str, after: str) -> str:
    """What stands for the break between two lines."""
    return "" if re.search(rf"\w-\n|[{UNSPACED}]\n|\n[{UNSPACED}]", f"{before[-2:]}\n{after[:1]}") else " "


def _grids(page: pypdfium2.PdfPage) -> list[list[Box]]:
    """The page's rules, in groups that touch each other."""
    groups: list[list[Box]] = []
    for rule in _rules(page):
        touched = [group for group in groups if any(_touch(rule, other) for other in group)]
        groups = [group for group in groups if group not in touched]
        groups.append([rule, *(other for group in touched for other in group)])
    return groups


def _rules(page: pypdfium2.PdfPage) -> Iterator[Box]:
    fill, stroke = ctypes.c_int(), ctypes.c_int()
    for path in page.get_objects([raw.FPDF_PAGEOBJ_PATH]):
        left, bottom, right, top = path.get_bounds()
        raw.FPDFPath_GetDrawMode(path, fill, stroke)
        if min(right - left, top - bottom) <= 2 * _NEAR:
            yield left, bottom, right, top
        elif stroke.value:  # a frame
            yield from ((x, bottom, x, top) for x in (left, right))
            yield from ((left, y, right, y) for y in (bottom, top))


def _touch(a: Box, b: Box) -> bool:
    return all(a[n] - _NEAR <= b[n + 2] and b[n] - _NEAR <= a[n + 2] for n in (0, 1))


def _around(boxes: list[Box]) -> Box:
    lefts, bottoms, rights, tops = zip(*boxes, strict=True)
    return min(lefts), min(bottoms), max(rights), max(tops)


def _distinct(places: list[float]) -> list[float]:
    return [place for before, place in pairwise([-1e9, *sorted(places)]) if place - before > _NEAR]


def _cells(rules: list[Box], glyphs: list[Glyph]) -> list[Cell]:
    """A cell reaches to the right, and down, until a rule stops it."""
    upright = [rule for rule in rules if rule[2] - rule[0] < rule[3] - rule[1]]
    level = [rule for rule in rules if rule not in upright]
    xs = _distinct([(rule[0] + rule[2]) / 2 for rule in upright])
    ys = _distinct([(rule[1] + rule[3]) / 2 for rule in level])[::-1]

    def ruled(among: list[Box], x: float, y: float) -> bool:
        return any(_touch(rule, (x, y, x, y)) for rule in among)

    cells, taken = [], set()
    for row, column in ((r, c) for r in range(len(ys) - 1) for c in range(len(xs) - 1)):
        if (row, column) not in taken:
            x, y = (xs[column] + xs[column + 1]) / 2, (ys[row] + ys[row + 1]) / 2
            right = next((n for n in range(column + 1, len(xs)) if ruled(upright, xs[n], y)), len(xs) - 1)
            below = next((n for n in range(row + 1, len(ys)) if ruled(level, x, ys[n])), len(ys) - 1)
            taken |= {(r, c) for r in range(row, below) for c in range(column, right)}
            text = ""
            for line in _lines(
                [g for g in glyphs if xs[column] <= g.x < xs[right] and ys[below] <= g.y < ys[row]]
            ):
                text += _seam(text, line.text) + line.text
            cells.append(Cell(row, column, below - row, right - column, text.strip()))
    return cells


def _blocks(parts: list[tuple[int, Line | Block]]) -> list[Block]:
    lines = [part for _, part in parts if isinstance(part, Line) and not part.is_code]
    sizes = Counter(glyph.size for line in lines for glyph in line.glyphs)
    body = max(sizes, key=sizes.__getitem__, default=0)
    heading_sizes = sorted({line.size for line in lines if line.size > body + 0.5}, reverse=True)
    margin = min((line.x for line in lines), default=0)
    blocks: list[Block] = []
    counted: Counter[int] = Counter()
    indents: list[float] = []  # of the lists that are open
    previous: Line | Block | None = None
    for page, part in parts:
        if isinstance(part, Line) and isinstance(previous, Line) and _goes_on(blocks[-1], previous, part):
            blocks[-1].runs += [("\n" if part.is_code else _seam(previous.text, part.text), ""), *part.runs]
        else:
            block = part if isinstance(part, Block) else _begin(part, heading_sizes)
            indents = [*(x for x in indents if x < part.x - 8), part.x] if block.kind == "item" else []
            block.level = block.level or len(indents)
            block.indented = isinstance(part, Line) and part.x > margin + 10
            counted[page] += 1
            block.place = f"page {page}, paragraph {counted[page]}"
            blocks.append(block)
        previous = part
    return blocks


def _begin(line: Line, heading_sizes: list[float]) -> Block:
    if line.is_code:
        return Block("code", runs=line.runs)
    if line.size in heading_sizes:
        return Block("heading", min(6, heading_sizes.index(line.size) + 1), runs=line.runs)
    if marker := _MARKER.match(line.text):
        return Block("item", number=marker[1] and int(marker[1]), runs=line.runs[marker.end() :])
    return Block("paragraph", runs=line.runs)


def _goes_on(block: Block, previous: Line, line: Line) -> bool:
    marker = None if line.is_code else _MARKER.match(line.text)
    if (line.size, line.is_code) != (previous.size, previous.is_code):
        return False
    if line.page != previous.page:
        unfinished = not re.search(r"[.!?:。！？]\W?$", previous.text)
        return unfinished and not marker and (block.kind != "item" or line.x >= previous.x - _NEAR)
    if marker and (block.kind == "item" or marker[1] in (None, "1")):
        return False
    return previous.y - line.y < 1.6 * line.size
