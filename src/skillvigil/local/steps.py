"""Tool use as plain chat: each reply is one JSON step, which a grammar keeps well formed."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from skillvigil.llm import ChatMessage, Reply, Request, Tool, ToolCall
from skillvigil.local import worked


def schema(tools: Sequence[Tool], may_call: bool) -> dict[str, Any]:
    answer = _object({"answer": {"type": "string"}})
    calls = [_object({tool.name: dict(tool.parameters)}) for tool in tools]
    return {"anyOf": [*calls, answer]} if may_call else answer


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
    for message in messages:
        role, text = message["role"], message.get("content") or ""
        if role == "assistant":
            calls = [call["function"] for call in message.get("tool_calls") or ()]
            made = [{call["name"]: json.loads(call["arguments"])} for call in calls]
            called = calls[-1]["name"] if calls else ""
            yield role, "\n".join(map(_json, made or [{"answer": text}]))
        elif role == "tool":
            yield "user", worked.RESULTS.get(called, worked.RESULT).format(text=text.strip(), request=asked)
        elif role == "user":
            asked = text
            yield "user", f"Request: {text}"
        else:
            yield "user", text


def _form(tool: Tool) -> str:
    return _json({tool.name: dict.fromkeys(tool.parameters.get("properties", ()), "...")})


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
