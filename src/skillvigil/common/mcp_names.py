"""The names of MCP servers and their tools."""

import re

TOOL_PREFIX = "mcp__"


def safe_name(name: str) -> str:
    """Providers and agent CLIs allow only these characters in the name of a tool or a server."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def full_tool_name(server: str, tool: str) -> str:
    return f"{TOOL_PREFIX}{server}__{safe_name(tool)}"


def servers_named_in(text: str) -> tuple[str, ...]:
    """Finds `issues` in `mcp__issues__create` and in `mcp__issues`."""
    return tuple(dict.fromkeys(re.findall(r"\bmcp__([\w-]+?)(?:__|\b(?!-))", text)))
