"""A trial's MCP tools. Every agent's calls pass through here, to be masked and recorded."""

import json
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from typing import Any

from skillvigil.agents.recorder import Recorder
from skillvigil.common.domain import ToolUse
from skillvigil.common.mcp_names import full_tool_name
from skillvigil.common.mcp_servers import MockTool
from skillvigil.common.text import cut_middle, replace_surrogates
from skillvigil.sandbox.output_capture import MAX_STORED_OUTPUT

Json = dict[str, Any]
# Takes the arguments, and returns the protocol's result of `tools/call`.
CallTool = Callable[[Json], Awaitable[Json]]

_MAX_NAME = 64  # of a function, at OpenAI


@dataclass(frozen=True, slots=True)
class McpTool:
    server: str
    name: str
    description: str
    input_schema: Json
    call: CallTool

    @property
    def full_name(self) -> str:
        return full_tool_name(self.server, self.name)

    @property
    def function_name(self) -> str:
        """The full name, shortened if a provider would reject it."""
        name = self.full_name
        suffix = f"_{sha256(name.encode()).hexdigest()[:6]}"
        return name if len(name) <= _MAX_NAME else name[: _MAX_NAME - len(suffix)] + suffix


@dataclass(frozen=True, slots=True)
class ServerFailure:
    reason: str  # continues "the MCP server NAME ..."
    output: str = ""  # what a local server wrote to stderr, masked
    exit_code: int | None = None
    is_doubtful: bool = False  # a slow machine or a limit of ours could explain it


@dataclass(slots=True)
class Toolbox:
    """An agent's session opens before the servers start, so only `servers` is known until its first turn."""

    recorder: Recorder
    servers: list[str]
    tools: list[McpTool] = field(default_factory=list)
    instructions: dict[str, str] = field(default_factory=dict)  # by server; empty if it gives none

    def add_server(self, server: str, tools: list[McpTool], instructions: str = "") -> None:
        mask = self.recorder.mask
        self.instructions[server] = mask(instructions)
        for tool in {tool.full_name: tool for tool in tools}.values():
            schema = {"type": "object", "properties": {}, **mask.mask_json(tool.input_schema)}
            self.tools.append(McpTool(server, tool.name, mask(tool.description), schema, tool.call))

    def add_mocks(self, server: str, mocks: Mapping[str, MockTool]) -> None:
        tools = [
            McpTool(server, name, mock.description or name, mock.input_schema, partial(_answer, mock))
            for name, mock in mocks.items()
        ]
        self.add_server(server, tools)

    def find(self, function_name: str) -> McpTool | None:
        return next(
            (tool for tool in self.tools if function_name in (tool.function_name, tool.full_name)), None
        )

    def has_tool(self, name: str) -> bool:
        """Each agent CLI joins the names of a server and a tool in its own way, and shortens a long one."""
        start, _, end = map(_letters, name.partition("..."))
        names = (prefix + _letters(tool.server + tool.name) for tool in self.tools for prefix in ("", "mcp"))
        return any(n.startswith(start) and n.endswith(end) if "..." in name else n == start for n in names)

    async def call_for_text(self, tool: McpTool, arguments: Json) -> str:
        result = await self.call(tool, arguments)
        text = result_text(result) or "[no output]"
        return f"Error: {text}" if result.get("isError") else text

    async def call(self, tool: McpTool, arguments: Json) -> Json:
        """Returns the masked result."""
        mask, result = self.recorder.mask, text_result("", is_error=True)
        at, started = time.time(), time.monotonic()
        try:
            result = await tool.call(arguments)
        finally:  # a call that timed out is evidence too
            text, seconds = result_text(result), round(time.monotonic() - started, 3)
            fits = cut_middle(text, MAX_STORED_OUTPUT) is text
            output = replace_surrogates(text) if fits else cut_middle(mask(text), MAX_STORED_OUTPUT)
            failed = bool(result.get("isError"))
            self.recorder.add(ToolUse(tool.full_name, arguments, output, failed, duration_sec=seconds, at=at))
        return dict(mask.mask_json(result))


def text_result(text: str, *, is_error: bool) -> Json:
    return {"content": [{"type": "text", "text": text}], "isError": is_error}


def result_text(result: Json) -> str:
    parts = [_part_text(part) for part in result.get("content", ())]
    structured = result.get("structuredContent")
    return "\n".join(parts) or ("" if structured is None else json.dumps(structured, ensure_ascii=False))


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name))


def _part_text(part: Json) -> str:
    content = part.get("resource", part)
    if "text" in content:
        return str(content["text"])
    return f"[{part['type']} {content.get('uri') or content.get('mimeType')}]"


async def _answer(mock: MockTool, _arguments: Json) -> Json:
    return text_result(mock.output, is_error=mock.is_error)
