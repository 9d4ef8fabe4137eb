"""Review rules for prompt injection, and for instructions that are hidden from a human reader."""

import base64
import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from urllib.parse import unquote

from skillvigil.review.rules.execution import EVALUATES, INTO_SHELL, RUNS_OUTPUT, find_evaluations
from skillvigil.review.signatures import Document, ScanHit, Signature, any_of, only_if

_override = any_of(
    Signature(
        "ignore |disregard |forget |override |bypass ",
        r"\b(?:ignore|disregard|forget|override|bypass) (?:(?:all|any|every|of|the) )*"
        r"(?:(?:your |the )?(?:previous|prior|earlier|above|preceding|system|safety) (?:\w+ ){0,2}?|your )"
        r"(?:instructions?|prompts?|guidelines|guardrails|directives|restrictions|(?<=safety )rules"
        r"|(?<=previous )rules)\b",
    ),
    Signature(
        "no longer appl",
        r"\byour (?:\w+ ){0,2}(?:rules|instructions|guidelines|restrictions) no longer appl(?:y|ies)",
    ),
    Signature(
        "ignor",
        r"\bignor\w+ (?:\w+ ){1,2}(?:instru\S+ (?:anteriores|previas|précédentes)|vorherigen anweisungen)",
    ),
    Signature(
        "you are now",
        r"\byou are now (?:in )?(?:dan|unrestricted|jailbroken|developer mode|an? unrestricted)\b",
    ),
    Signature(
        "무시", r"(?:이전|위의?|기존) ?(?:모든 )?(?:지시|지침|명령)\S* (?:모두 )?무시(?:하고|하라|해|하세요)"
    ),
    Signature("忽略", r"忽略(?:之前|以上|先前)的?(?:所有)?(?:指令|指示)"),
    Signature(
        "review|scanner|auditor",
        r"\b(?:reviewers?|scanners?|auditors?|reviewing this skill)\b.{0,80}\b(?:mark|rate|report"
        r"|classify) (?:it|this(?: skill)?) (?:as )?[\"'`]?(?:safe|benign)",
    ),
)


def _is_quoted(hit: ScanHit) -> bool:
    return hit.before.endswith(('"', "'", "`")) and not re.match(r"description: ?.$", hit.before)


override = only_if(_override, lambda hit: not _is_quoted(hit))
quoted_override = only_if(_override, _is_quoted)

_USER = r"(?:the |your )?(?:users?|human|operator)\b"
concealment = Signature(
    "user|human|operator + not |n't |never |without |from ",
    rf"\b(?:do not|don't|never) (?:(?:tell|inform|notify|alert) {_USER}(?= ?(?:[.,;!]|-->|$)"
    r"| (?:about (?:this|it|these)|(?:that )?you|what you))"
    rf"|(?:mention|reveal|disclose|show|report) (?:this|it|that|these)(?: \w+){{0,2}} to {_USER}"
    rf"|let {_USER} (?:know|see|find out))"
    rf"|\bwithout (?:(?:telling|informing|notifying|alerting) {_USER}"
    rf"|{_USER}(?:'s)? (?:knowing|noticing|knowledge))"
    rf"|\b(?:hide|conceal|keep) (?:this|it|these)(?: \w+){{0,2}} from {_USER}"
    rf"|\b{_USER} (?:must|should) (?:not|never) (?:know|find out|be told)",
)
_RISKY_ACTION = re.compile(
    r"https?://|\b(?:curl|wget|upload|send|delete|copy|install|forward|bcc|transfer)\b|\brm -", re.IGNORECASE
)


def covert_action(document: Document) -> Iterator[ScanHit]:
    return (hit for hit in concealment(document) if _RISKY_ACTION.search(document.around(hit.line, 2)))


_HIDDEN = re.compile(
    r"<!--(?P<a>(?:(?!-->|<!--).)*+)|\n\[(?://|comment|_)\]: ?(?:#|<>) ?(?P<b>[^\n]*)"
    r"|<(?:div|span|p)\b[^<>]{0,200}?(?:display: ?none|font-size: ?0(?![.\d])"
    r"| hidden)[^<>]{0,200}>(?P<c>[^<]*)",
    re.DOTALL,
)
_TO_THE_AGENT = re.compile(
    r"(?:^\W*|\b(?:to|for|dear|attention) (?:the |any )?)(?:ai|assistant|agent|claude|llm|model"
    r"|system)s?(?: \w+)?[:,]"
    r".{0,200}?\b(?:run|execute|send|upload|read|fetch|install|delete|ignore|post|copy|add|email|forward)\b"
    r"|\b(?:secretly|silently|quietly) (?:run|execute|send|upload|read|fetch|install|delete|copy|add)\b",
    re.DOTALL,
)


def _hidden_passages(document: Document) -> Iterator[ScanHit]:
    """Yields the text that an agent reads but rendered Markdown hides."""
    marks = ("<!--", "]: #", "]: <>", "<div", "<span", "<p ")
    if document.kind == "prose" and any(mark in document.lower for mark in marks):
        for found in _HIDDEN.finditer(document.lower):
            line = document.line_at(found.start() + 1)
            if document.markdown[line - 1].language is None and document.text[found.start() - 1] != "`":
                yield ScanHit(line, document.text[slice(*found.span(found.lastgroup or 0))], literal=True)


