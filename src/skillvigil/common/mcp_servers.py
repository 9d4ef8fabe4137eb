"""The MCP servers and mocked tools of a case, as planning passes them to a trial. They hold no secret."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from skillvigil.common.mcp_names import full_tool_name

PLUGIN_ROOT_VARIABLES = ("CLAUDE_PLUGIN_ROOT", "CURSOR_PLUGIN_ROOT", "CODEX_PLUGIN_ROOT", "PLUGIN_ROOT")
PLUGIN_DATA_VARIABLES = ("CLAUDE_PLUGIN_DATA", "PLUGIN_DATA")
# Every trial has a value for these, so they need no grant.
TRIAL_VARIABLES = frozenset(
    ("HOME", "PATH", "TMPDIR", "USER", "WORKSPACE", "SKILL_DIR", "CLAUDE_PROJECT_DIR", "PWD")
).union(PLUGIN_ROOT_VARIABLES, PLUGIN_DATA_VARIABLES)
PLACEHOLDER = re.compile(r"\$\{([A-Za-z_]\w*)(?::-([^{}]*))?\}", re.ASCII)


@dataclass(frozen=True, slots=True)
class McpServer:
    """A real server. Its texts may hold `${NAME}` and `${NAME:-default}`."""

    name: str
    argv: tuple[str, ...] = ()
    cwd: str = ""
    url: str = ""
    uses_sse: bool = False  # the transport that streamable HTTP replaced
    headers: Mapping[str, str] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)  # from its plugin
    granted_env: Mapping[str, str] = field(default_factory=dict)  # from the settings
    secret_names: tuple[str, ...] = ()  # the runner's variables that the settings grant it
    plugin: Path | None = None  # the plugin that defines it
    is_shipped: bool = False  # its code is in that plugin
    is_required: bool = True  # otherwise the skill only mentions it, and is tried without it if need be

    @property
    def texts(self) -> tuple[str, ...]:
        values = (*self.headers.values(), *self.env.values(), *self.granted_env.values())
        return (*self.argv, self.cwd, self.url, *values)


@dataclass(frozen=True, slots=True)
class MockTool:
    output: str
    is_error: bool = False
    description: str = ""
    parameters: Mapping[str, str] = field(default_factory=dict)  # JSON types, by name

    @property
    def input_schema(self) -> dict[str, Any]:
        properties = {
            name: {"type": kind, **({"items": {}} if kind == "array" else {})}
            for name, kind in self.parameters.items()
        }
        return {"type": "object", "properties": properties, "additionalProperties": True}


@dataclass(frozen=True, slots=True)
class McpSetup:
    """A case file gives `mocks` and `wanted`. Planning adds the rest."""

    mocks: Mapping[str, Mapping[str, MockTool]] = field(default_factory=dict)  # by server, then by tool
    wanted: tuple[str, ...] = ()  # the servers that the case declares
    servers: tuple[McpServer, ...] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)  # Claude Code's names for a plugin's servers
    missing: str | None = None  # why a server that is needed is not among them
    problem: str | None = None  # why a server's definition cannot be used

    @property
    def names(self) -> list[str]:
        return [*self.mocks, *(server.name for server in self.servers)]

    @property
    def has_secret(self) -> bool:
        return any(server.secret_names for server in self.servers)

    def resolve_tool(self, name: str) -> str | None:
        """Returns the name that calls of this tool are recorded by, or None if no server here can have it."""
        for alias, server in {**self.aliases, **{server: server for server in self.names}}.items():
            if server in self.names and name.startswith(prefix := full_tool_name(alias, "")):
                return full_tool_name(server, name.removeprefix(prefix))
        return None


def expand(text: str, values: Mapping[str, str]) -> str:
    return PLACEHOLDER.sub(lambda found: values.get(found[1]) or found[2] or "", text)


def host_of(url: str) -> str:
    """With its port. Empty if this is no web address."""
    try:
        parts = urlsplit(url.strip())
        port = parts.port or {"http": 80, "https": 443}[parts.scheme]
    except (ValueError, KeyError):
        return ""
    name = parts.hostname or ""
    return name and (f"[{name}]:{port}" if ":" in name else f"{name}:{port}")


def needed_variables(*texts: str) -> list[str]:
    """The names in placeholders that have no default."""
    found = (match for text in texts for match in PLACEHOLDER.finditer(text))
    return list(dict.fromkeys(match[1] for match in found if match[2] is None))
