"""Base class for agents that are third-party CLIs. A subclass only says how to configure and start one."""

import asyncio
import json
import shutil
from abc import abstractmethod
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

from skillvigil.agents.base import AgentError, AgentSpec, AgentTask, AgentType, Providers, SendMessage
from skillvigil.agents.driver.event_stream import EventStream
from skillvigil.agents.driver.launcher import Launcher
from skillvigil.agents.driver.process_filter import CliProcessFilter
from skillvigil.agents.driver.skill_installer import SkillInstaller
from skillvigil.agents.recorder import Recorder
from skillvigil.agents.relay.provider_apis import CHAT, RESPONSES, ProviderApi
from skillvigil.agents.relay.upstream import RequestRejected, Upstream
from skillvigil.common.domain import Usage
from skillvigil.llm import HEALTH_PROMPT, Endpoint
from skillvigil.sandbox.inherited_env import search_path
from skillvigil.sandbox.repo_snapshot import RepoSnapshot
from skillvigil.sandbox.workspace import Workspace
from skillvigil.sandbox.workspace_paths import WorkspaceSpec

_UNPACK_TIMEOUT = 300


@dataclass(frozen=True, slots=True)
class NpmPackage:
    """A CLI on npm, at the version that its adapter was tested with."""

    program: str
    name: str
    version: str
    untested: str = ""  # describes the part of the adapter that has never been run
    # (program, Debian package) pairs that the CLI would otherwise download in every trial.
    system_programs: tuple[tuple[str, str], ...] = ()

    @property
    def pinned(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def install_command(self) -> str:
        return f"npm install -g {self.pinned}"

    def find(self, environ: Mapping[str, str]) -> str | None:
        return shutil.which(self.program, path=":".join(search_path(environ)))


@dataclass(frozen=True, slots=True)
class CliConfig:
    url: str  # of the relay
    key: str  # the relay's temporary key
    home: Path
    repo: Path
    shared: Path  # read-only, and the same for all trials
    instructions: str
    one_shot: bool = False  # answer one question with no tools, and `instructions` as the whole system prompt
    schema: Mapping[str, Any] | None = None  # of that answer
    sandboxed: bool = False
    mcp_urls: Mapping[str, str] = field(default_factory=dict)  # of streamable HTTP servers, by name


@dataclass(frozen=True, slots=True)
class OneShotRequest:
    """A single request that the CLI answers without tools, as a judge does."""

    role: str
    instructions: str
    schema: Mapping[str, Any] | None


def mcp_config(urls: Mapping[str, str], **options: object) -> str:
    """The servers in the format of `.mcp.json`."""
    servers = {name: {"type": "http", "url": url, **options} for name, url in urls.items()}
    return json.dumps({"mcpServers": servers})


class CliAgent(AgentType):
    package: ClassVar[NpmPackage]
    skills_folder: ClassVar[str]  # under HOME
    events: ClassVar[type[EventStream]]
    # Arguments that make the CLI unpack itself. They are run once, into `CliConfig.shared`, for all trials.
    unpack_arguments: ClassVar[Sequence[str]] = ()

    def __init__(self, spec: AgentSpec, providers: Providers) -> None:
        super().__init__(spec, providers)
        self._unpacked: set[Path] = set()
        self._unpack_lock = asyncio.Lock()

    @property
    def api(self) -> ProviderApi:
        """Defaults to the OpenAI API that the built-in agent would use for this endpoint."""
        endpoint = Endpoint(self.spec.base_url or self.default_url, api=self.spec.api)
        return RESPONSES if endpoint.uses_responses else CHAT

    def files(self, setup: CliConfig) -> Mapping[str, str]:
        """Returns the CLI's config files, by path relative to HOME."""
        return {}

    @abstractmethod
    def variables(self, setup: CliConfig) -> Mapping[str, str]: ...

    @abstractmethod
    def arguments(self, setup: CliConfig, session: str | None) -> Sequence[str]:
        """Returns one turn's arguments; the prompt goes to stdin. `session` is None in the first turn."""

    def is_internal_command(self, args: Sequence[str]) -> bool:
        """Whether this is a shell that the CLI runs for itself, or a program that it runs in one."""
        return False

    def key_header(self) -> str | None:
        """Returns the header for the health check's key, or None if only the CLI may use that credential."""
        return self.api.key_header

    async def check_health(self) -> None:
        self._find_program()
        try:
            await self.ask_provider(HEALTH_PROMPT)
        except RequestRejected as error:
            if error.kind == "needs-responses" and self.spec.api == "auto":
                self.spec = replace(self.spec, api="responses")
            # Else the provider is reachable. The model may be an alias that only the CLI can resolve.
            elif error.status in (403, 410):
                raise

    async def ask_provider(self, prompt: str, role: str = "health") -> Usage | None:
        """Sends one request without the CLI. Returns None if only the CLI may use the credential."""
        upstream, header = self._upstream(), self.key_header()
        return await upstream.ask(self.api, self.spec.model, header, prompt, role) if header else None

    @asynccontextmanager
    async def session(
        self,
        task: AgentTask,
        workspace: Workspace,
        recorder: Recorder,
        question: OneShotRequest | None = None,
    ) -> AsyncIterator[SendMessage]:
        program, name = self._find_program(), self.package.program
        role = question.role if question else task.role
        launcher = Launcher(workspace, recorder, self._upstream(), self.spec.model, role)
        installer = SkillInstaller(task, workspace, self.skills_folder)
        stream = self.events(recorder, installer, launcher.relay, launcher.abort, task.mcp)
        process_filter = CliProcessFilter(self.is_internal_command)
        if workspace.monitor:
            workspace.monitor.is_cli_internal = process_filter

        async def say(text: str) -> None:
            stream.begin_turn()
            try:
                process_filter.cli_argv = argv = [program, *self.arguments(setup, stream.session)]
                code = await launcher.run(argv, self.variables(setup), text, stream.feed)
                stream.end_of_output()
            finally:
                stream.end_turn()
            if code or stream.failure:
                summary = f"{name} exited with code {code}" if code else f"{name} failed"
                raise launcher.failure(summary, stream.failure)
            launcher.raise_if_aborted()
            if not stream.turn_complete:
                raise launcher.failure(f"{name}'s event stream was cut short")

        try:
            async with launcher.open(), launcher.serve_tools(task.mcp) as mcp_urls:
                instructions = question.instructions if question else installer.instructions(recorder.limit)
                setup = CliConfig(
                    url=launcher.relay.url,
                    key=launcher.relay.key,
                    home=workspace.home,
                    repo=workspace.repo,
                    shared=workspace.snapshot.setup_home_inside,
                    instructions=recorder.mask(instructions),
                    one_shot=bool(question),
                    schema=question.schema if question else None,
                    sandboxed=workspace.snapshot.sandboxed,
                    mcp_urls=mcp_urls,
                )
                with recorder.pause_timeout():
                    await self._unpack(program, workspace.snapshot)
                await launcher.prepare_workspace(installer, self.files(setup))
                yield say
        finally:
            # Prefer the relay's token count, which also covers a turn that was cut off.
            if not launcher.relay.usage.total:
                recorder.usage += stream.usage

    def _find_program(self) -> str:
        package = self.package
        if found := package.find(self._providers.environ):
            return found
        message = f"{package.program} is not on PATH; install it with `{package.install_command}`"
        raise AgentError(message, "missing-program")

    def _upstream(self) -> Upstream:
        self._require_key()
        root = self.api.root(self.spec.base_url or self.default_url)
        return self._providers.upstream(root, self.spec.key_env, self.spec.headers)

    async def _unpack(self, program: str, snapshot: RepoSnapshot) -> None:
        async with self._unpack_lock:
            if self.unpack_arguments and snapshot.setup_home not in self._unpacked:
                try:
                    async with (
                        Workspace(snapshot, WorkspaceSpec(setup_scope="run")) as workspace,
                        asyncio.timeout(_UNPACK_TIMEOUT),
                    ):
                        await workspace.run([program, *self.unpack_arguments], lambda _: None)
                except TimeoutError:
                    raise AgentError(f"{program} did not start in {_UNPACK_TIMEOUT} s") from None
                self._unpacked.add(snapshot.setup_home)
