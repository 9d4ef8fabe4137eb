"""How requests to one model are written, and what to try next when it refuses one."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from skillvigil.llm.types import OUTPUT_ITEMS, ChatMessage, JsonMode, ProviderError, Request

_NEXT_MODE: dict[JsonMode, JsonMode] = {"schema": "json", "json": "text"}
# Without these, a message would lose its meaning.
_ESSENTIAL_FIELDS = {
    "role",
    "content",
    "tool_calls",
    "id",
    "type",
    "function",
    "call_id",
    "name",
    "arguments",
}
_NESTED_FIELDS = ("tool_calls", OUTPUT_ITEMS)


@dataclass(frozen=True, slots=True)
class Dialect:
    responses: bool  # else Chat Completions
    json_mode: JsonMode = "schema"
    json_mode_works: bool = False  # the model has answered a request in that mode
    dropped: frozenset[str] = frozenset()  # fields of its own messages that the provider does not take back

    def rewrite(self, request: Request) -> Request:
        messages = request.messages
        if self.dropped:
            messages = [_without(m, self.dropped) if m["role"] == "assistant" else m for m in messages]
        if request.schema and self.json_mode != "schema":
            # JSON mode also requires the word "JSON" in the prompt.
            rule = f"Your whole reply is one JSON object of this schema: {json.dumps(request.schema)}"
            first, *rest = messages
            if first["role"] == "system":  # many chat templates allow only one
                messages = [{**first, "content": f"{first['content']}\n\n{rule}"}, *rest]
            else:
                messages = [{"role": "system", "content": rule}, *messages]
        return replace(request, messages=messages, json_mode=self.json_mode)

    def after_refusal(self, request: Request, error: ProviderError, *, may_switch: bool) -> "Dialect | None":
        """Returns the dialect to try next, or None. `may_switch` allows a change of API."""
        if error.kind == "needs-responses":
            return replace(self, responses=True) if may_switch and not self.responses else None
        is_unexplained = error.status in (400, 422) and error.kind is None
        if is_unexplained and (named := _named_fields(request, str(error)) - self.dropped):
            return replace(self, dropped=self.dropped | named)
        # Not every provider says what it objects to, so a mode that has never worked is the suspect.
        blames_mode = error.kind == "json-mode" or (is_unexplained and not self.json_mode_works)
        if request.schema and blames_mode and self.json_mode in _NEXT_MODE:
            return replace(self, json_mode=_NEXT_MODE[self.json_mode], json_mode_works=False)
        return None

    def after_reply(self, request: Request, used: "Dialect") -> "Dialect":
        """Adds what one answered request showed. Other requests may have shown more in the meantime."""
        learnt = replace(
            self, responses=self.responses or used.responses, dropped=self.dropped | used.dropped
        )
        return replace(learnt, json_mode=used.json_mode, json_mode_works=True) if request.schema else learnt


def _named_fields(request: Request, complaint: str) -> set[str]:
    """The optional fields of the model's own messages that the complaint quotes or gives in a path."""
    own = (message for message in request.messages if message["role"] == "assistant")
    fields = {name for message in own for part in _parts(message) for name in part}
    return (fields - _ESSENTIAL_FIELDS - {OUTPUT_ITEMS}) & set(re.findall(r"""['"`.](\w+)""", complaint))


def _parts(message: ChatMessage) -> Iterator[Mapping[str, Any]]:
    yield message
    for name in _NESTED_FIELDS:
        yield from message.get(name, ())


def _without(part: Mapping[str, Any], fields: frozenset[str]) -> dict[str, Any]:
    return {
        name: [{k: v for k, v in inner.items() if k not in fields} for inner in value]
        if name in _NESTED_FIELDS
        else value
        for name, value in part.items()
        if name not in fields
    }
