"""Chooses a case's MCP servers, from the settings, its plugin and its mocks, and says what they lack."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from skillvigil.common.domain import Case, Outcome, Skill
from skillvigil.common.hosts import is_allowed, split_port
from skillvigil.common.mcp_names import safe_name, servers_named_in
from skillvigil.common.mcp_servers import (
    PLACEHOLDER,
    TRIAL_VARIABLES,
    McpServer,
    McpSetup,
    expand,
    host_of,
    needed_variables,
)
from skillvigil.common.text import word_key
from skillvigil.masking.credentials import is_secret_name
from skillvigil.planning.eligibility import Machine
from skillvigil.settings import McpSettings, SkillSettings
from skillvigil.skills.plugin_servers import PluginServers, named_paths
from skillvigil.trial.decide_verdict import skipped, untested

_NO_PLUGIN = PluginServers("")


def attach_servers(
    case: Case, skills: Sequence[Skill], settings: SkillSettings, plugin: PluginServers | None
) -> Case:
    """`skills` are the skills under test: the case's own, or all those of its plugin."""
    declared = [name for skill in skills for name in skill.needs.mcp_servers] if len(skills) == 1 else []
    plugin, own = plugin or _NO_PLUGIN, case.mcp or McpSetup()
    declared += own.wanted
    asked = f"{case.prompt} {[check.options for check in case.checks]}"
    text = "\n".join([asked, *(f"{skill.description}\n{skill.body}" for skill in skills)])
    needed = {_key(name, plugin) for name in declared}
    in_checks = {_key(name, plugin) for name in servers_named_in(asked)}
    servers, missing, unused = [], [], {_key(name, plugin) for name in own.mocks}
    undefined = []
    for name in dict.fromkeys([*settings.mcp, *plugin.servers]):
        entry, server, key = settings.mcp.get(name), plugin.servers.get(name), _key(name, plugin)
        if key in unused or (entry and not entry.enabled):
            continue
        if entry and (entry.command or entry.url):
            servers.append(_with_settings(_from_settings(name, entry), entry, settings))
        elif not server:
            undefined.append(
                f"`mcp.{name}` in the settings has no `command` or `url`, and is no plugin's server"
            )
        elif entry:
            servers.append(_with_settings(server, entry, settings))
        elif key in needed | in_checks and server.url:
            missing.append(
                f"needs its plugin's remote MCP server {name}; allow it under `mcp` in skillvigil.yml"
            )
        elif key in needed | in_checks:
            servers.append(server)
        elif not server.url and _mentions(text, name):
            servers.append(replace(server, is_required=False))
    present = unused | {_key(server.name, plugin) for server in servers}
    if absent := [name for name in declared if _key(name, plugin) not in present]:
        remedy = "define it under `mcp` in skillvigil.yml, or mock it in the case"
        missing.append(f"needs the MCP server {', '.join(absent)}; {remedy}")
    may_be_unread = absent or in_checks - present or (not present and re.search(r"\bMCP\b|mcp__", text))
    is_unread = plugin.errors and (may_be_unread or undefined)
    problem = str(plugin.errors[0]) if is_unread else next(iter(undefined), None)
    if not (present or missing or problem):
        return case
    reason = next(iter(missing), None)
    setup = replace(own, servers=tuple(servers), aliases=plugin.aliases, missing=reason, problem=problem)
    return replace(case, mcp=setup)


