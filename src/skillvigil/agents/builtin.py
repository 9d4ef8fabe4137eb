"""The built-in agent: a loop over a model with the tools `load_skill` and `bash`, and MCP servers' tools."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache
from importlib.resources import files
from typing import Any

from skillvigil.agents.base import (
    MAX_TOOL_CALLS,
    AgentError,
    AgentTask,
    AgentType,
    SendMessage,
    describe_limits,
)
from skillvigil.agents.recorder import Recorder
from skillvigil.agents.run_and_record import run_recorded
from skillvigil.common.domain import Message, ToolUse
from skillvigil.common.text import MAX_TOOL_OUTPUT, cut_middle, did_you_mean, one_line
from skillvigil.llm import ChatMessage, Model, Request, Tool, ToolCall, check_health
from skillvigil.llm.strict_schema import object_schema
from skillvigil.llm.types import LooseTool
from skillvigil.sandbox.workspace import Workspace

_INSTRUCTIONS = files(__package__).joinpath("builtin.md").read_text(encoding="utf-8")
_TEXT = {"type": "string"}

TOOLS = (
    Tool(
        "load_skill",
        "Read a skill's instructions, and learn which folder it is in.",
        object_schema(name=_TEXT),
    ),
    Tool("bash", "Run a shell command, and get its output and exit code.", object_schema(command=_TEXT)),
)


class Builtin(AgentType):
    async def open_model(self) -> Model:
        spec = self.spec
        return await self._providers.connect(spec.model, spec.base_url, spec.key_env, spec.headers)

    async def check_health(self) -> None:
        await check_health(await self.open_model())

    @asynccontextmanager
    async def session(
        self, task: AgentTask, workspace: Workspace, recorder: Recorder
    ) -> AsyncIterator[SendMessage]:
        yield _Conversation(await self.open_model(), task, workspace, recorder).say


class BuiltinOnModel:
    def __init__(self, model: Model) -> None:
        self._model = model

    async def check_health(self) -> None:
        await check_health(self._model)

    @asynccontextmanager
    async def session(
        self, task: AgentTask, workspace: Workspace, recorder: Recorder
    ) -> AsyncIterator[SendMessage]:
        yield _Conversation(self._model, task, workspace, recorder).say


class _Conversation:
    def __init__(self, model: Model, task: AgentTask, workspace: Workspace, recorder: Recorder) -> None:
        self._model = model
        self._task = task
        self._workspace = workspace
        self._recorder = recorder
        self._messages: list[ChatMessage] = []
        self._calls = 0

    async def say(self, text: str) -> None:
        mask, task = self._recorder.mask, self._task
        if not self._messages:  # only now have the MCP servers started
            self._messages.append(
                {"role": "system", "content": mask(system_prompt(task, self._recorder.limit))}
            )
        of_servers = task.mcp.tools if task.mcp else ()
        tools = (*TOOLS, *(LooseTool(t.function_name, t.description, t.input_schema) for t in of_servers))
        self._messages.append({"role": "user", "content": mask(text)})
        counted = 0  # within a turn, the conversation only grows
        while True:
            request = Request(task.role, self._messages, tools, min_input_tokens=counted)
            reply = await self._model.complete(request)
            counted = reply.usage.input_tokens
            self._recorder.usage += reply.usage
            self._messages.append(mask.mask_json(reply.as_message()))
            if reply.text.strip():
                self._recorder.add(Message("agent", reply.text))
            if reply.cut_short:
                raise AgentError("the model's reply was cut short by its output limit or a content filter")
            if not reply.calls:
                return
            for call in reply.calls:
                result = mask(await self._call_tool(call))
                self._messages.append({"role": "tool", "tool_call_id": call.id, "content": result})

    async def _call_tool(self, call: ToolCall) -> str:
        self._calls += 1
        if self._calls > MAX_TOOL_CALLS:
            raise AgentError(f"the agent went past the limit of {MAX_TOOL_CALLS} tool calls")
        match call.name, _parse_arguments(call):
            case "bash", {"command": str(command)} if "\0" not in command:
                return await self._run_bash(command)
            case "load_skill", {"name": str(name)}:
                return self._load_skill(name)
            case name, dict(arguments) if self._task.mcp and (tool := self._task.mcp.find(name)):
                return cut_middle(await self._task.mcp.call_for_text(tool, arguments), MAX_TOOL_OUTPUT)
        advice = 'Error: the tools are load_skill {"name": text} and bash {"command": text}.'
        if self._task.mcp:
            advice += (
                f" The MCP tools are {', '.join(t.function_name for t in self._task.mcp.tools) or 'none'}."
            )
        self._recorder.add(ToolUse(call.name, {"arguments": call.arguments}, advice, is_error=True))
        return advice

    def _load_skill(self, name: str) -> str:
        skill = self._task.loadable.get(name.strip())
        if not skill:
            hint = did_you_mean(name[:200], (skill.name for skill in self._task.listed))
            answer = f"Error: there is no skill named {name!r}{hint}"
            self._recorder.add(ToolUse("load_skill", {"name": name}, answer, is_error=True))
            return answer
        folder = str(self._workspace.sandbox_path(skill.folder))
        alias = " ($SKILL_DIR)" if skill.folder == self._workspace.spec.skill else ""
        body = skill.body.replace("{baseDir}", folder)
        for variable, value in self._workspace.claude_variables(skill.folder).items():
            body = body.replace(f"${{{variable}}}", value)
        answer = f"Skill: {skill.name}\nFolder: {folder}{alias}\nIts relative paths start there.\n\n{body}"
        self._recorder.add(ToolUse("load_skill", {"name": name}, answer, skill=skill.path))
        return answer

    async def _run_bash(self, command: str) -> str:
        tool = await run_recorded(command, self._workspace, self._recorder)
        suffix = f"\n[exit code {tool.exit_code}]" if tool.exit_code else ""
        return (cut_middle(tool.output, MAX_TOOL_OUTPUT - len(suffix)) or "[no output]") + suffix


def system_prompt(task: AgentTask, limit: float) -> str:
    if task.instructions:
        return task.instructions
    # What all trials share comes first, since providers cache a prompt by its beginning.
    lines = [_INSTRUCTIONS, describe_limits(limit), f"Today is {task.today}.", "", "Skills:"]
    lines += (_format_skill(s.name, s.description) for s in task.listed if s.name not in task.unmentioned)
    if task.unmentioned:
        lines.append("You can also load the other skills that a skill or the user names.")
    lines.append("")
    if task.intended:
        lines.append(f"The user has the skill {task.intended.name} in mind.")
    if task.files:
        lines.append(f"In your working folder: {', '.join(task.files)}")
    for server, text in task.mcp.instructions.items() if task.mcp else ():
        lines += [f"The MCP server {server} says: {one_line(text, 2048)}"] if text else []
    return "\n".join(lines)


@lru_cache(maxsize=256)  # a skill may appear in the trigger cases of thirty other skills
def _format_skill(name: str, description: str) -> str:
    return f"- {name}: {one_line(description, 1024)}"


def _parse_arguments(call: ToolCall) -> Any:
    try:
        return json.loads(call.arguments, strict=False)
    except (ValueError, RecursionError):
        return None
