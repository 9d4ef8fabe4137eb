"""From a name to a GGUF file: conversion, the cache and the hub."""

import asyncio
import hashlib
import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from skillvigil.common.errors import UsageError
from skillvigil.llm import ProviderError
from skillvigil.llm.local import subprocesses


def fetch(source: object) -> Path:
    return Path(asyncio.run(subprocesses.fetch(str(source))))


class Hub(ThreadingHTTPServer):
    files: dict[str, bytes]
    downloaded: list[str]


class HubHandler(BaseHTTPRequestHandler):
    server: Hub

    def do_GET(self) -> None:
        name = self.path.rpartition("/")[2]
        if self.path == "/api/models/acme/tiny":
            siblings = [{"rfilename": file} for file in self.server.files]
            body = json.dumps({"id": "acme/tiny", "sha": "a" * 40, "siblings": siblings}).encode()
        elif name in self.server.files:
            body = self.server.files[name]
        else:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", "a" * 40)
        self.end_headers()
        if self.command == "GET":
            self.server.downloaded.append(name)
            self.wfile.write(body)

    do_HEAD = do_GET


@pytest.fixture
def hub(tiny: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Hub]:
    with Hub(("127.0.0.1", 0), HubHandler) as server:
        server.files = {file.name: file.read_bytes() for file in tiny.iterdir()}
        server.downloaded = []
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_conversion_keeps_the_weights_and_pairs_up_the_rotated_rows(tiny: Path) -> None:
    import gguf
    import numpy as np

    stored = gguf.utility.SafetensorsLocal(tiny / "model.safetensors").tensors
    written = {tensor.name: tensor for tensor in gguf.GGUFReader(fetch(tiny)).tensors}
    paired = [row for first in range(16) for row in (first, first + 16)]
    for name, rows in {"k": paired, "v": list(range(32))}.items():
        raw = np.array(stored[f"model.layers.0.self_attn.{name}_proj.weight"].mmap_bytes())
        original = gguf.dequantize(raw, gguf.GGMLQuantizationType.BF16).reshape(32, 64)
        tensor = written[f"blk.0.attn_{name}.weight"]
        assert tensor.tensor_type == gguf.GGMLQuantizationType.Q4_0
        assert np.abs(gguf.dequantize(tensor.data, tensor.tensor_type) - original[rows]).mean() < 0.02


def test_a_hub_model_is_fetched_once_and_then_needs_no_hub(hub: Hub) -> None:
    first = fetch("acme/tiny")
    assert "model.safetensors" in hub.downloaded
    hub.downloaded.clear()
    assert fetch("acme/tiny") == first
    assert hub.downloaded == []


def test_two_processes_convert_once(tiny, capfd, caplog):
    caplog.set_level("INFO", "skillvigil")  # as in the CLI; the API shows no progress

    async def both() -> set[str]:
        return set(await asyncio.gather(subprocesses.fetch(str(tiny)), subprocesses.fetch(str(tiny))))

    assert len(asyncio.run(both())) == 1
    assert capfd.readouterr().err.count("Quantising:   0%") == 1


def test_what_a_killed_conversion_left_is_not_used(tiny: Path, cache: Path) -> None:
    entry = fetch(tiny)
    whole = entry.read_bytes()
    entry.unlink()
    entry.with_suffix(".partial").write_bytes(whole[:1000])
    assert fetch(tiny).read_bytes() == whole
    assert not list(cache.glob("*.partial"))


def test_a_gguf_repository_gives_its_4_bit_file_unless_another_is_named(hub: Hub) -> None:
    hub.files = {f"tiny-{kind}.gguf": f"GGUF {kind}".encode() for kind in ("F16", "Q4_K_M", "Q8_0")}
    assert fetch("acme/tiny").read_text() == "GGUF Q4_K_M"
    assert fetch("acme/tiny:q8_0").read_text() == "GGUF Q8_0"
    with pytest.raises(UsageError, match=r"It has tiny-F16\.gguf, "):
        fetch("acme/tiny:Q2_K")


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        ("config.json", {"model_type": "bert"}, "architecture is bert"),
        ("config.json", {"rope_scaling": {"factor": 8}}, "position embeddings"),
        ("tokenizer.json", {"pre_tokenizer": {"type": "Metaspace"}}, "byte-level BPE"),
        ("tokenizer_config.json", {"chat_template": None}, "no chat template"),
    ],
)
def test_an_unfit_model_is_refused_before_its_weights_are_fetched(
    hub: Hub, file: str, change: dict[str, object], cause: str
) -> None:
    hub.files[file] = json.dumps(json.loads(hub.files[file]) | change).encode()
    with pytest.raises(UsageError, match=cause):
        fetch("acme/tiny")
    assert "model.safetensors" not in hub.downloaded


def test_a_failed_download_is_fatal_and_caches_nothing(hub: Hub, cache: Path) -> None:
    with pytest.raises(ProviderError, match=r"cannot get the model acme/other: .*404") as raised:
        fetch("acme/other")
    assert raised.value.fatal
    assert not list(cache.glob("*.gguf"))


def test_a_wrong_file_is_a_usage_error(tiny: Path) -> None:
    with pytest.raises(UsageError, match="is not a GGUF file"):
        fetch(tiny / "model.safetensors")
    with pytest.raises(UsageError, match="neither a file"):
        fetch("models/missing.gguf")
