"""Adapter for opencode, on any OpenAI-compatible endpoint."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from importlib.resources import files

from skillvigil.agents.base import AgentSpec
from skillvigil.agents.driver.cli_agent import CliAgent, CliConfig, NpmPackage
from skillvigil.agents.driver.event_stream import EventStream, Json
from skillvigil.agents.relay.provider_apis import RESPONSES
from skillvigil.common.domain import Usage

_CONFIG = ".config/opencode"
_FEATURES_OFF = (
    *("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"),
    *("PROJECT_CONFIG", "EXTERNAL_SKILLS", "CLAUDE_CODE"),
)


class OpencodeEvents(EventStream):
    @cached_property
    def _finished_calls(self) -> set[str]:
        return set()

    def read(self, event: Json) -> bool:
        match event["type"]:
            case "step_start":
                self.session, self.turn_complete = event["sessionID"] + "", False
            case "text":
                self.add_message(event["part"]["text"])
            case "tool_use" | "tool_progress":
                self._read_tool(event["part"])
            case "step_finish":
                self.turn_complete = event["part"].get("reason") != "tool-calls"
                if event["part"].get("reason") in ("length", "content-filter"):
                    self.failure = "the model's reply was cut short by its output limit or a content filter"
                tokens = event["part"].get("tokens") or {}
                cache = [tokens.get("cache", {}).get(kind, 0) for kind in ("read", "write")]
                written = tokens.get("output", 0) + tokens.get("reasoning", 0)
                self.usage += Usage(tokens.get("input", 0) + sum(cache), written, *cache)
            case "error":
                self.failure = str(event["error"].get("data", {}).get("message") or event["error"])
            case _:
                return False
        return True

    def _read_tool(self, part: Json) -> None:
        key, tool, state = part.get("id") or part["callID"], part["tool"], part["state"]
        if key in self._finished_calls:  # the plugin and the CLI both report it
            return
        args, details = state["input"], state.get("metadata") or {}
        command = str(args.get("command", "")) if tool == "bash" else None
        self.tool_began(key, tool, args, command, args.get("name") if tool == "skill" else None)
        if state["status"] == "running":
            self.tool_printed(key, details.get("output") or "")
            return
        self._finished_calls.add(key)
        code = details.get("exit")
        failed = state["status"] == "error" or (command is not None and code != 0)
        self.tool_ended(key, state.get("output") or state.get("error") or "", failed, code)


class Opencode(CliAgent):
    package = NpmPackage("opencode", "opencode-ai", "1.19.5", system_programs=(("rg", "ripgrep"),))
    skills_folder = f"{_CONFIG}/skills"
    own_prompt_tokens = 7_500
    events = OpencodeEvents

    @classmethod
    def apply_defaults(cls, spec: AgentSpec, environ: Mapping[str, str]) -> AgentSpec:
        """Strips `openai/` from the model name, except for a gateway, where it may be part of the name."""
        return spec if spec.base_url else replace(spec, model=spec.model.removeprefix("openai/"))

    def files(self, setup: CliConfig) -> Mapping[str, str]:
        provider: Json = {
            "npm": "@ai-sdk/openai" if self.api is RESPONSES else "@ai-sdk/openai-compatible",
            "options": {"baseURL": setup.url, "apiKey": "{env:OPENCODE_RELAY_KEY}"},
            "models": {self.spec.model: {}},
        }
        prompt_file = str(setup.home / _CONFIG / "instructions.txt")
        settings: Json = {
            **dict.fromkeys(("autoupdate", "snapshot", "lsp", "formatter"), False),
            "share": "disabled",
            "enabled_providers": ["relay"],
            "provider": {"relay": provider},
            "permission": "deny" if setup.one_shot else "allow",
        }
        if setup.mcp_urls:
            options = {"type": "remote", "oauth": False, "timeout": 86_400_000}
            settings["mcp"] = {name: {"url": url, **options} for name, url in setup.mcp_urls.items()}
        if setup.one_shot:
            settings["agent"] = {"build": {"prompt": f"{{file:{prompt_file}}}"}}
        else:
            settings["instructions"] = [prompt_file]
        lockfile = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": self.package.version}}}}
        return {
            f"{_CONFIG}/opencode.json": json.dumps(settings),
            f"{_CONFIG}/instructions.txt": setup.instructions,
            f"{_CONFIG}/plugins/progress.js": files(__package__).joinpath("opencode.js").read_text("utf-8"),
            # Without these, opencode would install its plugin library from npm in every trial.
            f"{_CONFIG}/node_modules/.keep": "",
            f"{_CONFIG}/package-lock.json": json.dumps(lockfile),
        }

    def variables(self, setup: CliConfig) -> Mapping[str, str]:
        return {
            "OPENCODE_RELAY_KEY": setup.key,
            "OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS": "86400000",
            **{f"OPENCODE_DISABLE_{name}": "1" for name in _FEATURES_OFF},
        }

    def arguments(self, setup: CliConfig, session: str | None) -> Sequence[str]:
        # Without a title, opencode would ask the model for one.
        session_flags = ["--session", session] if session else ["--title", "trial"]
        return ["run", "--format", "json", "-m", f"relay/{self.spec.model}", *session_flags]
