"""What a PDF and a Markdown file are both read into, and which spellings count as the same."""

import re
import unicodedata
from dataclasses import dataclass, field

from PIL import Image

UNSPACED = "\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"  # Chinese and Japanese: each character is a word
STYLES = ("bold", "italic", "strike-through")
RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_WORD = re.compile(rf"[^\W_{UNSPACED}]+|\S")
_SAME = str.maketrans(
    {**dict.fromkeys("‘’", "'"), **dict.fromkeys("“”", '"'), **dict.fromkeys("‐‑–—−", "-"), "…": "..."}
    | dict.fromkeys("\xad\u200b\u2060\ufeff", "")
    | {chr(code): unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}  # ligatures
)


@dataclass
class Cell:
    row: int
    column: int
    rows: int = 1
    columns: int = 1
    text: str = ""


@dataclass(eq=False)
class Block:
    kind: str  # heading, paragraph, item, quotation, code, table or image
    level: int = 0  # of a heading, or of a list
    number: int | None = None  # of an item in a numbered list
    runs: list[tuple[str, str]] = field(default_factory=list)  # text, and "", its styles
    cells: list[Cell] = field(default_factory=list)
    picture: Image.Image | None = None  # None for an image whose file cannot be opened
    place: str = ""
    indented: bool = False  # on the page, so it may be a quotation

    @property
    def text(self) -> str:
        parts = [f"{cell.text} " for cell in self.cells] or [text for text, _ in self.runs]
        return " ".join("".join(parts).split())

    @property
    def lines(self) -> list[str]:
        text = "".join(text for text, _ in self.runs)
        return [" ".join(line.split()) for line in text.split("\n") if line.strip()]

    def styled(self, style: str) -> list[str]:
        """The words in one of `STYLES`."""
        text = "".join(text if style in styles else " " for text, styles in self.runs)
        return [word for word in words(text) if word.isalnum()]

    def describe(self) -> str:
        if self.kind == "item":
            marker = "a bullet" if self.number is None else f"the number {self.number}"
            return f"a list item with {marker}, at depth {self.level}"
        if self.kind == "table":
            rows = max(cell.row + cell.rows for cell in self.cells)
            columns = max(cell.column + cell.columns for cell in self.cells)
            return f"a table of {rows} rows and {columns} columns"
        names = {"heading": f"a heading of level {self.level}", "code": "a code block", "image": "an image"}
        return names.get(self.kind, f"a {self.kind}")


def words(text: str) -> tuple[str, ...]:
    text = re.sub(
        r"(?<=\w)---?(?=\w)|(?<= )---?(?= )", "-", unicodedata.normalize("NFC", text).translate(_SAME)
    )
    # A hyphen at the end of a line may or may not belong to its word, and the PDF does not say which.
    return tuple(_WORD.findall(re.sub(r"(?<=[^\W\d])-(?=[^\W\d])", "", text)))


def thumbnail(image: Image.Image) -> Image.Image:
    """Small enough that scaling and compression leave it as it is."""
    paper = Image.new("RGBA", image.size, "white")
    return Image.alpha_composite(paper, image.convert("RGBA")).convert("RGB").resize((12, 12), Image.BOX)
