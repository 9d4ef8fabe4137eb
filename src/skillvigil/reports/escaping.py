"""Untrusted text in Markdown and workflow commands. It stays text: no markup, link, mention or HTML."""

import re

from skillvigil.text import cut_middle, for_log, one_line, printable

_WORD_JOINER = "\u2060"


def inline(text: str, limit: int = 500) -> str:
    """Safe in a paragraph, a heading or a table's cell. At most twice `limit` characters, once escaped."""
    escaped = _escaped(one_line(text, limit))
    return escaped if len(escaped) <= 2 * limit else _escaped(one_line(text, max(1, limit * 2 // 5)))


def unlinked(text: str) -> str:
    """GitHub finds mentions, references and addresses after it has undone any escapes."""
    return re.sub(
        r"(?i)(@(?=\w)|#(?=\d)|:(?=//)|(?<![a-z0-9])(?:www(?=\.)|GH-(?=\d)))", rf"\1{_WORD_JOINER}", text
    )


def block(text: str, limit: int = 4000, language: str = "text") -> str:
    """In a fence that nothing inside can close. Markers are looked for in raw text, so none survives."""
    text = printable(cut_middle(text, limit)).strip("\n").replace("<!--", f"<{_WORD_JOINER}!--")
    text = re.sub("`{20}(?=`)", rf"\g<0>{_WORD_JOINER}", text)  # GitHub stops counting a fence at 255
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"


def workflow_command(name: str, message: str, **properties: object) -> str:
    """One line that GitHub's runner obeys, with nothing in it that starts another."""
    values = (_data(str(value)).replace(":", "%3A").replace(",", "%2C") for value in properties.values())
    listed = ",".join(map("=".join, zip(properties, values, strict=True)))
    return f"::{f'{name} {listed}'.strip()}::{_data(message)}"


def _escaped(line: str) -> str:
    line = re.sub(r"([\\`*\[\]|~$!]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", line)
    line = unlinked(line).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"^(\d*)([#+=.)-])(?=\s|$|[#=-])", r"\1\\\2", line)


def _data(text: str) -> str:
    return for_log(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))
