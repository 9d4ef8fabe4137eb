"""A folder as a value. What a model wrote is kept in this form, where no later command can change it."""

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

_LITTER_FOLDERS = ("__pycache__", "node_modules", ".pytest_cache")
_LITTER_FILES = (".DS_Store", "Thumbs.db", "desktop.ini")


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
        """As a run reads a skill's text, whatever the editor that saved it."""
        return (self.text or "").lstrip("\ufeff").replace("\r\n", "\n")


Files = Mapping[str, File]  # by relative path, with slashes
Changes = Mapping[str, File | None]  # None removes a file


def read_files(folder: Path) -> dict[str, File]:
    """Its regular files. A link is never followed."""
    files: dict[str, File] = {}
    size = 0
    try:
        for entry in () if folder.is_symlink() else files_in(folder, _LITTER_FOLDERS):
            if entry.is_file(follow_symlinks=False) and entry.name not in _LITTER_FILES:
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
    """All are written aside before any is replaced, so that a full disk costs no file that was there."""
    for path in changes:
        if not is_plain(path) or passes_a_link(folder, path):
            raise EnvironmentFault(f"{shown(folder / path)} is not written, since it leads out of its folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with stopping.held(), TemporaryDirectory(dir=folder, prefix=".skillvigil-") as aside:
            drafts = {path: Path(aside, str(number)) for number, path in enumerate(changes)}
            for path, file in changes.items():
                if file:
                    mode = (folder / path).stat().st_mode & 0o666 if (folder / path).exists() else 0o644
                    drafts[path].write_bytes(file.data)
                    drafts[path].chmod(mode | (mode & 0o444) >> 2 if file.executable else mode)
            for path, file in sorted(changes.items(), key=lambda change: change[1] is not None):
                if file:
                    (folder / path).parent.mkdir(parents=True, exist_ok=True)
                    drafts[path].replace(folder / path)
                else:
                    (folder / path).unlink(missing_ok=True)
    except OSError as error:
        raise EnvironmentFault(f"{shown(folder)}: cannot be written: {error.strerror}") from None


def replace_folder(folder: Path, files: Files, spare: Path) -> None:
    """Never leaves half a folder. `spare` is a free name on the same disk."""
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
    """Relative, in its shortest form, and with no way up."""
    parts = path.split("/")
    is_odd = not path.isprintable() or "\\" in path or '"' in path or len(path) > 1000 or len(parts) > 32
    return not is_odd and all(part not in ("", ".", "..") and len(part.encode()) < 256 for part in parts)


def passes_a_link(folder: Path, path: str) -> bool:
    place = PurePosixPath(path)
    return any((folder / step).is_symlink() for step in (place, *place.parents[:-1]))


def changes_between(before: Files, after: Files) -> dict[str, File | None]:
    return {
        path: after.get(path) for path in sorted({*before, *after}) if before.get(path) != after.get(path)
    }


def changed(files: Files, changes: Changes) -> dict[str, File]:
    return {path: file for path, file in sorted({**files, **changes}.items()) if file}


def under(folder: str, files: Files) -> dict[str, File]:
    return {f"{folder}/{path}": file for path, file in files.items()}


def digest(files: Files) -> str:
    """SHA-256 over each file's path, run bit and content."""
    whole = sha256()
    for path, file in sorted(files.items()):
        whole.update(os.fsencode(path) + b"\0%d%s" % (file.executable, sha256(file.data).digest()))
    return whole.hexdigest()
