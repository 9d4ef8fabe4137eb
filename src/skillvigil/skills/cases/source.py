"""Helpers shared by the readers of all case formats."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from skillvigil.documents import Place, entries_named, problem_at, respelt, shown
from skillvigil.domain import Case, CaseFile, Skill
from skillvigil.errors import InputError, LimitError
from skillvigil.masking import may_hold_keys
from skillvigil.skills.reading import files_in, unfit_to_copy
from skillvigil.text import name_key, word_key

MAX_CASES = 1_000
MAX_CRITERIA = 100
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def file_key(name: str) -> str:
    """Normalizes a file name: ignores letter case, and the `.txt` that Notepad appends."""
    return re.sub(r"(\.(?:ya?ml|jsonc?|md|txt))\.txt$", r"\1", name_key(name))


def by_file_key(files: Iterable[Path]) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for file in files:
        found.setdefault(file_key(file.name), []).append(file)
    return found


def is_one_case(data: Any) -> bool:
    """PowerShell writes a list of one as its entry, and people leave out the dash."""
    return isinstance(data, dict) and any(str(key).lower() in ("prompt", "question", "query") for key in data)


def _find_existing(base: Path, path: PurePosixPath) -> Path | None:
    """Resolves a path case-insensitively, so that what works on macOS works on the runner too."""
    if os.path.exists(base / path):  # noqa: PTH110 - never raises
        return base / path
    for part in path.parts:
        found = [base / part] if os.path.lexists(base / part) else entries_named(base, part)
        if len(found) != 1:
            return None
        base = found[0]
    return base if os.path.exists(base) else None  # noqa: PTH110


def _find_lfs_pointer(source: Path) -> str | None:
    """Finds a Git LFS pointer checked out in place of its file. The skill would be blamed for it."""
    for file in map(Path, files_in(source, ())) if source.is_dir() else [source]:
        with suppress(OSError):
            if file.is_file() and file.stat().st_size < 1024 and file.read_bytes().startswith(_LFS_POINTER):
                return file.name
    return None


@dataclass(frozen=True, slots=True)
class Source:
    file: Path
    skill: Skill
    root: Path
    warnings: list[str]
    beside: Mapping[str, Sequence[Path]] = field(default_factory=dict)  # the files of `evals/`, by `file_key`

    def safe_to_read(self, file: Path) -> Path:
        """The whole text goes to a model, so a symlink must not be a way to read a key file."""
        if file.is_symlink() and (reason := self._forbidden_reason(file)):
            raise InputError(shown(file), f"is a link to a file that {reason}")
        return file

    def named(self, *names: str) -> list[Path]:
        return [file for name in names for file in self.beside.get(file_key(name), ())]

    def respelt(self, data: Mapping[Any, Any], known: Iterable[str], place: Place) -> dict[Any, Any]:
        try:
            return respelt(data, known)
        except ValueError as error:
            raise problem_at(self.file, place, str(error)) from None

    def each(
        self, entries: Any, place: Place, read: Callable[[Any, Place, str], Case], stem: str
    ) -> Iterator[Case]:
        """Yields a case for each entry of a list. An invalid entry does not affect the others."""
        if is_one_case(entries):
            entries = [entries]
        if not isinstance(entries, list):
            raise problem_at(self.file, place, "should be a list of cases")
        if len(entries) > MAX_CASES:
            raise LimitError(shown(self.file), f"has more than the limit of {MAX_CASES:,} cases")
        for index, entry in enumerate(entries):
            fields = {word_key(str(key)): entry[key] for key in entry} if isinstance(entry, dict) else {}
            given = (fields.get(key) for key in ("id", "name", "evalname"))
            case_id = next((name for name in given if isinstance(name, str) and name), f"{stem}-{index + 1}")
            try:
                yield read(entry, (*place, index), case_id)
            except InputError as error:
                prompt = fields.get("prompt")
                yield Case(case_id, prompt if isinstance(prompt, str) else "", problem=str(error))

    def case_file(self, name: str, place: Place) -> CaseFile:
        """Finds a listed file or folder in `evals/` or the skill. It keeps its path in the workspace."""
        path = PurePosixPath(name.replace("\\", "/"))
        for base in (self.file.parent, self.skill.folder):
            if not (found := name.isprintable() and _find_existing(base, path)):
                continue
            source = found.resolve()
            if reason := self._forbidden_reason(source) or unfit_to_copy(source):
                raise problem_at(self.file, place, f"{name!r} {reason}")
            if self.file.resolve().is_relative_to(source):
                raise problem_at(self.file, place, f"{name!r} would show the agent its own cases")
            if pointer := _find_lfs_pointer(source):
                cause = f"{pointer!r} is only Git LFS's pointer to the file; run `git lfs pull`"
                raise problem_at(self.file, place, cause)
            return CaseFile(source, source.name if path.is_absolute() or ".." in path.parts else str(path))
        raise problem_at(self.file, place, f"{name!r} is neither beside this file nor in the skill's folder")

    def _forbidden_reason(self, path: Path) -> str | None:
        """Returns why the path must not reach a model or a trial, if so. Fixtures in `evals/` may."""
        real, skill = Path(os.path.realpath(path)), self.skill.folder.resolve()
        home = next((folder for folder in (self.root, skill) if real.is_relative_to(folder)), None)
        if not home:
            return "is outside the repository"
        is_fixture = real.is_relative_to(skill if self.skill.loose else skill / self.file.parent.name)
        if not is_fixture and any(map(may_hold_keys, real.relative_to(home).parts)):
            return "may hold the checkout's keys; use `home_files`, or a fixture in evals/"
        return None

    def warn_once(self, message: str) -> None:
        warning = f"{shown(self.file)}: {message}"
        if warning not in self.warnings[-50:]:
            self.warnings.append(warning)
