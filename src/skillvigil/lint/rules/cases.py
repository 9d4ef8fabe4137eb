"""Lint rules for a skill's cases, whose problems would otherwise show only in a run."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from pathlib import Path

from skillvigil.common.errors import InputError
from skillvigil.common.text import one_line
from skillvigil.lint.rules.rule_input import LintHit, LintInput
from skillvigil.parsing import display_path, find_entries, read_text
from skillvigil.skills.cases import NOT_READ
from skillvigil.skills.loader import walk_files

_EVAL_NAME = re.compile(r"(?i)(?:evals?|eval[_-](?:queries|cases)|trigger[_-]evals?)\.(?:ya?ml|json[lc]?)")
_EVAL_FILE = re.compile(rf"(?i)(?:^|/){_EVAL_NAME.pattern[4:]}$")
_FIXTURES = ("files", "fixtures", "assets", "examples", "templates", "references")
_MOVE_IT = "is not read; a run reads evals/cases.yml and evals/evals.json in the skill's folder"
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
    return (_parse_location(subject, case.problem) for case in subject.cases if case.problem)


def ignored_key(subject: LintInput) -> Iterator[LintHit]:
    return (_parse_location(subject, text) for text in subject.case_warnings if NOT_READ not in text)


def unread_cases(subject: LintInput) -> Iterator[LintHit]:
    """Looks in the skill, and in the folders named after it where other tools keep its evals."""
    folder = subject.skill.folder
    files = [folder / path for path in subject.files if _EVAL_FILE.search(path)]
    files += (file for file in subject.distant_evals.get(folder.name, ()) if not file.is_relative_to(folder))
    hits = {file: LintHit(_MOVE_IT, None, file) for file in files if not _is_read(subject, file)}
    warned = (_parse_location(subject, text) for text in subject.case_warnings if NOT_READ in text)
    hits |= {hit.file: hit for hit in warned if hit.file}
    return iter(hits.values())


def find_distant_evals(root: Path) -> dict[str, list[Path]]:
    """Eval files such as `tests/PLUGIN/SKILL/eval.yaml`, by the name of their folder."""
    found: dict[str, list[Path]] = {}
    for top in find_entries(root, "tests", "test", "evals", "eval"):
        for entry in () if top.is_symlink() else walk_files(top, ("node_modules", "fixtures")):
            if _EVAL_NAME.fullmatch(entry.name):
                found.setdefault(Path(entry).parent.name, []).append(Path(entry))
    return found


def _is_read(subject: LintInput, file: Path) -> bool:
    """A file in another skill's or a fixture's folder is not this skill's, and counts as read."""
    folder = subject.skill.folder
    if file.parent.parent == folder and file.parent.name.lower() == "evals":
        return True  # or the loader has warned of it
    inner = (above for above in file.parents if above != folder and not folder.is_relative_to(above))
    return any((above / "SKILL.md").exists() or above.name in _FIXTURES for above in inner)


def past_date(subject: LintInput) -> Iterator[LintHit]:
    for case in subject.cases:
        if not case.folder and case.id != "override":  # the smoke case is generated
            continue
        if written := next((text for text, day in _find_dates(case.prompt) if day < subject.today), None):
            reason = (
                f"the prompt of {one_line(case.id)!r} names {written}, which has passed; "
                "if it should lie ahead, write `{{ today + 30d }}`"
            )
            files = sorted(case.folder.iterdir()) if case.folder else subject.override_files
            starts = [case.prompt.strip().partition("\n")[0][:60]] if case.folder else [subject.skill.name]
            hits = (
                LintHit(reason, line, file)
                for start in (*starts, "")
                for file in files
                if (line := _find_line(file, written, after=start))
            )
            yield next(hits, LintHit(reason))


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


def _parse_location(subject: LintInput, message: str) -> LintHit:
    """Splits a case's problem, which has the form `file:line: cause`."""
    folder = display_path(subject.skill.folder)
    prefix = "" if folder == "." else re.escape(f"{folder}/")
    match = re.match(rf"{prefix}((?i:evals?/.*?|(?:evals|cases)\.\w+))(?::(\d+))?: (.*)", message, re.DOTALL)
    if not match:
        return LintHit(message)
    return LintHit(match[3], int(match[2] or 1), subject.skill.folder / match[1])
