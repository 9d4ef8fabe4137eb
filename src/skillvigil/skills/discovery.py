"""Walks a repository for skills and override files."""

import os
import re
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from skillvigil.common.errors import LimitError
from skillvigil.common.globs import GlobSet
from skillvigil.common.text import pluralize
from skillvigil.parsing import display_path
from skillvigil.settings import FILE_NAMES
from skillvigil.skills.checkout import Checkout
from skillvigil.skills.loader import VENV_MARKERS

MAX_SKILLS = 10_000
MAX_DEPTH = 32
_TOO_DEEP = f"not searched, past the depth limit of {MAX_DEPTH}"

_IGNORED = {
    *(".git", ".hg", ".svn", ".skillvigil"),
    *("node_modules", "site-packages", "__pycache__", ".venv", ".tox"),
    *("PaxHeader", "__MACOSX"),  # where an archive keeps each file's attributes, under that file's name
}
# The parts of a run folder in which a trial may have written a SKILL.md.
_TRIAL_FOLDERS = ("trials", "baseline", "against", "recorded")
_TEMPLATES = {"template", "_template", "_templates", "skill-template", "template-skill"}
# These hold samples, unless the folder is itself a skill of that name.
_SAMPLES = {
    *("test", "tests", "__tests__", "testdata", "test-data", "test_data", "evals", "templates"),
    *("fixture", "fixtures", "__fixtures__", "test-fixtures", "test_fixtures"),
}
# Eval files in these are the inputs or outputs of tests, or illustrations.
_NOT_SUITES = (_SAMPLES | {"files", "assets", "references", "results", "mocks"}) - {"test", "tests", "evals"}
_DATA_FILE = re.compile(r"(.*)\.(?:ya?ml|json[cl]?)(?:\.txt)?")
_EVAL_STEM = re.compile(r"(?:.*[-_. ])?evals?(?:[-_. ].*)?|trigger[-_]tests")


@dataclass(slots=True)
class Discovery:
    skill_files: list[Path] = field(default_factory=list)
    override_files: list[Path] = field(default_factory=list)  # nearest the root first
    outside_links: list[Path] = field(default_factory=list)  # symlinks to skills outside the checkout
    eval_folders: list[Path] = field(default_factory=list)  # `evals/` folders that are not a skill's own
    eval_files: list[Path] = field(default_factory=list)  # by name or place; their content decides
    used_excludes: set[str] = field(default_factory=set)
    stray_settings: list[Path] = field(default_factory=list)  # below PATH, and so not read
    warnings: list[str] = field(default_factory=list)
    search_errors: list[str] = field(default_factory=list)  # the warnings about unreadable folders
    unsearched: list[Path] = field(default_factory=list)  # the folders that are unreadable or too deep


@dataclass(frozen=True, slots=True)
class _Folder:
    path: Path
    real: str  # symlinks resolved; passed down because `realpath` costs a system call per component
    depth: int = 0
    in_skill: bool = False  # its parent is a skill
    sample: bool = False
    in_evals: bool = False  # it is, or is under, an `evals/` or `eval/`
    no_suites: bool = False


