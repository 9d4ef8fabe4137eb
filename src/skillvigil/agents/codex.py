"""OpenAI's Codex CLI."""

import json
import re
import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

from skillvigil.agents.driver.cli import Cli, Package, Setup
from skillvigil.agents.driver.stream import Json, Stream
from skillvigil.agents.relay.apis import RESPONSES, usage_in
from skillvigil.domain import ToolUse
from skillvigil.llm import OPENAI_URL
from skillvigil.settings import DEFAULT_MODEL

_TOOLS = ("command_execution", "file_change", "mcp_tool_call", "web_search")
_FEATURES_OFF = (
    *("unbounded_connection_retries", "enable_request_compression", "omit_skill_descriptions"),
    *("apps", "plugins", "remote_plugin", "daemon_auto_start", "daemon_updates", "shell_snapshot"),
    *("api_key_model_discovery", "skill_mcp_dependency_install"),
)


class CodexEvents(Stream):
    def read(self, event: Json) -> bool:
        match event["type"]:
            case "thread.started":
                self.session = event["thread_id"] + ""
            case "turn.completed":
                self.whole, self.usage = True, usage_in(event.get("usage") or {})  # of all turns so far
            case "turn.failed":
                self.failure = str(event["error"]["message"])
            case "item.started" | "item.updated" | "item.completed":
                return self._item(event["item"], event["type"] == "item.completed")
            case other:
                return bool(other == "turn.started")
        return True

    def _item(self, item: Json, done: bool) -> bool:
        kind = item["type"]
        if kind == "agent_message" and done:
            self.said(item["text"])
        if kind not in _TOOLS:
            return kind in ("agent_message", "reasoning")
        failed = item.get("status") in ("failed", "declined")
        if kind == "command_execution":
            command = _script(item["command"])
            self.tool_began(item["id"], "exec_command", {"command": command}, command)
            output, code = item.get("aggregated_output") or "", item.get("exit_code")
        else:
            args = {name: value for name, value in item.items() if name not in ("id", "type", "result")}
            self.tool_began(item["id"], kind, args)
            output, code = json.dumps(item["result"]) if item.get("result") else "", None
        if done:
            self.tool_ended(item["id"], output, failed or bool(code), code)
        return True

    def output_so_far(self, call: ToolUse) -> str:
        """The stream holds output back until a command ends, but the model has been shown it."""
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return _shown_output(json.loads(self._relay.last_request)["input"])[call.command]
        return ""


def _script(command: str) -> str:
    """What the model wrote, without the `bash -c` around it."""
    with suppress(ValueError):
        match shlex.split(command):
            case [shell, "-c" | "-lc", script] if shell.endswith("sh"):
                return script
    return command


def _shown_output(items: Sequence[Json]) -> Mapping[str | None, str]:
    commands: dict[str, str | None] = {}  # by the id of a call, or of the shell session that it left
    shown: dict[str | None, str] = defaultdict(str)
    for item in items:
        if item.get("type") == "function_call":
            args = json.loads(item["arguments"])
            commands[item["call_id"]] = args.get("cmd") or commands.get(str(args.get("session_id")))
            shown.pop(args.get("cmd"), None)
        elif item.get("type") == "function_call_output":
            head, _, output = str(item["output"]).partition("\nOutput:\n")
            command = commands.get(item["call_id"])
            shown[command] += output
            if session := re.search(r"session ID (\d+)", head):
                commands[session[1]] = command
    return shown


class Codex(Cli):
    package = Package("codex", "@openai/codex", "0.177.3")
    default_model = DEFAULT_MODEL
    default_url = OPENAI_URL
    skills_folder = ".agents/skills"
    events = CodexEvents
    api = RESPONSES

    def files(self, setup: Setup) -> Mapping[str, str]:
        settings: dict[str, object] = {
            "check_for_update_on_startup": False,
            "analytics.enabled": False,
            "feedback.enabled": False,
            "otel.metrics_exporter": "none",
            "approval_policy": "never",
            # The trial has a sandbox already, and codex's own cuts the network off.
            "sandbox_mode": "read-only" if setup.bare else "danger-full-access",
            "allow_login_shell": False,  # a profile would change PATH
            "agents.enabled": False,  # the stream leaves a sub-agent's commands out
            "skills.bundled.enabled": False,
            "shell_environment_policy.ignore_default_excludes": True,  # a skill's own keys must get through
            "shell_environment_policy.exclude": ["CODEX_API_KEY"],
            **{f"features.{name}": False for name in _FEATURES_OFF},
            **self._provider(setup.url),
        }
        if setup.bare:
            settings["model_instructions_file"] = str(setup.home / ".codex/instructions.txt")
            settings |= {"web_search": "disabled", "features.shell_tool": False, "features.view_image": False}
        else:
            settings["developer_instructions"] = setup.instructions
        lines = (f"{name} = {_toml(value)}\n" for name, value in settings.items())
        asked = {
            ".codex/instructions.txt": setup.instructions,
            ".codex/schema.json": json.dumps(setup.schema),
        }
        return {".codex/config.toml": "".join(lines), **(asked if setup.bare else {})}

    def _provider(self, url: str) -> dict[str, object]:
        if self.spec.provider == "openai":
            return {"openai_base_url": url}
        entry = {
            "name": self.spec.provider,
            "base_url": url,
            "env_key": "CODEX_API_KEY",
            "wire_api": "responses",
        }
        return {f"model_providers.{_toml(self._provider_id)}.{name}": value for name, value in entry.items()}

    @property
    def _provider_id(self) -> str:
        """Codex does not let its own providers be pointed at the relay."""
        name = self.spec.provider
        return f"{name}-relayed" if name in ("ollama", "lmstudio") else name

    def variables(self, setup: Setup) -> Mapping[str, str]:
        return {"CODEX_API_KEY": setup.key}

    def arguments(self, setup: Setup, session: str | None) -> Sequence[str]:
        return [
            *("exec", *(["resume"] if session else []), "--json", "--skip-git-repo-check"),
            *("-c", f"model_provider={_toml(self._provider_id)}", "-m", self.spec.model),
            *(["--output-schema", str(setup.home / ".codex/schema.json")] if setup.schema else []),
            *([session] if session else []),
            "-",
        ]


def _toml(value: object) -> str:
    """JSON's strings, booleans and lists are TOML's too, but for one control character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
