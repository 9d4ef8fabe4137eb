"""The state that a run's trials share: a copy of the repository, and whatever `setup` installed."""

import asyncio
import fcntl
import os
import shutil
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from skillvigil.common import signals
from skillvigil.common.errors import EnvironmentFault
from skillvigil.masking import Masker
from skillvigil.sandbox.file_trees import copy_tree, is_hidden_from_trials, remove_tree
from skillvigil.sandbox.home_layers import HomeLayer, read_layer
from skillvigil.sandbox.inherited_env import program_folders, search_path
from skillvigil.sandbox.interface import Sandbox
from skillvigil.sandbox.python_overlay import HostPython
from skillvigil.sandbox.toolchains import Toolchains, find_toolchains
from skillvigil.skills.loader import VENV_MARKERS
from skillvigil.skills.plugins import plugin_root

if TYPE_CHECKING:
    from skillvigil.sandbox.network.interceptor import Interceptor

SANDBOX_ROOT = Path("/trial")
_SCRATCH_PREFIX = "skillvigil-run-"


@dataclass(frozen=True, slots=True)
class SkillSetup:
    name: str
    commands: Sequence[str]
    variables: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class SkillSetupResult:
    """The result of a skill's `setup`. `home` and `skill` are host paths."""

    home: Path
    skill: Path
    layer: HomeLayer


@dataclass(frozen=True, slots=True)
class SnapshotSource:
    root: Path
    only: tuple[Path, ...] = ()  # if set, just these entries of `root`
    hidden: frozenset[Path] = frozenset()
    follow: frozenset[Path] = frozenset()
    programs: frozenset[Path] = frozenset()  # files outside `root`, mounted read-only
    modify_copy: Callable[[Path], None] | None = None  # modifies the copy before any trial starts
    project_dir: Path | None = None  # the folder that the user named, if `root` is an enclosing plugin
    setups: Mapping[Path, SkillSetup] = field(default_factory=dict)  # by skill folder

    def is_excluded(self, entry: os.DirEntry[str]) -> bool:
        """Whether the entry is directly in `root` but not listed in `only`."""
        return bool(self.only) and Path(entry).parent == self.root and Path(entry) not in self.only


