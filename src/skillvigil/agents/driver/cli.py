"""Base class for agents that are third-party CLIs. A subclass only says how to configure and start one."""

import asyncio
import shutil
from abc import abstractmethod
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from skillvigil.agents.base import AgentError, AgentSpec, AgentType, Providers, Say, Task
from skillvigil.agents.driver.chores import Chores
from skillvigil.agents.driver.launcher import Launcher
from skillvigil.agents.driver.shelf import Shelf
from skillvigil.agents.driver.stream import Stream
from skillvigil.agents.recorder import Recorder
from skillvigil.agents.relay.apis import CHAT, RESPONSES, Api
from skillvigil.agents.relay.upstream import Upstream
from skillvigil.llm import Endpoint
from skillvigil.sandbox.environment import search_path
from skillvigil.sandbox.places import Layout
from skillvigil.sandbox.stage import Stage
from skillvigil.sandbox.workspace import Workspace

_UNPACK_TIMEOUT = 300


@dataclass(frozen=True, slots=True)
class Package:
    """A CLI on npm, at the version that its adapter was tested with."""

    program: str
    name: str
    version: str
    untested: str = ""  # describes the part of the adapter that has never been run
    # (program, Debian package) pairs that the CLI would otherwise download in every trial.
    uses: tuple[tuple[str, str], ...] = ()

    @property
    def pinned(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def install_line(self) -> str:
        return f"npm install -g {self.pinned}"

    def find(self, environ: Mapping[str, str]) -> str | None:
        return shutil.which(self.program, path=":".join(search_path(environ)))


@dataclass(frozen=True, slots=True)
class Setup:
    url: str  # of the relay
    key: str  # the relay's temporary key
    home: Path
    repo: Path
    shared: Path  # read-only, and the same for all trials
    instructions: str
    bare: bool = False  # answer one question with no tools, and `instructions` as the whole system prompt
    schema: Mapping[str, Any] | None = None  # of that answer
    sandboxed: bool = False


@dataclass(frozen=True, slots=True)
class Question:
    """A single request that the CLI answers without tools, as a judge does."""

    role: str
    instructions: str
    schema: Mapping[str, Any] | None


class Cli(AgentType):
    package: ClassVar[Package]
    skills_folder: ClassVar[str]  # under HOME
    events: ClassVar[type[Stream]]
    # Arguments that make the CLI unpack itself. They are run once, into `CliConfig.shared`, for all trials.
    unpacking: ClassVar[Sequence[str]] = ()

    def __init__(self, spec: AgentSpec, providers: Providers) -> None:
        super().__init__(spec, providers)
        self._unpacked: set[Path] = set()
        self._unpack_lock = asyncio.Lock()

    @property
    def api(self) -> Api:
        """Defaults to the OpenAI API that the built-in agent would use for this endpoint."""
        endpoint = Endpoint(self.spec.base_url or self.default_url, api=self.spec.api)
        return RESPONSES if endpoint.uses_responses else CHAT

    def files(self, setup: Setup) -> Mapping[str, str]:
        """Returns the CLI's config files, by path relative to HOME."""
        return {}

    @abstractmethod
    def variables(self, setup: Setup) -> Mapping[str, str]: ...

    @abstractmethod
    def arguments(self, setup: Setup, session: str | None) -> Sequence[str]:
        """Returns one turn's arguments; the prompt goes to stdin. `session` is None in the first turn."""

    def is_a_chore(self, args: Sequence[str]) -> bool:
        """Whether this is a shell that the CLI runs for itself, or a program that it runs in one."""
        return False

    def key_header(self) -> str | None:
        """Returns the header for the health check's key, or None if only the CLI may use that credential."""
        return self.api.key_header

    async def check_health(self) -> None:
        self._find_program()
        upstream = self._upstream()
        if header := self.key_header():
            await upstream.check_health(self.api, self.spec.model, header)

    @asynccontextmanager
    async def session(
        self, task: Task, workspace: Workspace, recorder: Recorder, question: Question | None = None
    ) -> AsyncIterator[Say]:
        program, name = self._find_program(), self.package.program
        role = question.role if question else task.role
        launcher = Launcher(workspace, recorder, self._upstream(), self.spec.model, role)
        installer = Shelf(task, workspace, self.skills_folder)
        stream = self.events(recorder, installer, launcher.relay, launcher.give_up)
        process_filter = Chores(self.is_a_chore)
        if workspace.watch:
            workspace.watch.is_a_chore = process_filter

        async def say(text: str) -> None:
            stream.begin_turn()
            try:
                process_filter.launched = argv = [program, *self.arguments(setup, stream.session)]
                code = await launcher.run(argv, self.variables(setup), text, stream.feed)
                stream.end_of_output()
            finally:
                stream.end_turn()
            if code or stream.failure:
                summary = f"{name} exited with code {code}" if code else f"{name} failed"
                raise launcher.failure(summary, stream.failure)
            launcher.raise_trouble()
            if not stream.whole:
                raise launcher.failure(f"{name}'s event stream was cut short")

        try:
            async with launcher.open():
                instructions = question.instructions if question else installer.instructions(recorder.limit)
                setup = Setup(
                    url=launcher.relay.url,
                    key=launcher.relay.key,
                    home=workspace.home,
                    repo=workspace.repo,
                    shared=workspace.stage.tools_inside,
                    instructions=recorder.mask(instructions),
                    bare=bool(question),
                    schema=question.schema if question else None,
                    sandboxed=workspace.stage.sandboxed,
                )
                with recorder.off_the_clock():
                    await self._unpack(program, workspace.stage)
                await launcher.furnish(installer, self.files(setup))
                yield say
        finally:
            # Prefer the relay's token count, which also covers a turn that was cut off.
            if not launcher.relay.usage.total:
                recorder.usage += stream.usage

    def _find_program(self) -> str:
        package = self.package
        if found := package.find(self._providers.environ):
            return found
        raise AgentError(f"{package.program} is not on PATH; install it with `{package.install_line}`")

    def _upstream(self) -> Upstream:
        self._require_key()
        root = self.api.root(self.spec.base_url or self.default_url)
        return self._providers.upstream(root, self.spec.key_env)

    async def _unpack(self, program: str, stage: Stage) -> None:
        async with self._unpack_lock:
            if self.unpacking and stage.tools not in self._unpacked:
                try:
                    async with (
                        Workspace(stage, Layout(sets_up="run")) as workspace,
                        asyncio.timeout(_UNPACK_TIMEOUT),
                    ):
                        await workspace.run([program, *self.unpacking], lambda _: None)
                except TimeoutError:
                    raise AgentError(f"{program} did not start in {_UNPACK_TIMEOUT} s") from None
                self._unpacked.add(stage.tools)
