"""Helpers shared by the readers of all case formats."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

from skillvigil.common.domain import Case, CaseFile, CheckSpec, Skill
from skillvigil.common.errors import InputError, LimitError
from skillvigil.common.text import name_key, word_key
from skillvigil.masking import is_credentials_name
from skillvigil.parsing import KeyPath, display_path, error_at, find_entries, normalize_keys
from skillvigil.skills.loader import walk_files, why_not_copyable

MAX_CASES = 1_000
MAX_CRITERIA = 100
TOO_MANY_CRITERIA = f"has more than the limit of {MAX_CRITERIA} criteria"
NOT_READ = ": is not read; "  # in the warning about a whole file
IGNORED_KEY = "ignored the key"
TEST_FOLDERS = ("evals", "eval", "tests", "test", "benchmark", "benchmarks")
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


@lru_cache(maxsize=512)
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


def numbered(checks: Iterable[CheckSpec]) -> tuple[CheckSpec, ...]:
    return tuple(replace(check, id=f"{check.type}-{number}") for number, check in enumerate(checks, 1))


def _find_existing(base: Path, path: PurePosixPath) -> Path | None:
    """Resolves a path case-insensitively, so that what works on macOS works on the runner too."""
    if os.path.exists(base / path):  # noqa: PTH110 - never raises
        return base / path
    for part in path.parts:
        found = [base / part] if os.path.lexists(base / part) else find_entries(base, part)
        if len(found) != 1:
            return None
        base = found[0]
    return base if os.path.exists(base) else None  # noqa: PTH110


def _find_lfs_pointer(source: Path) -> str | None:
    """Finds a Git LFS pointer checked out in place of its file. The skill would be blamed for it."""
    for file in map(Path, walk_files(source, ())) if source.is_dir() else [source]:
        with suppress(OSError):
            if file.is_file() and file.stat().st_size < 1024 and file.read_bytes().startswith(_LFS_POINTER):
                return file.name
    return None


@dataclass(frozen=True, slots=True)
class CaseSource:
    file: Path
    skill: Skill
    root: Path
    warnings: list[str]
    # The files of `evals/`, by `file_key`.
    siblings: Mapping[str, Sequence[Path]] = field(default_factory=dict)

    def safe_to_read(self, file: Path) -> Path:
        """The whole text goes to a model, so a symlink must not be a way to read a key file."""
        if file.is_symlink() and (reason := self._forbidden_reason(file)):
            raise InputError(display_path(file), f"is a link to a file that {reason}")
        return file

    def find_siblings(self, *names: str) -> list[Path]:
        return [file for name in names for file in self.siblings.get(file_key(name), ())]

    def normalize_keys(self, data: Mapping[Any, Any], known: Iterable[str], place: KeyPath) -> dict[Any, Any]:
        try:
            return normalize_keys(data, known)
        except ValueError as error:
            raise error_at(self.file, place, str(error)) from None

    def read_each(
        self, entries: Any, place: KeyPath, read: Callable[[Any, KeyPath, str], Case], stem: str
    ) -> Iterator[Case]:
        """Yields a case for each entry of a list. An invalid entry does not affect the others."""
        if is_one_case(entries):
            entries = [entries]
        if not isinstance(entries, list):
            raise error_at(self.file, place, "should be a list of cases")
        if len(entries) > MAX_CASES:
            raise LimitError(display_path(self.file), f"has more than the limit of {MAX_CASES:,} cases")
        for index, entry in enumerate(entries):
            fields = {word_key(str(key)): entry[key] for key in entry} if isinstance(entry, dict) else {}
            given = (fields.get(key) for key in ("id", "name", "evalname"))
            case_id = next((name for name in given if isinstance(name, str) and name), f"{stem}-{index + 1}")
            try:
                case = read(entry, (*place, index), case_id)
                if len(case.expect) > MAX_CRITERIA:
                    raise error_at(self.file, (*place, index), TOO_MANY_CRITERIA)
                yield case
            except InputError as error:
                prompt = fields.get("prompt")
                # A skip for side effects must not hide a mistake in the mocks.
                text, safe = prompt if isinstance(prompt, str) else "", "http" in fields
                yield Case(case_id, text, problem=str(error), safe=safe)

    def case_file(self, name: str, place: KeyPath, bases: Sequence[Path] = ()) -> CaseFile:
        """Finds a listed file or folder in `bases`, or else beside this file or in the skill."""
        path = PurePosixPath(name.replace("\\", "/"))
        here = self.file.parent
        above = [here.parent] if name_key(path.parts[0] if path.parts else "") == name_key(here.name) else []
        for base in bases or (here, self.skill.folder, *above):  # `evals/a.csv`, in a plugin's `evals/`
            if not (found := name.isprintable() and _find_existing(base, path)):
                continue
            source = found.resolve()
            if reason := self._forbidden_reason(source) or why_not_copyable(source):
                raise error_at(self.file, place, f"{name!r} {reason}")
            if self.file.resolve().is_relative_to(source):
                raise error_at(self.file, place, f"{name!r} would show the agent its own cases")
            if pointer := _find_lfs_pointer(source):
                remedy = "run `git lfs pull`, or in the workflow set `lfs: true`"
                cause = f"{pointer!r} is only Git LFS's pointer to the file; {remedy}"
                raise error_at(self.file, place, cause)
            return CaseFile(source, source.name if path.is_absolute() or ".." in path.parts else str(path))
        if bases:
            raise error_at(self.file, place, f"{name!r} is not in {display_path(bases[0])}")
        raise error_at(self.file, place, f"{name!r} is neither beside this file nor in the skill's folder")

    def _forbidden_reason(self, path: Path) -> str | None:
        """Returns why the path must not reach a model or a trial, if so. Fixtures in `evals/` may."""
        real, skill = Path(os.path.realpath(path)), self.skill.folder.resolve()
        home = next((folder for folder in (self.root, skill) if real.is_relative_to(folder)), None)
        if not home:
            return "is outside the repository"
        tests = (
            f for f in self.file.parents if f.name.lower() in TEST_FOLDERS and not skill.is_relative_to(f)
        )
        fixtures = skill if self.skill.loose else next(tests, None)
        is_fixture = fixtures and real.is_relative_to(fixtures)
        if not is_fixture and any(map(is_credentials_name, real.relative_to(home).parts)):
            return "may hold the checkout's keys; use `home_files`, or a fixture in evals/"
        return None

    def warn_once(self, message: str) -> None:
        warning = f"{display_path(self.file)}: {message}"
        if warning not in self.warnings[-50:]:
            self.warnings.append(warning)
