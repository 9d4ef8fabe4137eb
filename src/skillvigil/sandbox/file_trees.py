"""Copies, measures and removes folders that untrusted code may have modified."""

import errno
import os
import shutil
import stat
import subprocess
from asyncio import CancelledError
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from skillvigil.common import signals
from skillvigil.masking import is_credentials_name

_CHUNK_SIZE = 1024 * 1024


def is_hidden_from_trials(entry: Path | os.DirEntry[str]) -> bool:
    """Whether trials must not see this entry of a checkout: git history, criteria, keys or earlier runs."""
    name = entry.name.lower()
    if name == ".skillvigil" or is_credentials_name(name):
        return True
    if name == "evals" and "node_modules" not in (path := Path(entry)).parts:
        is_a_skill = (path / "SKILL.md").exists() and not (path.parent / "SKILL.md").exists()
        return not (is_a_skill or (path / ".claude-plugin/plugin.json").exists())
    return False


def copy_tree(
    source: Path,
    target: Path,
    *,
    leave_out: Callable[[os.DirEntry[str]], bool] = lambda _: False,
    follow: Collection[Path] = (),
    relink_within: Path | None = None,
    share_files: bool = False,
) -> None:
    """Copies symlinks as symlinks, except `follow`. `share_files` hard-links: never write to that copy."""
    target.mkdir(parents=True, exist_ok=True)
    # Plain strings, because building a Path takes longer than hard-linking the file.
    pending, followed = [(str(source), str(target))], set(map(str, follow))
    while pending:
        folder, copy = pending.pop()
        with _skip_if_inaccessible(), os.scandir(folder) as entries:
            for entry in entries:
                if signals.stop_requested():
                    raise CancelledError
                destination = f"{copy}/{entry.name}"
                with _skip_if_inaccessible():
                    if leave_out(entry):
                        continue
                    if entry.is_dir(follow_symlinks=False) or entry.path in followed:
                        Path(destination).mkdir(exist_ok=True)
                        pending.append((entry.path, destination))
                    elif entry.is_symlink():
                        Path(destination).symlink_to(_link_target(Path(entry), relink_within))
                    elif entry.is_file() and not (share_files and _try_hard_link(entry.path, destination)):
                        copy_file(Path(entry), Path(destination))


def fix_line_endings(folder: Path, name: Path) -> None:
    """Strips a BOM and CRLF line ends from a copy of a case's script, which would otherwise fail to run."""
    copy = folder.resolve() / name
    with suppress(OSError):  # running the script will report the error
        if copy.resolve() != copy:  # a symlink could lead to the checkout
            return
        with copy.open("rb") as file:
            first = file.readline(4096)
        if b"\0" not in first and (first.startswith(BOM_UTF8) or first.endswith(b"\r\n")):
            copy.write_bytes(copy.read_bytes().removeprefix(BOM_UTF8).replace(b"\r\n", b"\n"))


def _try_hard_link(source: str, target: str) -> bool:
    try:
        os.link(source, target)
    except OSError:  # another file system, or somebody else's file
        return False
    return True


@contextmanager
def _skip_if_inaccessible() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.ENOENT, errno.ENAMETOOLONG):
            raise


def copy_without_external_links(source: Path, target: Path) -> None:
    links = []

    def is_link(entry: os.DirEntry[str]) -> bool:
        if found := entry.is_symlink():
            links.append(Path(entry))
        return found

    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_symlink():
        return
    if source.is_file():
        copy_file(source, target)
    else:
        copy_tree(source, target, leave_out=is_link)
    inside = source.resolve()
    for link in links:
        resolved, relative = Path(os.path.realpath(link)), link.relative_to(source)
        if resolved.is_relative_to(inside) and resolved.exists() and not os.path.lexists(target / relative):
            (target / relative).symlink_to(os.path.relpath(resolved, (inside / relative).parent))


def copy_file(source: Path, target: Path) -> None:
    status = source.stat()
    if status.st_size > status.st_blocks * 512 + _CHUNK_SIZE:
        _copy_sparse_file(source, target)
    else:
        shutil.copyfile(source, target)
    target.chmod(stat.S_IMODE(status.st_mode) & 0o777 | 0o600)


def _copy_sparse_file(source: Path, target: Path) -> None:
    """A plain copy of a huge sparse file would fill the disk."""
    with source.open("rb", buffering=0) as old, target.open("wb") as new:
        try:
            while True:
                new.seek(old.seek(old.tell(), os.SEEK_DATA))
                new.write(old.read(_CHUNK_SIZE))
        except OSError as error:
            if error.errno != errno.ENXIO:  # no more data
                raise
        new.truncate(old.seek(0, os.SEEK_END))


def _link_target(link: Path, root: Path | None) -> Path:
    """Makes an absolute target inside `root` relative, so that it points into the copy."""
    target = link.readlink()
    if root and target.is_absolute() and target.is_relative_to(root):
        return Path(os.path.relpath(target, link.parent))
    return target


def disk_used(folder: Path, once_copied: bool = False) -> int:
    """Bytes on disk. With `once_copied`, sparse files count at their full size."""
    used = 0
    pending = [str(folder)]
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                with suppress(OSError):
                    status = entry.stat(follow_symlinks=False)
                    used += status.st_size if once_copied else status.st_blocks * 512
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
    return used


def remove_tree(folder: Path) -> None:
    with suppress(OSError, RecursionError):
        if os.path.lexists(folder):
            shutil.rmtree(folder)
        return
    # Package managers leave read-only folders, and a tree can exceed Python's recursion limit.
    # Only folders are made writable, since a file may be a hard link into the checkout.
    script = 'find "$0" -type d ! -perm -700 -execdir chmod u+rwx {} ";"; rm -rf "$0"'
    subprocess.run(["sh", "-c", script, folder], stderr=subprocess.DEVNULL, env={"PATH": os.defpath})
