"""Stand-ins for providers, on loopback. Each refuses what its provider is known to refuse.

What the model says still comes from the script. The provider decides whether the request reaches it, and
what else its reply carries. None of this was recorded from a service: docs/providers.md has the sources.
"""

import json
import time
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

from support.model import Asked, Http, ScriptedModel, _completion, _Handler, _response
from support.repo import KEY


def refusal(status, message, **fields):
    return Http(status, json.dumps({"error": {"message": message, **fields}}))


def json_mode(asked):
    return (asked.body.get("response_format") or asked.body.get("text", {}).get("format") or {}).get("type")


def tool_calls(asked):
    return [call for message in asked.messages for call in message.get("tool_calls", ())]


class Provider(ScriptedModel):
    root = "/v1"
    operations = ("/chat/completions",)

    def __init__(self):
        super().__init__()
        self._server.RequestHandlerClass = _ProviderHandler
        self.host = self.url.removesuffix("/v1")
        self.url = self.host + self.root
        self.refused = []  # the body of each error

    def settings(self):
        """What a user of this provider puts in skillvigil.yml."""
        return {"base_url": self.url, "model": "scripted", "judge_model": "scripted"}

    def admit(self, asked):
        if urlsplit(asked.path).path not in (self.root.rstrip("/") + path for path in self.operations):
            return refusal(404, "Not found")
        return None if asked.headers.get("authorization") == f"Bearer {KEY}" else refusal(401, "Bad key")

    def refuse(self, asked):
        return None

    def shown(self, asked):
        """The request as the model gets it."""
        return asked

    def decorate(self, body, asked):
        pass

    def answer(self, asked):
        self.requests.append(asked)
        if error := self.admit(asked) or self.refuse(asked):
            self.refused.append(error.body)
            return error
        shown, reply = self.shown(asked), getattr(self, asked.role)
        reply = reply(shown) if callable(reply) else reply
        if isinstance(reply, Http):
            return reply
        is_chat = "messages" in asked.body
        body = (_completion if is_chat else _response)(reply, f"call_{len(self.requests)}")
        body["usage"]["prompt_tokens" if is_chat else "input_tokens"] = len(shown.text.split()) + 10
        body["usage"]["total_tokens"] = sum(body["usage"].values())
        body |= {"id": f"reply_{len(self.requests)}", "model": asked.body["model"]}
        body |= (
            {"object": "chat.completion", "created": 1}
            if is_chat
            else {"object": "response", "created_at": 1}
        )
        self.decorate(body, asked)
        return Http(200, json.dumps(body))


class _ProviderHandler(_Handler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): ", ".join(self.headers.get_all(name)) for name in self.headers}
        self._send(self.server.model.answer(Asked(self.path, headers, body, time.monotonic())))


class OpenAi(Provider):
    """With gpt-5.6 or later."""

    operations = ("/chat/completions", "/responses")

    def __init__(self):
        super().__init__()
        self._outputs = {}  # by call id

    def refuse(self, asked):
        if unknown := {"temperature", "max_tokens"} & asked.body.keys():
            return refusal(400, f"Unsupported parameter: {unknown}")
        if "messages" in asked.body:
            advice = "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
            message = (
                f"Function tools with reasoning_effort are not supported in /v1/chat/completions. {advice}"
            )
            return refusal(400, message, param="reasoning_effort") if asked.body.get("tools") else None
        for item in asked.messages:
            if item.get("type") == "reasoning" and not item.get("encrypted_content"):
                return refusal(404, "Item not found. Items are not persisted when `store` is set to false.")
            # Stricter than OpenAI, where a missing `phase` only makes the model worse.
            if item.get("type") == "function_call" and any(
                sent[field] not in [back.get(field) for back in asked.messages]
                for sent in self._outputs[item["call_id"]]
                for field in sent.keys() & {"encrypted_content", "phase"}
            ):
                return refusal(400, "A function call was provided without its required reasoning item.")
        return None

    def decorate(self, body, asked):
        for number, item in enumerate(body.get("output", ())):
            item |= {"id": f"item_{len(self.requests)}_{number}", "status": "completed"}
            if item["type"] == "reasoning":
                item["encrypted_content"] = f"sealed-{item['id']}"
            elif item["type"] == "message":
                item["content"][0]["annotations"] = []
                item["phase"] = "commentary" if body["output"][-1] is not item else "final_answer"
            else:
                self._outputs[item["call_id"]] = body["output"]


class Azure(OpenAi):
    root = "/openai/v1/"

    def admit(self, asked):
        url = urlsplit(asked.path)
        is_dated = url.path == "/openai/deployments/scripted/chat/completions"
        if is_dated and parse_qs(url.query) != {"api-version": ["2024-10-21"]}:
            return refusal(404, "Resource not found")
        if is_dated:
            return None if asked.headers.get("api-key") == KEY else refusal(401, "Access token is invalid")
        if url.query not in ("", "api-version=v1", "api-version=preview"):
            return refusal(400, "API version not supported")
        if key := asked.headers.get("api-key"):
            asked = replace(asked, headers={"authorization": f"Bearer {key}"})
        return super().admit(asked)


