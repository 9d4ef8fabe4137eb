"""The Responses API, used statelessly: nothing is stored with the provider."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from skillvigil.llm.token_counts import parse_usage
from skillvigil.llm.types import OUTPUT_ITEMS, ChatMessage, FailedReply, Reply, Request, ToolCall

PATH = "/responses"


def build_body(request: Request) -> dict[str, Any]:
    body: dict[str, Any] = {
        "input": [item for m in request.messages for item in _input_items(m)],
        "store": False,
    }
    if request.tools:
        body["tools"] = [{"type": "function", **vars(tool)} for tool in request.tools]
    if request.schema and request.json_mode == "schema":
        shape = {"type": "json_schema", "name": request.role, "schema": request.schema, "strict": True}
        body["text"] = {"format": shape}
    elif request.schema and request.json_mode == "json":
        body["text"] = {"format": {"type": "json_object"}}
    return body


def parse_reply(data: Any) -> Reply:
    if data.get("error") or data.get("status") == "failed":
        raise FailedReply(data.get("error"))
    output = data["output"]
    parts = [part for item in output if item["type"] == "message" for part in item["content"]]
    reply = Reply(
        text="\n".join(part.get("text") or part.get("refusal") or "" for part in parts),
        calls=tuple(
            ToolCall(str(item["call_id"]), str(item["name"]), str(item["arguments"]))
            for item in output
            if item["type"] == "function_call"
        ),
        usage=parse_usage(data.get("usage") or {}),
        cut_short=data.get("status") == "incomplete",
    )
    return replace(reply, message={**reply.as_message(), OUTPUT_ITEMS: _as_input(output)})


def _as_input(output: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Reasoning with no content only refers to a stored item, and nothing is stored."""
    kept = [
        item
        for item in output
        if item["type"] != "reasoning" or item.get("encrypted_content") or item.get("content")
    ]
    if len(kept) == len(output):
        return output
    # An item that has its id is refused without the reasoning that came before it.
    return [{name: value for name, value in item.items() if name != "id"} for item in kept]


def _input_items(message: ChatMessage) -> Iterator[dict[str, Any]]:
    if OUTPUT_ITEMS in message:
        yield from message[OUTPUT_ITEMS]
        return
    if message["role"] == "tool":
        call_id = message["tool_call_id"]
        yield {"type": "function_call_output", "call_id": call_id, "output": message["content"]}
        return
    if content := message["content"]:
        parts = content if isinstance(content, str) else [_input_part(part) for part in content]
        yield {"role": message["role"], "content": parts}
    for call in message.get("tool_calls", ()):
        yield {"type": "function_call", "call_id": call["id"], **call["function"]}


def _input_part(part: dict[str, Any]) -> dict[str, Any]:
    if part["type"] == "text":
        return {"type": "input_text", "text": part["text"]}
    image = part["image_url"]
    return {"type": "input_image", "image_url": image["url"], "detail": image.get("detail", "auto")}
