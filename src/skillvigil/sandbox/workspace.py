"""The folders and processes of one trial. Nothing is made until a command or a check needs it."""

import asyncio
import os
import shutil
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from skillvigil import stopping
from skillvigil.domain import CaseFile, Stub
from skillvigil.errors import EnvironmentFault
from skillvigil.sandbox.environment import program_folders, trial_environment
from skillvigil.sandbox.processes import SUPERVISOR, Processes, Sink
from skillvigil.sandbox.stage import Stage
from skillvigil.sandbox.stubs import lay_out, own_code
from skillvigil.sandbox.trees import copy_file, copy_tree, disk_used, is_hidden, remove_tree
from skillvigil.sandbox.watch import Watch
from skillvigil.text import encodable

MAX_DISK = 2 * 1024**3
_NEARLY_FULL = 8 * 1024**2
_LONGEST_ARGUMENT = 100_000
INSIDE = Path("/trial")
_WATCHED_SHELL = "watched.bash"


@dataclass(frozen=True, slots=True)
class Layout:
    """What a trial starts with."""

    skill: Path | None = None  # its folder in the checkout
    start_in: Literal["empty", "skill", "repo"] = "empty"
    files: Sequence[CaseFile] = ()
    home_files: Mapping[str, Path] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)
    stubs: Mapping[str, Stub] = field(default_factory=dict)
    is_setup: bool = False  # it then writes to what the run's trials share