class AzureDated(Azure):
    """At the address that the portal shows for a deployment."""

    def settings(self):
        path = "/openai/deployments/scripted/chat/completions?api-version=2024-10-21"
        return super().settings() | {"base_url": self.host + path}


class Anthropic(Provider):
    """Its OpenAI-compatible API, with a key for several workspaces. It ignores `response_format`."""

    root = "/v1/"
    workspace = "wrkspc_0123456789"

    def settings(self):
        return super().settings() | {"headers": {"anthropic-workspace-id": self.workspace}}

    def refuse(self, asked):
        if asked.headers.get("anthropic-workspace-id") != self.workspace:
            return refusal(400, "anthropic-workspace-id is required for this key")
        return None

    def decorate(self, body, asked):
        if json_mode(asked):
            message = body["choices"][0]["message"]
            message["content"] = f"Here is my verdict.\n\n```json\n{message['content']}\n```"


class Gemini(Provider):
    root = "/v1beta/openai/"

    def refuse(self, asked):
        if all(call.get("extra_content") == self._signature(call) for call in tool_calls(asked)):
            return None
        message = "Function call is missing a thought_signature in functionCall parts."
        return Http(
            400, json.dumps([{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}])
        )

    def decorate(self, body, asked):
        for call in body["choices"][0]["message"].get("tool_calls", ()):
            call["extra_content"] = self._signature(call)

    def _signature(self, call):
        return {"google": {"thought_signature": f"signed-{call['id']}"}}


class DeepSeek(Provider):
    root = ""

    def refuse(self, asked):
        if json_mode(asked) == "json_schema":
            return refusal(400, "This response_format type is unavailable now")
        if json_mode(asked) and "json" not in asked.text.lower():
            return refusal(400, "Prompt must contain the word 'json' to use 'response_format'")
        if asked.pictures:
            return refusal(400, "unknown variant `image_url`, expected `text`")
        own = [message for message in asked.messages if message["role"] == "assistant"]
        if asked.body.get("tools") and any("reasoning_content" not in message for message in own):
            return refusal(
                400, "The `reasoning_content` in the thinking mode must be passed back to the API."
            )
        return None

    def decorate(self, body, asked):
        body["choices"][0]["message"]["reasoning_content"] = "" if asked.results else "Let me think."


class OpenRouter(Provider):
    """With a moderated model, whose host wants its reasoning back."""

    root = "/api/v1"
    flagged = "forbidden-topic"

    def refuse(self, asked):
        if self.flagged in asked.text:
            metadata = {"reasons": ["violence"], "flagged_input": self.flagged}
            return refusal(
                403, "Your chosen model requires moderation and your input was flagged", metadata=metadata
            )
        if any("tool_calls" in message and "reasoning_details" not in message for message in asked.messages):
            return refusal(400, "Provider returned error", metadata={"raw": "a thinking block is missing"})
        return None

    def decorate(self, body, asked):
        details = [{"type": "reasoning.encrypted", "data": "sealed"}]
        body["choices"][0]["message"] |= {"refusal": None, "reasoning": None, "reasoning_details": details}


class Ollama(Provider):
    """A word is a token here. What does not fit is dropped, the oldest first, with no error."""

    context = 65_536

    def __init__(self):
        super().__init__()
        self.page = self._loaded

    def _loaded(self, path):
        loaded = {"models": [{"name": "scripted:latest", "context_length": self.context}]}
        return Http(200, json.dumps(loaded)) if path == "/api/ps" else Http(404)

    def shown(self, asked):
        def with_messages(messages):
            return replace(asked, body={**asked.body, "messages": messages})

        system = [message for message in asked.messages if message["role"] == "system"]
        rest = asked.messages[len(system) :]
        while len(rest) > 1 and len(with_messages(system + rest).text.split()) > self.context:
            rest = rest[1:]
        if (excess := len(with_messages(system + rest).text.split()) + 10 - self.context) > 0:
            rest = [{**rest[0], "content": " ".join(rest[0]["content"].split()[excess:])}]
        return with_messages(system + rest)

    def decorate(self, body, asked):
        body["system_fingerprint"] = "fp_ollama"


class Vllm(Provider):
    context = 65_536
    auto_tool_choice = True

    def refuse(self, asked):
        if asked.body.get("tools") and not self.auto_tool_choice:
            return refusal(
                400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser'
            )
        if len(asked.text.split()) > self.context:
            return refusal(400, f"This model's maximum context length is {self.context} tokens.")
        if asked.pictures:
            return refusal(400, "scripted is not a multimodal model")
        return None

    def decorate(self, body, asked):
        message = body["choices"][0]["message"]
        message |= {"tool_calls": message.get("tool_calls", []), "reasoning": None, "function_call": None}


PROVIDERS = [OpenAi, Azure, AzureDated, Anthropic, Gemini, DeepSeek, OpenRouter, Ollama, Vllm]
