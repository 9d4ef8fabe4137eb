"""Reads, writes and compares in-memory copies of a folder, which no later command can change."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from pydantic import ConfigDict, with_config

from skillvigil.common import signals
from skillvigil.common.errors import EnvironmentFault, InputError, LimitError
from skillvigil.common.paths import is_safe_path
from skillvigil.parsing import display_path
from skillvigil.sandbox.file_trees import remove_tree
from skillvigil.skills.loader import MAX_FOLDER_BYTES, MAX_FOLDER_FILES, walk_files

_IGNORED_FOLDERS = ("__pycache__", "node_modules", ".pytest_cache")
_IGNORED_FILES = (".DS_Store", "Thumbs.db", "desktop.ini")


@with_config(ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))
@dataclass(frozen=True, slots=True)
class FileData:
    data: bytes
    executable: bool = False

    @property
    def text(self) -> str | None:
        """None for a binary file."""
        try:
            return None if b"\0" in self.data else self.data.decode()
        except UnicodeDecodeError:
            return None

    @property
    def normalized_text(self) -> str:
        return (self.text or "").lstrip("\ufeff").replace("\r\n", "\n")


Files = Mapping[str, FileData]  # by relative path, with slashes
Changes = Mapping[str, FileData | None]  # None removes a file


def read_files(folder: Path) -> dict[str, FileData]:
    """Reads the regular files. Symlinks are not followed."""
    files: dict[str, FileData] = {}
    size = 0
    try:
        for entry in () if folder.is_symlink() else walk_files(folder, _IGNORED_FOLDERS):
            if entry.is_file(follow_symlinks=False) and entry.name not in _IGNORED_FILES:
                status = entry.stat()
                size += status.st_size
                if size > MAX_FOLDER_BYTES or len(files) >= MAX_FOLDER_FILES:
                    limit = f"{MAX_FOLDER_BYTES >> 20} MiB or {MAX_FOLDER_FILES:,} files"
                    raise LimitError(display_path(folder), f"is past the limit of {limit}")
                file = FileData(Path(entry).read_bytes(), bool(status.st_mode & 0o100))
                files[os.path.relpath(entry, folder)] = file
    except OSError as error:
        raise InputError(
            display_path(Path(error.filename or folder)), f"cannot be read: {error.strerror}"
        ) from None
    return dict(sorted(files.items()))


def write_files(folder: Path, changes: Changes) -> None:
    """Writes temporary files first and then renames them, so that a full disk destroys no existing file."""
    for path in changes:
        if not is_safe_path(path) or has_symlink(folder, path):
            raise EnvironmentFault(
                f"{display_path(folder / path)} is not written, since it leads out of its folder"
            )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with signals.deferred(), TemporaryDirectory(dir=folder, prefix=".skillvigil-") as temporary:
            pending = {path: Path(temporary, str(number)) for number, path in enumerate(changes)}
            for path, file in changes.items():
                if file:
                    mode = (folder / path).stat().st_mode & 0o666 if (folder / path).exists() else 0o644
                    pending[path].write_bytes(file.data)
                    pending[path].chmod(mode | (mode & 0o444) >> 2 if file.executable else mode)
            for path, file in sorted(changes.items(), key=lambda change: change[1] is not None):
                if file:
                    (folder / path).parent.mkdir(parents=True, exist_ok=True)
                    pending[path].replace(folder / path)
                else:
                    (folder / path).unlink(missing_ok=True)
    except OSError as error:
        raise EnvironmentFault(f"{display_path(folder)}: cannot be written: {error.strerror}") from None


def replace_folder(folder: Path, files: Files, spare: Path) -> None:
    """Swaps the folder in by renaming. `spare` is an unused path on the same file system."""
    old = spare.with_suffix(".old")
    for leftover in filter(Path.exists, (spare, old)):
        remove_tree(leftover)
    write_files(spare, files)
    try:
        with signals.deferred():
            if folder.exists():
                folder.rename(old)
            spare.rename(folder)
    except OSError as error:
        raise EnvironmentFault(f"{display_path(folder)}: cannot be written: {error.strerror}") from None
    shutil.rmtree(old, ignore_errors=True)


def has_symlink(folder: Path, path: str) -> bool:
    relative = PurePosixPath(path)
    return any((folder / part).is_symlink() for part in (relative, *relative.parents[:-1]))


def changes_between(before: Files, after: Files) -> dict[str, FileData | None]:
    paths = sorted({*before, *after})
    return {path: after.get(path) for path in paths if before.get(path) != after.get(path)}


def apply_changes(files: Files, changes: Changes) -> dict[str, FileData]:
    return {path: file for path, file in sorted({**files, **changes}.items()) if file}


def in_folder(folder: str, files: Files) -> dict[str, FileData]:
    return {f"{folder}/{path}": file for path, file in files.items()}


def digest(files: Files) -> str:
    hasher = sha256()
    for path, file in sorted(files.items()):
        hasher.update(os.fsencode(path) + b"\0%d%s" % (file.executable, sha256(file.data).digest()))
    return hasher.hexdigest()
