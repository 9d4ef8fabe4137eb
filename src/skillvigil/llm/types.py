"""Model requests, replies and errors, independent of the API that carries them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from skillvigil.common.domain import Blame, Fault, Usage
from skillvigil.common.errors import ErrorKind, Exit, SkillvigilError

# A user's `content` is a string, or a list of `text` and `image_url` parts.
ChatMessage = dict[str, Any]
# The key of an assistant's message that holds what the Responses API returned.
OUTPUT_ITEMS = "output_items"
# How a reply is held to a schema: by the schema itself, by JSON mode, or only by the prompt.
JsonMode = Literal["schema", "json", "text"]


class ProviderError(SkillvigilError):
    """A request got no usable reply. If `fatal`, no later request will either."""

    exit_code = Exit.UNTESTED

    def __init__(
        self,
        reason: str,
        *,
        fatal: bool = False,
        transient: bool = False,
        status: int | None = None,
        retry_after: float | None = None,
        kind: ErrorKind | None = None,
    ) -> None:
        super().__init__(reason)
        self.fatal = fatal
        self.transient = transient
        self.status = status
        self.retry_after = retry_after
        self.kind = kind

    def as_fault(self, blame: Blame) -> Fault:
        """One rejected request, such as one that is too long, does not mean that the provider is down."""
        is_provider = self.transient or self.fatal or self.kind == "bad-key"
        return Fault(blame, str(self), provider=is_provider, fatal=self.fatal)


class FailedReply(Exception):
    """A reply with status 200 that reports an error. Its text is the provider's, and not yet masked."""

    def __init__(self, error: object) -> None:
        message = error.get("message") if isinstance(error, dict) else None
        super().__init__(str(message or error or "it gave no reason"))
        code = error.get("code") if isinstance(error, dict) else None
        self.server_status = code if isinstance(code, int) and code in range(500, 600) else None


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Mapping[str, Any]


@dataclass(frozen=True)
class LooseTool(Tool):
    """A tool with another program's schema. The Responses API would otherwise require all its arguments."""

    strict: bool = False


@dataclass(frozen=True, slots=True)
class Request:
    role: str  # sent as X-Skillvigil-Role
    messages: Sequence[ChatMessage]  # in the shape of Chat Completions, whichever API carries them
    tools: Sequence[Tool] = ()
    schema: Mapping[str, Any] | None = None  # constrains the reply's text
    extra: Mapping[str, Any] = field(default_factory=dict)  # further fields of the request's body
    json_mode: JsonMode = "schema"
    min_input_tokens: int = 0  # how many the provider counted in the start of this conversation, if known


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # JSON, as the model wrote it


@dataclass(frozen=True, slots=True)
class Reply:
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    usage: Usage = field(default_factory=Usage)
    cut_short: bool = False  # the output limit or a content filter ended it
    message: ChatMessage | None = None  # as the provider sent it
    json_mode: JsonMode = "schema"  # the one that the provider accepted, if the request had a schema

    def as_message(self) -> ChatMessage:
        """Leaves nothing out, since providers want their reasoning and signatures back."""
        if self.message:
            return self.message
        message: ChatMessage = {"role": "assistant", "content": self.text or (None if self.calls else "")}
        if self.calls:
            message["tool_calls"] = [
                {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
                for c in self.calls
            ]
        return message


class Model(Protocol):
    async def complete(self, request: Request) -> Reply:
        """Returns the model's reply, or raises `ProviderError`."""
