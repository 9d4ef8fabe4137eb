"""Lint rules for what works in the author's checkout, and fails once the skill is installed elsewhere."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from skillvigil.common.text import one_line
from skillvigil.lint.rules.rule_input import LintHit, LintInput
from skillvigil.skills.loader import SCRIPT_SUFFIXES, text_or_empty

_MAX_SCRIPTS = 200
# Each pattern starts with plain text, which makes the search fast.
_HOME_FOLDERS = (re.compile(r"/Users/([\w.-]+)/"), re.compile(r"/home/([\w.-]+)/"))
_SOMEONE = re.compile(
    r"(?i)user\w*|you\w*|my\w*|me|name|someone|shared|example|test\w*|x+|foo|\.+|dev|developer|admin"
    r"|alice|bob|jane|john\w*|runner|ubuntu|node|app\w*|linuxbrew|vscode|ec2-user|jovyan"
)
_INSTALL_FOLDER = re.compile(r"(?:(?:~|\$\{?HOME\}?|/root|/mnt)/[\w./-]{0,80}|(?<![\w/.])\.\w+/)$")
_INSTALLS = re.compile(
    r"(?i)\b(?:git clone|cp|ln|mv|mkdir|unzip|rsync|rm|install\w*|e\.g|example)\b|安装|설치"
)


def machine_path(subject: LintInput) -> Iterator[LintHit]:
    scripts = (path for path in subject.files if path.endswith(SCRIPT_SUFFIXES) and "test" not in path)
    files = (subject.skill.folder / path for path in islice(scripts, _MAX_SCRIPTS))
    for file, text in (*subject.pages.items(), *((file, text_or_empty(file)) for file in files)):
        found = [*islice(_home_folders(text), 20), *islice(_install_folders(subject, text), 20)]
        for position, reason in found:
            line = text[text.rfind("\n", 0, position) + 1 : position + 200].partition("\n")[0][-400:]
            if not (_INSTALLS.search(line) or line.lstrip().startswith(("#", "//", "* "))):
                yield LintHit(reason, text.count("\n", 0, position) + 1, file)


def outside_file(subject: LintInput) -> Iterator[LintHit]:
    for mention, found in subject.mentions:
        if found and mention.kind != "named" and (reason := describe_outside(subject, found)):
            yield LintHit(reason, mention.line, mention.file)


def describe_outside(subject: LintInput, file: Path) -> str | None:
    """None if an install of the skill has the file."""
    file = Path(os.path.normpath(file))
    # A skill in `.claude/skills/` or the like belongs to its repository, and is not installed.
    if re.match(r"(?:.*/)?\.\w+/skills/", subject.skill.path) or subject.skill.file.is_symlink():
        return None
    if file.is_relative_to(subject.plugin or subject.skill.folder):
        return None
    path = one_line(os.path.relpath(file, subject.skill.folder))
    return f"needs {path}, which an install of this skill lacks; move it into the skill, or say how to get it"


def _home_folders(text: str) -> Iterator[tuple[int, str]]:
    for found in (found for pattern in _HOME_FOLDERS for found in pattern.finditer(text)):
        is_in_a_path = re.match(r"[\w.~}]", text[found.start() - 1 : found.start()])
        if not (is_in_a_path or _SOMEONE.fullmatch(found[1])):
            yield (
                found.start(),
                f"{one_line(found[0])} exists on one machine only; use `~` or ask for the path",
            )


def _install_folders(subject: LintInput, text: str) -> Iterator[tuple[int, str]]:
    advice = "agents install skills elsewhere too, so write the path from the skill's folder"
    for found in re.finditer(r"skills/(?:public/|user/)?([\w.-]+)/?", text):
        if found[1] in (subject.skill.name, subject.skill.folder.name):
            before = _INSTALL_FOLDER.search(text, max(0, found.start() - 100), found.start())
            if before and not f"/{subject.skill.path}".endswith(f"/{before[0]}skills/{found[1]}"):
                yield found.start(), f"relies on being installed at {one_line(before[0])}skills/; {advice}"
