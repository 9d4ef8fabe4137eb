"""Runs a case's MCP servers during one trial, and records which of them started and which failed."""

import asyncio
import os
from contextlib import AsyncExitStack
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Self

from skillvigil.agents.mcp.toolbox import ServerFailure, Toolbox
from skillvigil.agents.recorder import Recorder
from skillvigil.common.domain import Notice
from skillvigil.common.errors import ServerBlame, ServerUnavailable
from skillvigil.common.mcp_names import full_tool_name
from skillvigil.common.mcp_servers import (
    PLUGIN_DATA_VARIABLES,
    PLUGIN_ROOT_VARIABLES,
    McpServer,
    McpSetup,
    expand,
    host_of,
    needed_variables,
)
from skillvigil.common.text import one_line
from skillvigil.sandbox.workspace import Workspace
from skillvigil.skills.plugin_servers import named_paths
from skillvigil.trial.mcp_blame import blame_for

if TYPE_CHECKING:
    from skillvigil.agents.mcp.client import Connection

START_TIMEOUT = 60
_NO_EXTRA = "needs the `mcp` extra: in a clone of skillvigil, run `pipx install --force '.[documents,mcp]'`"


class McpSession:
    """Raises `ServerUnavailable` if a required server does not start, or the skill is to blame for one."""

    def __init__(self, setup: McpSetup, workspace: Workspace, recorder: Recorder, *, for_a_cli: bool) -> None:
        self.toolbox = Toolbox(recorder, setup.names)
        self._setup = setup
        self._workspace = workspace
        self._recorder = recorder
        self._needs_sdk = for_a_cli or bool(setup.servers)
        self._for_a_cli = for_a_cli
        self._servers = setup.servers
        self._running: list[tuple[McpServer, Connection]] = []
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        if self._needs_sdk and find_spec("mcp"):
            # It takes a second, during which other trials keep running.
            await asyncio.to_thread(import_module, "skillvigil.agents.mcp.client")
        elif self._needs_sdk:
            if self._setup.mocks and self._for_a_cli:
                raise ServerUnavailable("environment", f"mocking tools for an agent CLI {_NO_EXTRA}")
            for server in self._servers:
                self._record_failure(server, "environment", ServerFailure(_NO_EXTRA))
            self._servers, self.toolbox.servers = (), [*self._setup.mocks]
        return self

    async def __aexit__(self, error: object, *_: object) -> None:
        async with self._stack:
            for server, connection in [] if error else self._running:
                if failure := connection.failure or self._find_stall(server):
                    self._record_failure(replace(server, is_required=False), None, failure)

    async def start(self) -> None:
        """Call it after the agent's files are written, so that no server can redirect one by a symlink."""
        for name, mocks in self._setup.mocks.items():
            self.toolbox.add_mocks(name, mocks)
            self._record_start(name)
        ready = [(server, await self._prepare(server)) for server in self._servers]
        starting = [(server, connection) for server, connection in ready if connection]
        await asyncio.gather(*(connection.open(START_TIMEOUT) for _, connection in starting))
        for server, connection in starting:
            if server.url and (log := self._workspace.script_log) and log.hosts:
                log.hosts.add_remote_server(host_of(connection.server.url), connection.had_no_answer)
            if connection.failure:
                self._record_failure(server, None, connection.failure)
            else:
                self.toolbox.add_server(server.name, connection.tools, connection.instructions)
                self._running.append((server, connection))
                self._record_start(server.name)

    async def _prepare(self, server: McpServer) -> "Connection | None":
        from skillvigil.agents.mcp.client import Connection

        sandbox = workspace = self._workspace
        if server.argv:
            # In the trial's own processes, the agent could read the server's variables in /proc.
            sandbox = await self._stack.enter_async_context(workspace.side_sandbox())
        values = _placeholder_values(server, workspace)
        for name in (name for name in needed_variables(*server.texts) if name not in values):
            remedy = f"grant it under `mcp.{server.name}.env` in skillvigil.yml"
            self._record_failure(server, "environment", ServerFailure(f"needs {name}; {remedy}"))
            return None
        connection = Connection(_fill_in(server, values, workspace), sandbox)
        self._stack.push_async_callback(connection.close)
        return connection

    def _find_stall(self, server: McpServer) -> ServerFailure | None:
        transcript, prefix = self._recorder.unmasked(None), full_tool_name(server.name, "")
        waited = sum(tool.duration_sec for tool in transcript.tools if tool.tool.startswith(prefix))
        is_slow = transcript.timed_out and waited > transcript.duration_sec / 2
        return ServerFailure("used up the time limit", is_doubtful=True) if is_slow else None

    def _record_start(self, name: str) -> None:
        tools = [tool.full_name for tool in self.toolbox.tools if tool.server == name]
        data = {"server": name, "mocked": name in self._setup.mocks, "tools": tools}
        self._recorder.add(Notice("mcp_server", data))

    def _record_failure(self, server: McpServer, blame: ServerBlame | None, failure: ServerFailure) -> None:
        # A baseline has no plugin, and its server's files may have been removed with the skills.
        blame = blame or (blame_for(server, failure) if self._workspace.plugin else "environment")
        reason = one_line(self._recorder.mask(f"the MCP server {server.name} {failure.reason}"), 500)
        data = {"server": server.name, "blame": blame, "reason": reason, "output": failure.output}
        self._recorder.add(Notice("mcp_failure", data | {"file": _shared_file(server, self._workspace)}))
        is_stall = self._recorder.unmasked(None).timed_out
        if server.is_required or blame == "skill" or is_stall:
            raise ServerUnavailable(blame, reason)


def _shared_file(server: McpServer, workspace: Workspace) -> str:
    """The server's program, if it lies outside the skill, so that the plugin's skills share one issue."""
    if not (server.plugin and (path := next(named_paths(server), None))):
        return ""
    file, skill = Path(os.path.normpath(server.plugin / path)), workspace.spec.skill
    root = workspace.snapshot.source.root
    is_shared = file.is_relative_to(root) and not (skill and file.is_relative_to(skill))
    return file.relative_to(root).as_posix() if is_shared else ""


def _path_variables(server: McpServer, workspace: Workspace) -> dict[str, str]:
    paths = {"CLAUDE_PROJECT_DIR": str(workspace.cwd)}
    if server.plugin:
        paths |= dict.fromkeys(PLUGIN_ROOT_VARIABLES, str(workspace.sandbox_path(server.plugin)))
        paths |= dict.fromkeys(PLUGIN_DATA_VARIABLES, str(workspace.plugin_data(server.plugin)))
    return paths


def _placeholder_values(server: McpServer, workspace: Workspace) -> dict[str, str]:
    environ = workspace.snapshot.environ
    values = {"PWD": str(workspace.cwd), **workspace.environment(), **_path_variables(server, workspace)}
    values |= {name: environ[name] for name in server.secret_names if name in environ}
    return values | {name: expand(text, values) for name, text in server.granted_env.items()}


def _fill_in(server: McpServer, values: dict[str, str], workspace: Workspace) -> McpServer:
    return replace(
        server,
        argv=tuple(expand(word, values) for word in server.argv),
        cwd=expand(server.cwd, values) or str(workspace.project_dir),
        url=expand(server.url, values).strip(),
        headers={name: expand(text, values).strip() for name, text in server.headers.items()},
        env={
            "NPM_CONFIG_LOGS_MAX": "0",  # npm would log the arguments to the HOME that the agent shares
            **_path_variables(server, workspace),
            **{name: expand(text, values) for name, text in server.env.items()},
            **{name: values[name] for name in server.granted_env},
        },
    )
