"""Adapter for Anthropic's Claude Code."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from skillvigil.agents.driver.cli_agent import CliAgent, CliConfig, NpmPackage, mcp_config
from skillvigil.agents.driver.event_stream import EventStream, Json
from skillvigil.agents.relay.provider_apis import ANTHROPIC
from skillvigil.llm.token_counts import parse_usage

OAUTH_PREFIX = "sk-ant-oat"  # what `claude setup-token` prints, which is no API key
_ALLOWED_TOOLS = "Bash,Skill,Read,Write,Edit,Glob,Grep,NotebookEdit,WebFetch,WebSearch,Agent,ToolSearch"
_MCP_FILE = ".claude/trial-mcp.json"
_TOKEN_VARIABLES = ("ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")


class ClaudeEvents(EventStream):
    def read(self, event: Json) -> bool:
        match event["type"], event.get("subtype"):
            case "system", "init":
                self.session = event["session_id"] + ""
            case "assistant", _:
                # Sub-agent messages and the CLI's own errors also arrive as `assistant` events.
                to_user = not (event.get("parent_tool_use_id") or event.get("error"))
                for block in event["message"]["content"]:
                    self._read_block(block, to_user)
            case "user", _:
                content = event["message"]["content"]
                for block in [] if isinstance(content, str) else content:
                    if block["type"] == "tool_result":
                        self._read_result(block, event.get("tool_use_result"))
            case "result", subtype:
                self.turn_complete = True
                self.usage += parse_usage(event.get("usage") or {})
                if event.get("is_error") or subtype != "success":  # an API failure has the subtype `success`
                    self.failure = str(event.get("result") or event.get("errors") or subtype)
            case _:
                return False
        return True

    def _read_block(self, block: Json, to_user: bool) -> None:
        if block["type"] == "text" and to_user:
            self.add_message(block["text"])
        elif block["type"] == "tool_use":
            tool, args = block["name"], block["input"]
            command = str(args.get("command", "")) if tool == "Bash" else None
            self.tool_began(block["id"], tool, args, command, args.get("skill") if tool == "Skill" else None)

    def _read_result(self, block: Json, details: Any) -> None:
        key, content, failed = block["tool_use_id"], block.get("content") or "", bool(block.get("is_error"))
        output = content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)
        call, code = self.running(key), None
        details = details if isinstance(details, dict) else {}
        if call and call.command is not None:
            if failed and (exit_line := re.match(r"Exit code (\d+)\n?", output)):
                output, code = output[exit_line.end() :], int(exit_line[1])
            elif not failed and not details.get("backgroundTaskId"):
                code = 1 if details.get("returnCodeInterpretation") else 0  # such as grep's "no match"
                if "stdout" in details:  # the model may have seen only the start of the output
                    output = "\n".join(filter(None, (details["stdout"], details.get("stderr"))))
        self.tool_ended(key, output, failed, code)


class Claude(CliAgent):
    package = NpmPackage("claude", "@anthropic-ai/claude-code", "2.1.358")
    aliases = ("claude-code",)
    key_variables = ("ANTHROPIC_API_KEY", *_TOKEN_VARIABLES)
    default_model = "claude-sonnet-5-6"
    default_url = "https://api.anthropic.com"
    url_variable = "ANTHROPIC_BASE_URL"
    takes_openai_url = False
    skills_folder = ".claude/skills"
    own_prompt_tokens = 16_000
    events = ClaudeEvents
    api = ANTHROPIC

    def key_header(self) -> str | None:
        headers = {"ANTHROPIC_AUTH_TOKEN": "authorization", "CLAUDE_CODE_OAUTH_TOKEN": None}
        return headers.get(self._key_variable(), self.api.key_header)

    def _key_variable(self) -> str:
        """The variable that tells the CLI what kind of credential it has, wherever the user put that."""
        if self.spec.key_env in _TOKEN_VARIABLES:
            return self.spec.key_env
        is_token = self._providers.environ.get(self.spec.key_env, "").strip().startswith(OAUTH_PREFIX)
        return "CLAUDE_CODE_OAUTH_TOKEN" if is_token else "ANTHROPIC_API_KEY"

    def is_internal_command(self, args: Sequence[str]) -> bool:
        """Claude Code snapshots the shell, and tests its `rm` wrapper before each command."""
        last = args[-1] if args else ""
        if last == "-f":
            return len(args) == 2 and "/.claude/rm-guard/" in args[0]
        reads_variables = last.startswith("{ 'eval' 'case ") and " eval " not in last
        return reads_variables or last.lstrip().startswith("\\builtin echo '--- claude-code-snapshot")

    def files(self, setup: CliConfig) -> Mapping[str, str]:
        # The preflight check would contact Anthropic directly, bypassing the relay.
        files = {".claude/settings.json": json.dumps({"skipWebFetchPreflight": True})}
        # Without `alwaysLoad`, the first turn may begin before a server is connected.
        servers = mcp_config(setup.mcp_urls, alwaysLoad=True)
        return files | ({_MCP_FILE: servers} if setup.mcp_urls else {})

    def variables(self, setup: CliConfig) -> Mapping[str, str]:
        return {
            self._key_variable(): setup.key,
            "ANTHROPIC_BASE_URL": setup.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
            "CLAUDE_CODE_DISABLE_BUNDLED_SKILLS": "1",
            "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # or a running server keeps the turn open
            "CLAUDE_CODE_MAX_RETRIES": "2",
            # Only the trial's timeout ends a command.
            "BASH_DEFAULT_TIMEOUT_MS": "86400000",
            "BASH_MAX_TIMEOUT_MS": "86400000",
            "MCP_TOOL_TIMEOUT": "86400000",
            **({"IS_SANDBOX": "1"} if setup.sandboxed else {}),
        }

    def arguments(self, setup: CliConfig, session: str | None) -> Sequence[str]:
        bare = ["--tools=", "--disable-slash-commands", f"--system-prompt={setup.instructions}"]
        allowed = ",".join([_ALLOWED_TOOLS, *(f"mcp__{server}" for server in setup.mcp_urls)])
        with_tools = [f"--allowedTools={allowed}", f"--append-system-prompt={setup.instructions}"]
        with_tools += [f"--mcp-config={setup.home / _MCP_FILE}"] if setup.mcp_urls else []
        # `dontAsk` denies some ordinary commands, but root cannot bypass permissions outside a sandbox.
        bypass = not setup.one_shot and (setup.sandboxed or os.getuid() != 0)
        return [
            *("-p", "--output-format", "stream-json", "--verbose", "--model", self.spec.model),
            *("--permission-mode", "bypassPermissions" if bypass else "dontAsk"),
            # Ignore the repository's settings: its skills would shadow those under test.
            *("--setting-sources", "user", "--strict-mcp-config"),
            *(bare if setup.one_shot else with_tools),
            *(["--resume", session] if session else []),
        ]
