"""The interface that every agent implements, and the inputs that it receives."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Protocol

from skillvigil.agents.headers import Headers
from skillvigil.agents.recorder import Recorder
from skillvigil.agents.relay.upstream import Upstream
from skillvigil.common.domain import Skill
from skillvigil.common.errors import ErrorKind, Exit, SkillvigilError
from skillvigil.llm import OPENAI_URL, Model, ProviderError
from skillvigil.sandbox.workspace import Workspace
from skillvigil.settings import DEFAULT_MODEL

if TYPE_CHECKING:
    from skillvigil.agents.mcp.toolbox import Toolbox

MAX_TOOL_CALLS = 200

# Sends one user message, and returns when the agent's turn is over.
SendMessage = Callable[[str], Awaitable[None]]


class AgentError(SkillvigilError):
    exit_code = Exit.UNTESTED

    def __init__(self, reason: str, kind: ErrorKind | None = None) -> None:
        super().__init__(reason)
        self.kind = kind


@dataclass(frozen=True, slots=True)
class AgentSpec:
    name: str
    type: str
    model: str
    base_url: str | None
    key_env: str
    command: str = ""  # only for `type: command`
    provider: str = "openai"  # codex's `model_provider`
    api: str = "auto"  # for a CLI that supports both Responses and Chat Completions
    headers: Headers = field(default=(), repr=False)


@dataclass(frozen=True, slots=True)
class AgentTask:
    """What an agent may know about a case besides the prompt. It never includes the criteria."""

    listed: Sequence[Skill]  # shown by name and description
    loadable: Mapping[str, Skill]  # by name
    intended: Skill | None  # None when choosing the skill is part of the test
    files: Sequence[str]
    today: str
    role: str = "agent"  # for `X-Skillvigil-Role`
    instructions: str = ""  # replaces the default system prompt, for work that uses no skill
    mcp: "Toolbox | None" = None
    # The names in `listed` that an agent should leave out of its prompt, if it can still load them.
    unmentioned: frozenset[str] = frozenset()


def describe_limits(limit: float) -> str:
    """Returns the prompt text about time and installs. `limit` is in seconds; 0 means no timeout."""
    time = f"You have {limit:g} seconds in all. " if limit else ""
    return f"{time}You may install packages into your HOME with pip or npm, but not use sudo, apt or docker."


class Providers(Protocol):
    environ: Mapping[str, str]

    async def connect(self, name: str, base_url: str | None, key_env: str, headers: Headers) -> Model:
        """Opens a model. `key_env` is the variable that holds its API key."""

    def upstream(self, base_url: str, key_env: str, headers: Headers) -> Upstream:
        """Returns the relay's connection to the provider, for a program that makes its own requests."""


class Agent(Protocol):
    async def check_health(self) -> None:
        """Raises `AgentError` or `ProviderError` if no trial could work."""

    def session(
        self, task: AgentTask, workspace: Workspace, recorder: Recorder
    ) -> AbstractAsyncContextManager[SendMessage]:
        """Opens a conversation. If it is cancelled, the events recorded so far are kept."""


class AgentType(Agent):
    aliases: ClassVar[Sequence[str]] = ()
    # Variables that may hold the API key, instead of OPENAI_API_KEY. The first that is set is used.
    key_variables: ClassVar[Sequence[str]] = ()
    default_model: ClassVar[str] = DEFAULT_MODEL
    default_url: ClassVar[str] = OPENAI_URL
    url_variable: ClassVar[str] = ""  # this agent's equivalent of OPENAI_BASE_URL
    takes_openai_url: ClassVar[bool] = True
    own_prompt_tokens: ClassVar[int] = 0  # roughly what a CLI adds to each request, for estimates

    def __init__(self, spec: AgentSpec, providers: Providers) -> None:
        self.spec = spec
        self._providers = providers

    @classmethod
    def default_model_at(cls, base_url: str | None) -> str:
        return cls.default_model

    @classmethod
    def apply_defaults(cls, spec: AgentSpec, environ: Mapping[str, str]) -> AgentSpec:
        """Fills in type-specific defaults. `key_env` is still empty unless the settings name it."""
        return spec

    def _require_key(self) -> None:
        if not self.spec.base_url and not self._providers.environ.get(self.spec.key_env, "").strip():
            message = f"{self.spec.key_env} is not set, and {self.spec.name} needs a key"
            raise ProviderError(message, fatal=True, kind="missing-key")
