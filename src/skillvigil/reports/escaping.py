"""Escapes untrusted text for Markdown and workflow commands, so that it adds no markup, link or mention."""

import re

from skillvigil.common.text import cut_middle, escape_for_log, one_line, printable

_WORD_JOINER = "\u2060"


def inline(text: str, limit: int = 500) -> str:
    """Escapes text for a paragraph, heading or table cell. Returns at most twice `limit` characters."""
    escaped = _escape_markdown(one_line(text, limit))
    return escaped if len(escaped) <= 2 * limit else _escape_markdown(one_line(text, max(1, limit * 2 // 5)))


def break_links(text: str) -> str:
    """Breaks up mentions, issue references and URLs, which GitHub detects even when they are escaped."""
    start = r"(?i)(@(?=\w)|#(?=\d)|:(?=//)|(?<![a-z0-9])(?:www(?=\.)|GH-(?=\d)))"
    return re.sub(start, rf"\1{_WORD_JOINER}", text)


def block(text: str, limit: int = 4000, language: str = "text") -> str:
    """Wraps text in a code fence that it cannot close, and breaks up anything like an issue marker."""
    text = printable(cut_middle(text, limit)).strip("\n").replace("<!--", f"<{_WORD_JOINER}!--")
    text = re.sub("`{20}(?=`)", rf"\g<0>{_WORD_JOINER}", text)  # GitHub stops counting a fence at 255
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"


def workflow_command(name: str, message: str, **properties: object) -> str:
    """Formats one workflow command, escaped so that its text cannot start another."""
    escapes = str.maketrans({":": "%3A", ",": "%2C"})
    listed = ",".join(f"{key}={_escape_data(str(v)).translate(escapes)}" for key, v in properties.items())
    return f"::{f'{name} {listed}'.strip()}::{_escape_data(message)}"


def _escape_markdown(line: str) -> str:
    line = re.sub(r"([\\`*\[\]|~$!]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", line)
    line = break_links(line).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"^(\d*)([#+=.)-])(?=\s|$|[#=-])", r"\1\\\2", line)


def _escape_data(text: str) -> str:
    return escape_for_log(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))
