"""Runs a trial's commands. Its folders and sandbox are created on first use."""

import asyncio
import copy
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, ParamSpec, Self

from skillvigil.common import signals
from skillvigil.common.errors import EnvironmentFault
from skillvigil.common.log import log
from skillvigil.sandbox.command_env import build_command_env
from skillvigil.sandbox.disk_limit import DiskLimit
from skillvigil.sandbox.file_trees import copy_tree, remove_tree
from skillvigil.sandbox.host_log import NO_COMMAND, HostLog
from skillvigil.sandbox.interface import Mount
from skillvigil.sandbox.mounts import list_mounts
from skillvigil.sandbox.populate_workspace import populate_workspace
from skillvigil.sandbox.program_monitor import ProgramMonitor
from skillvigil.sandbox.repo_snapshot import RepoSnapshot
from skillvigil.sandbox.script_log import ScriptLog
from skillvigil.sandbox.supervisor_client import OutputSink, SupervisorClient
from skillvigil.sandbox.workspace_paths import BASH_ENV_SCRIPT, WorkspacePaths, WorkspaceSpec

if TYPE_CHECKING:
    from skillvigil.sandbox.network.gateway import Gateway

P = ParamSpec("P")

_MAX_ARGUMENT_BYTES = 100_000


class Workspace(WorkspacePaths):
    """Leaving the `async with` block kills its processes and removes its folders."""

    def __init__(self, snapshot: RepoSnapshot, workspace_spec: WorkspaceSpec) -> None:
        super().__init__(snapshot, workspace_spec)
        self._created = False
        self._creation_fault: EnvironmentFault | None = None
        self._starting = asyncio.Lock()
        self._is_needed = False
        self._removal: asyncio.Task[None] | None = None
        self._disk: DiskLimit | None = None
        self._processes: SupervisorClient | None = None
        self.initial_files: frozenset[str] = frozenset()  # recorded only if a check looks for new files
        self.monitor: ProgramMonitor | None = None  # set before the first command
        self.script_log: ScriptLog | None = None  # set before the first command
        self.gateway: Gateway | None = None  # of the latest sandbox, if its network is closed
        self.runner_ports: set[int] = set()  # of our servers on loopback, which a closed sandbox reaches too

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.discard()
        if self._removal:
            await self._removal

    async def discard(self) -> None:
        """Kills its processes, and begins to remove its folders. Leaving the block waits for that."""
        await self.stop()
        # A skill setup's folder is kept for its trials. On an interrupt, cleanup follows the results.
        if self._created and self.spec.setup_scope != "skill" and not signals.stop_requested():
            self._removal = self._removal or asyncio.create_task(asyncio.to_thread(remove_tree, self.folder))

    @property
    def started(self) -> bool:
        return self._processes is not None

    async def create(self) -> None:
        if not self._created:
            self._created = True
            try:
                await self.snapshot.ensure_copied()
                await run_to_completion(populate_workspace, self)
                self._disk = DiskLimit(self.folder, self.snapshot.scratch.parents[1])
            except OSError as error:
                self._creation_fault = EnvironmentFault(f"the workspace could not be made: {error}")
        if self._creation_fault:
            raise self._creation_fault

    async def start(self) -> None:
        self._is_needed = True
        async with self._starting:
            await self._start()

    @asynccontextmanager
    async def starting_early(self) -> AsyncIterator[None]:
        """Starts the sandbox while the block waits for a model, if the run has needed a workspace before.

        A sandbox that gets no command is stopped, and the trial is graded as one that never had it.
        """
        if self.started or not self.snapshot.is_copied:
            yield
            return
        self._is_needed = False
        early = asyncio.create_task(self._start_in_turn())
        try:
            yield
        finally:
            await self._end_early_start(early)
            if not self._is_needed:
                await self.stop()
                if self.script_log:
                    self.script_log.started_at = None

    async def _end_early_start(self, early: asyncio.Task[None]) -> None:
        try:
            if not signals.stop_requested():
                async with self._starting:  # lets a step end, since checks may read the folders
                    pass
        finally:
            if early.cancel():
                await asyncio.wait([early])
        if not early.cancelled():
            early.result()

    async def _start_in_turn(self) -> None:
        """A command that comes before the turn does not wait for it."""
        with suppress(EnvironmentFault):  # the first command, if any, meets the fault again
            async with self._starting:
                await self.create()
            async with self.snapshot.early_starts, self._starting:
                await self._start()

    async def _start(self) -> None:
        await self.create()
        if not self._processes:
            try:
                view, tmp = self.snapshot.toolchains.view, self.folder / "tmp"
                is_open = self.spec.network.is_open
                mounts = [*list_mounts(self), *([] if is_open else await self._open_gateway())]
                offline = self.spec.offline or not is_open
                wrapper = self.snapshot.sandbox.command_prefix(view, tmp, mounts, offline)
                self._processes = await SupervisorClient.start(
                    wrapper, self.supervisor, self.monitor, self.script_log, self.gateway
                )
            except OSError as error:
                raise EnvironmentFault(f"the sandbox did not start: {error}") from None

    async def _open_gateway(self) -> list[Mount]:
        from skillvigil.sandbox.network import gateway, trial_files

        if not self.snapshot.sandboxed:
            raise EnvironmentFault("only the sandbox can close a trial's network, and there is none")
        if not self.spec.network.is_intercepted:
            self.gateway = gateway.Gateway(self.spec.network, self.runner_ports)
            return trial_files.write_mounts(self.folder, self.root, None)
        from skillvigil.sandbox.network.intercepting_gateway import InterceptingGateway

        assert self.snapshot.open_interceptor
        interceptor = await self.snapshot.open_interceptor()
        self.gateway = InterceptingGateway(self.spec.network, self.runner_ports, interceptor)
        return trial_files.write_mounts(self.folder, self.root, interceptor.certificate)

    @asynccontextmanager
    async def side_sandbox(self) -> AsyncIterator[Self]:
        """Yields a sandbox with the same folders and network rules, but processes of its own."""
        await self.start()
        side, hosts = copy.copy(self), self.script_log.hosts if self.script_log else None
        side._processes = side.monitor = side.script_log = side.gateway = None
        side.runner_ports = set()
        if hosts:
            side.script_log = ScriptLog({}, [], lambda: NO_COMMAND)
            side.script_log.hosts = HostLog(lambda: NO_COMMAND)
            hosts.others.append(side.script_log.hosts)
        try:
            yield side
        finally:
            await side.stop()
            if self.gateway and side.gateway:
                self.gateway.add_log_of(side.gateway)

    async def shell(
        self, command: str, output: OutputSink, env: Mapping[str, str] = {}, stdin: bytes = b""
    ) -> int:
        script = command.encode(errors="replace")
        if len(script) < _MAX_ARGUMENT_BYTES:
            return await self.run(["bash", "-c", command], output, env=env, stdin=stdin)
        # Too long for an argument, so pass it on stdin. The command then sees an empty stdin.
        return await self.run(["bash", "-c", 'eval "$(cat)"'], output, env=env, stdin=script)

    async def run(
        self,
        argv: Sequence[str],
        output: OutputSink,
        errors: OutputSink | None = None,
        env: Mapping[str, str] = {},
        stdin: bytes | BinaryIO = b"",
        cwd: Path | None = None,
    ) -> int:
        await self.start()
        assert self._processes and self._disk
        variables = {**self.environment(), **env}
        log.debug("command: %s", " ".join(argv))
        running = asyncio.ensure_future(
            self._processes.run(argv, cwd or self.cwd, variables, output, errors, stdin)
        )
        try:
            while not (await asyncio.wait([running], timeout=1))[0]:
                await self._disk.check()
            code = running.result()
            if self.gateway and self.gateway.fault:
                raise EnvironmentFault(self.gateway.fault)
            # A script may hide a failed write, or write gigabytes at once.
            if code or self._disk.may_be_over():
                await self._disk.check()
            return code
        except OSError as error:
            raise EnvironmentFault(f"a command could not be started: {error}") from None
        finally:
            if running.cancel():
                await asyncio.wait([running])

    @cached_property
    def _variables(self) -> Mapping[str, str]:
        return build_command_env(self)

    def environment(self) -> dict[str, str]:
        shell_hook = {"BASH_ENV": str(self.supervisor / BASH_ENV_SCRIPT)} if self.monitor else {}
        return {**self._variables, **shell_hook}

    async def stop(self) -> None:
        """Kills every process. The files stay, and a later command starts a new sandbox on them."""
        if processes := self._processes:
            self._processes = None
            await processes.close()

    async def add_read_only(self, name: str, source: Path | bytes) -> Path:
        """Kills the agent's processes, then adds a read-only file or folder. Returns its sandbox path."""
        await self.create()
        await self.stop()
        target = self.folder / "given" / name
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(source, bytes):
                target.write_bytes(source)
            elif not target.exists():
                await asyncio.to_thread(copy_tree, source, target)
        except OSError as error:
            raise EnvironmentFault(f"the workspace could not be written: {error}") from None
        return self.root / "given" / name


async def run_to_completion(work: Callable[P, None], *args: P.args, **kwargs: P.kwargs) -> None:
    """Runs `work` in a thread and waits for it even if cancelled, so it cannot outlive its workspace."""
    task = asyncio.ensure_future(asyncio.to_thread(work, *args, **kwargs))
    try:
        await asyncio.shield(task)
    finally:
        await asyncio.wait([task])
