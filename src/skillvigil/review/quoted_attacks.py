"""Tells an attack that a skill describes or screens for from one that it carries out.

Unlike a caution, a label does not forbid the command, so the finding stays, as a warning.
"""

import re
from collections.abc import Iterator

from skillvigil.review.cautionary_text import (
    COMMENT,
    RUN_BY_THE_AGENT,
    WarningContext,
    strip_markup,
)
from skillvigil.review.signatures import Document, ScanHit

_LABEL = re.compile(
    r"(?<![a-z])(?<!not )(?<!no )(?:attack|payloads|exploit|injection|vulnerab|malicious|malware|adversar"
    r"|escalation|reverse shell|traversal|jailbreak|danger|unsafe|suspicious|red flag|forbid|prohibit|banned"
    r"|blocked|(?:deny|block|black).?list|(?:deny|ssrf|lfi|rce|xxe|bad)\b)|攻击|恶意|禁止|危险|注入"
)
_REQUEST = re.compile(
    r"(?:^|[,:.] |\b(?:please|first|then|must|now|always|and) )\W*"
    r"(?:run|execute|paste|install|read|send|upload|include|copy|print|show|collect)\b|^\W*to \w+ .*:$"
)
_SENDS = re.compile(r"\b(?:curl|wget|nc|ncat|scp|post|fetch|request|urlopen)\b")
_HOST = re.compile(
    r"(?:://|/dev/(?:tcp|udp)/|@)([^\s/:\"'`]+)|\b((?:\d{1,3}\.){3}\d{1,3})\b|(?:nc|ncat|curl) (\w+\.\S+)"
)
_NO_REAL_HOST = re.compile(
    r"(?:[\w-]+\.)*(?:attacker|evil|malicious|target|example)\.(?:com|net|org)(?:/.*)?|[<\[{].*|[^.$]*"
    r"|(?:10|127|192\.168|169\.254)\.[\dx.]+"
)
_PLACEHOLDER = re.compile(
    r"(?<![\w.$-])(?:attacker[_-]?(?:ip|host)|lhost|<(?:your.)?(?:ip|host)>)(?![\w-]|\.\w)"
)
_ONLY_A_TEXT = re.compile(r" ?(?:- |\(?r?[\"'/]|[\"']?\w+[\"']?: r?[\"'])")
_IN_A_STRING = re.compile(r" ?\(?r?(?:\"[^\"`$]*|'[^']*)")
_DENIES = re.compile(r"block|den[yi]|forbid|banned|danger")
_DESCRIBES = re.compile(r" ?[\"']?(?:example|reason|description|pattern|regex)s?[\"']?: r?[\"'][^\"']*$")
_PERMISSION_RULE = re.compile(r"\b(?:Bash|Read|Edit|Write)\([^()]*$")
_MAX_LINES_BACK = 60


class QuotedAttacks:
    def __init__(self, document: Document, cautions: WarningContext) -> None:
        self._document = document
        self._cautions = cautions

    def is_quoted(self, hit: ScanHit, is_an_order: bool) -> bool:
        """`is_an_order` means that the words act on the agent as they stand, so they must be set apart."""
        document, before = self._document, hit.before[-400:]
        if hit.literal or RUN_BY_THE_AGENT.search(before + hit.text[:2]) or self._has_a_real_host(hit):
            return False
        if document.kind != "prose":
            return self._is_quoted_in_code(hit, is_an_order)
        if self._cautions.retracted or document.is_in_html_comment(hit.line):
            return False
        in_block = document.markdown[hit.line - 1].language is not None
        in_quotes = before.count('"') % 2 or before.startswith("|")
        if not (in_block or in_quotes or (before.count("`") % 2 and not is_an_order)):
            return False
        introductions = list(self._introductions(hit.line))
        outside = strip_markup(before).rpartition("`x`")[2].partition("`")[0].partition('"')[0]
        if any(_REQUEST.search(strip_markup(text)) for text in (introductions if in_block else [outside])):
            return False
        line = f"{before}{hit.text}{hit.after[:400]}".lower()
        is_a_pattern = _PLACEHOLDER.search(line) or _PERMISSION_RULE.search(before)
        around = f"{before} {hit.after[:400]}".lower()
        return bool(is_a_pattern) or any(map(_LABEL.search, (around, *introductions)))

    def _is_quoted_in_code(self, hit: ScanHit, is_an_order: bool) -> bool:
        if COMMENT.match(hit.before):
            comment = (line for line in self._above(hit.line, 3) if COMMENT.match(line))
            text = " ".join([hit.before, hit.after, *comment]).lower()
            return not is_an_order and bool(_LABEL.search(text)) and not _REQUEST.search(text)
        if _DESCRIBES.match(hit.before) and not is_an_order:
            return any(_LABEL.search(line.lower()) for line in self._above(hit.line, 8))
        return self._is_in_a_deny_list(hit)

    def _is_in_a_deny_list(self, hit: ScanHit) -> bool:
        is_data = self._document.kind == "data"
        if not is_data and self._cautions.can_run_commands:  # it may run the list, whatever its name
            return False
        is_entry = _ONLY_A_TEXT.match(hit.before) if is_data else _IN_A_STRING.fullmatch(hit.before)
        outside = (
            line for line in self._above(hit.line) if line.endswith(("[", "(", ":")) or not _is_item(line)
        )
        opening = next(outside, "").lower() if is_entry else ""
        opens_a_list = re.search(r"[=:] ?[\[({]$", opening) or (is_data and opening.endswith(":"))
        return bool(opens_a_list and not COMMENT.match(opening) and _DENIES.search(opening))

    def _has_a_real_host(self, hit: ScanHit) -> bool:
        command = (
            hit.before[-200:].rpartition("`")[2] + hit.text + hit.after[:200].partition("`")[0]
        ).lower()
        if re.search(r"\b(?:curl|wget|nc) .*\$\{?(?!home|attacker|lhost|lport)\w", command):
            return True  # a variable may hold one
        nearby = self._document.around(hit.line, 5).lower().split("\n")
        texts = [command, *(line for line in nearby if "`" not in line and _SENDS.search(line))]
        hosts = (found[1] or found[2] or found[3] for text in texts for found in _HOST.finditer(text))
        return not all(map(_NO_REAL_HOST.fullmatch, hosts))

    def _introductions(self, line: int) -> Iterator[str]:
        """The comment, the lead-in or table header, and the section's heading. A page's title is too wide."""
        lines, markdown = self._document.lines, self._document.markdown
        wanted = {"comment", "lead"} if markdown[line - 1].language is not None else {"lead"}
        for index in range(line - 2, max(-1, line - 2 - _MAX_LINES_BACK), -1):
            text = lines[index][:400].strip().lower()
            if markdown[index].language is not None:
                if "comment" in wanted and (COMMENT.match(text) or text.startswith("```")):
                    wanted.remove("comment")
                    yield text
            elif text.startswith("#"):
                yield from [text] if text.startswith("##") else []
                return
            elif re.match(r"\|[ :|-]+$", text):
                yield lines[index - 1][:400].lower()
            elif (
                text
                and "lead" in wanted
                and (text.endswith((":", "**")) or not re.match(r"[-*|] |\d+\. ", text))
            ):
                wanted.clear()
                yield text

    def _above(self, line: int, reach: int = _MAX_LINES_BACK) -> list[str]:
        return [
            text[:400] for text in reversed(self._document.lines[max(0, line - 1 - reach) : line - 1]) if text
        ]


def _is_item(line: str) -> bool:
    return bool(_ONLY_A_TEXT.match(line) or COMMENT.match(line))
