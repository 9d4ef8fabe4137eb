"""Runs the libraries that parse untrusted files in a separate process that has no API keys."""

import asyncio
import json
import os
import signal
import sys
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from skillvigil.documents import limits
from skillvigil.documents.content import Content
from skillvigil.documents.protocol import ReadRequest, decode_content

# -I keeps the current folder and `pip --user` off the import path, so the worker is given ours.
_START = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]);"
    "from skillvigil.documents.worker.main import main; main(sys.argv[2:])"
)
_INHERITED_VARIABLES = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")  # some builds of Python cannot start without


async def read_in_worker(job: ReadRequest, data: bytes) -> Content:
    try:
        async with _worker_semaphore(asyncio.get_running_loop()), asyncio.timeout(limits.MAX_WALL_SECONDS):
            output, code = await _run_worker(job, data)
    except TimeoutError:
        return job.format.unreadable(f"could not be read in {limits.MAX_WALL_SECONDS} s")
    except OSError as error:
        return job.format.unreadable(f"could not be read, since no reader would start: {error.strerror}")
    if output is None:
        return job.format.unreadable(f"holds more than the limit of {limits.MAX_OUTPUT_BYTES >> 20} MiB")
    if code == -signal.SIGXCPU:
        return job.format.unreadable(f"could not be read in {limits.MAX_CPU_SECONDS} s of CPU time")
    crashed = f"could not be read: its reader crashed or ran out of memory (exit {code})"
    return decode_content(output) or job.format.unreadable(crashed)


@lru_cache(maxsize=8)  # a semaphore belongs to one event loop
def _worker_semaphore(_: asyncio.AbstractEventLoop) -> asyncio.Semaphore:
    return asyncio.Semaphore(limits.MAX_WORKERS)


async def _run_worker(job: ReadRequest, data: bytes) -> tuple[bytes | None, int]:
    """Returns the worker's output (None if it exceeds the limit) and its exit code."""
    worker = await asyncio.create_subprocess_exec(
        *(sys.executable, "-I", "-c", _START, json.dumps(_import_path()), *job.as_arguments()),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        cwd="/",
        env={name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ},
        start_new_session=True,  # or Ctrl-C would look like a crash
    )
    assert worker.stdin and worker.stdout
    try:
        worker.stdin.write(data)
        worker.stdin.close()
        try:
            await worker.stdout.readexactly(limits.MAX_OUTPUT_BYTES + 1)
        except asyncio.IncompleteReadError as ended:
            return ended.partial, await worker.wait()
        return None, 0
    finally:
        if worker.returncode is None:
            with suppress(ProcessLookupError):
                worker.kill()
            await worker.stdout.read()  # `wait` returns only once the pipe is drained
            await worker.wait()


def _import_path() -> list[str]:
    """Returns `sys.path` without the current folder, which `python -m` adds and which is untrusted."""
    current = Path.cwd()
    folders = [entry for entry in sys.path if Path(entry).is_absolute() and Path(entry).resolve() != current]
    return [*folders, str(Path(__file__).parents[2])]
