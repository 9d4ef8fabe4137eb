"""The real llama.cpp server, on a tiny model."""

import asyncio
import json
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from skillvigil.common.errors import UsageError
from skillvigil.llm import ProviderError, Reply, Request, local
from skillvigil.llm.local import open_model, subprocesses

HOLD_OPEN = """
import asyncio, sys
from skillvigil.llm.local import open_model
async def main():
    async with open_model(sys.argv[1]):
        print("ready", flush=True)
        await asyncio.sleep(60)
asyncio.run(main())
"""


def ask(model: Path, request: Request) -> Reply:
    async def once() -> Reply:
        async with open_model(f"local:{model}") as served:
            return await served.complete(request)

    return asyncio.run(once())


def test_a_reply_obeys_the_schema(tiny: Path) -> None:
    schema = {"enum": ["pass", "fail"]}
    reply = ask(tiny, Request("judge", [{"role": "user", "content": "Well?"}], schema=schema))
    assert json.loads(reply.text) in ("pass", "fail")
    assert reply.usage.input_tokens > 0


def test_an_input_too_long_is_refused_not_cut(tiny: Path) -> None:
    with pytest.raises(ProviderError, match=r"context overflow.*8192") as raised:
        ask(tiny, Request("judge", [{"role": "user", "content": "word " * 2000}]))
    assert not raised.value.fatal


def test_a_damaged_file_is_fatal(tmp_path: Path, cache: Path) -> None:
    (tmp_path / "bad.gguf").write_bytes(b"GGUF" + bytes(100))
    with pytest.raises(ProviderError, match=r"cannot load the model .*bad\.gguf: \w") as raised:
        ask(tmp_path / "bad.gguf", Request("agent", []))
    assert raised.value.fatal


def test_the_server_is_on_loopback_wants_its_key_and_ends_with_the_block(tiny: Path) -> None:
    async def without_key() -> str:
        async with subprocesses.serve(await subprocesses.fetch(str(tiny))) as (url, _):
            assert url.startswith("http://127.0.0.1:")
            with pytest.raises(urllib.error.HTTPError, match="401"):
                urllib.request.urlopen(f"{url}/completions", b'{"prompt": "a"}', timeout=10)
            return url

    url = asyncio.run(without_key())
    with pytest.raises(urllib.error.URLError, match="refused"):
        urllib.request.urlopen(f"{url}/models", timeout=10)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_server_holds_no_secret_and_ends_when_the_run_is_killed(
    tiny: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-secret")
    with subprocess.Popen([sys.executable, "-c", HOLD_OPEN, f"local:{tiny}"], stdout=subprocess.PIPE) as run:
        try:
            assert run.stdout and run.stdout.readline() == b"ready\n"
            [server] = [
                stat.parent for stat in Path("/proc").glob("*/stat") if _stat(stat)[1] == str(run.pid)
            ]
            assert b"made-up-secret" not in (server / "environ").read_bytes()
        finally:
            run.kill()
    deadline = time.monotonic() + 10
    while _stat(server / "stat")[0] not in ("gone", "Z"):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def _stat(file: Path) -> list[str]:
    """A process's state and its parent's id."""
    try:
        return file.read_text().rpartition(")")[2].split()[:2]
    except OSError:
        return ["gone", ""]


def test_a_missing_extra_gives_the_install_line(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(local, "find_spec", lambda package: None)
    with pytest.raises(UsageError, match=r"pip install '\.\[local\]'"):
        ask(Path("any.gguf"), Request("agent", []))
