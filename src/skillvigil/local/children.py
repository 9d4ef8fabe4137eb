"""Runs the fetcher and the server as child processes, which can be ended at any moment."""

import asyncio
import json
import os
import secrets
import sys
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import IO, Any

from skillvigil.errors import UsageError
from skillvigil.llm import ProviderError

# What Python needs to start. The server gets nothing else.
_SERVER_VARIABLES = ("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "LD_LIBRARY_PATH", "HOME")


async def fetch(source: str) -> str:
    """The path of the model's GGUF file. Progress goes to our stderr."""
    async with _child("fetcher", {"source": source}, os.environ, log=None) as answer:
        if "usage" in answer:
            raise UsageError(answer["usage"])
        if "path" not in answer:
            cause = answer.get("failure", "the process that fetches it ended early")
            raise ProviderError(f"cannot get the model {source}: {cause}", fatal=True)
        return str(answer["path"])


@asynccontextmanager
async def serve(weights: str) -> AsyncIterator[tuple[str, str]]:
    """The base URL and the key of a server on loopback."""
    # A trial shares our network, so the port alone would let its shell use the model.
    key = secrets.token_urlsafe(32)
    env = {name: os.environ[name] for name in _SERVER_VARIABLES if name in os.environ}
    env["GOMP_SPINCOUNT"] = "2000"  # by default idle threads spin so long that a busy machine crawls
    with tempfile.TemporaryFile() as log:
        async with _child("server", {"weights": weights, "key": key}, env, log) as answer:
            if "url" not in answer:
                raise ProviderError(f"cannot load the model {weights}: {_cause(log)}", fatal=True)
            yield f"{answer['url']}/v1", key


@asynccontextmanager
async def _child(
    module: str, order: Mapping[str, str], env: Mapping[str, str], log: IO[bytes] | None
) -> AsyncIterator[dict[str, Any]]:
    """The child's answer, empty if it died first. `lifeline` is the other end."""
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        "-P",  # the working folder is the repository under test: import nothing from it
        "-m",
        f"{__package__}.{module}",
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=log,
        env=env,
    )
    assert process.stdin and process.stdout
    try:
        process.stdin.write(json.dumps(order).encode() + b"\n")
        yield json.loads(await process.stdout.readline() or "{}")
    finally:
        process.stdin.close()
        try:
            # A closed stdin ends it, unless native code is holding the interpreter.
            await asyncio.wait_for(process.wait(), 2)
        except TimeoutError:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()


def _cause(log: IO[bytes]) -> str:
    log.seek(0)
    lines = log.read().decode(errors="replace").strip().splitlines()
    errors = [line for line in lines if "error" in line.lower()]
    return (errors or lines[-1:] or ["the server ended without a word"])[0].strip()[:300]
