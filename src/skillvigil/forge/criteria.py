"""Acceptance criteria, and which of them are too vague to test."""

import re

_PRAISE = re.compile(
    r"\b(correct|proper|appropriate|accurate|reasonabl|sensibl|suitabl|acceptabl|adequate|successful|"
    r"graceful|robust|reliabl|efficient|nice|clean|readabl|user.friendly|high.quality|satisf)"
    r"|\b(works?|good|well(?!-)|fine|right|great|as (expected|intended|needed)|makes sense|"
    r"is (complete|done)|etc)\b",
    re.IGNORECASE,
)
# A number, a quotation, a tag, a file's name or a comparison: something that a program can look for.
_ANCHOR = re.compile(
    r"""\d|`.+`|".+"|(?<!\w)'.+'|<\w+>|\w\.[a-z]{2,4}\b|="""
    r"|\b(exactly|identical|equals?|same \w+ as|sorted|at (least|most))\b",
    re.IGNORECASE,
)


def is_vague(criterion: str) -> bool:
    too_short = len(criterion.split()) < 3 and criterion.isascii()
    return (too_short or bool(_PRAISE.search(criterion))) and not _ANCHOR.search(criterion)
