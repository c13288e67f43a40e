"""Converting SmolLM2, SmolLM3 and their kin from safetensors to four-bit GGUF, without torch."""

import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from huggingface_hub.utils.tqdm import are_progress_bars_disabled
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track

from mullover.core.errors import ConfigError

_TYPES = gguf.GGMLQuantizationType
# By the model's type and its pre-tokenizer's steps: llama.cpp's name for that pre-tokenizer.
_PRE_TOKENIZERS = {
    ("llama", "Digits", "ByteLevel"): "smollm",
    ("smollm3", "Split", "ByteLevel"): "smaug-bpe",
}
_NO_ROPE_INTERVAL = 4  # fixed in llama.cpp
_CURE = "Name a GGUF file or repository of this model instead."


def convert(folder: Path, target: Path) -> None:
    try:
        config = json.loads((folder / "config.json").read_bytes())
        tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
        pre_tokenizer = _pre_tokenizer(config, tokenizer)
        writer = gguf.GGUFWriter(target, config["model_type"])
        writer.add_tokenizer_pre(pre_tokenizer)
        _add_shape(writer, config)
        _add_vocabulary(writer, tokenizer, config["vocab_size"])
        gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)
        _add_tensors(writer, folder, config)
    except (FileNotFoundError, KeyError, ValueError) as error:
        raise ConfigError(f"The model in {folder} cannot be read ({error!r}). {_CURE}") from None
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def _pre_tokenizer(config: dict[str, Any], tokenizer: dict[str, Any]) -> str:
    """Name it, or reject a model that would convert without error and then output nonsense."""
    steps = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
    kind = (config.get("model_type", ""), *(step["type"] for step in steps))
    if (
        kind not in _PRE_TOKENIZERS
        or config.get("rope_scaling")
        or config.get("no_rope_layer_interval", _NO_ROPE_INTERVAL) != _NO_ROPE_INTERVAL
    ):
        raise ConfigError(
            "Only Llama models with SmolLM2's tokenizer, and SmolLM3, are converted from "
            f"safetensors. {_CURE}"
        )
    return _PRE_TOKENIZERS[kind]


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config.get("rope_parameters", config)["rope_theta"])


def _add_vocabulary(writer: gguf.GGUFWriter, tokenizer: dict[str, Any], size: int) -> None:
    kind = gguf.TokenType
    known = {id: (text, kind.NORMAL) for text, id in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        # As a normal token, `<think>` would be read in pieces, and the model would not think.
        added_kind = kind.CONTROL if added["special"] else kind.USER_DEFINED
        known[added["id"]] = added["content"], added_kind
    tokens = [known.get(id, (f"[PAD{id}]", kind.UNUSED)) for id in range(size)]
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([type for _, type in tokens])


def _add_tensors(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    tensors = [
        item
        for file in sorted(folder.glob("*.safetensors"))
        for item in SafetensorsLocal(file).tensors.items()
    ]
    console, quiet = Console(stderr=True), are_progress_bars_disabled()
    for original, tensor in track(tensors, "Converting", console=console, disable=quiet):
        stem, _, suffix = original.rpartition(".")
        name, values = names[stem], _floats(tensor)
        if name.endswith("attn_q"):
            values = _interleave(values, config["num_attention_heads"])
        elif name.endswith("attn_k"):
            values = _interleave(values, config["num_key_value_heads"])
        # The embedding also scores every output token, and four bits there cost accuracy.
        matrix_type = _TYPES.Q8_0 if name in ("token_embd", "output") else _TYPES.Q4_0
        type = matrix_type if values.ndim == 2 else _TYPES.F32
        writer.add_tensor(f"{name}.{suffix}", gguf.quantize(values, type), raw_dtype=type)


def _floats(tensor: LocalTensor) -> NDArray[np.float32]:
    rows = tensor.mmap_bytes().reshape(*tensor.shape[:-1], -1)
    return gguf.dequantize(rows, _TYPES.__members__[tensor.dtype])


def _interleave(rows: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Reorder rows for RoPE: Hugging Face pairs a head's two halves, llama.cpp adjacent rows."""
    return rows.reshape(heads, 2, -1, *rows.shape[1:]).swapaxes(1, 2).reshape(rows.shape)
