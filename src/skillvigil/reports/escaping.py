"""Untrusted text in Markdown. It stays text: no markup, no link, no mention and no HTML."""

import re

from skillvigil.text import cut_middle, one_line, printable

_WORD_JOINER = "\u2060"


def inline(text: str, limit: int = 500) -> str:
    """Safe in a paragraph, a heading or a table's cell."""
    text = re.sub(r"([\\`*\[\]|~$!]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", one_line(text, limit))
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # GitHub finds mentions, references and addresses after it has undone the escapes.
    text = re.sub(r"(@(?=\w)|#(?=\d)|:(?=//)|\bwww(?=\.)|\bGH-(?=\d))", rf"\1{_WORD_JOINER}", text)
    return re.sub(r"^(\d*)([#+=.)-])(?=\s|$|[#=-])", r"\1\\\2", text)


def block(text: str, limit: int = 4000, language: str = "text") -> str:
    """In a fence that nothing inside can close. Markers are looked for in raw text, so none survives."""
    text = printable(cut_middle(text, limit)).strip("\n").replace("<!--", f"<{_WORD_JOINER}!--")
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"
