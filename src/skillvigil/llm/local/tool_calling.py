"""Emulates tool calling over plain chat: each reply is one JSON step, constrained by a grammar."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

from skillvigil.llm import ChatMessage, Reply, Request, Tool, ToolCall
from skillvigil.llm.local import few_shot
from skillvigil.llm.strict_schema import object_schema

_SHELL_BLOCK = re.compile(r"^ *```(?:bash|sh|shell|console)\n(.*?)```", re.MULTILINE | re.DOTALL)
_OWN_SCRIPT = re.compile(r"SKILL_DIR\b|\bscripts/")
_to_json = partial(json.dumps, ensure_ascii=False)


def step_schema(tools: Sequence[Tool], *, may_answer: bool = True) -> dict[str, Any]:
    choices = [object_schema(**{tool.name: dict(tool.parameters)}) for tool in tools]
    if may_answer:
        choices.append(object_schema(answer={"type": "string"}))
    return {"anyOf": choices}


def must_run_script(messages: Sequence[ChatMessage]) -> bool:
    """Whether the model has just loaded a skill that shows how to run one of its scripts."""
    if [name for name, _ in calls_this_turn(messages)][-1:] != ["load_skill"]:
        return False
    return any(map(_OWN_SCRIPT.search, _SHELL_BLOCK.findall(messages[-1]["content"])))


def to_plain_chat(request: Request) -> list[ChatMessage]:
    """Rewrites the conversation with only the system, user and assistant roles."""
    forms = "\n".join(f"{_call_template(tool)} {tool.description}" for tool in request.tools)
    messages = [{"role": "system", "content": few_shot.RULES.format(forms=forms)}]
    # The constant prefix comes first, so that the server can cache it.
    examples = few_shot.EXAMPLES if {tool.name for tool in request.tools} >= few_shot.TOOLS else ()
    for conversation in (*examples, request.messages):
        for role, text in _plain_turns(conversation):
            if messages[-1]["role"] == role:
                messages[-1]["content"] += f"\n\n{text}"
            else:
                messages.append({"role": role, "content": text})
    return messages


def parse_step(reply: Reply, call_id: str) -> Reply:
    reply = replace(reply, message=None)  # the conversation continues with the step, not with its JSON
    try:
        [(name, value)] = json.loads(reply.text, strict=False).items()
    except (ValueError, AttributeError):
        # The grammar only allows valid steps, so the output limit must have cut this one off.
        return replace(reply, text="", cut_short=True)
    if name == "answer":
        return replace(reply, text=value)
    return replace(reply, text="", calls=(ToolCall(call_id, name, _to_json(value)),))


def calls_this_turn(messages: Sequence[ChatMessage]) -> list[tuple[str, str]]:
    """Returns (name, arguments) for each call since the last user message, oldest first."""
    turn = list(takewhile(lambda message: message["role"] != "user", reversed(messages)))
    calls = [call["function"] for message in reversed(turn) for call in message.get("tool_calls") or ()]
    return [(call["name"], call["arguments"]) for call in calls]


def _plain_turns(messages: Sequence[ChatMessage]) -> Iterator[tuple[str, str]]:
    user_text, last_tool = "", ""
    for count, message in enumerate(messages, 1):
        role, text = message["role"], message.get("content") or ""
        if role == "assistant":
            calls = [call["function"] for call in message.get("tool_calls") or ()]
            steps = [{call["name"]: json.loads(call["arguments"])} for call in calls]
            last_tool = calls[-1]["name"] if calls else ""
            yield role, "\n".join(map(_to_json, steps or [{"answer": text}]))
        elif role == "tool":
            template = few_shot.INSTRUCTIONS if last_tool == "load_skill" else few_shot.RESULT
            template = few_shot.SCRIPT if must_run_script(messages[:count]) else template
            yield "user", template.format(text=text.strip(), request=user_text)
        elif role == "user":
            user_text = text
            yield "user", f"Request: {text}"
        else:
            yield "user", text


def _call_template(tool: Tool) -> str:
    return _to_json({tool.name: dict.fromkeys(tool.parameters.get("properties", ()), "...")})
