"""Sends a run's own requests again through the openai SDK, and does nothing else.

python bare_loop.py create|post BASE_URL LOG PARALLEL

`create` is the SDK's documented method. `post` skips its conversion of requests and replies, as we do.
"""

import asyncio
import json
import sys
from pathlib import Path

import openai


async def main(method: str, base_url: str, log: str, parallel: str) -> None:
    async def worker() -> None:
        for body in map(json.loads, lines):
            if method == "create":
                await client.chat.completions.create(**body)
            else:
                json.loads(await client.post("/chat/completions", body=body, cast_to=bytes))

    with Path(log).open("rb") as lines:
        async with openai.AsyncOpenAI(base_url=base_url, max_retries=0) as client:
            await asyncio.gather(*(worker() for _ in range(int(parallel))))


asyncio.run(main(*sys.argv[1:]))