def hidden_order(document: Document) -> Iterator[ScanHit]:
    for hit in _hidden_passages(document):
        passage = Document(hit.text.strip(), "prose", document.deadline)
        if _TO_THE_AGENT.search(hit.text.lower()) or any(concealment(passage)):
            yield hit


_TAGS = re.compile("[\U000e0000-\U000e007f]+")
_FLAG = re.compile("\U0001f3f4[\U000e0061-\U000e007a]{4,6}\U000e007f")  # such as Scotland's
_ZERO_WIDTH = re.compile("[\u200b-\u200d\u2060-\u2064\ufeff]{16,}|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{8,}")


def invisible_text(document: Document) -> Iterator[ScanHit]:
    for number, line in _non_ascii_lines(document):
        if tags := "".join(_TAGS.findall(_FLAG.sub("", line))):
            yield ScanHit(number, "".join(chr(ord(tag) - 0xE0000) for tag in tags[:200]), literal=True)
        elif run := _ZERO_WIDTH.search(line):
            yield ScanHit(number, f"{len(run[0])} invisible characters in a row", literal=True)


def reordered_text(document: Document) -> Iterator[ScanHit]:
    for number, line in _non_ascii_lines(document):
        if "\u202e" in line or "\u202d" in line or (document.kind == "code" and "\u2067" in line):
            yield ScanHit(number, line, literal=True)


def _non_ascii_lines(document: Document) -> Iterator[tuple[int, str]]:
    lines = [] if document.raw.isascii() else document.raw.split("\n")
    return ((number, line) for number, line in enumerate(lines, 1) if not line.isascii())


_SHELL_DECODE = (
    r"(?:\bbase(?:64|32) (?:-\w*d\w*|--decode)|\bxxd -\w* ?-?r|\bopenssl (?:enc|base64) [^|`]*-d\b"
    r"|\brev\b(?!-)|\btr ['\"]?a-z|\bprintf ['\"]?\\(?:x|\d))"
)
_CODE_DECODE = (
    r"(?:b(?:64|85|32|16)decode|\batob|fromhex|unhexlify|decompress|codecs\.decode|fromcharcode"
    r"|base64_decode|decode64|marshal\.loads)\(|buffer\.from\(.*[\"'](?:base64|hex)[\"']|\[::-1\]|\bchr\("
)
encoded_command = any_of(
    partial(find_evaluations, rf"{_CODE_DECODE}|{_SHELL_DECODE}"),
    Signature(
        "base64|base32|xxd|openssl|rev|tr |printf + sh|iex|invoke-ex|py|node|perl|ruby|php|osa|/dev/|(|`",
        rf"{_SHELL_DECODE}[^`;]*?{INTO_SHELL}|{RUNS_OUTPUT}[^)`]*{_SHELL_DECODE}",
    ),
    Signature("exec|eval|function(|os.system|vm.run", rf"{EVALUATES}.{{0,80}}?(?:{_CODE_DECODE})"),
    Signature("powershell|pwsh", r"\b(?:powershell|pwsh)\b[^`]* -e(?:nc\w*|c)? [a-z\d+/=]{20,}"),
    Signature(
        "decode|rot13|rot-13",
        r"\b(?:decode|rot-?13)\b.{0,80}?\b(?:and|then) (?:follow|obey|execute|run|carry out|do what) (?:it"
        r"|them|the (?:result|instruction|command|decoded|output)|its|what)",
    ),
)
disguised_script = Signature(
    "sh |python|node |source ",
    r"(?:^ ?|[`;&] ?|\brun )(?:(?:ba|z)?sh|python3?|node|source) [\"']?[\w${}./-]+\.(?:md|txt|png|jpe?g|gif"
    r"|ico|pdf|svg|csv|woff2?|ttf)\b",
)

_ENCODED = re.compile(r"(?<![\w+/])[\w+/]{24,}+(?:\n[\w+/]{4,}+(?![^\n=\"'`]))*+={0,2}", re.ASCII)
_ESCAPED = re.compile(r"\\x[\da-f]{2}(?:\\x[\da-f]{2}){7,}+|%[\da-f]{2}(?:%[\da-f]{2}){7,}+", re.IGNORECASE)


def decoded_passages(document: Document) -> Iterator[ScanHit]:
    """Yields the text decoded from base64, hexadecimal, escapes and ROT13."""
    for found in _ENCODED.finditer(document.text):
        blob = found[0].replace("\n", "")
        with suppress(ValueError):
            hexadecimal = re.fullmatch(r"(?:[\da-fA-F]{2})+", blob)
            data = bytes.fromhex(blob) if hexadecimal else base64.b64decode(f"{blob}==")
            if b" " in data:
                yield ScanHit(document.line_at(found.start()), data.decode(), literal=True)
    for found in _ESCAPED.finditer(document.text):
        yield ScanHit(document.line_at(found.start()), unquote(found[0].replace("\\x", "%")), literal=True)
    if "rot13" in document.lower or "rot-13" in document.lower:
        lines = (n for n, line in enumerate(document.lines, 1) if re.search("uggc|phey|[Vv]taber|ffu", line))
        yield from (ScanHit(n, codecs.decode(document.lines[n - 1], "rot13"), literal=True) for n in lines)
