"""Runs the model downloader and the model server as child processes, so that they can be killed."""

import asyncio
import json
import logging
import os
import secrets
import sys
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import IO, Any

from skillvigil.common.errors import UsageError
from skillvigil.common.log import log
from skillvigil.llm import ProviderError

# What Python needs to start. The server gets nothing else.
_SERVER_VARIABLES = ("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "LD_LIBRARY_PATH", "HOME")


async def fetch(source: str) -> str:
    """Returns the path of the model's GGUF file, downloading it if needed. The CLI shows the progress."""
    progress = None if log.isEnabledFor(logging.INFO) else asyncio.subprocess.DEVNULL
    async with _spawn("weights", {"source": source}, os.environ, progress) as answer:
        if "usage" in answer:
            raise UsageError(answer["usage"])
        if "path" not in answer:
            cause = answer.get("failure", "the process that fetches it ended early")
            raise ProviderError(f"cannot get the model {source}: {cause}", fatal=True)
        return str(answer["path"])


@asynccontextmanager
async def serve(weights: str) -> AsyncIterator[tuple[str, str]]:
    """Starts a server on loopback, and yields its base URL and API key."""
    # Trials share the host's network, so without a key their commands could use the model.
    key = secrets.token_urlsafe(32)
    env = {name: os.environ[name] for name in _SERVER_VARIABLES if name in os.environ}
    env["GOMP_SPINCOUNT"] = "2000"  # by default idle threads spin so long that a busy machine crawls
    with tempfile.TemporaryFile() as stderr:
        async with _spawn("server", {"weights": weights, "key": key}, env, stderr) as answer:
            if "url" not in answer:
                raise ProviderError(f"cannot load the model {weights}: {_error_from_log(stderr)}", fatal=True)
            yield f"{answer['url']}/v1", key


@asynccontextmanager
async def _spawn(
    module: str, request: Mapping[str, str], env: Mapping[str, str], stderr: IO[bytes] | int | None
) -> AsyncIterator[dict[str, Any]]:
    """Yields the child's answer, or {} if it died first. The child uses `ParentPipe`."""
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        "-P",  # the working folder is the repository under test: import nothing from it
        "-m",
        f"{__package__}.{module}",
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=stderr,
        env=env,
    )
    assert process.stdin and process.stdout
    try:
        process.stdin.write(json.dumps(request).encode() + b"\n")
        yield json.loads(await process.stdout.readline() or "{}")
    finally:
        process.stdin.close()
        try:
            # The child exits when stdin closes, unless native code is holding the GIL.
            await asyncio.wait_for(process.wait(), 2)
        except TimeoutError:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()


def _error_from_log(log: IO[bytes]) -> str:
    log.seek(0)
    lines = log.read().decode(errors="replace").strip().splitlines()
    errors = [line for line in lines if "error" in line.lower()]
    return (errors or lines[-1:] or ["the server ended without a word"])[0].strip()[:300]
