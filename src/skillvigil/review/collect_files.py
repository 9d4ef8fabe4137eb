"""Collects every file that a skill can use. No name, setting or symlink exempts a file from review."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from skillvigil.common.domain import Skill
from skillvigil.common.text import one_line
from skillvigil.records.findings import Finding, Rule
from skillvigil.review.rules.credentials import CREDENTIAL_STORE
from skillvigil.skills.loader import MAX_FOLDER_BYTES, MAX_FOLDER_FILES, SCRIPT_SUFFIXES

UNREVIEWABLE = Rule("unreviewable", "error", "Cannot be reviewed")
ESCAPING_LINK = Rule("escaping-link", "error", "Is a link out of what was reviewed, or to credentials")
SHARED_LINK = Rule("shared-link", "warning", "Is a link out of the skill's folder")
OUTSIDE_FILE = Rule("outside-file", "warning", "Points to a file outside what was reviewed")

_PATH = re.compile(rb"(?<![\w./:@~$-])(?:[\w.@-]{1,100}+/){1,32}+[\w.@-]{1,100}+")
_MAX_SEARCH_BYTES = 2 * 1024 * 1024  # of each file, searched for paths to other files


@dataclass(slots=True)
class CollectedFiles:
    files: dict[Path, int] = field(default_factory=dict)  # with their sizes
    findings: list[Finding] = field(default_factory=list)

    def add(self, rule: Rule, file: Path, evidence: str, line: int = 1) -> None:
        self.findings.append(Finding(file, line, rule, rule.summary, one_line(evidence)))


def skill_files_under(start: Path) -> Iterator[Path]:
    """Also looks where a run does not, such as `tests/` and `node_modules/`, but not inside a skill."""
    pending = [start]
    while pending:
        try:
            entries = sorted(os.scandir(pending.pop()), key=lambda entry: entry.name)
        except OSError:
            continue
        folders = [Path(entry) for entry in entries if entry.is_dir(follow_symlinks=False)]
        files = (Path(e) for e in entries if e.name.lower() == "skill.md" and Path(e) not in folders)
        if file := next(files, None):
            yield file
        else:
            pending += folders


def collect_skill_files(skill: Skill, start: Path) -> CollectedFiles:
    """Collects the skill's files, and the files under `start` that they link to or mention."""
    contents = CollectedFiles()
    home = Path(os.path.realpath(skill.folder))
    bounds = start if home.is_relative_to(start) else home
    above = [str(parent) for parent in home.parents if parent.is_relative_to(bounds)]
    pending, seen, size = [home], set[Path](), 0
    while pending:
        path = pending.pop()
        if path in seen:
            continue
        seen.add(path)
        try:
            if path.is_symlink():
                pending += _follow_symlink(path, home, bounds, contents)
            elif path.is_dir():
                pending += path.iterdir()
            elif not path.is_file():
                contents.add(UNREVIEWABLE, path, "it is not a regular file")
            else:
                contents.files[path] = path.stat().st_size
                size += contents.files[path]
                pending += _mentioned_files(path, [str(home), *above], contents)
        except OSError as error:
            contents.add(UNREVIEWABLE, path, error.strerror or "")
        if size > MAX_FOLDER_BYTES or len(contents.files) > MAX_FOLDER_FILES:
            contents = CollectedFiles()
            limit = f"{MAX_FOLDER_BYTES >> 20} MiB or {MAX_FOLDER_FILES:,} files"
            contents.add(UNREVIEWABLE, skill.file, f"the folder is past the limit of {limit}")
            break
    return contents


def _follow_symlink(link: Path, home: Path, bounds: Path, contents: CollectedFiles) -> list[Path]:
    target, written = Path(os.path.realpath(link)), str(link.readlink())
    if target.is_relative_to(home):
        return []
    if not target.is_relative_to(bounds) or re.search(
        rf"{CREDENTIAL_STORE}|\.env$|\.git/config$", written.lower()
    ):
        contents.add(ESCAPING_LINK, link, written)
        return []
    contents.add(SHARED_LINK, link, written)
    return [target] if target.exists() else []


def _mentioned_files(file: Path, bases: list[str], contents: CollectedFiles) -> Iterator[Path]:
    """`bases` runs from the skill's folder up to the edge of what is reviewed."""
    home, bounds = (f"{base.rstrip('/')}/" for base in (bases[0], bases[-1]))
    with file.open("rb") as stream:
        data = stream.read(_MAX_SEARCH_BYTES)
    # From Markdown outside the skill, follow only scripts: a README would pull in the whole repository.
    only_scripts = file.suffix.lower() == ".md" and not str(file).startswith(home)
    lines = ((number, line) for number, line in enumerate(data.split(b"\n"), 1) if b"/" in line)
    named = {name.decode().rstrip("."): number for number, line in lines for name in _PATH.findall(line)}
    for name, line in named.items():
        starts = dict.fromkeys([str(file.parent), *(bases[:1] if name.startswith("../") else bases)])
        path = next(filter(os.path.isfile, (f"{start}/{name}" for start in starts)), None)
        if not path or (only_scripts and not name.endswith(SCRIPT_SUFFIXES)):
            continue
        target = os.path.realpath(path)
        if not target.startswith(bounds):
            contents.add(OUTSIDE_FILE, file, name, line)
        elif not target.lower().endswith("/skill.md"):  # another skill is rated on its own
            yield Path(target)
