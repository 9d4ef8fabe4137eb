"""What the trials of one run share: a copy of the repository, and whatever `setup` installed."""

import asyncio
import fcntl
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from skillvigil import stopping
from skillvigil.errors import EnvironmentFault
from skillvigil.masking import Masker
from skillvigil.sandbox import bubblewrap
from skillvigil.sandbox.environment import program_folders, search_path
from skillvigil.sandbox.trees import copy_tree, is_hidden, remove_tree
from skillvigil.skills.reading import ENVIRONMENT_SIGNS

_PREFIX = "skillvigil-run-"


@dataclass(frozen=True, slots=True)
class Repository:
    """What of the machine is copied for trials."""

    root: Path
    only: tuple[Path, ...] = ()  # if set, just these entries of `root`
    hidden: frozenset[Path] = frozenset()
    follow: frozenset[Path] = frozenset()
    programs: frozenset[Path] = frozenset()  # files from elsewhere, shown read-only where they are
    alter: Callable[[Path], None] | None = None  # gets the copy, before any trial does

    def is_beside(self, entry: os.DirEntry[str]) -> bool:
        """Whether it is in `root`, but not among `only`."""
        return bool(self.only) and Path(entry).parent == self.root and Path(entry) not in self.only


@dataclass
class Stage:
    scratch: Path
    repository: Repository
    sandboxed: bool
    environ: Mapping[str, str]
    mask: Masker
    has_setup: bool = False
    _copying: asyncio.Task[None] | None = field(default=None, init=False)

    @property
    def snapshot(self) -> Path:
        return self.scratch / "repo"

    @property
    def tools(self) -> Path:
        """The home folder of `setup`. Trials find its programs and libraries."""
        return self.scratch / "tools"

    @cached_property
    def bwrap(self) -> Sequence[str]:
        private = [self.repository.root, self.scratch, *self.repository.hidden]
        return bubblewrap.base_command(self.environ, private, self.repository.programs)

    def has_program(self, name: str) -> bool:
        installed = [*program_folders(self.tools), str(self.snapshot / "node_modules/.bin")]
        # A link that `setup` made may hold a path that is valid only inside the sandbox.
        if any(os.path.lexists(Path(folder, name)) for folder in installed):
            return True
        return shutil.which(name, path=":".join(search_path(self.environ))) is not None

    async def take_snapshot(self) -> None:
        """Once, when the first trial needs files. A run in which no command runs copies nothing."""
        self._copying = self._copying or asyncio.create_task(asyncio.to_thread(self._copy))
        await asyncio.shield(self._copying)

    def _copy(self) -> None:
        repository = self.repository
        hidden = {str(path) for path in (*repository.hidden, self.scratch)}

        def leave_out(entry: os.DirEntry[str]) -> bool:
            is_private = entry.path in hidden or repository.is_beside(entry) or is_hidden(entry)
            return is_private or is_environment_or_run(entry)

        copy_tree(
            repository.root,
            self.snapshot,
            leave_out=leave_out,
            follow=repository.follow,
            relink_within=repository.root,
            share_files=self.sandboxed and not (self.has_setup or repository.alter),
        )
        if repository.alter:
            repository.alter(self.snapshot)
        self.tools.mkdir(exist_ok=True)


def is_environment_or_run(entry: os.DirEntry[str]) -> bool:
    """A virtual environment does not work from a copy, and a run folder holds the criteria."""
    signs = (*ENVIRONMENT_SIGNS, ".skillvigil.lock")
    may_be_a_folder = not entry.is_file(follow_symlinks=False)
    return may_be_a_folder and any(os.path.lexists(f"{entry.path}/{sign}") for sign in signs)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    try:
        _remove_abandoned()
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
    except OSError as error:
        raise EnvironmentFault(f"no temporary folder can be made: {error}") from None
    lock = os.open(folder, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    try:
        yield folder
    finally:
        if stopping.requested():  # the results must not wait for this; the process's end does
            threading.Thread(target=remove_tree, args=[folder]).start()
        else:
            remove_tree(folder)
        os.close(lock)


def _remove_abandoned() -> None:
    """A run that was killed leaves its folder, with any `home_files`, but not its lock."""
    for folder in Path(tempfile.gettempdir()).glob(_PREFIX + "*"):
        with suppress(OSError):
            status = folder.lstat()
            if status.st_uid == os.getuid() and status.st_mtime < time.time() - 60:
                lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    remove_tree(folder)
                finally:
                    os.close(lock)
