"""Finds Python scripts that do not parse, use an undefined name, or need a newer Python than is stated.

ruff does the parsing, because it knows the syntax of every version, and Python knows only its own.
"""

import ast
import json
import re
import subprocess
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from ruff import find_ruff_bin

from skillvigil.common.text import one_line
from skillvigil.lint.scripts import rules
from skillvigil.lint.scripts.endings import Crash
from skillvigil.lint.scripts.sources import Script
from skillvigil.records.findings import Finding

_MACOS_MINOR = 9  # of the Python that comes with macOS
_OLDEST_MINOR, _NEWEST_MINOR = 7, 14  # that ruff takes as a target
_STATED = re.compile(r"""(?i)python(?:3?[ `*"':=>≥~^v(]{0,8}|\W{1,3}(?:version|版本)\W{1,8})3\.(\d\d?)\b""")
# What the standard library gained, by minor version. An indented import may be guarded, so it is left out.
_ADDITIONS = {
    10: r"^from typing import .*\b(?:TypeAlias|ParamSpec|TypeGuard)\b|^from itertools import .*pairwise"
    r"|^@(?:dataclasses\.)?dataclass\(.*(?:slots|kw_only)=|\bzip\(.{0,200}, strict=(?:True|False)\)",
    11: r"^(?:import|from) tomllib\b|^from datetime import .*\bUTC\b|\b(?:datetime|dt)\.UTC\b"
    r"|^from enum import .*StrEnum"
    r"|^from typing import .*\b(?:Self|Never|NotRequired|Required|LiteralString)\b",
    12: r"^from itertools import .*batched|^from typing import .*\boverride\b",
}
_ADDED_NAMES = {
    10: ("typing", "pairwise", "slots=", "kw_only=", "strict="),
    11: ("tomllib", "UTC", "StrEnum", "typing"),
    12: ("batched", "override"),
}
_NEW_FEATURE = re.compile(
    r"^SyntaxError|^AttributeError: (?!'Namespace')|keyword argument|unsupported operand|not subscriptable"
)


def stated_minor(*texts: str) -> int | None:
    """The oldest Python 3 that the first text to name any allows."""
    versions = ([int(minor) for minor in _STATED.findall(text)] for text in texts)
    return next((min(minors) for minors in versions if minors), None)


def check_python(scripts: Sequence[Script], stated: int | None) -> tuple[list[Finding], int]:
    """Also returns the oldest Python 3 on which all the scripts are meant to work."""
    needed = allowed = stated or _MACOS_MINOR
    findings: list[Finding] = []
    complaints = _ask_ruff(scripts, min(max(allowed, _OLDEST_MINOR), _NEWEST_MINOR)) if scripts else {}
    for script in scripts:
        found = complaints.get(str(script.file), [])
        undefined = {(each["location"]["row"], each["message"]) for each in found if each["code"] == "F821"}
        findings += _undefined_names(script, undefined) if undefined else ()
        own = [_need_of(each) for each in found if each["code"] != "F821"]
        error = _syntax_error(script) if own else None
        needs = [*(need for need in own if need[0]), *_library_needs(script, allowed)]
        if error and any(not minor for minor, _, _ in own):
            reason = f"does not parse: {one_line(error.msg)}"
            findings.append(Finding(script.file, error.lineno or 1, rules.SYNTAX, reason))
        elif needs:
            minor, line, what = max(needs, key=lambda need: (need[0], -need[1]))
            limit = f"the skill states 3.{stated}" if stated else "the skill states none, and macOS has 3.9"
            reason = f"needs Python 3.{minor} for {what}, but {limit}; change that, or state the version"
            rule = rules.SYNTAX if error else rules.PYTHON_VERSION
            findings.append(Finding(script.file, line, rule, reason).as_warning())
            needed = max(needed, minor)
    return findings, needed


def comes_from_old_python(crash: Crash, needed: int) -> bool:
    """Whether the crash may show only that the sandbox's Python is older than the skill needs."""
    is_lazy_annotation = crash.kind == "NameError" and needed >= 14
    may_be_new = is_lazy_annotation or _NEW_FEATURE.search(f"{crash.kind}: {crash.message}")
    return crash.python_minor < needed and bool(may_be_new)


def _ask_ruff(scripts: Sequence[Script], minor: int) -> dict[str, list[dict[str, Any]]]:
    """Returns its complaints by file."""
    command = [find_ruff_bin(), "check", "--isolated", "--no-cache", "--ignore-noqa", "--select=FA102,F821"]
    command += ["--output-format=json", f"--target-version=py3{minor}", "--", *(str(s.file) for s in scripts)]
    complaints: dict[str, list[dict[str, Any]]] = {}
    # If ruff gives up on a script, starting the script still shows its syntax error.
    with suppress(subprocess.TimeoutExpired, ValueError):
        for found in json.loads(subprocess.run(command, capture_output=True, timeout=20, env={}).stdout):
            complaints.setdefault(found["filename"], []).append(found)
    return complaints


def _need_of(found: dict[str, Any]) -> tuple[int, int, str]:
    """The minor version that a line needs (0 if none would parse it), the line, and why."""
    line, message = found["location"]["row"], found["message"]
    if found["code"] == "FA102":
        what = "annotations that lack `from __future__ import annotations`"
        return 10 if "604" in message else 9, line, what
    added = re.match(r"Cannot (?:use )?(.*) on Python .* added in Python 3\.(\d+)", message)
    return (int(added[2]), line, f"its syntax ({added[1]})") if added else (0, line, "")


def _undefined_names(script: Script, complaints: set[tuple[int, str]]) -> Iterator[Finding]:
    """Leaves out annotations, which are either never evaluated or show when the script starts.

    It also leaves out the builtins of a newer Python, for which ruff has a longer message.
    """
    with (
        warnings.catch_warnings(action="ignore"),
        suppress(SyntaxError, ValueError, RecursionError, MemoryError),
    ):
        nodes = list(ast.walk(ast.parse(script.text)))
        annotations = (getattr(node, field, None) for node in nodes for field in ("annotation", "returns"))
        left_out = {node for annotation in filter(None, annotations) for node in ast.walk(annotation)}
        names = {
            (node.lineno, node.id) for node in nodes if isinstance(node, ast.Name) and node not in left_out
        }
        for line, name in sorted(names):
            if (line, f"Undefined name `{name}`") in complaints:
                reason = (
                    f"crashes with NameError: name '{name}' is not defined; the line was only read, not run"
                )
                yield Finding(script.file, line, rules.CRASH, reason).as_warning()


def _syntax_error(script: Script) -> SyntaxError | None:
    with warnings.catch_warnings(action="ignore"), suppress(ValueError, RecursionError, MemoryError):
        try:
            ast.parse(script.text)
        except SyntaxError as error:
            return error
    return None


def _library_needs(script: Script, allowed: int) -> Iterator[tuple[int, int, str]]:
    for minor, pattern in _ADDITIONS.items():
        may_use = minor > allowed and any(name in script.text for name in _ADDED_NAMES[minor])
        if may_use and (found := re.search(pattern, script.text, re.MULTILINE)):
            yield minor, script.text.count("\n", 0, found.start()) + 1, f"`{one_line(found[0], 80)}`"
