"""Turns the ending of a start into findings, or into the reason why it could not be tried."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from skillvigil.common.text import one_line
from skillvigil.lint.rules import OUTSIDE_FILE
from skillvigil.lint.rules.portability import describe_outside
from skillvigil.lint.rules.rule_input import LintInput
from skillvigil.lint.scripts import rules
from skillvigil.lint.scripts.crashes import Failure, find_failure
from skillvigil.lint.scripts.dependencies import lacked_software
from skillvigil.lint.scripts.endings import Ending
from skillvigil.lint.scripts.rejections import describe_rejection, is_about_a_value
from skillvigil.lint.scripts.starts import Start
from skillvigil.records.findings import Finding

DOES_NOT_LOAD = "does not load on this Python"

_INSTALLED_FIRST = re.compile(r"PYTHONPATH|pip3? install (?:-e |\.)|uv (?:sync|run --project)|poetry install")
_SUCCESS = re.compile(r"(?i)success|\bcomplete[d!]|✅")
_TROUBLE = re.compile(r"(?i)\b(?:error|fail|warn|not found|missing|dry.?run|skip|usage|unsupported)")
_STOPS = {
    "time": "did not end in time",
    "processes": "started too many processes",
    "sandbox": "ended its sandbox",
    "no sandbox": "its sandbox did not start",
    "skipped": "past a limit",
    "network": "needs the network",
    "installer": "needs the network",
    "waiting": "did not end in time",
}


class Classifier:
    def __init__(self, subject: LintInput, source: str, own_modules: Collection[str]) -> None:
        self._subject = subject
        self._source = source  # of all the skill's scripts
        is_installed_first = any(map(_INSTALLED_FIRST.search, subject.pages.values()))
        # `uv run` and `poetry run` install the project first.
        is_installed_first |= "pyproject.toml" in subject.files and bool(
            re.search("(?:uv|poetry) run", subject.text)
        )
        self._own_modules = () if is_installed_first else own_modules

    def findings(self, start: Start, ending: Ending) -> Iterator[Finding]:
        script, command = start.script, start.command
        if failure := find_failure(start, ending, self._own_modules):
            yield from self._of_failure(start, failure)
        elif command and (rejection := describe_rejection(start, ending, self._source)):
            reason = f"{script.file.name} rejects this command: {rejection}"
            finding = Finding(command.file, command.line, rules.REJECTED, reason)
            is_meant = self._subject.is_followed(command.file) and not command.is_in_sample_script
            yield finding if is_meant and not is_about_a_value(rejection) else finding.as_warning()
        elif _ignores_input(start, ending):
            advice = "make it do the work, or fail" if script.is_program else "it has no command line"
            reason = f"is given an input, never reads it, and reports success; {advice}"
            yield Finding(script.file, 1, rules.IGNORED_INPUT, reason)
        for path in ending.imported:
            if self._path(path) != script.file:
                yield from self._outside(script.file, 1, path)

    def _of_failure(self, start: Start, failure: Failure) -> Iterator[Finding]:
        file, line, message = self._path(failure.file), max(failure.line, 1), one_line(failure.message, 300)
        if not file.is_relative_to(self._subject.root):
            file, line = start.script.file, 1
        if failure.kind == "outside file":
            yield from self._outside(file, line, failure.message)
        elif failure.kind == "syntax":
            yield Finding(file, line, rules.SYNTAX, f"does not parse: {message}")
        else:
            crash = Finding(file, line, rules.CRASH, f"crashes with {message}")
            if failure.kind == "crash":
                yield crash
            elif start.command:
                reason = f"{crash.reason}; try `{one_line(start.command.text)}`"
                yield Finding(file, line, rules.CRASH, reason).as_warning()

    def _outside(self, file: Path, line: int, path: str) -> Iterator[Finding]:
        if "node_modules" not in path and (reason := describe_outside(self._subject, self._path(path))):
            yield Finding(file, line, OUTSIDE_FILE, reason)

    def _path(self, relative: str) -> Path:
        return Path(os.path.normpath(self._subject.skill.folder / relative))


def why_not_tried(start: Start, ending: Ending) -> str | None:
    """For a start with no error. A command counts as tried once the script's parser has accepted it."""
    if ending.parsed:
        return None
    shows_usage = not (ending.crash or ending.stopped) and "usage" in ending.output.lower()
    if (ending.lacked and not shows_usage) or lacked_software(ending):
        return "a dependency is not installed"
    if ending.crash and ending.crash.kind in ("SyntaxError", "ImportError", "ModuleNotFoundError"):
        return DOES_NOT_LOAD
    if ending.code == 126 and not ending.output:
        return "Node is not installed" if start.script.language == "node" else "could not be started"
    return _STOPS.get(ending.stopped)


def _ignores_input(start: Start, ending: Ending) -> bool:
    if not ending.unread or ending.code != 0 or ending.stopped or ending.lacked:
        return False
    is_silent = (
        not ending.output.strip() and start.script.language == "python" and not start.script.is_program
    )
    return is_silent or bool(_SUCCESS.search(ending.output) and not _TROUBLE.search(ending.output))
