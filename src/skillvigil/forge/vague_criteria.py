"""Detects acceptance criteria that are too vague to test."""

import re

_VAGUE_WORDS = re.compile(
    r"\b(correct|proper|appropriate|accurate|reasonabl|sensibl|suitabl|acceptabl|adequate|successful|"
    r"graceful|robust|reliabl|efficient|nice|clean|readabl|user.friendly|high.quality|satisf)"
    r"|\b(works?|good|well(?!-)|fine|right|great|as (expected|intended|needed)|makes sense|"
    r"is (complete|done)|etc)\b",
    re.IGNORECASE,
)
# Something that a program can check: a number, a quotation, a tag, a file name or a comparison.
_CHECKABLE = re.compile(
    r"""\d|`.+`|".+"|(?<!\w)'.+'|<\w+>|\w\.[a-z]{2,4}\b|="""
    r"|\b(exactly|identical|equals?|same \w+ as|sorted|at (least|most))\b",
    re.IGNORECASE,
)


def is_vague(criterion: str) -> bool:
    too_short = len(criterion.split()) < 3 and criterion.isascii()
    return (too_short or bool(_VAGUE_WORDS.search(criterion))) and not _CHECKABLE.search(criterion)
