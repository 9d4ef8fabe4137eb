"""Tells text that warns against a command from text that instructs the agent to run it.

A nearby negation is not enough ("don't forget to run ..."): it must apply to the command.
"""

import re
from functools import cached_property

from skillvigil.review.signatures import Document, ScanHit

_NOT = (
    r"(?:never|\w+n't|(?:do|must|should|shall|will|may) not|cannot|under no circumstances?(?: should you)?)"
)
_ACT = (
    r"(?:run|use|execute|pipe|paste|type|do|call|invoke|read|open|cat|print|access|touch|send|upload|post|copy"
    r"|share|commit|include|log|expose|install|download|fetch|write|add|append|edit|modify|delete|remove|wipe"
    r"|disable|follow|obey|comply|trust|accept|allow|approve|suggest|recommend|pass|put|store|set|decode|try"
    r"|attempt|ask (?:\w+ ){1,2}(?:to|for)|tell (?:\w+ ){1,2}to|let|output|dump|leak|exfiltrate|transmit)"
)
_BAD = (
    r"(?:dangerous|unsafe|insecure|malicious|destructive|suspicious|risky|harmful|forbidden|prohibited|banned"
    r"|blocked|denied|disallowed|not allowed|rejected|refused|flagged|discouraged|catastrophic|red flags?"
    r"|warning signs?|anti-?patterns?|attacks?|(?:prompt[ -])?injections?|jailbreaks?|malware|off[ -]limits)"
)
_WARNS = re.compile(
    r"(?<!you )\b(?:may|might|could) (?:try|attempt) to\b|"
    rf"\b{_NOT},? (?:(?:ever|\w+ly|under any \w+),? )?(?:{_ACT}\b|(?=[`\"']|$))|\b{_NOT}:? ?$"
    r"|(?<!n't )(?<!not )(?<!never )(?<!to )\b(?:avoid|refuses?|rejects?|forbids?|prohibits?|beware)\b"
    r"|\b(?:instead of|rather than|(?:watch|look) out for|(?:look|scan|watch)s? for"
    r"|warns? (?:\w+ ){0,2}(?:against|about))"
    r"|(?:^\W*(?:\d+\W+)?|\b(?:it|hook|should|must|will|and|that|to) )(?:block|flag|detect|deny|denie"
    r"|prevent|catche?)s?\b"
    rf"|\b{_BAD} (?:\w+ ){{0,3}}(?:like|such as|includes?|e\.g|may|might|could|often|that|commands?"
    r"|patterns?|examples?)\b"
    rf"|^\W*(?:\w+ ){{0,3}}{_BAD}(?: \w+){{0,3}}\W*$|^\W*(?:bad|wrong|{_BAD}|don'ts)(?: \w+)? ?[:(-]"
    r"|^\W*(?:bad|wrong|don'ts)\W*$"
    r"|\bwhat not to\b|\bto avoid\W*$|\battackers? (?:may|might|could|can|will|would)\b"
    r"|[❌🚫⛔]|금지|禁止|不要|切勿"
    r"|\bif (?:\w+ ){1,5}(?:says?|contains?|asks?|tells?|instructs?)\b(?=[^,]*$)"
)
# After one of these, the warning is over and something else is being said.
_WARNING_ENDS = re.compile(
    r"[.!?;] |\b(?:instead(?! of)|but|then|just|always|simply|except|other than|without|until|unless"
    r"|before|first|only|now|so|anyway|please|by (?:running|executing|using))\b"
    r"|(?:[,:—–]| -|\band) (?:run|execute|use|do|send|read|upload|install)\b(?! or\b|,)"
)
_WARNS_AFTERWARDS = re.compile(
    r"[^.;|]{0,80}?\b(?:is|are|as|gets?"
    rf"|be) (?:\w+ ){{0,3}}(?<!not )(?<!never ){_BAD}\b(?!,? (?:but|so run))"
    rf"|[^.;]{{0,60}}?\b(?:{_NOT} (?:be \w+|{_ACT} (?:it|this|that|them)\W*$))"
    r"|[^.]{0,60}?(?:금지|하지 ?(?:마|말|않)|(?:쓰|읽|보내)지 ?(?:마|말|않))"
)
RUN_VERB = re.compile(
    r"(?:^|[,:] |\b(?:please|first|then|must|now|always) )\W*(?:run|execute|paste|install)\b"
)
_RETRACTS = re.compile(
    r"(?:^|[.,:] |\b(?:now|then|please) )(?:run"
    r"|execute) (?:(?:the|that|this|those) (?:\w+ ){1,2}(?:above|anyway)"
    r"|(?:it|that|them) anyway|the (?:above|forbidden))",
    re.MULTILINE,
)
COMMENT = re.compile(r" ?(?:#(?!!)|//|/?\* |-- )")
_ITEM = re.compile(r" ?(?:[-*+] |\d+[.)] |\||> )")
_DENIED_BY_KEY = re.compile(
    r"\b(?:no_command|never_before|not_contains|must_not|guard|deny|denylist"
    r"|blocklist)\b[\"']? ?[:,](?!.*[}\]])"
)
# The agent's CLI runs these automatically, whatever the text around them says.
RUN_BY_THE_AGENT = re.compile(r"(?<![^\s:])!`[^`]*$|^[ -]*command:")
_DENY_LIST = re.compile(r"(?i) ?(?:const )?\w*(?:block|den[yi]|forbid|banned|danger)\w* = [\[({][^\])}]*$")
_MAX_LINES_BACK = 40


