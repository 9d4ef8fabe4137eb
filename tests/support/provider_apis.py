"""The streamed APIs that agent CLIs speak: a request as chat messages, and a reply as server-sent events."""

import json

USAGE = (100, 10)
CACHED = 30  # of the input


def _text(content):
    if isinstance(content, list):
        return "\n".join(part.get("text", "") for part in content)
    return content or ""


def _events(*events, named=True):
    name = (lambda event: f"event: {event['type']}\n") if named else (lambda _: "")
    return "".join(f"{name(event)}data: {json.dumps(event)}\n\n" for event in events)


class Responses:
    @staticmethod
    def tools(body):
        offered = [*body.get("tools", []), *(t for item in body["input"] for t in item.get("tools", []))]
        return [tool.get("name") for group in offered for tool in group.get("tools", [group])]

    @staticmethod
    def messages(body):
        yield {"role": "system", "content": body.get("instructions", "")}
        for item in body["input"]:
            if "output" in item:
                yield {"role": "tool", "content": _text(item["output"])}
            elif "content" in item and "role" in item:
                yield {"role": item["role"].replace("developer", "system"), "content": _text(item["content"])}

    @staticmethod
    def reply(text, call, number):
        items = []
        if text:
            content = [{"type": "output_text", "text": text, "annotations": []}]
            items.append({"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content})
        if call:
            function = {"name": call[0], "arguments": json.dumps(call[1]), "status": "completed"}
            function |= {"namespace": call[2]} if call[2:] else {}
            items.append({"type": "function_call", "id": f"fc_{number}", "call_id": f"c{number}", **function})
        head = {"id": f"resp_{number}", "object": "response", "created_at": 1, "model": "scripted"}
        events = [{"type": "response.created", "response": {**head, "output": []}}]
        for index, item in enumerate(items):
            place = {"output_index": index, "item_id": item["id"]}
            empty = {"content": []} if item["type"] == "message" else {"arguments": ""}
            events.append({"type": "response.output_item.added", **place, "item": item | empty})
            if item["type"] == "message":
                events.append(
                    {"type": "response.output_text.delta", **place, "content_index": 0, "delta": text}
                )
            events.append({"type": "response.output_item.done", **place, "item": item})
        usage = {"input_tokens": USAGE[0], "output_tokens": USAGE[1], "total_tokens": sum(USAGE)}
        usage["input_tokens_details"] = {"cached_tokens": CACHED}
        whole = {**head, "status": "completed", "output": items, "usage": usage}
        return _events(*events, {"type": "response.completed", "response": whole})


class Chat:
    @staticmethod
    def tools(body):
        return [tool[tool["type"]]["name"] for tool in body.get("tools", [])]

    @staticmethod
    def messages(body):
        for message in body["messages"]:
            role = message["role"].replace("developer", "system")
            yield {"role": role, "content": _text(message.get("content"))}

    @staticmethod
    def reply(text, call, number):
        delta = {"role": "assistant", "content": text}
        if call:
            function = {"name": call[0], "arguments": json.dumps(call[1])}
            delta["tool_calls"] = [{"index": 0, "id": f"c{number}", "type": "function", "function": function}]
        head = {"id": f"chat_{number}", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
        end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
        usage = {"prompt_tokens": USAGE[0], "completion_tokens": USAGE[1], "total_tokens": sum(USAGE)}
        usage["prompt_tokens_details"] = {"cached_tokens": CACHED}
        chunks = (
            {**head, "choices": [{"index": 0, "delta": delta}]},
            {**head, "choices": [end], "usage": usage},
        )
        return _events(*chunks, named=False) + "data: [DONE]\n\n"


class Anthropic:
    @staticmethod
    def tools(body):
        return [tool["name"] for tool in body.get("tools", [])]

    @staticmethod
    def messages(body):
        yield {"role": "system", "content": _text(body.get("system"))}
        for message in body["messages"]:
            content = message["content"]
            for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
                if block["type"] == "tool_result":
                    yield {"role": "tool", "content": _text(block.get("content"))}
                elif block["type"] == "text":
                    yield {"role": message["role"], "content": block["text"]}

    @staticmethod
    def reply(text, call, number):
        blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": text})] if text else []
        if call:
            start = {"type": "tool_use", "id": f"toolu_{number}", "name": call[0], "input": {}}
            blocks.append((start, {"type": "input_json_delta", "partial_json": json.dumps(call[1])}))
        usage = {"input_tokens": USAGE[0] - CACHED, "cache_read_input_tokens": CACHED, "output_tokens": 1}
        head = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "scripted"}
        events = [{"type": "message_start", "message": {**head, "content": [], "usage": usage}}]
        for index, (start, delta) in enumerate(blocks):
            events += [
                {"type": "content_block_start", "index": index, "content_block": start},
                {"type": "content_block_delta", "index": index, "delta": delta},
                {"type": "content_block_stop", "index": index},
            ]
        ending = {"delta": {"stop_reason": "tool_use" if call else "end_turn"}}
        events.append({"type": "message_delta", **ending, "usage": {"output_tokens": USAGE[1]}})
        return _events(*events, {"type": "message_stop"})


class Gemini:
    @staticmethod
    def tools(body):
        return [f["name"] for tool in body.get("tools", []) for f in tool.get("functionDeclarations", [])]

    @staticmethod
    def messages(body):
        yield {"role": "system", "content": _text(body.get("systemInstruction", {}).get("parts"))}
        for turn in body["contents"]:
            for part in turn["parts"]:
                if returned := part.get("functionResponse"):
                    yield {"role": "tool", "content": "\n".join(map(str, returned["response"].values()))}
                elif "text" in part:
                    yield {"role": turn["role"].replace("model", "assistant"), "content": part["text"]}

    @staticmethod
    def reply(text, call, number):
        parts = [{"text": text}] if text else []
        if call:
            parts.append({"functionCall": {"name": call[0], "args": call[1]}})
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}
        usage = {
            "promptTokenCount": USAGE[0],
            "candidatesTokenCount": USAGE[1],
            "cachedContentTokenCount": CACHED,
            "totalTokenCount": sum(USAGE),
        }
        return _events({"candidates": [candidate], "usageMetadata": usage}, named=False)


def wire_of(path):
    signs = {
        "/responses": Responses,
        "/chat/completions": Chat,
        "/messages": Anthropic,
        ":streamGenerateContent": Gemini,
        ":generateContent": Gemini,
    }
    return next((wire for sign, wire in signs.items() if path.partition("?")[0].endswith(sign)), None)
