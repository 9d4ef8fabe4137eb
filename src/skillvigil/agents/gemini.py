"""Adapter for Google's Gemini CLI."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from skillvigil.agents.driver.cli_agent import CliAgent, CliConfig, NpmPackage
from skillvigil.agents.driver.event_stream import PARSE_ERRORS, EventStream, Json
from skillvigil.agents.relay.provider_apis import GEMINI
from skillvigil.common.domain import ToolUse
from skillvigil.llm.token_counts import parse_usage

_EXIT_STATUS = re.compile(r"^(?:Exit Code: (\d+)|Signal: \w+)$", re.MULTILINE)


class GeminiEvents(EventStream):
    """The stream lacks exit codes and the output of read tools, so both come from the next model request."""

    @cached_property
    def _pending(self) -> dict[str, ToolUse]:
        return {}

    def read(self, event: Json) -> bool:
        if event["type"] in ("message", "tool_use"):
            self._record_pending()
        match event["type"]:
            case "init":
                self.session = event["session_id"] + ""
            case "message":
                if event["role"] == "assistant":
                    self.append_text(event["content"])
            case "tool_use":
                tool, args = event["tool_name"], event["parameters"]
                command = str(args.get("command", "")) if tool == "run_shell_command" else None
                skill = args.get("name") if tool == "activate_skill" else None
                self.tool_began(event["tool_id"], tool, args, command, skill)
            case "tool_result":
                output = event.get("output") or (event.get("error") or {}).get("message", "")
                self.tool_ended(event["tool_id"], output, event["status"] != "success")
            case "result":
                self.turn_complete = True
                self.usage += parse_usage(event.get("stats") or {})
                if event["status"] != "success":
                    self.failure = str((event.get("error") or {}).get("message", event["status"]))
            case _:
                return False
        return True

    def record(self, key: str, call: ToolUse) -> None:
        self._pending[key] = call

    def end_turn(self) -> None:
        self._record_pending()
        super().end_turn()
        self._record_pending()

    def _record_pending(self) -> None:
        reported = _parse_tool_results(self._relay.last_request) if self._pending else {}
        for key, call in self._pending.items():
            text = reported.get(key) or reported.get(key.removeprefix(f"{call.tool}__"))
            if text is not None and call.command is None:
                call = replace(call, output=self.truncate(text))
            elif text is not None and not call.is_error:
                call = _with_exit_code(call, text)
            super().record(key, call)
        self._pending.clear()


def _parse_tool_results(request: bytes) -> dict[str, str]:
    with suppress(*PARSE_ERRORS):
        parts = (part for turn in json.loads(request)["contents"] for part in turn["parts"])
        results = (part["functionResponse"] for part in parts if "functionResponse" in part)
        return {result.get("id"): "\n".join(map(str, result["response"].values())) for result in results}
    return {}


def _with_exit_code(call: ToolUse, reported: str) -> ToolUse:
    """Parses the exit code or signal that follows the output. A command that succeeded has neither."""
    _, has_output, rest = reported.partition(f"Output: {call.output.strip()}")
    if not (status := _EXIT_STATUS.search(rest if has_output else reported[-200:])):
        return replace(call, exit_code=0)
    return replace(call, is_error=True, exit_code=int(status[1]) if status[1] else None)


class Gemini(CliAgent):
    package = NpmPackage("gemini", "@google/gemini-cli", "0.72.0")
    key_variables = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    default_model = "gemini-3.8-flash"
    default_url = "https://generativelanguage.googleapis.com"
    url_variable = "GOOGLE_GEMINI_BASE_URL"
    takes_openai_url = False
    skills_folder = ".gemini/skills"
    own_prompt_tokens = 11_000
    events = GeminiEvents
    api = GEMINI

    def files(self, setup: CliConfig) -> Mapping[str, str]:
        shell = {"enableInteractiveShell": False, "inactivityTimeout": 86400}
        settings: Json = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 2},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "experimental": {"enableAgents": False},  # the stream omits a sub-agent's commands
            "model": {"disableLoopDetection": True},  # it would end a turn as if it had succeeded
            "skills": {"enabled": not setup.one_shot},
            "tools": {"core": []} if setup.one_shot else {"shell": shell},
            # Gemini's file tools can access only these and the working folder.
            "context": {"includeDirectories": [str(setup.repo)], "includeDirectoryTree": False},
        }
        if setup.mcp_urls:
            servers = setup.mcp_urls.items()
            settings["mcpServers"] = {name: {"httpUrl": url, "timeout": 86_400_000} for name, url in servers}
        prompt_file = ".gemini/system.md" if setup.one_shot else ".gemini/GEMINI.md"
        return {".gemini/settings.json": json.dumps(settings), prompt_file: setup.instructions}

    def variables(self, setup: CliConfig) -> Mapping[str, str]:
        return {
            "GEMINI_API_KEY": setup.key,
            "GOOGLE_GEMINI_BASE_URL": setup.url,
            "GEMINI_CLI_NO_RELAUNCH": "true",
            **({"GEMINI_SYSTEM_MD": str(setup.home / ".gemini/system.md")} if setup.one_shot else {}),
        }

    def arguments(self, setup: CliConfig, session: str | None) -> Sequence[str]:
        return [
            *("-o", "stream-json", "--skip-trust", "-m", self.spec.model),
            *("--approval-mode", "default" if setup.one_shot else "yolo"),
            *(["--resume", session] if session else []),
        ]
