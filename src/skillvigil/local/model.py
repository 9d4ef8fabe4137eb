"""What a small model needs around it: steps for tools, a bounded reply, a clear overflow."""

import json
from collections import Counter
from dataclasses import replace
from typing import Any

from skillvigil.llm import Model, ProviderError, Reply, Request
from skillvigil.local import steps

LONGEST_REPLY = 768  # tokens; about a minute on two cores
MOST_CALLS = 6  # in one turn; past that a small model is going round in circles


class LocalModel:
    def __init__(self, server: Model) -> None:
        self._server = server
        self._asked: Counter[int] = Counter()

    async def complete(self, request: Request) -> Reply:
        if not request.tools:
            return await self._ask(request)
        made = steps.calls_this_turn(request.messages)
        shell = [tool for tool in request.tools if tool.name == "bash"]
        if len(made) >= MOST_CALLS:
            return await self._step(request, steps.schema(()))
        if shell and steps.script_is_due(request.messages):
            # Left to choose, a small model often makes the script's result up.
            return await self._step(request, steps.schema(shell, may_answer=False))
        reply = await self._step(request, steps.schema(request.tools))
        if reply.calls and (reply.calls[0].name, reply.calls[0].arguments) in made[-1:]:
            # The same call again would give the same result, and then the same call.
            answer = await self._step(request, steps.schema(()))
            return replace(answer, usage=reply.usage + answer.usage)
        return reply

    async def _step(self, request: Request, schema: dict[str, Any]) -> Reply:
        reply = await self._ask(Request(request.role, steps.write(request), schema=schema))
        return steps.read(reply, call_id=f"call_{len(request.messages)}")

    async def _ask(self, request: Request) -> Reply:
        # The first answer is the likeliest one. A repeat is sampled: a copy would confirm nothing.
        key = hash(json.dumps([request.messages, request.schema], default=dict))
        repeats = self._asked[key]
        self._asked[key] += 1
        sampling = {"temperature": 0.4 if repeats else 0, "seed": repeats, "max_tokens": LONGEST_REPLY}
        try:
            return await self._server.complete(replace(request, extra={**sampling, **request.extra}))
        except ProviderError as error:
            if error.status == 400 and "context size" in str(error):
                raise ProviderError(f"context overflow: {error}", status=400) from None
            raise
