"""Adapter for OpenAI's Codex CLI."""

import json
import re
import shlex
import tomllib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlencode

from pydantic import BaseModel, ValidationError

from skillvigil.agents.base import AgentSpec
from skillvigil.agents.driver.cli_agent import CliAgent, CliConfig, NpmPackage
from skillvigil.agents.driver.event_stream import PARSE_ERRORS, EventStream, Json
from skillvigil.agents.relay.provider_apis import RESPONSES
from skillvigil.common.errors import InputError, UsageError
from skillvigil.llm.token_counts import parse_usage
from skillvigil.settings import OpenAiUrl, Url, Variable

_TOOL_ITEMS = ("command_execution", "file_change", "mcp_tool_call", "web_search")
_FEATURES_OFF = (
    *("unbounded_connection_retries", "enable_request_compression", "omit_skill_descriptions"),
    *("apps", "plugins", "remote_plugin", "daemon_auto_start", "daemon_updates", "shell_snapshot"),
    *("api_key_model_discovery", "skill_mcp_dependency_install"),
)


class CodexEvents(EventStream):
    def read(self, event: Json) -> bool:
        match event["type"]:
            case "thread.started":
                self.session = event["thread_id"] + ""
            case "turn.completed":
                self.turn_complete, self.usage = True, parse_usage(event.get("usage") or {})  # cumulative
            case "turn.failed":
                self.failure = str(event["error"]["message"])
            case "item.started" | "item.updated" | "item.completed":
                return self._read_item(event["item"], event["type"] == "item.completed")
            case other:
                return bool(other == "turn.started")
        return True

    def _read_item(self, item: Json, done: bool) -> bool:
        kind = item["type"]
        if kind == "agent_message" and done:
            self.add_message(item["text"])
        if kind not in _TOOL_ITEMS:
            return kind in ("agent_message", "reasoning")
        failed = item.get("status") in ("failed", "declined")
        if kind == "command_execution":
            command = _unwrap_shell(item["command"])
            self.tool_began(item["id"], "exec_command", {"command": command}, command)
            output, code = item.get("aggregated_output") or "", item.get("exit_code")
        else:
            args = {name: value for name, value in item.items() if name not in ("id", "type", "result")}
            tool = f"mcp__{item['server']}__{item['tool']}" if kind == "mcp_tool_call" else kind
            self.tool_began(item["id"], tool, args)
            output, code = json.dumps(item["result"]) if item.get("result") else "", None
        if done:
            self.tool_ended(item["id"], output, failed or bool(code), code)
        return True

    def output_so_far(self, key: str) -> str:
        """Reads it from the last model request, since the stream has output only once a command ends."""
        with suppress(*PARSE_ERRORS):
            if (call := self.running(key)) and call.command:
                return _outputs_by_command(json.loads(self._relay.last_request)["input"])[call.command]
        return ""


def _unwrap_shell(command: str) -> str:
    with suppress(ValueError):
        match shlex.split(command):
            case [shell, "-c" | "-lc", script] if shell.endswith("sh"):
                return script
    return command


def _outputs_by_command(items: Sequence[Json]) -> Mapping[str | None, str]:
    commands: dict[str, str | None] = {}  # by call id or shell session id
    outputs: dict[str | None, str] = defaultdict(str)
    for item in items:
        if item.get("type") == "function_call":
            args = json.loads(item["arguments"])
            commands[item["call_id"]] = args.get("cmd") or commands.get(str(args.get("session_id")))
            outputs.pop(args.get("cmd"), None)
        elif item.get("type") == "function_call_output":
            head, _, output = str(item["output"]).partition("\nOutput:\n")
            command = commands.get(item["call_id"])
            outputs[command] += output
            if session := re.search(r"session ID (\d+)", head):
                commands[session[1]] = command
    return outputs


class _CodexProvider(BaseModel):
    base_url: Url
    env_key: Variable | None = None
    query_params: dict[str, str] = {}


_LOCAL_PROVIDERS = {
    "ollama": _CodexProvider(base_url="http://localhost:11434/v1"),
    "lmstudio": _CodexProvider(base_url="http://localhost:1234/v1"),
}


def _read_provider(file: Path, name: str) -> _CodexProvider | None:
    try:
        entry = tomllib.loads(file.read_text(encoding="utf-8-sig")).get("model_providers", {}).get(name)
    except FileNotFoundError:
        return None
    except (OSError, ValueError, AttributeError) as error:
        raise InputError(file, f"cannot be read: {error}") from None
    try:
        return None if entry is None else _CodexProvider.model_validate(entry)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(["model_providers", name, *map(str, fault["loc"])])
        raise InputError(file, f"{key}: {fault['msg']}") from None


