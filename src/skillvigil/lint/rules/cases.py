"""Lint rules for a skill's cases, whose problems would otherwise show only in a run."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from pathlib import Path

from skillvigil.common.errors import InputError
from skillvigil.common.text import one_line
from skillvigil.lint.rules.rule_input import LintHit, LintInput
from skillvigil.parsing import read_json, read_text
from skillvigil.skills.cases.case_source import NOT_READ

_MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>20\d\d)"
_DATES = [
    re.compile(rf"(?<![\w./-]){form}(?![\d_/-]|\.\w)", re.ASCII)
    for form in (
        rf"{_YEAR}(?:[-/.]|년 ?)(?P<month>\d\d?)(?:[-/.]|월 ?){_DAY}일?",
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)",
        rf"{_MONTH} {_DAY},? {_YEAR}",
        rf"{_DAY} {_MONTH},? {_YEAR}",
    )
]


def bad_case(subject: LintInput) -> Iterator[LintHit]:
    return (hit for hit, is_certain in _case_problems(subject) if is_certain)


def ignored_key(subject: LintInput) -> Iterator[LintHit]:
    return (_parse_location(text) for text in subject.case_warnings if NOT_READ not in text)


def unread_cases(subject: LintInput) -> Iterator[LintHit]:
    yield from (_parse_location(text) for text in subject.case_warnings if NOT_READ in text)
    yield from (hit for hit, is_certain in _case_problems(subject) if not is_certain)


def past_date(subject: LintInput) -> Iterator[LintHit]:
    for case in subject.cases:
        if not case.folder and case.id != "override":  # the smoke case is generated
            continue
        if written := next((text for text, day in _find_dates(case.prompt) if day < subject.today), None):
            reason = (
                f"the prompt of {one_line(case.id)!r} names {written}, which has passed; "
                "if it should lie ahead, write `{{ today + 30d }}`"
            )
            files = [*case.sources, *sorted(case.folder.iterdir())] if case.folder else subject.override_files
            starts = [case.prompt.strip().partition("\n")[0][:60]] if case.folder else [subject.skill.name]
            hits = (
                LintHit(reason, line, file)
                for start in (*starts, "")
                for file in files
                if (line := _find_line(file, written, after=start))
            )
            yield next(hits, LintHit(reason))


def _case_problems(subject: LintInput) -> Iterator[tuple[LintHit, bool]]:
    """Also tells whether each is certain. A case in another format may be sound, though we cannot run it."""
    for case in subject.cases:
        if case.problem:
            hit = _parse_location(case.problem)
            yield hit, not (case.is_imported or _may_suit_another_tool(hit.file, subject))


def _may_suit_another_tool(file: Path | None, subject: LintInput) -> bool:
    if not file or file in subject.override_files or file.name.lower() in ("cases.yml", "cases.yaml"):
        return False
    try:
        if file.suffix.lower() == ".json":
            read_json(file)
    except InputError:  # no tool can read it
        return False
    return True


def _find_dates(text: str) -> Iterator[tuple[str, date]]:
    for found in (found for pattern in _DATES for found in pattern.finditer(text)):
        month = _MONTHS.index(found["month"]) + 1 if found["month"] in _MONTHS else int(found["month"])
        with suppress(ValueError):
            yield found[0], date(int(found["year"]), month, int(found["day"]))


def _find_line(file: Path, words: str, after: str) -> int | None:
    with suppress(InputError, ValueError):
        text = read_text(file)
        return text.count("\n", 0, text.index(words, text.index(after))) + 1
    return None


def _parse_location(message: str) -> LintHit:
    """Splits a case's problem, which has the form `file:line: cause`."""
    match = re.match(r"(.*?\.(?i:ya?ml|json[cl]?|txt|md))(?::(\d+))?: (.*)", message, re.DOTALL)
    if not match or not os.path.lexists(match[1]):
        return LintHit(message)
    return LintHit(match[3], int(match[2] or 1), Path.cwd() / match[1])
