"""Finds a case's expected answer in a patch. Such a patch passes the case and mends nothing."""

import re
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence

from skillvigil.domain import Case
from skillvigil.forge.files import Files, changes_between
from skillvigil.grading.checks import build_check
from skillvigil.records.formats import CaseRecord
from skillvigil.text import fold

_NUMBER = re.compile(r"(?<![\w.])\d+(?:[.,:/-]\d+)*")
_QUOTED = re.compile(r"""[`"“]([^`"”\n]{3,200})[`"”]|(?<!\w)'([^'\n]{3,200})'(?!\w)""")
_PATTERN_SYNTAX = re.compile(r"\(\?[a-zA-Z:=!<]*\)?|\[[^\]]*\]|\{[\d,]*\}|\\[a-zA-Z]|(?<!\\)[\^$*+?|()]")
_COMMENT = re.compile(r"(?<!\S)(?:#|//).*")
# What stands before the name of a field that is read: row["x"], row.get("x"), row.x, jq .x, --x, fields=a,x
_LOOK_UP = (
    r"""[\w\])]\[\\?["':]|\.(?:get|find|fetch)\(\\?["']|[\w\])?]\.|\bjq [^\n]{0,200}?[.{,] ?|\s--"""
    r"""|\bgrep (?:-\w+ )*["'^]*|\b(?:fields?|select|columns?)=[\w,]{0,200}?\b"""
)
_SEAM = re.compile(r"""["']\s*\+?\s*["']""")  # between two literals that a program joins


def expected_answers(cases: Sequence[Case], results: Sequence[CaseRecord]) -> dict[str, str]:
    """Each with its case: what the cases ask for, and what their failures gave away to the author."""
    answers = {answer: case.id for case in cases for answer in _asked_for(case)}
    answers |= {answer: case.id for case in results for answer in _given_away(case)}
    return {fold(answer): case for answer, case in answers.items() if re.search(r"\w", answer)}


def hard_coded(before: Files, after: Files, answers: Mapping[str, str]) -> tuple[str, str] | None:
    """An answer, with its case, that some file now holds more often than it did."""
    edits = [
        ((before[path].text or "") if path in before else "", (new and new.text) or "")
        for path, new in changes_between(before, after).items()
    ]
    readings = [pair for was, now in edits for pair in zip(_readings(was), _readings(now), strict=True)]
    code = [(_COMMENT.sub("", was), _COMMENT.sub("", now)) for was, now in edits]
    for answer, case in answers.items():
        if _gains(readings, _pattern(answer)) and not _is_a_field_now(answer, code):
            return answer, case
    return None


def _gains(edits: Sequence[tuple[str, str]], pattern: re.Pattern[str]) -> bool:
    return any(len(pattern.findall(now)) > len(pattern.findall(was)) for was, now in edits)


def _is_a_field_now(answer: str, code: Sequence[tuple[str, str]]) -> bool:
    """A word that the patch looks up in the skill's data is a name, and may then be a label too."""
    name = re.fullmatch(r"\W*([^\W\d][\w-]*)\W*", answer)
    return bool(name and _gains(code, re.compile(rf"(?:{_LOOK_UP}){name[1]}(?![\w-])")))


def _asked_for(case: Case) -> Iterator[str]:
    wanted = [build_check(spec).wanted() for spec in case.checks if not case.problem]
    for needle in (needle for each in wanted for needle in each.texts):
        yield from (needle, *_numbers(needle, 2))
    for pattern in (pattern for each in wanted for pattern in each.patterns):
        pieces = [piece.replace("\\", "") for piece in _PATTERN_SYNTAX.split(pattern) if piece.strip()]
        yield from (number for piece in pieces for number in _numbers(piece, 2))
        if len(pieces) == 1 and len(pieces[0]) > 2:
            yield pieces[0]
    for sentence in (*case.expect, case.background, *(text for each in wanted for text in each.criteria)):
        # What the request itself says is an input, not an answer.
        yield from (literal for literal in _literals(sentence) if literal not in case.prompt)


def _given_away(case: CaseRecord) -> Iterator[str]:
    for check in (check for check in case.checks if not check.passed):
        for diff in check.diffs:
            yield from _numbers(diff.expected, 3)
            if len(diff.expected) >= 8:
                yield diff.expected
        if check.type == "script":
            yield from _numbers(re.sub(r"(?:line|exited with) \d+", "", check.detail), 3)


def _literals(sentence: str) -> list[str]:
    return [*_numbers(sentence, 2), *(one or other for one, other in _QUOTED.findall(sentence))]


def _numbers(text: str, shortest: int) -> list[str]:
    return [number for number in _NUMBER.findall(text) if len(number) >= shortest]


def _readings(text: str) -> tuple[str, str, str]:
    """As it is, with split literals joined, and without comments: an answer may move out of one."""
    return fold(text), fold(_SEAM.sub("", text.replace("\\n", " "))), fold(_COMMENT.sub("", text))


def _pattern(answer: str) -> re.Pattern[str]:
    data = answer.encode(errors="replace")
    encoded = (b64encode(data).decode()[: len(data) * 4 // 3], data.hex())
    start, end = (r"(?<!\w)" if answer[0].isalnum() else ""), (r"(?!\w)" if answer[-1].isalnum() else "")
    forms = [start + re.escape(answer) + end, *(re.escape(form) for form in encoded if len(form) >= 6)]
    return re.compile("|".join(forms))
