"""What an agent is given, and what it must offer."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import ClassVar, Protocol

from skillvigil.agents.recorder import Recorder
from skillvigil.agents.relay.upstream import Upstream
from skillvigil.domain import Skill
from skillvigil.errors import Exit, SkillvigilError
from skillvigil.llm import OPENAI_URL, Model, ProviderError
from skillvigil.sandbox.workspace import Workspace
from skillvigil.settings import DEFAULT_MODEL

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
    api: str = "auto"  # for a CLI that speaks both of OpenAI's APIs


@dataclass(frozen=True, slots=True)
class Task:
    """All that an agent may know of a case, beside its prompt. The criteria are not in it."""

    listed: Sequence[Skill]  # shown by name and description
    loadable: Mapping[str, Skill]  # by name
    intended: Skill | None  # None when choosing the skill is part of the test
    files: Sequence[str]
    today: str
    role: str = "agent"  # for `X-Skillvigil-Role`
    instructions: str = ""  # in place of ours, for work that uses no skill


def conditions(limit: float) -> str:
    """What every agent is told of the machine. `limit` is in seconds, and 0 for none."""
    time = f"You have {limit:g} seconds in all. " if limit else ""
    return f"{time}You may install packages into your HOME with pip or npm, but not use sudo, apt or docker."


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


class AgentType(Agent):
    """A kind of agent, and what it takes where the settings are silent."""

    aliases: ClassVar[Sequence[str]] = ()
    # Those that may hold its key, in place of OPENAI_API_KEY. The first that is set is used.
    key_variables: ClassVar[Sequence[str]] = ()
    default_model: ClassVar[str] = DEFAULT_MODEL
    default_url: ClassVar[str] = OPENAI_URL
    url_variable: ClassVar[str] = ""  # its own counterpart of OPENAI_BASE_URL
    takes_openai_url: ClassVar[bool] = True

    def __init__(self, spec: AgentSpec, providers: Providers) -> None:
        self.spec = spec
        self._providers = providers

    @classmethod
    def completed(cls, spec: AgentSpec, environ: Mapping[str, str]) -> AgentSpec:
        """What only this kind knows. `key_env` is still empty unless the settings name it."""
        return spec

    def _require_key(self) -> None:
        """An endpoint of the user's own may need none."""
        if not self.spec.base_url and not self._providers.environ.get(self.spec.key_env, "").strip():
            raise ProviderError(
                f"{self.spec.key_env} is not set, and {self.spec.name} needs a key", fatal=True
            )
