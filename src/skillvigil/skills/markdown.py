"""Classifies each line of a Markdown file as prose or code."""

import re
from collections.abc import Iterator
from typing import NamedTuple

SHELL_LANGUAGES = (
    "",
    "sh",
    "bash",
    "shell",
    "zsh",
    "console",
    "terminal",
    "shell-session",
    "powershell",
    "pwsh",
)

_FENCE = re.compile(r"[\s>]*+(?:(?:[-*+]|\d+[.)])\s++)?(`{3,}+(?!.*`)|~{3,}+)\s*+([\w+#-]*)")
_LIST_ITEM = re.compile(r"\s*+(?:[-*+]|\d+[.)])\s")
# Both halves start with plain text, which makes the search fast.
_CODE_OR_COMMENT = re.compile(r"`(?<!``)(`{0,2}+)(?!`)(?:[^\n]|\n(?!\n)){1,1000}?(?<!`)`\1(?!`)|<!--")


class Line(NamedTuple):
    number: int
    text: str
    language: str | None = None  # None in prose; "" in a code block with no language
    fence: bool = False  # it opens or closes a block


def classify_lines(text: str, nested: bool = False) -> Iterator[Line]:
    """With `nested`, a block of Markdown holds blocks of its own, as its author meant it to.

    A renderer would end it at the first of their closing fences.
    """
    fence, language, depth = "", "", 0
    in_list = in_paragraph = False
    for number, line in enumerate(text.split("\n"), 1):
        marker = _FENCE.match(line) if "```" in line or "~~~" in line else None
        if fence:
            closes = False
            if marker and marker[1].startswith(fence):
                if not line[marker.end(1) :].strip():
                    closes, depth = not depth, max(0, depth - 1)
                elif nested and language in ("markdown", "md"):
                    depth = 1
            yield Line(number, line, language, closes)
            fence = "" if closes else fence
        elif marker:
            fence, language, in_paragraph = marker[1], marker[2].lower(), False
            yield Line(number, line, language, fence=True)
        elif line.startswith(("    ", "\t")) and not (in_list or in_paragraph):
            yield Line(number, line, "")
        else:
            if has_text := bool(line.strip()):
                in_list = bool(_LIST_ITEM.match(line)) or (in_list and (in_paragraph or line[0].isspace()))
            in_paragraph = has_text and line[0] != "#"
            yield Line(number, line)


def extract_prose(lines: list[Line], inline_code: bool) -> str:
    """Returns the text without code blocks and comments. Line numbers are preserved."""
    text = "\n".join(line.text if line.language is None else "" for line in lines)
    parts, position, last_close = [], 0, text.rfind("-->")
    while found := _CODE_OR_COMMENT.search(text, position):
        end, is_code = found.end(), found[1] is not None
        if not is_code and end <= last_close:
            end = text.index("-->", end) + 3
        hidden = text[found.start() : end]
        kept = hidden if is_code and inline_code else "…" + "\n" * hidden.count("\n")
        parts += [text[position : found.start()], kept]
        position = end
    return "".join([*parts, text[position:]])
