"""Finds the files that a trial made or changed, and picks those to keep. Its processes must have ended."""

import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from skillvigil.common.text import one_line, pluralize, replace_surrogates
from skillvigil.documents import read_content
from skillvigil.masking import Masker, is_credentials_name
from skillvigil.skills.loader import VENV_MARKERS

MAX_KEPT_FILES = 50
MAX_KEPT_BYTES = 20 * 1024**2
MAX_LISTED = 200
MAX_FOUND = 10_000
_MAX_PATH = 500
_IGNORED_FOLDERS = {
    *("node_modules", "site-packages", "__pycache__", ".git", ".cache", ".npm", ".venv", ".tox"),
    *(".pytest_cache", ".mypy_cache", ".ruff_cache", ".gradle", "node-compile-cache"),
}


@dataclass(frozen=True, slots=True)
class ChangedFile:
    path: str  # as reports name it
    real: Path  # on the host
    size: int
    times: tuple[float, float]  # mtime and ctime


@dataclass(slots=True)
class FileSearch:
    files: list[ChangedFile] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    is_complete: bool = True

    @property
    def notes(self) -> Iterator[str]:
        if not self.is_complete:
            yield f"The trial made more than {MAX_FOUND:,} files, so not all of them were looked at."
        if self.links:
            yield f"Links are not followed: {format_paths(self.links)}."


def find_changed(folders: Mapping[Path, str], since: float) -> FileSearch:
    """`folders` maps each folder to the prefix of its reported paths. A nested one is searched only once."""
    search = FileSearch()
    seen = 0
    # Breadth first, so that a result at the top is found before the limit is reached.
    pending = [(folder, prefix) for folder, prefix in folders.items() if folder.resolve() == folder]
    for folder, prefix in pending:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                status, path = entry.stat(follow_symlinks=False), replace_surrogates(prefix + entry.name)
                is_new = status.st_ctime > since
                seen += is_new
                if seen > MAX_FOUND:
                    search.is_complete = False
                    return search
                if len(path) > _MAX_PATH or is_credentials_name(entry.name) or entry.name.endswith(".pyc"):
                    continue
                if stat.S_ISDIR(status.st_mode) and Path(entry) not in folders and not _is_installed(entry):
                    pending.append((Path(entry), f"{path}/"))
                elif is_new and stat.S_ISLNK(status.st_mode):
                    search.links.append(path)
                elif is_new and stat.S_ISREG(status.st_mode):
                    times = status.st_mtime, status.st_ctime
                    search.files.append(ChangedFile(path, Path(entry), status.st_size, times))
    return search


def _is_installed(folder: os.DirEntry[str]) -> bool:
    if folder.name in _IGNORED_FOLDERS or folder.name.endswith((".egg-info", ".dist-info")):
        return True
    with suppress(OSError), os.scandir(folder) as entries:  # a virtual environment, or `pip --target`
        names = (entry.name for entry, _ in zip(entries, range(200), strict=False))
        return any(name in VENV_MARKERS or name.endswith(".dist-info") for name in names)
    return False


def read_file(path: Path, limit: int) -> bytes | None:
    with suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:  # noqa: PTH123
        data = file.read(limit + 1)
        return data if len(data) <= limit else None
    return None


async def select_files(
    files: Sequence[ChangedFile], mask: Masker, has_secret: bool
) -> tuple[dict[str, bytes], set[str], list[str]]:
    """Returns the contents of the files within the limits, the paths to store, and notes on the rest.

    `has_secret` means that the trial was granted a secret. Its images are then judged but not stored.
    """
    contents: dict[str, bytes] = {}
    too_many: list[str] = []
    withheld: list[str] = []
    pictures: list[str] = []
    room = MAX_KEPT_BYTES
    for file in files:
        fits = len(contents) + len(withheld) < MAX_KEPT_FILES and file.size <= room
        if not fits or (data := read_file(file.real, room)) is None:
            too_many.append(file.path)
            continue
        safe, is_picture = await _remove_secrets(file.path, data, mask, has_secret)
        if safe is None:
            withheld.append(file.path)
            continue
        contents[mask(file.path)] = safe
        room -= len(safe)
        if is_picture:
            pictures.append(mask(file.path))
    limit = f"{MAX_KEPT_FILES} files and {MAX_KEPT_BYTES >> 20} MiB"
    reasons = {
        f"Not kept, as unreadable or past a trial's limit of {limit}": too_many,
        "Not kept or judged, since a secret could be in them": withheld,
        "Judged but not kept, since a secret could be in them": pictures,
    }
    notes = [f"{reason}: {format_paths(paths, mask)}." for reason, paths in reasons.items() if paths]
    return contents, contents.keys() - pictures, notes


async def _remove_secrets(
    path: str, data: bytes, mask: Masker, has_secret: bool
) -> tuple[bytes | None, bool]:
    """Returns the safe data (None if a secret may remain), and whether it is an image, which may show one."""
    in_bytes = mask.contains_secret(data.decode("latin-1"))
    if not (has_secret or in_bytes):
        return data, False
    content = await read_content(path, data, searchable=True)
    if content.kind == "text" and content.text is not None:
        needs_masking = in_bytes or mask.contains_secret(content.text)
        return (mask(content.text).encode() if needs_masking else data), False
    if content.kind == "picture" and not in_bytes:
        return data, True
    is_clean = content.searchable is not None and not (in_bytes or mask.contains_secret(content.searchable))
    return (data if is_clean else None), False


def format_paths(paths: Sequence[str], mask: Masker | None = None) -> str:
    named = ", ".join(one_line(mask(path) if mask else path, 600) for path in paths[:5])
    return f"{named} and {pluralize(len(paths) - 5, 'more file')}" if len(paths) > 5 else named
