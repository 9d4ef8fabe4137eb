"""Tool use as plain chat: each reply is one JSON step, which a grammar keeps well formed."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from skillvigil.llm import ChatMessage, Reply, Request, Tool, ToolCall
from skillvigil.llm.schemas import object_schema
from skillvigil.local import worked

_SHELL_BLOCK = re.compile(r"^ *```(?:bash|sh|shell|console)\n(.*?)```", re.MULTILINE | re.DOTALL)
_OWN_SCRIPT = re.compile(r"SKILL_DIR\b|\bscripts/")


def schema(tools: Sequence[Tool], *, may_answer: bool = True) -> dict[str, Any]:
    choices = [object_schema(**{tool.name: dict(tool.parameters)}) for tool in tools]
    if may_answer:
        choices.append(object_schema(answer={"type": "string"}))
    return {"anyOf": choices}


def script_is_due(messages: Sequence[ChatMessage]) -> bool:
    """The model has just loaded a skill that shows how to run a script of its own."""
    if [name for name, _ in calls_this_turn(messages)][-1:] != ["load_skill"]:
        return False
    return any(map(_OWN_SCRIPT.search, _SHELL_BLOCK.findall(messages[-1]["content"])))


def write(request: Request) -> list[ChatMessage]:
    """The conversation in the three roles that every chat template knows."""
    forms = "\n".join(f"{_form(tool)} {tool.description}" for tool in request.tools)
    messages = [{"role": "system", "content": worked.RULES.format(forms=forms)}]
    # What never changes comes first, so that the server reads it once in a run.
    shown = worked.EXAMPLES if {tool.name for tool in request.tools} >= worked.TOOLS else ()
    for conversation in (*shown, request.messages):
        for role, text in _turns(conversation):
            if messages[-1]["role"] == role:
                messages[-1]["content"] += f"\n\n{text}"
            else:
                messages.append({"role": role, "content": text})
    return messages


def read(reply: Reply, call_id: str) -> Reply:
    try:
        [(name, value)] = json.loads(reply.text, strict=False).items()
    except (ValueError, AttributeError):
        # The grammar allows nothing but a step, so the output limit ended this one.
        return replace(reply, text="", cut_short=True)
    if name == "answer":
        return replace(reply, text=value)
    return replace(reply, text="", calls=(ToolCall(call_id, name, _json(value)),))


def calls_this_turn(messages: Sequence[ChatMessage]) -> list[tuple[str, str]]:
    """The name and arguments of each call since the user last spoke, oldest first."""
    turn = list(takewhile(lambda message: message["role"] != "user", reversed(messages)))
    calls = [call["function"] for message in reversed(turn) for call in message.get("tool_calls") or ()]
    return [(call["name"], call["arguments"]) for call in calls]


def _turns(messages: Sequence[ChatMessage]) -> Iterator[tuple[str, str]]:
    asked, called = "", ""
    for count, message in enumerate(messages, 1):
        role, text = message["role"], message.get("content") or ""
        if role == "assistant":
            calls = [call["function"] for call in message.get("tool_calls") or ()]
            made = [{call["name"]: json.loads(call["arguments"])} for call in calls]
            called = calls[-1]["name"] if calls else ""
            yield role, "\n".join(map(_json, made or [{"answer": text}]))
        elif role == "tool":
            form = worked.INSTRUCTIONS if called == "load_skill" else worked.RESULT
            form = worked.SCRIPT if script_is_due(messages[:count]) else form
            yield "user", form.format(text=text.strip(), request=asked)
        elif role == "user":
            asked = text
            yield "user", f"Request: {text}"
        else:
            yield "user", text


def _form(tool: Tool) -> str:
    return _json({tool.name: dict.fromkeys(tool.parameters.get("properties", ()), "...")})


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
