"""Reads, writes and compares in-memory copies of a folder, which no later command can change."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from pydantic import ConfigDict, with_config

from skillvigil import stopping
from skillvigil.documents import shown
from skillvigil.errors import EnvironmentFault, InputError, LimitError
from skillvigil.sandbox.trees import remove_tree
from skillvigil.skills.reading import MAX_FOLDER_BYTES, MAX_FOLDER_FILES, files_in

_IGNORED_FOLDERS = ("__pycache__", "node_modules", ".pytest_cache")
_IGNORED_FILES = (".DS_Store", "Thumbs.db", "desktop.ini")


@with_config(ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))
@dataclass(frozen=True, slots=True)
class File:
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
    def as_read(self) -> str:
        return (self.text or "").lstrip("\ufeff").replace("\r\n", "\n")


Files = Mapping[str, File]  # by relative path, with slashes
Changes = Mapping[str, File | None]  # None removes a file


def read_files(folder: Path) -> dict[str, File]:
    """Reads the regular files. Symlinks are not followed."""
    files: dict[str, File] = {}
    size = 0
    try:
        for entry in () if folder.is_symlink() else files_in(folder, _IGNORED_FOLDERS):
            if entry.is_file(follow_symlinks=False) and entry.name not in _IGNORED_FILES:
                status = entry.stat()
                size += status.st_size
                if size > MAX_FOLDER_BYTES or len(files) >= MAX_FOLDER_FILES:
                    limit = f"{MAX_FOLDER_BYTES >> 20} MiB or {MAX_FOLDER_FILES:,} files"
                    raise LimitError(shown(folder), f"is past the limit of {limit}")
                file = File(Path(entry).read_bytes(), bool(status.st_mode & 0o100))
                files[os.path.relpath(entry, folder)] = file
    except OSError as error:
        raise InputError(shown(Path(error.filename or folder)), f"cannot be read: {error.strerror}") from None
    return dict(sorted(files.items()))


def write_files(folder: Path, changes: Changes) -> None:
    """Writes temporary files first and then renames them, so that a full disk destroys no existing file."""
    for path in changes:
        if not is_plain(path) or passes_a_link(folder, path):
            raise EnvironmentFault(f"{shown(folder / path)} is not written, since it leads out of its folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with stopping.held(), TemporaryDirectory(dir=folder, prefix=".skillvigil-") as temporary:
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
        raise EnvironmentFault(f"{shown(folder)}: cannot be written: {error.strerror}") from None


def replace_folder(folder: Path, files: Files, spare: Path) -> None:
    """Swaps the folder in by renaming. `spare` is an unused path on the same file system."""
    old = spare.with_suffix(".old")
    for leftover in filter(Path.exists, (spare, old)):
        remove_tree(leftover)
    write_files(spare, files)
    try:
        with stopping.held():
            if folder.exists():
                folder.rename(old)
            spare.rename(folder)
    except OSError as error:
        raise EnvironmentFault(f"{shown(folder)}: cannot be written: {error.strerror}") from None
    shutil.rmtree(old, ignore_errors=True)


def is_plain(path: str) -> bool:
    """Whether the path is relative, normalized, printable and free of `..`."""
    parts = path.split("/")
    is_odd = not path.isprintable() or "\\" in path or '"' in path or len(path) > 1000 or len(parts) > 32
    return not is_odd and all(part not in ("", ".", "..") and len(part.encode()) < 256 for part in parts)


def passes_a_link(folder: Path, path: str) -> bool:
    relative = PurePosixPath(path)
    return any((folder / part).is_symlink() for part in (relative, *relative.parents[:-1]))


def changes_between(before: Files, after: Files) -> dict[str, File | None]:
    paths = sorted({*before, *after})
    return {path: after.get(path) for path in paths if before.get(path) != after.get(path)}


def changed(files: Files, changes: Changes) -> dict[str, File]:
    return {path: file for path, file in sorted({**files, **changes}.items()) if file}


def under(folder: str, files: Files) -> dict[str, File]:
    return {f"{folder}/{path}": file for path, file in files.items()}


def digest(files: Files) -> str:
    hasher = sha256()
    for path, file in sorted(files.items()):
        hasher.update(os.fsencode(path) + b"\0%d%s" % (file.executable, sha256(file.data).digest()))
    return hasher.hexdigest()
