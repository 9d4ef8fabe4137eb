"""What an agent is given, and what it must offer."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from skillvigil.agents.recorder import Recorder
from skillvigil.agents.relay.upstream import Upstream
from skillvigil.domain import Skill
from skillvigil.errors import Exit, SkillvigilError
from skillvigil.llm import Model
from skillvigil.sandbox.workspace import Workspace

MAX_TOOL_CALLS = 200

# Takes one message of the user's, and returns when the agent's turn is over.
Say = Callable[[str], Awaitable[None]]


class AgentError(SkillvigilError):
    """The agent could not start, or broke down."""

    exit_code = Exit.UNTESTED


@dataclass(frozen=True, slots=True)
class AgentSpec:
    name: str
    type: str
    model: str
    base_url: str | None
    key_env: str
    command: str = ""  # of a user's own agent
    provider: str = "openai"  # codex's `model_provider`


@dataclass(frozen=True, slots=True)
class Task:
    """All that an agent may know of a case, beside its prompt. The criteria are not in it."""

    listed: Sequence[Skill]  # shown by name and description
    loadable: Mapping[str, Skill]  # by name
    intended: Skill | None  # None when choosing the skill is part of the test
    files: Sequence[str]
    today: str
    role: str = "agent"  # for `X-Skillvigil-Role`


class Providers(Protocol):
    """An agent's way to its model."""

    environ: Mapping[str, str]

    async def connect(self, name: str, base_url: str | None, key_env: str) -> Model:
        """Opens a model by its name, its base URL and the variable that holds its key."""

    def upstream(self, base_url: str, key_env: str) -> Upstream:
        """For a program that makes its own requests."""


class Agent(Protocol):
    async def check_health(self) -> None:
        """Raises `AgentError` or `ProviderError` if no trial could work."""

    def session(
        self, task: Task, workspace: Workspace, recorder: Recorder
    ) -> AbstractAsyncContextManager[Say]:
        """One conversation. It may be cancelled at any point; what it recorded by then is kept."""