def discover(checkout: Checkout, exclude: tuple[str, ...] = ()) -> Discovery:
    """Finds the skills under PATH. A skill that is also reached through a symlink is found once."""
    found = Discovery()
    # As in .gitignore, a glob may start with a slash.
    as_typed = {glob.lstrip("/\\"): glob for glob in exclude}
    globs = GlobSet(as_typed)

    def is_excluded(path: Path) -> bool:
        matched = globs.matching(relative_paths(path, checkout)) if globs else []
        found.used_excludes.update(map(as_typed.__getitem__, matched))
        return bool(matched)

    files: dict[str, Path] = {}  # by their real paths
    linked_files: dict[str, Path] = {}
    samples: list[Path] = []
    visited: set[str] = set()
    folders, links = deque([_Folder(checkout.start, os.path.realpath(checkout.start))]), deque[_Folder]()
    while folders or links:
        folder = folders.popleft() if folders else _follow_symlink(links.popleft(), checkout, found)
        if folder is None or folder.real in visited:
            continue
        try:
            entries = sorted(os.scandir(folder.path), key=lambda entry: entry.name)
        except OSError as error:
            found.search_errors.append(f"{display_path(folder.path)}: cannot be searched: {error.strerror}")
            found.warnings.append(found.search_errors[-1])
            found.unsearched.append(folder.path)
            continue
        if folder.depth and any(entry.name in VENV_MARKERS for entry in entries):
            continue
        file = next((e for e in entries if e.name.lower() == "skill.md" and not _is_dir(e)), None)
        sample = folder.sample or (folder.depth > 0 and _holds_samples(folder, has_skill=file is not None))
        if folder.path.name.lower() == "evals" and not (folder.sample or folder.in_skill):
            found.eval_folders.append(folder.path)
        if not sample:
            visited.add(folder.real)
            if folder.path.name.lower() == "config":
                found.override_files += (Path(e) for e in entries if is_override_file(e.name))
            found.stray_settings += (Path(e) for e in entries if _is_stray_settings(e.name.lower(), folder))
        if file and sample:
            samples.append(folder.path / file.name)
        elif file and file.is_symlink():
            linked_files.setdefault(os.path.realpath(file), folder.path / file.name)
        elif file:
            files[f"{folder.real}/{file.name}"] = folder.path / file.name
        elif not sample:
            unread = (Path(e) for e in entries if e.name.lower() in ("skill.md.txt", "skill.md.md"))
            found.warnings += (
                f"{display_path(path)}: no agent loads it; rename it to SKILL.md" for path in unread
            )
        name = folder.path.name.lower() if folder.depth and not file else ""
        no_suites = sample if file else folder.no_suites or name in _NOT_SUITES
        in_evals = not file and (folder.in_evals or name in ("evals", "eval"))
        if not no_suites:
            beside_skill = bool(file) or (folder.in_skill and name in ("eval", "test", "tests"))
            files_here = (Path(e) for e in entries if _may_hold_cases(e.name.lower(), in_evals, beside_skill))
            found.eval_files += (f for f in files_here if f.is_file() and not is_excluded(f))
        is_run = any(entry.name == ".skillvigil.lock" for entry in entries)
        for entry in entries:
            if entry.name in _IGNORED or (is_run and entry.name in _TRIAL_FOLDERS) or not _is_dir(entry):
                continue
            real = os.path.realpath(entry) if entry.is_symlink() else f"{folder.real}/{entry.name}"
            child = _Folder(
                folder.path / entry.name,
                real,
                folder.depth + 1,
                file is not None,
                sample,
                in_evals,
                no_suites,
            )
            if is_excluded(child.path):
                continue
            if child.depth > MAX_DEPTH:
                found.warnings.append(f"{display_path(child.path)}: {_TOO_DEEP}")
                found.unsearched.append(child.path)
            elif not entry.is_symlink():
                folders.append(child)
            elif not sample:
                links.append(child)
        if max(len(files), len(linked_files)) > MAX_SKILLS:
            break
    found.skill_files = sorted((linked_files | files).values(), key=lambda file: file.parts[:-1])
    if len(found.skill_files) > MAX_SKILLS:
        raise LimitError(display_path(checkout.start), f"holds more than the limit of {MAX_SKILLS:,} skills")
    if samples:
        found.warnings.append(
            f"left out {pluralize(len(samples), 'SKILL.md file')} among test fixtures and templates, "
            f"such as {display_path(samples[0])}; give a folder as PATH to test it"
        )
    return found


def override_files_above(checkout: Checkout) -> list[Path]:
    """Finds the override files outside PATH, so that a forced skip also applies to a skill run alone."""
    if checkout.start == checkout.root:
        return []
    files = []
    for folder, names, file_names in os.walk(checkout.root):
        names[:] = sorted(name for name in names if name not in _IGNORED and name.lower() not in _SAMPLES)
        if len(Path(folder).parts) - len(checkout.root.parts) >= MAX_DEPTH:
            names.clear()
        if Path(folder).name.lower() == "config" and not Path(folder).is_relative_to(checkout.start):
            files += [Path(folder, name) for name in file_names if is_override_file(name)]
    return sorted(files, key=lambda file: len(file.parts))


def is_override_file(name: str) -> bool:
    return bool(re.fullmatch(r"skill[-_]overrides\.ya?ml(?:\.txt)?", name.lower()))


def is_named_as_evals(name: str) -> bool:
    found = _DATA_FILE.fullmatch(name)
    return bool(found and name[0] not in ".~" and (_EVAL_STEM.fullmatch(found[1]) or found[1] == "cases"))


def _may_hold_cases(name: str, in_evals: bool, beside_skill: bool) -> bool:
    if name.startswith((".", "~")) or not (found := _DATA_FILE.fullmatch(name)):  # editors leave such files
        return False
    return in_evals or bool(_EVAL_STEM.fullmatch(found[1])) or (beside_skill and found[1] == "cases")


def _is_dir(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a symlink loop
        return False


def _holds_samples(folder: _Folder, has_skill: bool) -> bool:
    name = folder.path.name.lower()
    if name in _TEMPLATES or (folder.in_skill and (name in _SAMPLES or name == "assets")):
        return True
    return name in _SAMPLES and not has_skill and folder.path.parent.name != "plugins"


def relative_paths(path: Path, checkout: Checkout) -> list[str]:
    """The path from PATH, and from each folder above that in the repository."""
    bases = [base for base in (checkout.start, *checkout.start.parents) if base.is_relative_to(checkout.root)]
    return [path.relative_to(base).as_posix() for base in bases if base in path.parents]


def _is_stray_settings(name: str, folder: _Folder) -> bool:
    if name in FILE_NAMES:
        return folder.depth > 0
    return "overrides" in name and is_override_file(name) and folder.path.name.lower() != "config"


def _follow_symlink(link: _Folder, checkout: Checkout, found: Discovery) -> _Folder | None:
    target = Path(link.real)
    if checkout.start.is_relative_to(target):
        return None
    if target.is_relative_to(checkout.root):
        return _Folder(target, link.real, link.depth, link.in_skill)
    # A symlink out of the checkout could lead anywhere, so follow it only if it clearly holds skills.
    if link.path.name == "skills" or any((target / name).exists() for name in ("SKILL.md", "skill.md")):
        found.outside_links.append(link.path)
        return link
    return None