def reason_not_to_run(case: Case, machine: Machine, given: Mapping[str, str]) -> Outcome | None:
    """`given` holds the variables that the skill itself gets."""
    if not (setup := case.mcp):
        return None
    if setup.problem:
        return untested("case", setup.problem)
    lacks = (_find_missing_variable(s, machine, given) for s in setup.servers if s.is_required)
    remote = [server for server in setup.servers if server.url]
    if remote and not case.network.reaches_hosts:
        reason = f"needs the remote MCP server {remote[0].name}, and its network is closed; mock the server"
        return skipped("requirement", reason)
    if lack := setup.missing or next(filter(None, lacks), None):
        return skipped("requirement", lack)
    for server in remote if case.network.allow else ():
        values = {**given, **{name: machine.environ.get(name, "") for name in server.secret_names}}
        values |= {name: expand(text, values) for name, text in server.granted_env.items()}
        name, port = split_port(host_of(expand(server.url, values)))
        if not is_allowed(case.network.allow or (), [name], port):
            return untested("case", f"`network.allow` does not list the host of the MCP server {server.name}")
    return None


def secret_values(server: McpServer, environ: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yields (name, value) for the variables that it is granted, and for a key typed into the settings."""
    granted = {name: environ[name] for name in server.secret_names if environ.get(name)}
    yield from granted.items()
    for name, text in (*server.headers.items(), *server.granted_env.items()):
        if is_secret_name(name) and all(found[1] in granted for found in PLACEHOLDER.finditer(text)):
            yield name, re.sub(r"(?i)^(?:bearer|basic|token) +", "", expand(text, granted))


def server_files(settings: SkillSettings, plugin: PluginServers | None, top: Path) -> set[Path]:
    """The files that define a skill's servers or start them. `top` is where the settings' servers start."""
    words = (word for entry in settings.mcp.values() for word in (entry.command, *entry.args) if word)
    files = {top / word for word in words if os.path.isfile(top / word)}  # noqa: PTH113 - never raises
    for name, server in plugin.servers.items() if plugin else ():
        assert plugin and server.plugin
        files |= {
            plugin.definitions[name].file,
            *(server.plugin / p for p in named_paths(server) if p != "."),
        }
    return {Path(os.path.normpath(file)) for file in files}


def _key(name: str, plugin: PluginServers) -> str:
    """Equal for `Linear`, `linear` and Claude Code's `plugin_tracker_linear`."""
    return word_key(plugin.aliases.get(name) or safe_name(name))


def _mentions(text: str, server: str) -> bool:
    return bool(re.search(rf"(?i)\bmcp\b|mcp__|(?<![a-z0-9]){re.escape(server)}(?![a-z0-9])", text))


def _from_settings(name: str, entry: McpSettings) -> McpServer:
    argv = (entry.command, *entry.args) if entry.command else ()
    return McpServer(name, argv, url=entry.url or "", uses_sse=entry.type == "sse")


def _with_settings(server: McpServer, entry: McpSettings, settings: SkillSettings) -> McpServer:
    """Only a placeholder in the settings grants a variable. One in a plugin's file does not."""
    texts = (entry.command or "", *entry.args, entry.url or "", *entry.env.values(), *entry.headers.values())
    names = dict.fromkeys(found[1] for text in texts for found in PLACEHOLDER.finditer(text))
    from_skill = TRIAL_VARIABLES.union(settings.env.set, settings.env.sources)
    replaced = set(map(str.lower, entry.headers))
    return replace(
        server,
        env={name: text for name, text in server.env.items() if name not in entry.env},
        granted_env=entry.env,
        headers={k: v for k, v in server.headers.items() if k.lower() not in replaced} | entry.headers,
        secret_names=tuple(name for name in names if name not in from_skill),
    )


def _find_missing_variable(server: McpServer, machine: Machine, given: Collection[str]) -> str | None:
    needs = f"the MCP server {server.name} needs"
    for name in filter(machine.contains_run_key, server.secret_names):
        return f"{needs} {name}, a key of the run itself, which no server gets"
    for name in needed_variables(*server.texts):
        if name in server.secret_names:
            if not machine.environ.get(name):
                return f"{needs} the variable {name}, which is not set"
        elif not (name in TRIAL_VARIABLES or name in given or name in server.granted_env):
            return f"{needs} {name}; grant it under `mcp.{server.name}.env` in skillvigil.yml"
    return None
