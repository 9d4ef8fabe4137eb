"""Decides whether a repair's changes may be committed. They come from a job that ran untrusted code."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha1
from pathlib import PurePosixPath
from typing import Protocol

from skillvigil.common.paths import is_safe_path
from skillvigil.common.text import one_line
from skillvigil.github.git_models import TreeEntry
from skillvigil.records.repairs import FileChange
from skillvigil.settings import FILE_NAMES
from skillvigil.skills.discovery import is_override_file

MAX_FILES = 20
MAX_BYTES = 1024 * 1024
_SKILL_FOLDERS = ("scripts", "references", "assets")
# They decide what is tested, who reviews, or what a workflow runs. So do files whose names start with a dot.
_RESERVED = ("evals", "plugin.json", "codeowners", "action.yml", "action.yaml", *FILE_NAMES)


class RefusedPatch(Exception):
    """The message says why."""


class OutdatedPatch(RefusedPatch):
    """A file on the branch is not the one that the repair started from."""


class BaseFiles(Protocol):
    def entries(self, folder: str) -> Mapping[str, TreeEntry]:
        """By name. Empty if there is no such folder."""

    def text(self, entry: TreeEntry) -> str: ...


@dataclass(frozen=True, slots=True)
class CommittedFile:
    path: str  # relative to the repository root
    text: str | None  # None deletes it
    executable: bool


def admit_changes(
    folder: str, changes: Sequence[FileChange], base: BaseFiles, has_secret: Callable[[str], bool]
) -> list[CommittedFile]:
    """Returns the files to commit for the skill in `folder`. One refused change refuses them all."""
    if len(changes) > MAX_FILES:
        raise RefusedPatch(f"it changes {len(changes):,} files, past the limit of {MAX_FILES}")
    if sum(len((change.after or "").encode()) for change in changes) > MAX_BYTES:
        raise RefusedPatch(f"its files are larger than the limit of {MAX_BYTES >> 20} MiB")
    skill_file = _find_skill_file(folder, base)
    for change in changes:
        if problem := _name_problem(change, skill_file.path) or _content_problem(change, has_secret):
            raise RefusedPatch(f"{one_line(change.path)} {problem}")
    _check_distinct([change.path for change in changes])
    if folder == ".":
        _check_part_of_root_skill(changes, skill_file, base)
    return [_compare_with_base(PurePosixPath(folder), change, base) for change in changes]


def _find_skill_file(folder: str, base: BaseFiles) -> TreeEntry:
    is_safe = folder == "." or is_safe_path(folder)
    # Copilot reads skills from .github/skills. The rest of .github is never a skill's.
    if not is_safe or re.match(r"(?i)\.github(?:$|/(?!skills/))", folder):
        raise RefusedPatch(f"{one_line(folder)} cannot be a skill's folder")
    if found := _skill_file_in(folder, base):
        return found
    raise RefusedPatch(f"the branch has no skill in {folder}, or has it behind a link or in a submodule")


def _skill_file_in(folder: str, base: BaseFiles) -> TreeEntry | None:
    entries = base.entries(folder)
    others = (entry for name, entry in entries.items() if name.lower() == "skill.md")
    return entries.get("SKILL.md") or next(others, None)


def _name_problem(change: FileChange, skill_file: str) -> str | None:
    parts = change.path.lower().split("/")
    if not is_safe_path(change.path):
        return "is not a plain path inside the skill's folder"
    if any(part.startswith(".") or part in _RESERVED for part in parts) or is_override_file(parts[-1]):
        return "is a test, a setting or a hidden file, which a repair may not change"
    if change.path == skill_file:
        return "would be deleted" if change.after is None else None
    return "would be another skill" if parts[-1] == "skill.md" else None


def _content_problem(change: FileChange, has_secret: Callable[[str], bool]) -> str | None:
    if change.before is None and change.after is None:
        return "exists neither before nor after the change"
    if "\0" in (change.after or ""):
        return "is not a text file"
    # A sample key that the file already has must not stop every repair of it.
    old = set((change.before or "").splitlines())
    added = "\n".join(line for line in (change.after or "").splitlines() if line not in old)
    return "would hold a secret" if has_secret(f"{change.path}\n{added}") else None


def _check_distinct(paths: Sequence[str]) -> None:
    folded = [PurePosixPath(path.casefold()) for path in paths]
    for path, own in zip(paths, folded, strict=True):
        if sum(own.is_relative_to(other) for other in folded) > 1:
            raise RefusedPatch(f"{path} collides with another of the changed paths")


def _check_part_of_root_skill(changes: Sequence[FileChange], skill_file: TreeEntry, base: BaseFiles) -> None:
    """Its folder is the whole repository, so being inside it proves nothing."""
    text = base.text(skill_file)
    for path in (change.path for change in changes if change.path != skill_file.path):
        is_named = re.search(rf"(?<![\w.-]){re.escape(path)}(?![\w/-]|\.\w)", text)
        if not (is_named or path.startswith(tuple(f"{name}/" for name in _SKILL_FOLDERS))):
            places = f"in {', '.join(_SKILL_FOLDERS)} or named by {skill_file.path}"
            raise RefusedPatch(f"{path} is not {places}, and the skill is at the repository's root")


def _compare_with_base(folder: PurePosixPath, change: FileChange, base: BaseFiles) -> CommittedFile:
    path, entry = folder / change.path, None
    for step, entry in _walk(folder, change.path, base):
        if entry and not (entry.is_file if step == path else entry.is_folder):
            raise RefusedPatch(f"{step} is not a plain {'file' if step == path else 'folder'}")
        if entry and step != path and _skill_file_in(str(step), base):
            raise RefusedPatch(f"{path} belongs to the skill in {step}")
    current = entry.sha if entry else None
    if _blob_id(change.before) == current:
        return CommittedFile(str(path), change.after, change.executable)
    if change.before and _blob_id(change.before.replace("\r\n", "\n")) == current:  # checked out as eol=crlf
        text = change.after and change.after.replace("\r\n", "\n")
        return CommittedFile(str(path), text, change.executable)
    raise OutdatedPatch(f"{path} on the branch is not the file that was repaired")


def _walk(
    folder: PurePosixPath, path: str, base: BaseFiles
) -> Iterator[tuple[PurePosixPath, TreeEntry | None]]:
    for name in path.split("/"):
        entries, folder = base.entries(str(folder)), folder / name
        if name not in entries and name.casefold() in map(str.casefold, entries):
            raise RefusedPatch(f"{folder} differs from an existing name only in letter case")
        yield folder, entries.get(name)


def _blob_id(text: str | None) -> str | None:
    if text is None:
        return None
    data = text.encode()
    return sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest()
