"""Writes a Llama-style safetensors model as a 4-bit GGUF file, without torch."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Kind
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray
from tqdm import tqdm

from skillvigil.common.errors import UsageError

# Granite is Llama with four scaling constants.
_ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "granite": gguf.MODEL_ARCH.GRANITE}
# llama.cpp's names for the pre-tokenizers that run before byte-level BPE.
_SPLITTERS = {("ByteLevel",): "gpt-2", ("Digits", "ByteLevel"): "smollm"}
_FLOATS = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_BLOCK = 32  # values that share a scale


@dataclass(frozen=True, slots=True)
class SourceModel:
    name: str
    folder: Path
    config: dict[str, Any]
    tokenizer: dict[str, Any]
    splitter: str


def read_source_model(folder: Path, name: str) -> SourceModel:
    """Reads the config and tokenizer, and rejects a model that cannot be converted correctly."""
    config = _read_json(folder / "config.json", name)
    if config.get("model_type") not in _ARCHITECTURES:
        raise _unsupported(name, f"its architecture is {config.get('model_type')}, not Llama or Granite")
    rope = config.get("rope_parameters") or {}
    if config.get("rope_scaling") or rope.get("rope_type", "default") != "default":
        raise _unsupported(name, "it scales its position embeddings")
    tokenizer = _read_json(folder / "tokenizer.json", name)
    pre = tokenizer.get("pre_tokenizer") or {}
    splitter = _SPLITTERS.get(tuple(step.get("type") for step in pre.get("pretokenizers", [pre])))
    if not splitter or tokenizer["model"].get("type") != "BPE":
        raise _unsupported(name, "its tokenizer is not plain byte-level BPE")
    if not gguf.SpecialVocab(folder).chat_template:
        raise UsageError(f"{name} has no chat template. Name an instruction-tuned model.")
    return SourceModel(name, folder, {**rope, **config}, tokenizer, splitter)


def write_gguf(source: SourceModel, target: Path) -> None:
    architecture = _ARCHITECTURES[source.config["model_type"]]
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    _add_hyperparameters(writer, source.config)
    _add_vocabulary(writer, source)
    tensors = _tensors(source, gguf.get_tensor_name_map(architecture, source.config["num_hidden_layers"]))
    with ThreadPoolExecutor(4) as pool:
        done = pool.map(partial(_quantise, source.config), tensors, tensors.values())
        progress = tqdm(done, "Quantising", total=len(tensors), unit="tensor", mininterval=1)
        for (data, kind), name in zip(progress, tensors, strict=True):
            writer.add_tensor(name, data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_hyperparameters(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    heads = config["num_attention_heads"]
    head_size = config.get("head_dim") or config["hidden_size"] // heads
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config.get("num_key_value_heads", heads))
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(config.get("rope_theta", 10_000))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    if config["model_type"] == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _add_vocabulary(writer: gguf.GGUFWriter, source: SourceModel) -> None:
    size = source.config["vocab_size"]
    tokens = [(f"[PAD{number}]", gguf.TokenType.UNUSED) for number in range(size)]
    for text, number in source.tokenizer["model"]["vocab"].items():
        tokens[number] = (text, gguf.TokenType.NORMAL)
    for added in source.tokenizer.get("added_tokens", ()):
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(source.splitter)
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([kind for _, kind in tokens])
    gguf.SpecialVocab(source.folder, load_merges=True, n_vocab=size).add_to_gguf(writer, quiet=True)


def _tensors(source: SourceModel, names: gguf.TensorNameMap) -> dict[str, LocalTensor]:
    found = {}
    for file in sorted(source.folder.glob("model*.safetensors")):
        for stored, tensor in SafetensorsLocal(file).tensors.items():
            name = names.get_name(stored, try_suffixes=(".weight",))
            if name is None or tensor.dtype not in _FLOATS:
                cause = f"it has a tensor of an unknown kind, {stored} ({tensor.dtype})"
                raise _unsupported(source.name, cause)
            found[name] = tensor
    if not found:
        raise _unsupported(source.name, "it has no model.safetensors")
    return found


def _quantise(config: dict[str, Any], name: str, tensor: LocalTensor) -> tuple[NDArray[Any], Kind]:
    stored = np.asarray(tensor.mmap_bytes()).view(_FLOATS[tensor.dtype])
    # numpy has no bfloat16, which is the upper half of a float32.
    values = (stored.astype("<u4") << 16).view("<f4") if tensor.dtype == "BF16" else stored.astype("<f4")
    values = values.reshape(tensor.shape)
    if rotated := re.search(r"attn_([qk])\.", name):
        heads = config["num_attention_heads"]
        heads = heads if rotated[1] == "q" else config.get("num_key_value_heads", heads)
        # transformers rotates a head's two halves against each other; llama.cpp rotates neighbours.
        values = values.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
    if values.ndim == 1 or values.shape[-1] % _BLOCK:
        return values, Kind.F32
    # The embedding and output matrices suffer most from rounding.
    kind = Kind.Q4_0 if name.startswith("blk.") else Kind.Q8_0
    return gguf.quantize(values, kind), kind


def _read_json(file: Path, name: str) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError):
        raise _unsupported(name, f"it has no readable {file.name}") from None


def _unsupported(name: str, cause: str) -> UsageError:
    return UsageError(f"{name} cannot be converted: {cause}. Name a GGUF build of it instead.")