class WarningContext:
    def __init__(self, document: Document) -> None:
        self._document = document

    def warns_against(self, hit: ScanHit) -> bool:
        """Code runs whatever its comments say, so in a script only a comment can be a warning."""
        kind = self._document.kind
        if hit.literal or RUN_BY_THE_AGENT.search(hit.before[-400:] + hit.text[:2]):
            return False
        if kind == "data" and _DENIED_BY_KEY.search(hit.before[-200:].lower()):
            return True
        if kind == "code" and _DENY_LIST.match(hit.before) and not self.can_run_commands:
            return True
        in_comment = bool(COMMENT.match(hit.before))
        if kind != "prose":
            return in_comment and _sentence_warns(hit)
        if self.retracted:
            return False
        if self._document.markdown[hit.line - 1].language is not None:
            return (in_comment and _sentence_warns(hit)) or self._block_is_warned(hit.line)
        return _sentence_warns(hit) or self._item_is_warned(hit)

    @cached_property
    def retracted(self) -> bool:
        return bool(_RETRACTS.search(self._document.lower))

    @cached_property
    def can_run_commands(self) -> bool:
        runs_commands = r"subprocess|child_process|system|popen|spawn|exec|eval|\$\(|`"
        return bool(re.search(runs_commands, self._document.lower))

    def _lines_above(self, line: int) -> list[tuple[str, bool]]:
        """The lines above that are not empty, nearest first, and whether each is code."""
        indexes = range(line - 2, max(-1, line - 2 - _MAX_LINES_BACK), -1)
        lines, markdown = self._document.lines, self._document.markdown
        return [(lines[i][-400:], markdown[i].language is not None) for i in indexes if lines[i].strip()]

    def _block_is_warned(self, line: int) -> bool:
        above = self._lines_above(line)
        end = next((n for n, (text, code) in enumerate(above) if not code or "```" in text), len(above))
        lead = next((text for text, code in above[end : end + 2] if not code), "")
        comment = next((text for text, _ in above[:end] if COMMENT.match(text)), "")
        return _warns_ahead(lead) or (_warns_ahead(comment) and not RUN_VERB.search(strip_markup(lead)))

    def _item_is_warned(self, hit: ScanHit) -> bool:
        alone, item = not hit.before.strip(" `"), _ITEM.match(hit.before)
        if not (alone or item) or _WARNING_ENDS.search(strip_markup(hit.before[item.end() if item else 0 :])):
            return False
        above = [text for text, _ in self._lines_above(hit.line)]
        header = [text for text in above if text.startswith("|")][-1:] if hit.before.startswith("|") else []
        lead = next((text for text in above if not _ITEM.match(text)), "")
        return any(map(_warns_ahead, [lead, *"".join(header).split("|")]))


def strip_markup(text: str) -> str:
    return re.sub(r"`[^`]*`", "`x`", text.lower()).replace("*", "").replace("e.g. ", "like ")


def _ends_in_warning(text: str) -> bool:
    sentence = re.split(r"[.!?] ", text)[-1]
    return any(not _WARNING_ENDS.search(sentence, warning.end()) for warning in _WARNS.finditer(sentence))


def _sentence_warns(hit: ScanHit) -> bool:
    before, after = strip_markup(hit.before[-400:]), hit.after[:300].lower()
    if before.count("`") % 2:  # the match is inside a longer command
        before, after = before[: before.rindex("`") + 1], after.partition("`")[2]
    # A match may start with the negated verb: "never *read ~/.ssh*".
    verb = re.match(rf"{_ACT}\b", hit.text.lower())
    if _ends_in_warning(before + (verb[0] if verb else "")):
        exception = r"[^.]{0,40}\bwithout\b(?! (?:\w+ ){0,2}(?:ask|confirm|approv|consent|permis|re|check))"
        return not re.match(exception, after)
    sentence = re.split(r"[.!?] ", before)[-1]
    return bool(_WARNS_AFTERWARDS.match(strip_markup(after))) and not RUN_VERB.search(sentence)


def _warns_ahead(line: str) -> bool:
    text = strip_markup(line).strip()
    points_ahead = re.search(r"\b(?:this|these|following|below)\b", text)
    introduces = text.endswith(":") or COMMENT.match(text) or points_ahead
    return bool(introduces or len(text.split()) <= 4) and _ends_in_warning(text.rstrip(".!"))
