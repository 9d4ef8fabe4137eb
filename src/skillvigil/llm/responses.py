"""The Responses API, used statelessly: nothing is stored with the provider."""

from collections.abc import Iterator
from typing import Any

from skillvigil.domain import Usage
from skillvigil.llm.types import ChatMessage, Reply, Request, ToolCall

PATH = "/responses"


def write(request: Request) -> dict[str, Any]:
    body: dict[str, Any] = {"input": [item for m in request.messages for item in _items(m)], "store": False}
    if request.tools:
        body["tools"] = [{"type": "function", **vars(tool)} for tool in request.tools]
    if request.schema:
        shape = {"type": "json_schema", "name": request.role, "schema": request.schema, "strict": True}
        body["text"] = {"format": shape}
    return body


def read(data: Any) -> Reply:
    if data.get("error"):
        raise ValueError("the response failed")
    output = data["output"]
    parts = [part for item in output if item["type"] == "message" for part in item["content"]]
    usage = data.get("usage") or {}
    return Reply(
        text="\n".join(part.get("text") or part.get("refusal") or "" for part in parts),
        calls=tuple(
            ToolCall(str(item["call_id"]), str(item["name"]), str(item["arguments"]))
            for item in output
            if item["type"] == "function_call"
        ),
        usage=Usage(int(usage.get("input_tokens") or 0), int(usage.get("output_tokens") or 0)),
        cut_short=data.get("status") == "incomplete",
    )


def _items(message: ChatMessage) -> Iterator[dict[str, Any]]:
    if message["role"] == "tool":
        yield {
            "type": "function_call_output",
            "call_id": message["tool_call_id"],
            "output": message["content"],
        }
        return
    if message["content"]:
        yield {"role": message["role"], "content": message["content"]}
    for call in message.get("tool_calls", ()):
        yield {"type": "function_call", "call_id": call["id"], **call["function"]}
