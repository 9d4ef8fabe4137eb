"""An agent that is somebody's CLI. An adapter says how to start it; this does the rest."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from skillvigil.agents.base import AgentError, AgentSpec, Providers, Say, Task
from skillvigil.agents.driver.launcher import Launcher
from skillvigil.agents.driver.shelf import Shelf
from skillvigil.agents.driver.stream import Stream
from skillvigil.agents.recorder import Recorder
from skillvigil.agents.relay.apis import Api
from skillvigil.agents.relay.upstream import Upstream
from skillvigil.llm import ProviderError
from skillvigil.sandbox.environment import search_path
from skillvigil.sandbox.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Package:
    """A CLI on npm, at the version that its adapter was tested with."""

    program: str
    name: str
    version: str
    untested: str = ""  # what of its adapter has never been run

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
    instructions: str
    bare: bool = False  # it is to answer one question, with no tools, and `instructions` as its whole prompt
    schema: Mapping[str, Any] | None = None  # of that answer


@dataclass(frozen=True, slots=True)
class Question:
    """Makes a session a bare one."""

    role: str
    instructions: str
    schema: Mapping[str, Any] | None


class Cli(ABC):
    package: ClassVar[Package]
    default_model: ClassVar[str]
    default_url: ClassVar[str]
    url_variable: ClassVar[str | None] = None  # where OPENAI_BASE_URL is not for it
    skills_folder: ClassVar[str]  # under HOME
    events: ClassVar[type[Stream]]
    api: Api

    def __init__(self, spec: AgentSpec, providers: Providers) -> None:
        self.spec = spec
        self._providers = providers

    @abstractmethod
    def files(self, setup: Setup) -> Mapping[str, str]:
        """Its settings, by their paths under HOME."""

    @abstractmethod
    def variables(self, setup: Setup) -> Mapping[str, str]: ...

    @abstractmethod
    def arguments(self, setup: Setup, session: str | None) -> Sequence[str]:
        """For one turn, whose prompt comes on stdin. `session` is None in the first."""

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
        role = question.role if question else "agent"
        launcher = Launcher(workspace, recorder, self._upstream(), self.spec.model, role)
        shelf = Shelf(task, workspace, self.skills_folder)
        stream = self.events(recorder, shelf, launcher.relay, launcher.give_up)

        async def say(text: str) -> None:
            stream.begin_turn()
            try:
                argv = [program, *self.arguments(setup, stream.session)]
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
                told = recorder.mask(question.instructions if question else shelf.instructions())
                schema = question.schema if question else None
                setup = Setup(
                    launcher.relay.url, launcher.relay.key, workspace.home, told, bool(question), schema
                )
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
        spec = self.spec
        upstream = self._providers.upstream(self.api.root(spec.base_url or self.default_url), spec.key_env)
        if not upstream.has_key and not spec.base_url:
            raise ProviderError(f"{spec.key_env} is not set, and {spec.name} needs a key", fatal=True)
        return upstream
