"""The real agent CLIs, driven by the same scripts as the builtin agent.

    repo.run("--agent", use_cli(repo, "codex"))

`bash(...)` and `load(...)` become each CLI's own tools, and requests read as the builtin agent's do.
"""

import io
import itertools
import json
import re
import time
from functools import cached_property

import pytest

from skillvigil.agents import PACKAGES
from support.model import Asked, Call, Http, ScriptedModel, _Handler
from support.provider_apis import Anthropic, Gemini, wire_of
from support.repo import KEY, PROJECT

TOOLS = PROJECT / ".tools"
_CLI_S_OWN = re.compile(r"\s*<(system-reminder|environment_context|session_context|system_reminder)")
_WRAPPING = re.compile(
    r"\AChunk ID: (?s:.*?)\nOutput:\n|\A<untrusted_context>\nOutput: |\A<current_datetime>.*\n\n"
    r"|\n(Process Group PGID: \d+\n</untrusted_context>|<shellId: .*>)\Z"
)
_numbers = itertools.count()


def use_cli(repo, name):
    """Puts an agent's CLI on the repository's PATH, with the scripted model as its provider."""
    if name not in PACKAGES:
        return name
    programs = TOOLS / "agents" / name / "node_modules/.bin"
    if not (programs / PACKAGES[name].program).exists():
        pytest.skip(f"{name} is not installed; run `make .tools/agents/{name}`")
    repo.env["PATH"] = f"{programs}:{repo.env['PATH']}"
    if name == "opencode":  # it would download ripgrep, and codex brings one
        ripgreps = [*TOOLS.glob("agents/codex/node_modules/@openai/*/vendor/*/codex-path")]
        repo.env["PATH"] += f":{ripgreps[0]}"
    url = repo.env["OPENAI_BASE_URL"]
    repo.env |= {
        "claude": {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": url},
        "gemini": {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url},
    }.get(name, {})
    return name


def log_of(run, event=None):
    lines = (run.out / run.case["trials"][0]["dir"] / "run-log.jsonl").read_text().splitlines()
    return [entry for entry in map(json.loads, lines) if event in (None, entry["event"])]


class AskedByCli(Asked):
    @cached_property
    def tools(self):
        return wire_of(self.path).tools(self.body)

    @cached_property
    def messages(self):
        """All that the CLI itself wrote comes first, as one system message."""
        system, rest = [], []
        for message in wire_of(self.path).messages(self.body):
            role, text = message["role"], message["content"]
            if role == "system" or (role == "user" and _CLI_S_OWN.match(text)):
                system.append(text)
            elif (
                rest
                and role == "user"
                and text.startswith(("Base directory for this skill", "<skill-context"))
            ):
                rest[-1]["content"] = text
            else:
                rest.append({"role": role, "content": _WRAPPING.sub("", text)})
        return [{"role": "system", "content": "\n".join(system)}, *rest]

    def in_its_own_tools(self, call):
        if call.name == "load_skill":
            name = call.arguments["name"]
            loaders = {
                "Skill": {"skill": name},
                "activate_skill": {"name": name},
                "skill": {"skill" if "read_bash" in self.tools else "name": name},
            }
            call = Call("bash", {"command": f"cat ~/.agents/skills/{name}/SKILL.md"})
            if tool := next((tool for tool in self.tools if tool in loaders), None):
                return tool, loaders[tool]
        if call.name == "bash" and set(call.arguments) == {"command"}:
            command = call.arguments["command"]
            shells = {
                "exec_command": {"cmd": command, "yield_time_ms": 30_000},
                "Bash": {"command": command},
                "run_shell_command": {"command": command},
                "bash": {"command": command, "description": "A scripted step"},
            }
            return next((tool, shells[tool]) for tool in self.tools if tool in shells)
        if call.name.startswith("mcp__"):
            _, server, name = call.name.split("__")
            spellings = (call.name, f"mcp_{server}_{name}", f"{server}_{name}", f"{server}-{name}")
            if tool := next((tool for tool in self.tools if tool in spellings), None):
                return tool, call.arguments
            return name, call.arguments, f"mcp__{server}"  # codex puts each server in a namespace
        return call.name, call.arguments


class ModelForAnyAgent(ScriptedModel):
    """Also streams, in the APIs of OpenAI, Anthropic and Google."""

    def __init__(self):
        super().__init__()
        self._server.RequestHandlerClass = _StreamingHandler


class _StreamingHandler(_Handler):
    def do_POST(self):
        data = self.rfile.read(int(self.headers["Content-Length"]))
        body, wire = json.loads(data), wire_of(self.path)
        if body.get("stream") or wire in (Anthropic, Gemini, None) or "?" in self.path:
            return self._stream(body, wire)
        connection, self.rfile = self.rfile, io.BytesIO(data)
        try:
            return super().do_POST()
        finally:
            self.rfile = connection

    def _stream(self, body, wire):
        model, reply = self.server.model, Http(404)
        if wire:
            headers = {name.lower(): value for name, value in self.headers.items()}
            asked = AskedByCli(self.path, headers, body, time.monotonic())
            model.requests.append(asked)
            reply = getattr(model, asked.role or "agent")
            reply = reply(asked) if callable(reply) else reply
        if not isinstance(reply, Http):
            call = asked.in_its_own_tools(reply) if isinstance(reply, Call) else None
            events = wire.reply(reply if isinstance(reply, str) else reply.text, call, next(_numbers))
            reply = Http(200, events, {"Content-Type": "text/event-stream"})
        self._send(reply)