class Workspace:
    """Paths are as commands see them, unless they come from `on_host`."""

    def __init__(self, stage: Stage, layout: Layout) -> None:
        self.stage = stage
        self.layout = layout
        self._folder = stage.scratch / uuid.uuid4().hex[:12]
        self._made = False
        self._free_at_start = 0
        self._processes: Processes | None = None
        self.first_files: frozenset[str] = frozenset()  # noted only for checks that ask what is new
        self.watch: Watch | None = None  # set before the first command
        self.root = INSIDE if stage.sandboxed else self._folder
        self._scripts = self.root if stage.sandboxed else SUPERVISOR.parent
        self.repo = stage.snapshot if layout.is_setup and not stage.sandboxed else self.root / "repo"
        self.tools = self.root / "tools" if stage.sandboxed else stage.tools
        self.home = self.tools if layout.is_setup else self.root / "home"
        self.skill_dir = self.place_of(layout.skill) if layout.skill else self.repo
        self.cwd = {"empty": self.root / "work", "skill": self.skill_dir, "repo": self.repo}[layout.start_in]
        self._own_copy = None if layout.is_setup else self.repo if layout.start_in == "repo" else None
        if layout.skill and not self._own_copy:
            self._own_copy = self.skill_dir

    def place_of(self, in_checkout: Path) -> Path:
        return self.repo / in_checkout.relative_to(self.stage.repository.root)

    def on_host(self, path: Path) -> Path:
        """Where the runner finds a path of the trial. Links in it are the trial's: do not follow them."""
        if self.stage.sandboxed and self._own_copy and path.is_relative_to(self._own_copy):
            return self._folder / "own" / path.relative_to(self._own_copy)
        return self._folder / path.relative_to(self.root)

    def files(self) -> frozenset[str]:
        """All in the working folder, by their paths from there."""
        top = self.on_host(self.cwd)
        paths = (Path(folder, name) for folder, _, names in os.walk(top) for name in names)
        return frozenset(encodable(str(path.relative_to(top))) for path in paths)

    @property
    def started(self) -> bool:
        return self._processes is not None

    async def make(self) -> None:
        if not self._made:
            self._made = True
            try:
                await self.stage.take_snapshot()
                copying = asyncio.ensure_future(asyncio.to_thread(self._make_folders))
                try:
                    await asyncio.shield(copying)
                finally:
                    await asyncio.wait(
                        [copying]
                    )  # a thread cannot be cancelled, and must not outlast `close`
            except OSError as error:
                raise EnvironmentFault(f"the workspace could not be made: {error}") from None

    async def start(self) -> None:
        await self.make()
        if not self._processes:
            try:
                script = self._scripts / SUPERVISOR.name
                self._processes = await Processes.start(self._wrapper(), script, self.watch)
            except OSError as error:
                raise EnvironmentFault(f"the sandbox did not start: {error}") from None

    async def shell(self, command: str, output: Sink, env: Mapping[str, str] = {}, stdin: bytes = b"") -> int:
        script = command.encode(errors="replace")
        if len(script) < _LONGEST_ARGUMENT:
            return await self.run(["bash", "-c", command], output, env=env, stdin=stdin)
        # Too long for an argument: the shell reads it from its input, and the command then finds that empty.
        return await self.run(["bash", "-c", 'eval "$(cat)"'], output, env=env, stdin=script)

    async def run(
        self,
        argv: Sequence[str],
        output: Sink,
        errors: Sink | None = None,
        env: Mapping[str, str] = {},
        stdin: bytes = b"",
    ) -> int:
        await self.start()
        assert self._processes
        variables = {**self.environment(), **env}
        running = asyncio.ensure_future(self._processes.run(argv, self.cwd, variables, output, errors, stdin))
        try:
            while not (await asyncio.wait([running], timeout=1))[0]:
                await self._check_disk()
            code = running.result()
            if code or self._may_be_over():  # a script may hide a failed write, or write gigabytes at once
                await self._check_disk()
            return code
        except OSError as error:
            raise EnvironmentFault(f"a command could not be started: {error}") from None
        finally:
            if running.cancel():
                await asyncio.wait([running])

    def environment(self) -> dict[str, str]:
        stage = self.stage
        env = trial_environment(
            stage.environ, self.home, Path("/tmp") if stage.sandboxed else self.root / "tmp"
        )
        if stage.sandboxed:  # the system is read-only there, so pip can only install into the home folder
            env["PIP_BREAK_SYSTEM_PACKAGES"] = "1"
        if stage.has_setup and not self.layout.is_setup:
            own, installed = program_folders(self.home), program_folders(self.tools)
            inherited = env["PATH"].split(":")[len(own) :]
            env["PATH"] = ":".join([*own, *installed, str(self.repo / "node_modules/.bin"), *inherited])
            libraries = sorted(stage.tools.glob(".local/lib/python*/site-packages"))
            env["PYTHONPATH"] = ":".join(
                str(self.tools / path.relative_to(stage.tools)) for path in libraries
            )
            env["NODE_PATH"] = str(self.tools / ".local/lib/node_modules")
        env |= {**self.layout.variables, "SKILL_DIR": str(self.skill_dir), "WORKSPACE": str(self.cwd)}
        if self.layout.stubs:
            env["PATH"] = f"{self.root}/stubs/bin:{env['PATH']}"
        if self.watch:
            env["BASH_ENV"] = str(self._scripts / _WATCHED_SHELL)
        return env

    async def stop(self) -> None:
        """Ends every process. The files stay, and a later command starts a new sandbox on them."""
        if processes := self._processes:
            self._processes = None
            await processes.close()

    async def close(self) -> None:
        await self.stop()
        if self._made and not stopping.requested():  # it then goes with the run's, after the results
            await asyncio.to_thread(remove_tree, self._folder)

    def _may_be_over(self) -> bool:
        """A glance at the whole disk, which spares nearly every command a walk through its folders."""
        free = shutil.disk_usage(self.stage.scratch).free
        return free < _NEARLY_FULL or self._free_at_start - free > MAX_DISK // 8

    async def _check_disk(self) -> None:
        if await asyncio.to_thread(disk_used, self._folder) > MAX_DISK:
            raise EnvironmentFault(f"the trial wrote more than the limit of {MAX_DISK >> 30} GiB")
        if shutil.disk_usage(self.stage.scratch).free < _NEARLY_FULL:
            raise EnvironmentFault(f"the disk of {self.stage.scratch.parents[1]} is full")

    def _make_folders(self) -> None:
        for name in ("work", "home", "tmp"):
            (self._folder / name).mkdir(parents=True)
        self._free_at_start = shutil.disk_usage(self._folder).free
        if self.layout.is_setup:
            return
        if self._own_copy:
            copy_tree(
                self.stage.snapshot / self._own_copy.relative_to(self.repo), self.on_host(self._own_copy)
            )
        if not self.stage.sandboxed:
            self._link_the_rest()
        if self.layout.stubs:
            lay_out(self.layout.stubs, self._folder / "stubs")
        copies = [(file.source, self.cwd / file.target) for file in self.layout.files]
        copies += [(source, self.home / target) for target, source in self.layout.home_files.items()]
        for source, place in copies:
            target = self.on_host(place)
            if not Path(os.path.realpath(target)).is_relative_to(self._folder):
                raise OSError(f"{place} leads out of the workspace")
            target.parent.mkdir(parents=True, exist_ok=True)
            if not source.is_dir():
                copy_file(source, target)
            elif "evals" in source.parts or not source.is_relative_to(self.stage.repository.root):
                copy_tree(source, target)
            else:  # a folder of the checkout may hold keys, and other skills' criteria
                copy_tree(source, target, leave_out=is_hidden)

    def _link_the_rest(self) -> None:
        """With nothing to mount, links to the shared copy surround the trial's own copy of its skill."""
        if not self._own_copy:
            return self.repo.symlink_to(self.stage.snapshot)
        for above in self._own_copy.relative_to(self.repo).parents:
            for entry in (self.stage.snapshot / above).iterdir():
                if not os.path.lexists(self.repo / above / entry.name):
                    (self.repo / above / entry.name).symlink_to(entry)
        return None

    def _wrapper(self) -> list[str]:
        if not self.stage.sandboxed:
            return []
        shared = "--bind" if self.layout.is_setup else "--ro-bind"
        scripts = [SUPERVISOR.name, *(["tracer.py", _WATCHED_SHELL] if self.watch else [])]
        mounts = [
            *(("--bind", self._folder / name, self.root / name) for name in ("work", "home")),
            *(("--bind", self._folder / "tmp", Path(place)) for place in ("/var/tmp", "/dev/shm")),
            (shared, self.stage.snapshot, self.repo),
            (shared, self.stage.tools, self.tools),
            *(("--ro-bind", SUPERVISOR.with_name(name), self._scripts / name) for name in scripts),
            ("--ro-bind-try", self._folder / "given", self.root / "given"),
        ]
        if self.layout.stubs:
            mounts.append(("--bind", self._folder / "stubs", self.root / "stubs"))
            mounts += [("--ro-bind", folder, folder) for folder in own_code()]
        if self._own_copy:
            mounts.append(("--bind", self._folder / "own", self._own_copy))
        program, *base = self.stage.bwrap
        # /tmp comes first, because a toolchain may be mounted below it.
        arguments = [program, "--bind", self._folder / "tmp", "/tmp", *base, *(a for m in mounts for a in m)]
        return [*map(str, arguments), "--remount-ro", "/dev", "--remount-ro", "/"]

    async def give(self, name: str, source: Path | bytes) -> Path:
        """Hands later commands a file or folder that the agent never saw. Ends the agent's processes."""
        await self.make()
        await self.stop()
        target = self._folder / "given" / name
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(source, bytes):
                target.write_bytes(source)
            elif not target.exists():
                await asyncio.to_thread(copy_tree, source, target)
        except OSError as error:
            raise EnvironmentFault(f"the workspace could not be written: {error}") from None
        return self.root / "given" / name
