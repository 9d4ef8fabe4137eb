"""Finds the packages and programs that a script needs, and tells whether the skill names them."""

import ast
import re
import sys
import warnings
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace

from skillvigil.common.domain import SkillSnapshot
from skillvigil.lint.scripts import rules
from skillvigil.lint.scripts.endings import Ending
from skillvigil.lint.scripts.sources import Script
from skillvigil.records.findings import Finding
from skillvigil.trial.declared_requirements import aliases_of, find_package, role_in_skill

_MAX_IMPORTS = 50  # of one script
_IMPORT = re.compile(r"\n(?:import ([\w., ]+)|from ([A-Za-z]\w*))")
# In prose, these seldom mean the package.
_COMMON_WORDS = ("requests", "yaml", "markdown", "rich", "click", "schedule", "docx", "pptx", "toml", "jwt")
_PIP_LINE = re.compile(r"(?:pip3? install|uv add) ([\w \"'=<>.-]*)|--with[ =](\S+)")
_REQUIREMENT = re.compile(r"""(?m)^[# "']*([\w-]+)["',]*(?:[<>=~]=.*)?$|[\[,] ?["']([\w-]++)(?!":)""")
_NODE_PACKAGE = re.compile(r"Cannot find (?:module|package) '((?:@[\w.-]+/)?[a-z][\w.-]*)(?!.*\.\w+')")
_PROGRAM = re.compile(
    r"(?m): line \d+: (?:exec: )?([a-z][\w.+-]*): (?:command )?not found$"
    r"|\bspawn(?:Sync)? ([a-z][\w.+-]*) ENOENT"
)
_ON_EVERY_MAC = ("open", "osascript", "pbcopy", "pbpaste", "launchctl", "sips", "say", "defaults", "python")


def lacked_software(ending: Ending) -> str | None:
    """The package or program whose absence ended a script, apart from Python's packages."""
    if (
        (crash := ending.crash)
        and crash.kind == "FileNotFoundError"
        and crash.raised_in.endswith("/subprocess.py")
    ):
        return next(iter(re.findall(r"'([a-z][\w+-]*)'$", crash.message)), None)
    found = ending.code and (_NODE_PACKAGE.search(ending.output) or _PROGRAM.search(ending.output))
    return next(filter(None, found.groups())) if found else None


class Declarations:
    def __init__(self, skill: SkillSnapshot) -> None:
        self._skill = skill
        listed = [*_PIP_LINE.findall(skill.body), *_REQUIREMENT.findall(skill.requirements)]
        names = " ".join(map("".join, listed)).lower().replace("_", "-")
        self._installed = set(re.findall(r"[a-z][a-z\d-]*", names))
        self._answers: dict[str, bool] = {}
        self._reported: set[str] = set()

    def is_package(self, name: str) -> bool:
        """Whether it is a well-known package, or one that the skill has pip install."""
        return len(aliases_of(name)) > 1 or name.lower().replace("_", "-") in self._installed

    def undeclared_imports(self, script: Script, own_modules: Collection[str]) -> Iterator[Finding]:
        """Reads the source, so that a package which this machine happens to have is found too."""
        listed = ",".join(",".join(groups) for groups in _IMPORT.findall(f"\n{script.text}"))
        names = set(re.findall(r"(?:^|,) *([A-Za-z]\w*)", listed)) - sys.stdlib_module_names
        foreign = sorted(names.difference(own_modules))[:_MAX_IMPORTS]
        if names := {name for name in foreign if not self._has(name)}:
            for name, line in _unguarded_imports(script.text):
                if name in names:
                    yield from self._report_once(script, line, aliases_of(name)[0])

    def undeclared_at_start(self, script: Script, ending: Ending) -> Iterator[Finding]:
        if (name := lacked_software(ending)) and name not in _ON_EVERY_MAC and not self._has(name):
            line = script.text.count("\n", 0, max(0, script.text.find(name))) + 1
            yield from self._report_once(script, line, name)

    def _report_once(self, script: Script, line: int, name: str) -> Iterator[Finding]:
        if name not in self._reported:
            self._reported.add(name)
            reason = f"needs {name}, which neither the skill's text nor a manifest names"
            yield Finding(script.file, line, rules.UNDECLARED, f"{reason}; say how to install it")

    def _has(self, name: str) -> bool:
        if name not in self._answers:
            names = [alias.lower().replace("_", "-") for alias in aliases_of(name)]
            lines = (line for line in self._skill.body.split("\n") if _contains(line, names))
            if name in _COMMON_WORDS:
                lines = (
                    line
                    for line in lines
                    if re.search(rf"(?i)pip|instal|import|depend|requir|--with|`{name}|py{name}", line)
                )
            relevant = replace(self._skill, body="\n".join(line[:1000] for line in list(lines)[:100]))
            self._answers[name] = (
                _contains(self._skill.requirements, names)
                or bool(re.search(rf"(?m)^\s*(?:import|from) {re.escape(name)}\b", relevant.body))
                or role_in_skill(name, relevant) is not None
                or find_package(name, relevant) != name
            )
        return self._answers[name]


def _contains(text: str, names: list[str]) -> bool:
    text = text.lower().replace("_", "-")
    return any(name in text for name in names)


def _unguarded_imports(source: str) -> Iterator[tuple[str, int]]:
    with (
        warnings.catch_warnings(action="ignore"),
        suppress(SyntaxError, ValueError, RecursionError, MemoryError),
    ):
        statements = ast.parse(source).body
        for node in statements:
            if isinstance(node, ast.Import):
                yield from ((alias.name.partition(".")[0], node.lineno) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0], node.lineno
