"""Finds the text fragments (deltas) in each provider's stream events."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Delta:
    """A string in an event. The client concatenates those with the same `block` and `kind`."""

    block: str  # the choice, candidate, content block or output item
    kind: str
    holder: Json
    field: str

    @property
    def text(self) -> str:
        return str(self.holder[self.field])


def find_deltas(event: Json) -> Iterator[Delta]:
    for delta in (*_chat(event), *_responses(event), *_anthropic(event), *_gemini(event)):
        if isinstance(delta.holder.get(delta.field), str) and delta.text:
            yield delta


def blocks_ended_by(event: Json) -> set[str]:
    ended = {_index(choice) for choice in _dicts_in(event.get("choices")) if choice.get("finish_reason")}
    ended |= {_index(one) for one in _dicts_in(event.get("candidates")) if one.get("finishReason")}
    if event.get("type") == "content_block_stop":
        ended.add(_index(event))
    elif event.get("type") == "response.output_item.done":
        ended.add(str(event.get("output_index")))
    return ended


def _chat(event: Json) -> Iterator[Delta]:
    for choice in _dicts_in(event.get("choices")):
        block, delta = _index(choice), _as_dict(choice.get("delta"))
        for field in ("content", "refusal", "reasoning", "reasoning_content"):
            yield Delta(block, field, delta, field)
        for call in _dicts_in(delta.get("tool_calls")):
            yield Delta(block, f"call {_index(call)}", _as_dict(call.get("function")), "arguments")
            yield Delta(block, f"call {_index(call)}", _as_dict(call.get("custom")), "input")


def _responses(event: Json) -> Iterator[Delta]:
    if str(event.get("type")).endswith(".delta"):
        yield Delta(str(event.get("output_index")), str(event["type"]), event, "delta")


def _anthropic(event: Json) -> Iterator[Delta]:
    for holder in (event.get("content_block"), event.get("delta")):
        for field in ("text", "thinking", "partial_json"):
            yield Delta(_index(event), field, _as_dict(holder), field)


def _gemini(event: Json) -> Iterator[Delta]:
    for candidate in _dicts_in(event.get("candidates")):
        block = _index(candidate)
        for part in _dicts_in(_as_dict(candidate.get("content")).get("parts")):
            yield Delta(block, "thought" if part.get("thought") else "text", part, "text")
            for argument in _dicts_in(_as_dict(part.get("functionCall")).get("partialArgs")):
                yield Delta(block, f"argument {argument.get('jsonPath')}", argument, "stringValue")


def _index(holder: Json) -> str:
    return str(holder.get("index", 0))


def _as_dict(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _dicts_in(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
