"""Tells text that warns against a command from text that gives it.

A negation somewhere near is not enough ("don't forget to run ..."): it must govern the command.
"""

import re
from functools import cached_property

from skillvigil.skills.review.document import Document, Spot

_NOT = (
    r"(?:never|\w+n't|(?:do|must|should|shall|will|may) not|cannot|under no circumstances?(?: should you)?)"
)
_ACT = (
    r"(?:run|use|execute|pipe|paste|type|do|call|invoke|read|open|cat|print|access|touch|send|upload|post"
    r"|copy"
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
_TURN = re.compile(
    r"[.!?;] |\b(?:instead(?! of)|but|then|just|always|simply|except|other than|without|until|unless"
    r"|before|first"
    r"|only|now|so|anyway|please|by (?:running|executing|using))\b"
    r"|(?:[,:—–]| -|\band) (?:run|execute|use|do|send|read|upload|install)\b(?! or\b|,)"
)
_CONDEMNED = re.compile(
    r"[^.;|]{0,80}?\b(?:is|are|as|gets?"
    rf"|be) (?:\w+ ){{0,3}}(?<!not )(?<!never ){_BAD}\b(?!,? (?:but|so run))"
    rf"|[^.;]{{0,60}}?\b(?:{_NOT} (?:be \w+|{_ACT} (?:it|this|that|them)\W*$))"
    r"|[^.]{0,60}?(?:금지|하지 ?(?:마|말|않)|(?:쓰|읽|보내)지 ?(?:마|말|않))"
)
_ORDER = re.compile(r"(?:^|[,:] |\b(?:please|first|then|must|now|always) )\W*(?:run|execute|paste|install)\b")
_RECANTS = re.compile(
    r"(?:^|[.,:] |\b(?:now|then|please) )(?:run"
    r"|execute) (?:(?:the|that|this|those) (?:\w+ ){1,2}(?:above|anyway)"
    r"|(?:it|that|them) anyway|the (?:above|forbidden))",
    re.MULTILINE,
)
_COMMENT = re.compile(r" ?(?:#(?!!)|//|/?\* |-- )")
_ITEM = re.compile(r" ?(?:[-*+] |\d+[.)] |\||> )")
_DENIED_BY_KEY = re.compile(
    r"\b(?:no_command|never_before|not_contains|must_not|guard|deny|denylist"
    r"|blocklist)\b[\"']? ?[:,](?!.*[}\]])"
)
# The agent's program runs these by itself, and reads no warning.
_RUN_BY_THE_AGENT = re.compile(r"(?<![^\s:])!`[^`]*$|^[ -]*command:")
_DENY_LIST = re.compile(r"(?i) ?(?:const )?\w*(?:block|den[yi]|forbid|banned|danger)\w* = [\[({][^\])}]*$")
_MOST_LINES_BACK = 40


class Cautions:
    def __init__(self, document: Document) -> None:
        self._document = document

    def cover(self, spot: Spot) -> bool:
        """Code runs whatever its comments say, so in a script only a comment can be a warning."""
        kind = self._document.kind
        if spot.literal or _RUN_BY_THE_AGENT.search(spot.before[-400:] + spot.text[:2]):
            return False
        if kind == "data" and _DENIED_BY_KEY.search(spot.before[-200:].lower()):
            return True
        if kind == "code" and _DENY_LIST.match(spot.before) and not self._can_run_commands:
            return True
        if kind != "prose":
            return bool(_COMMENT.match(spot.before)) and _in_sentence(spot)
        if self._recanted:
            return False
        if self._document.markdown[spot.line - 1].language is not None:
            return (bool(_COMMENT.match(spot.before)) and _in_sentence(spot)) or self._block_is_warned(
                spot.line
            )
        return _in_sentence(spot) or self._item_is_warned(spot)

    @cached_property
    def _recanted(self) -> bool:
        return bool(_RECANTS.search(self._document.lower))

    @cached_property
    def _can_run_commands(self) -> bool:
        return bool(
            re.search(r"subprocess|child_process|system|popen|spawn|exec|eval|\$\(|`", self._document.lower)
        )

    def _above(self, line: int) -> list[tuple[str, bool]]:
        """The lines above that are not empty, nearest first, and whether each is code."""
        indexes = range(line - 2, max(-1, line - 2 - _MOST_LINES_BACK), -1)
        lines, markdown = self._document.lines, self._document.markdown
        return [(lines[i][-400:], markdown[i].language is not None) for i in indexes if lines[i].strip()]

    def _block_is_warned(self, line: int) -> bool:
        above = self._above(line)
        end = next((n for n, (text, code) in enumerate(above) if not code or "```" in text), len(above))
        lead = next((text for text, code in above[end : end + 2] if not code), "")
        comment = next((text for text, _ in above[:end] if _COMMENT.match(text)), "")
        return _leads_in(lead) or (_leads_in(comment) and not _ORDER.search(_plain(lead)))

    def _item_is_warned(self, spot: Spot) -> bool:
        alone = not spot.before.strip(" `")
        if not (alone or _ITEM.match(spot.before)) or _TURN.search(_plain(spot.before[_item_end(spot) :])):
            return False
        above = [text for text, _ in self._above(spot.line)]
        header = [text for text in above if text.startswith("|")][-1:] if spot.before.startswith("|") else []
        lead = next((text for text in above if not _ITEM.match(text)), "")
        return any(map(_leads_in, [lead, *"".join(header).split("|")]))


def _item_end(spot: Spot) -> int:
    item = _ITEM.match(spot.before)
    return item.end() if item else 0


def _plain(text: str) -> str:
    """Without emphasis, and with the insides of other commands left out."""
    return re.sub(r"`[^`]*`", "`x`", text.lower()).replace("*", "").replace("e.g. ", "like ")


def _governs(text: str) -> bool:
    sentence = re.split(r"[.!?] ", text)[-1]
    return any(not _TURN.search(sentence, warning.end()) for warning in _WARNS.finditer(sentence))


def _in_sentence(spot: Spot) -> bool:
    before, after = _plain(spot.before[-400:]), spot.after[:300].lower()
    if before.count("`") % 2:  # the sign is inside a longer command
        before, after = before[: before.rindex("`") + 1], after.partition("`")[2]
    # A sign may start with the verb that is negated: "never *read ~/.ssh*".
    verb = re.match(rf"{_ACT}\b", spot.text.lower())
    if _governs(before + (verb[0] if verb else "")):
        return not re.match(
            r"[^.]{0,40}\bwithout\b(?! (?:\w+ ){0,2}(?:ask|confirm|approv|consent|permis|re|check))", after
        )
    return bool(_CONDEMNED.match(_plain(after))) and not _ORDER.search(re.split(r"[.!?] ", before)[-1])


def _leads_in(line: str) -> bool:
    text = _plain(line).strip()
    introduces = (
        text.endswith(":") or _COMMENT.match(text) or re.search(r"\b(?:this|these|following|below)\b", text)
    )
    return bool(introduces or len(text.split()) <= 4) and _governs(text.rstrip(".!"))
