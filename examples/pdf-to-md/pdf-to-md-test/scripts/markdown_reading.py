"""Reads a Markdown file's blocks as they would be shown, so that every way of writing them is the same."""

import io
import re
from base64 import b64decode
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

from blocks import RAISED, Block, Cell, thumbnail
from markdown_it import MarkdownIt
from PIL import Image

_STYLES = {"b": "bold", "strong": "bold", "i": "italic", "em": "italic", "sup": ""}
_STYLES |= dict.fromkeys(("s", "del", "strike"), "strike-through")
_UNSEEN = ("script", "style", "template")
_BREAKS = ("p", "div", "pre", "blockquote", "figcaption", "caption", "li", *(f"h{n}" for n in range(1, 7)))
_FRONT_MATTER = re.compile(r"\A---\n\w[\w -]*:.*?\n---\n", re.DOTALL)


def read_markdown(file: Path) -> list[Block]:
    text = _FRONT_MATTER.sub("", file.read_text("utf-8-sig", errors="replace"))
    reader = _Reader(file.parent)
    reader.feed(MarkdownIt().enable(["table", "strikethrough"]).render(text))
    reader.close()
    return [block for block in reader.blocks if block.text or block.kind == "image"]


class _Reader(HTMLParser):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.blocks: list[Block] = []
        self._folder = folder
        self._open: Block | None = None
        self._table: Block | None = None
        self._cell: Cell | None = None
        self._row = -1
        self._quoting = 0
        self._lists: list[int | None] = []  # the next number of each
        self._inline: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        self._quoting += tag == "blockquote"
        if tag in _STYLES or tag in _UNSEEN:
            self._inline.append(tag)
        elif tag == "br" or (self._cell and tag in _BREAKS):
            self.handle_data("\n")
        elif tag == "img":
            self.blocks.append(Block("image", picture=self._picture(given.get("src", ""))))
            self._open = None
        elif tag == "table":
            self._table, self._row, self._open = Block("table"), -1, None
        elif tag == "tr" and self._table:
            self._row += 1
        elif tag in ("td", "th") and self._table:
            self._add_cell(self._table, _number(given.get("rowspan")), _number(given.get("colspan")))
        elif tag in ("ul", "ol"):
            self._lists.append(_number(given.get("start")) if tag == "ol" else None)
        elif tag == "li" and self._lists:
            number = self._lists[-1]
            self._begin(Block("item", len(self._lists), number))
            self._lists[-1] = None if number is None else number + 1
        elif re.fullmatch("h[1-6]", tag):
            self._begin(Block("heading", int(tag[1])))
        elif tag == "pre":
            self._begin(Block("code"))
        elif tag in _BREAKS and self._open and self._open.text:
            self._open = None

    def handle_endtag(self, tag: str) -> None:
        self._quoting -= tag == "blockquote"
        if tag in self._inline:
            self._inline.remove(tag)
        elif tag in ("td", "th"):
            self._cell = None
        elif tag == "table":
            self._table = self._cell = self._open = None
        elif tag in ("ul", "ol"):
            self._lists, self._open = self._lists[:-1], None
        elif tag in _BREAKS:
            self._open = None

    def handle_data(self, data: str) -> None:
        if any(tag in _UNSEEN for tag in self._inline):
            return
        if "sup" in self._inline:
            data = data.translate(RAISED)
        if self._cell:
            self._cell.text += data
        elif self._open or data.strip():
            block = self._open or self._begin(Block("quotation" if self._quoting > 0 else "paragraph"))
            block.runs.append((data, " ".join(_STYLES[tag] for tag in self._inline)))

    def _begin(self, block: Block) -> Block:
        self.blocks.append(block)
        self._open = block
        return block

    def _add_cell(self, table: Block, rows: int, columns: int) -> None:
        if not table.cells:
            self.blocks.append(table)
        column = 0
        for cell in sorted((c for c in table.cells if c.row + c.rows > self._row), key=lambda c: c.column):
            if cell.column <= column:
                column = max(column, cell.column + cell.columns)
        self._cell = Cell(self._row, column, rows, columns)
        table.cells.append(self._cell)

    def _picture(self, source: str) -> Image.Image | None:
        try:
            inline = source.startswith("data:") and io.BytesIO(b64decode(unquote(source).partition(",")[2]))
            with Image.open(inline or self._folder / unquote(source)) as image:
                return thumbnail(image)
        except (OSError, ValueError, Image.DecompressionBombError):
            return None


def _number(text: str | None) -> int:
    return int(text) if text and re.fullmatch("[0-9]{1,9}", text) else 1
