"""The `mcp` key of a case, which mocks the tools of MCP servers."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from skillvigil.parsing import StrictModel
from skillvigil.settings import McpName

if TYPE_CHECKING:
    from skillvigil.common.mcp_servers import McpSetup

_JsonType = Literal["string", "number", "integer", "boolean", "array", "object"]


class MockToolEntry(StrictModel):
    result: str | None = Field(None, description="The text that every call returns. Put JSON in quotes.")
    error: str | None = Field(None, description="The text of the error that every call returns instead.")
    description: str = Field("", description="What the agent is told that the tool does.")
    parameters: dict[str, _JsonType] = Field({}, description="The tool's arguments, from name to JSON type.")

    @model_validator(mode="after")
    def _needs_one_answer(self) -> Self:
        if (self.result is None) == (self.error is None):
            raise ValueError("needs either `result` or `error`; put a text in quotes if it holds a `#`")
        return self


def _require_a_tool(tools: dict[str, MockToolEntry]) -> dict[str, MockToolEntry]:
    if not tools:
        raise ValueError("mocks no tool")
    return tools


McpMocks = dict[McpName, Annotated[dict[str, MockToolEntry], AfterValidator(_require_a_tool)]]


def to_setup(
    mocks: Mapping[str, Mapping[str, MockToolEntry]], wanted: tuple[str, ...] = ()
) -> "McpSetup | None":
    """`wanted` names the servers that the case needs."""
    if not (mocks or wanted):
        return None
    from skillvigil.common.mcp_servers import McpSetup, MockTool

    def convert(entry: MockToolEntry) -> MockTool:
        output = entry.error or entry.result or ""
        return MockTool(output, entry.error is not None, entry.description, entry.parameters)

    tools = {server: {name: convert(entry) for name, entry in mocks[server].items()} for server in mocks}
    return McpSetup(tools, wanted)
