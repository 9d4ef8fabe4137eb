"""Wraps an agent CLI as a `Model`, so that it can be the judge."""

import json
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass

from skillvigil.agents.base import Agent, AgentError, AgentTask
from skillvigil.agents.builtin import Builtin
from skillvigil.agents.driver.cli_agent import CliAgent, OneShotRequest
from skillvigil.agents.recorder import Recorder
from skillvigil.common.domain import Message
from skillvigil.common.errors import EnvironmentFault
from skillvigil.llm import Model, ProviderError, Reply, Request
from skillvigil.masking import Masker
from skillvigil.sandbox.bubblewrap import Bubblewrap
from skillvigil.sandbox.choose_sandbox import choose_sandbox
from skillvigil.sandbox.repo_snapshot import RepoSnapshot, SnapshotSource, scratch_folder
from skillvigil.sandbox.workspace import Workspace
from skillvigil.sandbox.workspace_paths import WorkspaceSpec
from skillvigil.settings import Settings

_NO_SKILLS = AgentTask(listed=(), loadable={}, intended=None, files=(), today="")


@asynccontextmanager
async def as_model(
    agent: Agent, environ: Mapping[str, str], mask: Masker, settings: Settings
) -> AsyncIterator[Model]:
    if isinstance(agent, Builtin):
        yield await agent.open_model()
        return
    assert isinstance(agent, CliAgent)
    with empty_snapshot(environ, mask, settings) as snapshot:
        yield _CliModel(agent, snapshot)


@contextmanager
def empty_snapshot(environ: Mapping[str, str], mask: Masker, settings: Settings) -> Iterator[RepoSnapshot]:
    # If bwrap is required but unavailable, each request then fails with a `ProviderError`.
    sandbox = Bubblewrap() if settings.sandbox == "bwrap" else choose_sandbox(settings.sandbox)
    with scratch_folder() as scratch:
        (empty := scratch / "nothing").mkdir()
        yield RepoSnapshot(scratch, SnapshotSource(empty), sandbox, environ, mask)


@dataclass(frozen=True, slots=True)
class _CliModel:
    """Runs each request as a new session in an empty workspace, with no tools and no trial files."""

    cli: CliAgent
    snapshot: RepoSnapshot

    async def complete(self, request: Request) -> Reply:
        try:
            if request.role == "health":
                await self.cli.check_health()
                return Reply()
            if request.tools:
                raise ProviderError(
                    f"{self.cli.spec.name} cannot stand in for a model with tools; "
                    "give the test skill a scripts/verify, or name a model as the judge"
                )
            return await self._ask(request)
        except (AgentError, EnvironmentFault) as error:
            kind = error.kind if isinstance(error, AgentError) else None
            raise ProviderError(str(error), transient=True, kind=kind) from None

    async def _ask(self, request: Request) -> Reply:
        question = OneShotRequest(request.role, "\n\n".join(_system_parts(request)), request.schema)
        recorder = Recorder(self.snapshot.mask, 0)
        async with (
            Workspace(self.snapshot, WorkspaceSpec()) as workspace,
            recorder.enforce_timeout(),
            self.cli.session(_NO_SKILLS, workspace, recorder, question) as say,
        ):
            await say("\n\n".join(_prompt_parts(request)))
        texts = [event.text for event in recorder.transcript(None).events if isinstance(event, Message)]
        return Reply(texts[-1] if texts else "", usage=recorder.usage)


def _system_parts(request: Request) -> Iterator[str]:
    yield from (message["content"] for message in request.messages if message["role"] == "system")
    yield "Answer from the message alone. Use no tool."
    if request.schema:
        yield f"Your whole reply is one JSON object of this schema: {json.dumps(request.schema)}"


def _prompt_parts(request: Request) -> Iterator[str]:
    for message in request.messages:
        if message["role"] == "user":
            yield message["content"]
        elif message["role"] == "assistant":
            yield f"You replied:\n{message['content']}"
