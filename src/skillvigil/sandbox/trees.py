"""Copies, measures and removes folders that untrusted code has had its hands on."""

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

from skillvigil import stopping
from skillvigil.masking import may_hold_keys

_PIECE = 1024 * 1024


def is_hidden(entry: Path | os.DirEntry[str]) -> bool:
    """What no trial may see of a checkout: history, criteria, keys and earlier runs."""
    name = entry.name.lower()
    if name == ".skillvigil" or may_hold_keys(name):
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
    """Links stay links, except `follow`. With `share_files`, the copy must never be written to."""
    target.mkdir(parents=True, exist_ok=True)
    # As texts, since making a Path of each entry takes longer than linking it.
    pending, followed = [(str(source), str(target))], set(map(str, follow))
    while pending:
        folder, copy = pending.pop()
        with _if_within_reach(), os.scandir(folder) as entries:
            for entry in entries:
                if stopping.requested():
                    raise CancelledError
                place = f"{copy}/{entry.name}"
                with _if_within_reach():
                    if leave_out(entry):
                        continue
                    if entry.is_dir(follow_symlinks=False) or entry.path in followed:
                        Path(place).mkdir(exist_ok=True)
                        pending.append((entry.path, place))
                    elif entry.is_symlink():
                        Path(place).symlink_to(_portable_link(Path(entry), relink_within))
                    elif entry.is_file() and not (share_files and _linked(entry.path, place)):
                        copy_file(Path(entry), Path(place))


def mend_script(folder: Path, name: Path) -> None:
    """Takes Windows' marks out of a trial's copy of a case's script: it would fail, and the skill with it."""
    copy = folder.resolve() / name
    with suppress(OSError):  # running it will tell
        if copy.resolve() != copy:  # a link could lead to the checkout
            return
        with copy.open("rb") as file:
            first = file.readline(4096)
        if b"\0" not in first and (first.startswith(BOM_UTF8) or first.endswith(b"\r\n")):
            copy.write_bytes(copy.read_bytes().removeprefix(BOM_UTF8).replace(b"\r\n", b"\n"))


def _linked(source: str, target: str) -> bool:
    try:
        os.link(source, target)
    except OSError:  # another file system, or somebody else's file
        return False
    return True


@contextmanager
def _if_within_reach() -> Iterator[None]:
    """What is forbidden, gone, or deeper than a path can say is left out, and spoils nothing else."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.ENOENT, errno.ENAMETOOLONG):
            raise


def copy_closed(source: Path, target: Path) -> None:
    """A copy of a file or folder, without the links that lead out of it."""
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
        end, place = Path(os.path.realpath(link)), link.relative_to(source)
        if end.is_relative_to(inside) and end.exists() and not os.path.lexists(target / place):
            (target / place).symlink_to(os.path.relpath(end, (inside / place).parent))


def copy_file(source: Path, target: Path) -> None:
    status = source.stat()
    if status.st_size > status.st_blocks * 512 + _PIECE:
        _copy_with_holes(source, target)
    else:
        shutil.copyfile(source, target)
    target.chmod(stat.S_IMODE(status.st_mode) & 0o777 | 0o600)


def _copy_with_holes(source: Path, target: Path) -> None:
    """A sparse file of a terabyte would otherwise fill the disk."""
    with source.open("rb", buffering=0) as old, target.open("wb") as new:
        try:
            while True:
                new.seek(old.seek(old.tell(), os.SEEK_DATA))
                new.write(old.read(_PIECE))
        except OSError as error:
            if error.errno != errno.ENXIO:  # no more data
                raise
        new.truncate(old.seek(0, os.SEEK_END))


def _portable_link(link: Path, root: Path | None) -> Path:
    """An absolute link into the checkout must lead into the copy."""
    target = link.readlink()
    if root and target.is_absolute() and target.is_relative_to(root):
        return Path(os.path.relpath(target, link.parent))
    return target


def disk_used(folder: Path, once_copied: bool = False) -> int:
    """A sparse file takes no room until it is copied."""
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
        return shutil.rmtree(folder) if os.path.lexists(folder) else None
    # Package managers leave read-only folders, and a tree can be deeper than Python recurses.
    # Only folders are opened up, since a file may be a hard link to the checkout's.
    script = 'find "$0" -type d ! -perm -700 -execdir chmod u+rwx {} ";"; rm -rf "$0"'
    subprocess.run(["sh", "-c", script, folder], stderr=subprocess.DEVNULL, env={"PATH": os.defpath})
    return None
