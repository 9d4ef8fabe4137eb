"""Adapter for GitHub's Copilot CLI, which runs offline with the relay as its model provider."""

import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from skillvigil.agents.base import AgentSpec
from skillvigil.agents.driver.cli_agent import CliAgent, CliConfig, NpmPackage, mcp_config
from skillvigil.agents.driver.event_stream import EventStream, Json
from skillvigil.agents.relay.provider_apis import RESPONSES
from skillvigil.settings import DEFAULT_MODEL

_TOKEN_VARIABLES = ("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN")
_UNTESTED = "not run against GitHub's Copilot service, only with another provider"
_CACHE = "Library/Caches/copilot" if sys.platform == "darwin" else ".cache/copilot"
_IGNORED_EVENTS = ("user.message", "assistant.turn_start", "assistant.turn_end", "assistant.reasoning")
_EXITED = re.compile(r"\n?<shellId: (\S+) completed with exit code (-?\d+)>\s*\Z")
_STILL_RUNNING = re.compile(r"<[^<>]*shellId: ([^\s>]+)[^<>]*>\s*\Z")


class CopilotEvents(EventStream):
    def read(self, event: Json) -> bool:
        data = event.get("data") or {}
        match event["type"]:
            case "assistant.message":
                if not (data.get("parentToolCallId") or event.get("agentId")):  # skip sub-agent messages
                    self.add_message(data["content"])
            case "tool.execution_start":
                tool, args = data["toolName"], data.get("arguments") or {}
                args = args if isinstance(args, dict) else {"input": args}
                command = str(args.get("command", "")) if tool == "bash" else None
                skill = args.get("skill") if tool == "skill" else None
                self.tool_began(data["toolCallId"], tool, args, command, skill)
            case "tool.execution_partial_result":
                self.tool_printed(data["toolCallId"], data["partialOutput"])
            case "tool.execution_complete":
                self._read_result(data)
            case "session.error":
                self.failure = str(data["message"])
            case "result":
                self.turn_complete, self.session = True, event["sessionId"] + ""
                self.failure = self.failure if event.get("exitCode") else None
            case other:
                return other in _IGNORED_EVENTS or bool(event.get("ephemeral"))
        return True

    def _read_result(self, data: Json) -> None:
        key = data["toolCallId"]
        output = (data.get("result") or {}).get("content") or (data.get("error") or {}).get("message", "")
        call = self.running(key)
        if exited := _EXITED.search(output[-200:]):
            # A slow command outlives its tool call, and a later `read_bash` call reports its exit code.
            origin = self._calls_by_shell.pop(exited[1], None)
            text, code = output[: -len(exited[0])], int(exited[2])
            if origin and origin != key and self.running(origin):
                self.tool_ended(origin, max(self.output_so_far(origin), text, key=len), bool(code), code)
            elif call and call.command is not None:
                return self.tool_ended(key, text, bool(code), code)
        elif call and call.command is not None and (pending := _STILL_RUNNING.search(output[-600:])):
            self._calls_by_shell[pending[1]] = key
            return self.tool_printed(key, output[: -len(pending[0])])
        return self.tool_ended(key, output, not data["success"])

    @cached_property
    def _calls_by_shell(self) -> dict[str, str]:
        return {}


class Copilot(CliAgent):
    package = NpmPackage("copilot", "@github/copilot", "1.0.102", untested=_UNTESTED)
    key_variables = ("COPILOT_PROVIDER_API_KEY", "COPILOT_GITHUB_TOKEN")
    default_model = "gpt-6.1-sol"
    default_url = "https://api.githubcopilot.com"
    url_variable = "COPILOT_PROVIDER_BASE_URL"
    skills_folder = ".copilot/skills"
    own_prompt_tokens = 13_000
    events = CopilotEvents
    unpack_arguments = ("--no-auto-update", "--version")

    @classmethod
    def default_model_at(cls, base_url: str | None) -> str:
        """GitHub retires models that other providers still serve."""
        return DEFAULT_MODEL if base_url else cls.default_model

    @classmethod
    def apply_defaults(cls, spec: AgentSpec, environ: Mapping[str, str]) -> AgentSpec:
        """Picks the key variable so that a GitHub token is only ever sent to GitHub."""
        if spec.base_url:
            variable = "COPILOT_PROVIDER_API_KEY"
            use_variable = environ.get(variable) or spec.base_url == environ.get(cls.url_variable)
            return replace(spec, key_env=spec.key_env or (variable if use_variable else "OPENAI_API_KEY"))
        api = "responses" if spec.api == "auto" and re.match(r"gpt-[5-9]", spec.model) else spec.api
        key_env = spec.key_env or next(filter(environ.get, _TOKEN_VARIABLES), _TOKEN_VARIABLES[0])
        return replace(spec, api=api, key_env=key_env)

    def key_header(self) -> str | None:
        return self.api.key_header if self.spec.base_url else None

    def is_internal_command(self, args: Sequence[str]) -> bool:
        """Copilot reads a login shell's variables before its first command."""
        return "-l" in args and "__copilot_k" in args[-1]

    def files(self, setup: CliConfig) -> Mapping[str, str]:
        files = {".copilot/copilot-instructions.md": setup.instructions}
        if setup.mcp_urls:
            files[".copilot/mcp-config.json"] = mcp_config(setup.mcp_urls, tools=["*"], timeout=86_400_000)
        return files

    def variables(self, setup: CliConfig) -> Mapping[str, str]:
        headers = {"COPILOT_PROVIDER_HEADERS": "Copilot-Integration-Id: copilot-developer-cli"}
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_TASK_WAIT_TIMEOUT_SECONDS": "5",  # or a running server keeps the turn open
            "COPILOT_PKG_CACHE_HOME": str(setup.shared / _CACHE),
            "COPILOT_PROVIDER_BASE_URL": setup.url,
            "COPILOT_PROVIDER_API_KEY": setup.key,
            "COPILOT_PROVIDER_WIRE_API": "responses" if self.api is RESPONSES else "completions",
            **({} if self.spec.base_url else headers),
        }

    def arguments(self, setup: CliConfig, session: str | None) -> Sequence[str]:
        return [
            *("--output-format", "json", "--model", self.spec.model, "--no-ask-user"),
            *("--disable-builtin-mcps", "--disable-client-telemetry"),
            *(["--available-tools=none"] if setup.one_shot else ["--allow-all", "--bash-env=on"]),
            *([f"--resume={session}"] if session else []),
        ]
