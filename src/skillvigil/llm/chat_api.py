"""The Chat Completions API. No sampling or length field is sent: newer models reject them."""

import json
from typing import Any

from skillvigil.llm.token_counts import parse_usage
from skillvigil.llm.types import OUTPUT_ITEMS, ChatMessage, FailedReply, Reply, Request, ToolCall

PATH = "/chat/completions"


def build_body(request: Request) -> dict[str, Any]:
    body: dict[str, Any] = {"messages": request.messages}
    if request.tools:
        body["tools"] = [{"type": "function", "function": vars(tool)} for tool in request.tools]
    if request.schema and request.json_mode == "schema":
        shape = {"name": request.role, "schema": request.schema, "strict": True}
        body["response_format"] = {"type": "json_schema", "json_schema": shape}
    elif request.schema and request.json_mode == "json":
        body["response_format"] = {"type": "json_object"}
    return body


def parse_reply(data: Any) -> Reply:
    if data.get("error"):
        raise FailedReply(data["error"])
    choice = data["choices"][0]
    if choice.get("error") or choice.get("finish_reason") == "error":
        raise FailedReply(choice.get("error") or (choice.get("message") or {}).get("content"))
    message = choice["message"]
    content = message.get("content") or message.get("refusal") or ""
    text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    calls = tuple(_parse_call(call, number) for number, call in enumerate(message.get("tool_calls") or ()))
    return Reply(
        text=text,
        calls=calls,
        usage=parse_usage(data.get("usage") or {}),
        cut_short=choice.get("finish_reason") in ("length", "content_filter"),
        message=_as_input(message, text, calls),
    )


def _as_input(message: ChatMessage, text: str, calls: tuple[ToolCall, ...]) -> ChatMessage:
    """Keeps every field, and fills in only what a request must have and a lax server leaves out."""
    kept = {**message, "role": "assistant"}
    kept.pop(OUTPUT_ITEMS, None)  # that key is skillvigil's own
    if not calls:
        kept.pop("tool_calls", None)  # an empty list is refused
        return {**kept, "content": message.get("content") or text}
    kept["tool_calls"] = [
        {
            "type": "function",
            **sent,
            "id": call.id,
            "function": {**sent["function"], "arguments": call.arguments},
        }
        for sent, call in zip(message["tool_calls"], calls, strict=True)
    ]
    return {"content": None, **kept}


def _parse_call(call: Any, number: int) -> ToolCall:
    arguments = call["function"].get("arguments") or "{}"
    return ToolCall(
        id=str(call.get("id") or f"call_{number}"),
        name=str(call["function"]["name"]),
        arguments=arguments if isinstance(arguments, str) else json.dumps(arguments),
    )