class Codex(CliAgent):
    package = NpmPackage("codex", "@openai/codex", "0.177.3")
    key_variables = ("CODEX_API_KEY", "OPENAI_API_KEY")
    skills_folder = ".agents/skills"
    own_prompt_tokens = 8_000
    events = CodexEvents
    api = RESPONSES

    @classmethod
    def apply_defaults(cls, spec: AgentSpec, environ: Mapping[str, str]) -> AgentSpec:
        """CODEX_PROVIDER names one of codex's own providers, or one in the user's config.toml."""
        name = environ.get("CODEX_PROVIDER", "").strip() or "openai"
        if name == "openai":
            return spec
        file = Path(environ.get("CODEX_HOME") or Path.home() / ".codex", "config.toml")
        entry = _read_provider(file, name) or _LOCAL_PROVIDERS.get(name)
        if not entry and not spec.base_url:
            message = f"CODEX_PROVIDER: {file} has no [model_providers.{name}]; add it, or give --base-url"
            raise UsageError(message)
        if not entry or (spec.base_url and not isinstance(spec.base_url, OpenAiUrl)):
            return replace(spec, provider=name, key_env=spec.key_env or (entry and entry.env_key) or "")
        # A provider that names no key must not be sent OpenAI's.
        key_env = spec.key_env or entry.env_key or "CODEX_PROVIDER_API_KEY"
        query = f"?{urlencode(entry.query_params)}" if entry.query_params else ""
        return replace(spec, provider=name, base_url=entry.base_url + query, key_env=key_env)

    def files(self, setup: CliConfig) -> Mapping[str, str]:
        settings: dict[str, object] = {
            "check_for_update_on_startup": False,
            "analytics.enabled": False,
            "feedback.enabled": False,
            "otel.metrics_exporter": "none",
            "approval_policy": "never",
            # The trial already has a sandbox, and codex's own would block the network.
            "sandbox_mode": "read-only" if setup.one_shot else "danger-full-access",
            "allow_login_shell": False,  # a profile would change PATH
            "agents.enabled": False,  # the stream omits a sub-agent's commands
            "skills.bundled.enabled": False,
            "shell_environment_policy.ignore_default_excludes": True,  # a skill's own keys must get through
            "shell_environment_policy.exclude": ["CODEX_API_KEY"],
            **{f"features.{name}": False for name in _FEATURES_OFF},
            **self._provider_settings(setup.url),
        }
        for name, url in setup.mcp_urls.items():
            server = {"url": url, "required": True, "tool_timeout_sec": 86_400, "startup_timeout_sec": 60}
            settings |= {f"mcp_servers.{name}.{key}": value for key, value in server.items()}
        files = {}
        if setup.one_shot:
            settings["model_instructions_file"] = str(setup.home / ".codex/instructions.txt")
            settings |= {"web_search": "disabled", "features.shell_tool": False, "features.view_image": False}
            files[".codex/instructions.txt"] = setup.instructions
            files[".codex/schema.json"] = json.dumps(setup.schema)
        else:
            settings["developer_instructions"] = setup.instructions
        config = "".join(f"{name} = {_toml(value)}\n" for name, value in settings.items())
        return {".codex/config.toml": config, **files}

    def _provider_settings(self, url: str) -> dict[str, object]:
        if (name := self.spec.provider) == "openai":
            return {"openai_base_url": url}
        entry = {"name": name, "base_url": url, "env_key": "CODEX_API_KEY", "wire_api": "responses"}
        return {f"model_providers.{_toml(self._provider_id)}.{key}": value for key, value in entry.items()}

    @property
    def _provider_id(self) -> str:
        """Codex's built-in providers cannot be pointed at the relay, so they get another id."""
        name = self.spec.provider
        return f"{name}-relayed" if name in _LOCAL_PROVIDERS else name

    def variables(self, setup: CliConfig) -> Mapping[str, str]:
        return {"CODEX_API_KEY": setup.key}

    def arguments(self, setup: CliConfig, session: str | None) -> Sequence[str]:
        return [
            *("exec", *(["resume"] if session else []), "--json", "--skip-git-repo-check"),
            *("-c", f"model_provider={_toml(self._provider_id)}", "-m", self.spec.model),
            *(["--output-schema", str(setup.home / ".codex/schema.json")] if setup.schema else []),
            *([session] if session else []),
            "-",
        ]


def _toml(value: object) -> str:
    """JSON strings, booleans and lists are valid TOML, except for the DEL character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
