"""A real, tiny model with random weights: it says nonsense, but it loads and obeys a grammar."""

import json
import random
import struct
from pathlib import Path

import pytest

WIDTH, INNER, SPECIAL = 64, 128, ["<|im_start|>", "<|im_end|>"]
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


@pytest.fixture
def cache(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    for package in ("xllamacpp", "gguf", "huggingface_hub"):
        pytest.importorskip(package, reason="needs the `local` extra")
    monkeypatch.setenv("SKILLVIGIL_MODEL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    return tmp_path / "cache"


@pytest.fixture
def tiny(tmp_path: Path, cache: Path) -> Path:
    from gguf.vocab import bytes_to_unicode

    folder = tmp_path / "tiny"
    folder.mkdir()
    words = [*SPECIAL, *bytes_to_unicode().values(), "th"]
    files = {
        "config.json": {
            "model_type": "llama",
            "vocab_size": len(words),
            "hidden_size": WIDTH,
            "intermediate_size": INNER,
            "num_hidden_layers": 1,
            "num_attention_heads": 2,
            "num_key_value_heads": 1,
            "max_position_embeddings": 8192,
            "rms_norm_eps": 1e-5,
            "bos_token_id": 0,
            "eos_token_id": 1,
        },
        "tokenizer.json": {
            "pre_tokenizer": {"type": "ByteLevel"},
            "added_tokens": [{"id": n, "content": text, "special": True} for n, text in enumerate(SPECIAL)],
            "model": {"type": "BPE", "vocab": {word: n for n, word in enumerate(words)}, "merges": ["t h"]},
        },
        "tokenizer_config.json": {"chat_template": TEMPLATE},
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    layer = {
        "input_layernorm": [WIDTH],
        "post_attention_layernorm": [WIDTH],
        "self_attn.q_proj": [WIDTH, WIDTH],
        "self_attn.k_proj": [WIDTH // 2, WIDTH],
        "self_attn.v_proj": [WIDTH // 2, WIDTH],
        "self_attn.o_proj": [WIDTH, WIDTH],
        "mlp.gate_proj": [INNER, WIDTH],
        "mlp.up_proj": [INNER, WIDTH],
        "mlp.down_proj": [WIDTH, INNER],
    }
    shapes = {"embed_tokens": [len(words), WIDTH], "norm": [WIDTH]}
    shapes |= {f"layers.0.{name}": shape for name, shape in layer.items()}
    (folder / "model.safetensors").write_bytes(_safetensors(shapes))
    return folder


def _safetensors(shapes: dict[str, list[int]]) -> bytes:
    dice, header, data = random.Random(0), {}, b""
    for name, shape in shapes.items():
        count = shape[0] * (shape[1] if shape[1:] else 1)
        values = b"".join(struct.pack("<f", dice.gauss(0, 0.2))[2:] for _ in range(count))
        span = [len(data), len(data) + len(values)]
        header[f"model.{name}.weight"] = {"dtype": "BF16", "shape": shape, "data_offsets": span}
        data += values
    encoded = json.dumps(header).encode()
    return struct.pack("<Q", len(encoded)) + encoded + data