@dataclass
class RepoSnapshot:
    scratch: Path
    source: SnapshotSource
    sandbox: Sandbox
    environ: Mapping[str, str]
    mask: Masker
    setup: Sequence[str] = ()  # the run's `setup` commands
    setup_timeout: float = 0
    exposed: Sequence[str] = ()
    parent: "RepoSnapshot | None" = None  # the snapshot whose `setup` this one shares
    open_interceptor: "Callable[[], Awaitable[Interceptor]] | None" = None  # for trials with mocks
    # These three are keyed by skill folder.
    setup_results: dict[Path, SkillSetupResult] = field(default_factory=dict)
    failed_setups: dict[Path, str] = field(default_factory=dict)
    setup_locks: dict[Path, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))
    _plugins: dict[Path, Path | None] = field(default_factory=dict, init=False)
    _children: dict[Path, "RepoSnapshot"] = field(default_factory=dict, init=False)
    _copying: asyncio.Future[tuple[None, Toolchains]] | None = field(default=None, init=False)

    @property
    def sandboxed(self) -> bool:
        return self.sandbox.warning is None

    @property
    def has_setup(self) -> bool:
        return bool(self.setup)

    @property
    def is_copied(self) -> bool:
        return self._copying is not None and self._copying.done()

    @cached_property
    def early_starts(self) -> asyncio.Semaphore:
        """Starting a sandbox keeps a core busy. One core is left for the work that trials are waiting for."""
        return asyncio.Semaphore(max(1, (os.cpu_count() or 1) - 1))

    @cached_property
    def repo_dir(self) -> Path:
        return self.scratch / "repo"

    @cached_property
    def setup_home(self) -> Path:
        """The home folder of the run's `setup`. Trials can use the programs and libraries in it."""
        return self.parent.setup_home if self.parent else self.scratch / "tools"

    @cached_property
    def setup_home_inside(self) -> Path:
        return self.sandbox.visible_path(self.setup_home, SANDBOX_ROOT / "tools")

    @cached_property
    def layer(self) -> HomeLayer:
        """What the run's `setup` installed. It is cached, so read it only after the setup has ended."""
        return read_layer(self.setup_home, self.setup_home_inside)

    @cached_property
    def toolchains(self) -> Toolchains:
        repository = self.source
        hidden = [self.scratch, *repository.hidden]
        return find_toolchains(self.environ, repository.root, hidden, repository.programs, self.exposed)

    @cached_property
    def overlaid_python(self) -> HostPython | None:
        """The host's Python, if it needs an overlay for pip to install into a trial's HOME."""
        python = self.toolchains.python
        return python if python and (python.venv_config or not self.sandboxed) else None

    def find_plugin_root(self, folder: Path) -> Path | None:
        if folder not in self._plugins:
            root = self.source.root
            self._plugins[folder] = plugin_root(folder, root) or (root if self.source.project_dir else None)
        return self._plugins[folder]

    def has_program_on_path(self, name: str, skill: Path) -> bool:
        top = self.repo_dir / (self.source.project_dir or self.source.root).relative_to(self.source.root)
        folders: list[str | Path] = [*program_folders(self.setup_home), top / "node_modules/.bin"]
        if installed := self.setup_results.get(skill):
            folders += [*program_folders(installed.home), installed.skill / "node_modules/.bin"]
        if plugin := self.find_plugin_root(skill):
            folders.append(self.repo_dir / plugin.relative_to(self.source.root) / "bin")
        # A symlink made by `setup` may resolve only inside the sandbox.
        if any(os.path.lexists(Path(folder, name)) for folder in folders):
            return True
        return shutil.which(name, path=":".join(search_path(self.environ))) is not None

    async def for_skill(self, skill: Path) -> "RepoSnapshot":
        """Returns this snapshot, or a child if this one lacks the skill (a test skill under `evals/`)."""
        await self.ensure_copied()
        root = self.source.root
        if skill.is_relative_to(root) and (self.repo_dir / skill.relative_to(root)).is_dir():
            return self
        if skill not in self._children:
            hidden = (self.source.hidden | {root, self.scratch}) - {skill}
            self._children[skill] = replace(
                self,
                scratch=self.scratch / f"skill-{len(self._children)}",
                source=SnapshotSource(skill.parent, (skill,), hidden),
                parent=self,
            )
        return self._children[skill]

    async def ensure_copied(self) -> None:
        """Copies the repository on first use, so a run that executes no command copies nothing."""
        self._copying = self._copying or asyncio.gather(
            asyncio.to_thread(self._copy_repository), asyncio.to_thread(lambda: self.toolchains)
        )
        await asyncio.shield(self._copying)

    def _copy_repository(self) -> None:
        repository = self.source
        hidden = {str(path) for path in (*repository.hidden, self.scratch)}

        def leave_out(entry: os.DirEntry[str]) -> bool:
            is_private = entry.path in hidden or repository.is_excluded(entry) or is_hidden_from_trials(entry)
            return is_private or is_venv_or_run_folder(entry)

        copy_tree(
            repository.root,
            self.repo_dir,
            leave_out=leave_out,
            follow=repository.follow,
            relink_within=repository.root,
            share_files=self.sandboxed and not (self.has_setup or repository.modify_copy),
        )
        if repository.modify_copy:
            repository.modify_copy(self.repo_dir)
        self.setup_home.mkdir(exist_ok=True)


def is_venv_or_run_folder(entry: os.DirEntry[str]) -> bool:
    """Such folders are not copied: a virtual environment would break, and a run folder has the criteria."""
    markers = (*VENV_MARKERS, ".skillvigil.lock")
    may_be_a_folder = not entry.is_file(follow_symlinks=False)
    return may_be_a_folder and any(os.path.lexists(f"{entry.path}/{marker}") for marker in markers)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    try:
        _remove_abandoned_folders()
        folder = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX)).resolve()
    except OSError as error:
        raise EnvironmentFault(f"no temporary folder can be made: {error}") from None
    lock = os.open(folder, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    try:
        yield folder
    finally:
        if signals.stop_requested():
            _remove_at_exit(folder)
        else:
            remove_tree(folder)
        os.close(lock)


def _remove_at_exit(folder: Path) -> None:
    """The results of a cancelled run come first. If time runs out, a later run removes what is left."""

    def remove() -> None:
        threading.main_thread().join()
        remove_tree(folder)

    def hold_the_exit() -> None:
        threading.main_thread().join()
        remover.join(signals.seconds_left() + 1)

    remover = threading.Thread(target=remove, daemon=True)
    remover.start()
    threading.Thread(target=hold_the_exit).start()


def _remove_abandoned_folders() -> None:
    """Removes the folders of killed runs, which may contain `home_files`. A live run holds its lock."""
    for folder in Path(tempfile.gettempdir()).glob(_SCRATCH_PREFIX + "*"):
        with suppress(OSError):
            status = folder.lstat()
            if status.st_uid == os.getuid() and status.st_mtime < time.time() - 60:
                lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    remove_tree(folder)
                finally:
                    os.close(lock)
