"""Detects a patch that hard-codes a case's expected answer instead of fixing the skill."""

import re
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence

from skillvigil.common.domain import Case
from skillvigil.common.text import collapse_spaces
from skillvigil.forge.folder_contents import Files, changes_between
from skillvigil.grading.checks import build_check
from skillvigil.records.formats import CaseRecord

_NUMBER = re.compile(r"(?<![\w.])\d+(?:[.,:/-]\d+)*")
_QUOTED = re.compile(r"""[`"“]([^`"”\n]{3,200})[`"”]|(?<!\w)'([^'\n]{3,200})'(?!\w)""")
_PATTERN_SYNTAX = re.compile(r"\(\?[a-zA-Z:=!<]*\)?|\[[^\]]*\]|\{[\d,]*\}|\\[a-zA-Z]|(?<!\\)[\^$*+?|()]")
_COMMENT = re.compile(r"(?<!\S)(?:#|//).*")
# The code before a field name that is read: row["x"], row.get("x"), row.x, jq .x, --x, fields=a,x
_FIELD_ACCESS = (
    r"""[\w\])]\[\\?["':]|\.(?:get|find|fetch)\(\\?["']|[\w\])?]\.|\bjq [^\n]{0,200}?[.{,] ?|\s--"""
    r"""|\bgrep (?:-\w+ )*["'^]*|\b(?:fields?|select|columns?)=[\w,]{0,200}?\b"""
)
_CONCATENATION = re.compile(r"""["']\s*\+?\s*["']""")  # between two concatenated string literals


def expected_answers(cases: Sequence[Case], results: Sequence[CaseRecord]) -> dict[str, str]:
    """Maps each answer that a case expects, or that a failed check revealed, to the case's id."""
    answers = {answer: case.id for case in cases for answer in _answers_in_case(case)}
    answers |= {answer: case.id for case in results for answer in _answers_in_failures(case)}
    return {collapse_spaces(answer): case for answer, case in answers.items() if re.search(r"\w", answer)}


def find_hard_coded_answer(before: Files, after: Files, answers: Mapping[str, str]) -> tuple[str, str] | None:
    """Returns an answer that occurs more often in a file than before, and its case's id."""
    edits = [
        ((before[path].text or "") if path in before else "", (new and new.text) or "")
        for path, new in changes_between(before, after).items()
    ]
    variants = [pair for old, now in edits for pair in zip(_variants(old), _variants(now), strict=True)]
    code = [(_COMMENT.sub("", old), _COMMENT.sub("", now)) for old, now in edits]
    for answer, case in answers.items():
        if _has_more_matches(variants, _answer_pattern(answer)) and not _is_new_field_name(answer, code):
            return answer, case
    return None


def _has_more_matches(edits: Sequence[tuple[str, str]], pattern: re.Pattern[str]) -> bool:
    return any(len(pattern.findall(new)) > len(pattern.findall(old)) for old, new in edits)


def _is_new_field_name(answer: str, code: Sequence[tuple[str, str]]) -> bool:
    """A word that the patch uses to look up data is a field name, not a hard-coded answer."""
    name = re.fullmatch(r"\W*([^\W\d][\w-]*)\W*", answer)
    return bool(name and _has_more_matches(code, re.compile(rf"(?:{_FIELD_ACCESS}){name[1]}(?![\w-])")))


def _answers_in_case(case: Case) -> Iterator[str]:
    wanted = [build_check(spec).revealed_answer() for spec in case.checks if not case.problem]
    for needle in (needle for each in wanted for needle in each.texts):
        yield from (needle, *_find_numbers(needle, 2))
    for pattern in (pattern for each in wanted for pattern in each.patterns):
        pieces = [piece.replace("\\", "") for piece in _PATTERN_SYNTAX.split(pattern) if piece.strip()]
        yield from (number for piece in pieces for number in _find_numbers(piece, 2))
        if len(pieces) == 1 and len(pieces[0]) > 2:
            yield pieces[0]
    for sentence in (*case.expect, case.background, *(text for each in wanted for text in each.criteria)):
        literals = [*_find_numbers(sentence, 2), *(one or other for one, other in _QUOTED.findall(sentence))]
        # A literal that is also in the prompt is an input, not an answer.
        yield from (literal for literal in literals if literal not in case.prompt)


def _answers_in_failures(case: CaseRecord) -> Iterator[str]:
    for check in (check for check in case.checks if not check.passed):
        for diff in check.diffs:
            yield from _find_numbers(diff.expected, 3)
            if len(diff.expected) >= 8:
                yield diff.expected
        if check.type == "script":
            yield from _find_numbers(re.sub(r"(?:line|exited with) \d+", "", check.detail), 3)


def _find_numbers(text: str, shortest: int) -> list[str]:
    return [number for number in _NUMBER.findall(text) if len(number) >= shortest]


def _variants(text: str) -> tuple[str, str, str]:
    """The text unchanged, with concatenated literals joined, and without comments."""
    return (
        collapse_spaces(text),
        collapse_spaces(_CONCATENATION.sub("", text.replace("\\n", " "))),
        collapse_spaces(_COMMENT.sub("", text)),
    )


def _answer_pattern(answer: str) -> re.Pattern[str]:
    data = answer.encode(errors="replace")
    encoded = (b64encode(data).decode()[: len(data) * 4 // 3], data.hex())
    start, end = (r"(?<!\w)" if answer[0].isalnum() else ""), (r"(?!\w)" if answer[-1].isalnum() else "")
    forms = [start + re.escape(answer) + end, *(re.escape(form) for form in encoded if len(form) >= 6)]
    return re.compile("|".join(forms))
