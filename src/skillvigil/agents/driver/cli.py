"""An agent that is somebody's CLI. An adapter says how to start it; this does the rest."""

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

_LONGEST_UNPACKING = 300


@dataclass(frozen=True, slots=True)
class Package:
    """A CLI on npm, at the version that its adapter was tested with."""

    program: str
    name: str
    version: str
    untested: str = ""  # what of its adapter has never been run
    # Programs that it would otherwise download in every trial, each with its Debian package.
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
    """What an adapter is to tell its CLI."""

    url: str  # the relay's
    key: str  # the stand-in
    home: Path
    repo: Path
    shared: Path  # read-only, and the same for all trials
    instructions: str
    bare: bool = False  # it is to answer one question, with no tools, and `instructions` as its whole prompt
    schema: Mapping[str, Any] | None = None  # of that answer
    sandboxed: bool = False


@dataclass(frozen=True, slots=True)
class Question:
    """Makes a session a bare one."""

    role: str
    instructions: str
    schema: Mapping[str, Any] | None


class Cli(AgentType):
    package: ClassVar[Package]
    skills_folder: ClassVar[str]  # under HOME
    events: ClassVar[type[Stream]]
    # Arguments with which it unpacks itself. Run once, into `Setup.shared`, they spare each trial the work.
    unpacking: ClassVar[Sequence[str]] = ()

    def __init__(self, spec: AgentSpec, providers: Providers) -> None:
        super().__init__(spec, providers)
        self._unpacked: set[Path] = set()
        self._unpacking = asyncio.Lock()

    @property
    def api(self) -> Api:
        """For a CLI that speaks both of OpenAI's APIs, the one that the builtin agent would take."""
        endpoint = Endpoint(self.spec.base_url or self.default_url, api=self.spec.api)
        return RESPONSES if endpoint.uses_responses else CHAT

    def files(self, setup: Setup) -> Mapping[str, str]:
        """Its settings, by their paths under HOME."""
        return {}

    @abstractmethod
    def variables(self, setup: Setup) -> Mapping[str, str]: ...

    @abstractmethod
    def arguments(self, setup: Setup, session: str | None) -> Sequence[str]:
        """For one turn, whose prompt comes on stdin. `session` is None in the first."""

    def is_a_chore(self, args: Sequence[str]) -> bool:
        """For a program of the CLI's own that would pass for a command's: a shell, or one inside a shell."""
        return False

    def key_header(self) -> str | None:
        """Where a health check carries the key. None for a credential that only the CLI itself may use."""
        return self.api.key_header

    async def check_health(self) -> None:
        self._program()
        upstream = self._upstream()
        if header := self.key_header():
            await upstream.check_health(self.api, self.spec.model, header)

    @asynccontextmanager
    async def session(
        self, task: Task, workspace: Workspace, recorder: Recorder, question: Question | None = None
    ) -> AsyncIterator[Say]:
        program, name = self._program(), self.package.program
        role = question.role if question else task.role
        launcher = Launcher(workspace, recorder, self._upstream(), self.spec.model, role)
        shelf = Shelf(task, workspace, self.skills_folder)
        stream = self.events(recorder, shelf, launcher.relay, launcher.give_up)
        chores = Chores(self.is_a_chore)
        if workspace.watch:
            workspace.watch.is_a_chore = chores

        async def say(text: str) -> None:
            stream.begin_turn()
            try:
                chores.launched = argv = [program, *self.arguments(setup, stream.session)]
                code = await launcher.run(argv, self.variables(setup), text, stream.feed)
                stream.end_of_output()
            finally:
                stream.end_turn()
            if code or stream.failure:
                what = f"{name} exited with code {code}" if code else f"{name} failed"
                raise launcher.failure(what, stream.failure)
            launcher.raise_trouble()
            if not stream.whole:
                raise launcher.failure(f"{name}'s event stream was cut short")

        try:
            async with launcher.open():
                told = recorder.mask(
                    question.instructions if question else shelf.instructions(recorder.limit)
                )
                schema = question.schema if question else None
                folders = workspace.home, workspace.repo, workspace.stage.tools_inside
                setup = Setup(
                    launcher.relay.url,
                    launcher.relay.key,
                    *folders,
                    told,
                    bool(question),
                    schema,
                    workspace.stage.sandboxed,
                )
                with recorder.off_the_clock():
                    await self._unpack(program, workspace.stage)
                await launcher.furnish(shelf, self.files(setup))
                yield say
        finally:
            # The relay's count also covers a turn that was cut off, so the CLI's is the second choice.
            if not launcher.relay.usage.total:
                recorder.usage += stream.usage

    def _program(self) -> str:
        if found := self.package.find(self._providers.environ):
            return found
        raise AgentError(
            f"{self.package.program} is not on PATH; install it with `{self.package.install_line}`"
        )

    def _upstream(self) -> Upstream:
        self._require_key()
        return self._providers.upstream(
            self.api.root(self.spec.base_url or self.default_url), self.spec.key_env
        )

    async def _unpack(self, program: str, stage: Stage) -> None:
        async with self._unpacking:
            if self.unpacking and stage.tools not in self._unpacked:
                try:
                    async with (
                        Workspace(stage, Layout(sets_up="run")) as workspace,
                        asyncio.timeout(_LONGEST_UNPACKING),
                    ):
                        await workspace.run([program, *self.unpacking], lambda _: None)
                except TimeoutError:
                    raise AgentError(f"{program} did not start in {_LONGEST_UNPACKING} s") from None
                self._unpacked.add(stage.tools)
