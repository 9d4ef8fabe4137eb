"""Wraps a small local model with tool calling, a reply length limit and a clear context overflow error."""

import json
from collections import Counter
from dataclasses import replace
from typing import Any

from skillvigil.llm import Model, ProviderError, Reply, Request
from skillvigil.llm.local import tool_calling

_MAX_REPLY_TOKENS = 768  # tokens; about a minute on two cores
MAX_CALLS_PER_TURN = 6  # per turn; beyond that, a small model is usually looping


class LocalModel:
    def __init__(self, server: Model) -> None:
        self._server = server
        self._request_counts: Counter[int] = Counter()

    async def complete(self, request: Request) -> Reply:
        if not request.tools:
            return await self._ask(request)
        calls = tool_calling.calls_this_turn(request.messages)
        shell = [tool for tool in request.tools if tool.name == "bash"]
        if len(calls) >= MAX_CALLS_PER_TURN:
            return await self._step(request, tool_calling.step_schema(()))
        if shell and tool_calling.must_run_script(request.messages):
            # Left to choose, a small model often makes the script's result up.
            return await self._step(request, tool_calling.step_schema(shell, may_answer=False))
        reply = await self._step(request, tool_calling.step_schema(request.tools))
        if reply.calls and (reply.calls[0].name, reply.calls[0].arguments) in calls[-1:]:
            # Repeating the last call would loop forever, so force an answer.
            answer = await self._step(request, tool_calling.step_schema(()))
            return replace(answer, usage=reply.usage + answer.usage)
        return reply

    async def _step(self, request: Request, schema: dict[str, Any]) -> Reply:
        reply = await self._ask(Request(request.role, tool_calling.to_plain_chat(request), schema=schema))
        return tool_calling.parse_step(reply, call_id=f"call_{len(request.messages)}")

    async def _ask(self, request: Request) -> Reply:
        # Decode greedily the first time. Sample on repeats, since an identical reply would confirm nothing.
        key = hash(json.dumps([request.messages, request.schema], default=dict))
        repeats = self._request_counts[key]
        self._request_counts[key] += 1
        sampling = {"temperature": 0.4 if repeats else 0, "seed": repeats, "max_tokens": _MAX_REPLY_TOKENS}
        try:
            return await self._server.complete(replace(request, extra={**sampling, **request.extra}))
        except ProviderError as error:
            if error.kind == "context":
                raise ProviderError(f"context overflow: {error}", status=400, kind=error.kind) from None
            raise
