"""Reads the MCP servers that a plugin defines."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from skillvigil.common.errors import InputError
from skillvigil.common.mcp_names import safe_name
from skillvigil.common.mcp_servers import McpServer
from skillvigil.parsing import LenientModel, StringList, error_at, validate
from skillvigil.shell.parser import parse_commands
from skillvigil.skills.plugin_parts import (
    Definition,
    find_definitions,
    path_in_plugin,
    read_manifests,
)

_OPTION = re.compile(r"\$\{user_config\.(\w+)\}")


def _as_text(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else "" if value is None else value


_Texts = dict[str, Annotated[str, BeforeValidator(_as_text)]]


class _Entry(LenientModel):
    type: str = ""
    command: str = ""
    args: StringList = ()
    cwd: str = ""
    env: _Texts = Field({})
    url: str = ""
    headers: _Texts = Field({})
    bearer_token_env_var: str = ""  # Codex's way to name a token
    disabled: bool = False

    @model_validator(mode="after")
    def _needs_an_address(self) -> Self:
        if not self.model_fields_set & {"command", "url"}:
            raise ValueError("needs a `command` or a `url`")
        return self


@dataclass(frozen=True, slots=True)
class PluginServers:
    plugin_name: str
    servers: dict[str, McpServer] = field(default_factory=dict)
    definitions: dict[str, Definition] = field(default_factory=dict)
    errors: list[InputError] = field(default_factory=list)

    @property
    def aliases(self) -> dict[str, str]:
        """Maps Claude Code's name for each server to its own."""
        return {f"plugin_{self.plugin_name}_{name}": name for name in self.servers}


def read_plugin_servers(plugin: Path, root: Path) -> PluginServers | None:
    """Returns None if it defines none. The first definition of a name wins."""
    if not (definitions := list(find_definitions(plugin, root, "mcpServers"))):
        return None
    manifest: dict[str, object] = next((manifest.value for manifest in read_manifests(plugin, root)), {})
    read = PluginServers(safe_name(str(manifest.get("name") or plugin.name)))
    for found in definitions:
        if isinstance(found, InputError):
            read.errors.append(found)
        elif not isinstance(found.value, dict):
            read.errors.append(error_at(found.file, found.place, "should map each server's name to a server"))
        else:
            _add_servers(read, found, plugin, manifest.get("userConfig"))
    return read


def named_paths(server: McpServer) -> Iterator[str]:
    """Yields the paths in its plugin that a local server is started with, from the plugin's root."""
    folder = path_in_plugin(server.cwd)
    words = [*server.argv, *(word for command in parse_commands(_script(server)) for word in command)]
    for word in words:
        if (path := path_in_plugin(word)) is not None:
            yield path
        elif folder and re.fullmatch(r"\./.+|\w[\w./-]*\.(?:py|[cm]?[jt]s|sh|rb)", word):
            yield os.path.normpath(f"{folder}/{word}")
    yield from filter(None, [folder])


def _script(server: McpServer) -> str:
    match server.argv:
        case [shell, "-c" | "-lc", script, *_] if shell.endswith("sh"):
            return script
    return ""


def _add_servers(read: PluginServers, found: Definition, plugin: Path, options: object) -> None:
    for written, value in found.value.items():
        name, place = safe_name(written), (*found.place, written)
        if name in read.servers or not isinstance(value, dict):  # such as `$schema` or a comment
            continue
        try:
            entry = validate(_Entry, value, found.file, place)
        except InputError as error:
            read.errors.append(error)
            continue
        if (entry.command or entry.url) and not entry.disabled:  # a template may leave its `url` empty
            read.servers[name] = _to_server(name, entry, plugin, options if isinstance(options, dict) else {})
            read.definitions[name] = Definition(value, found.file, place)


def _to_server(name: str, entry: _Entry, plugin: Path, options: Mapping[str, object]) -> McpServer:
    fill = partial(_OPTION.sub, partial(_option_placeholder, options))
    if not entry.command:
        token = entry.bearer_token_env_var
        headers = {"Authorization": f"Bearer ${{{token}}}"} if token else {}
        headers |= {header: fill(value) for header, value in entry.headers.items()}
        uses_sse = entry.type.lower() == "sse"
        return McpServer(name, url=fill(entry.url), uses_sse=uses_sse, headers=headers, plugin=plugin)
    is_relative = entry.cwd and not entry.cwd.startswith(("/", "$", "~"))
    cwd = f"${{CLAUDE_PLUGIN_ROOT}}/{entry.cwd}" if is_relative else entry.cwd
    argv = tuple(map(fill, (entry.command, *entry.args)))
    env = {key: fill(value) for key, value in entry.env.items()}
    paths = [*named_paths(McpServer(name, argv, cwd))]
    # A package runner fetches its server, whatever files of the plugin it passes to it.
    is_shipped = bool(paths) and Path(entry.command).name not in ("npx", "bunx", "uvx", "pipx", "docker")
    return McpServer(name, argv, cwd, env=env, plugin=plugin, is_shipped=is_shipped)


def _option_placeholder(options: Mapping[str, object], found: re.Match[str]) -> str:
    """Claude Code asks the user for an option, and passes it to programs under this name."""
    option = options.get(found[1])
    variable = f"CLAUDE_PLUGIN_OPTION_{found[1].upper()}"
    if isinstance(option, dict) and ("default" in option or not option.get("required")):
        return f"${{{variable}:-{_as_text(option.get('default', ''))}}}"
    return f"${{{variable}}}"
