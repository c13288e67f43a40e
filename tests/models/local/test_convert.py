import json
import struct

import gguf
import pytest

from mullover.core.errors import ConfigError
from mullover.models.local.convert import convert
from mullover.models.local.traits import traits_of
from tests.support.gguf_files import HYBRID
from tests.support.projects import write


def model(folder, model_type, first_step, **more):
    sizes = ("num_hidden_layers", "num_attention_heads", "num_key_value_heads")
    config = dict.fromkeys(sizes, 1) | dict.fromkeys(("hidden_size", "intermediate_size"), 32)
    config |= {"model_type": model_type, "vocab_size": 5, "max_position_embeddings": 512}
    config |= {"rms_norm_eps": 1e-6, "rope_theta": 5e6, **more}
    tokenizer = {
        "pre_tokenizer": {"pretokenizers": [{"type": first_step}, {"type": "ByteLevel"}]},
        "model": {"vocab": {"a": 0, "aa": 1}, "merges": ["a a"]},
        "added_tokens": [
            {"id": 2, "content": "<|im_end|>", "special": True},
            {"id": 3, "content": "<think>", "special": False},
        ],
    }
    files = {"config": config, "tokenizer": tokenizer, "tokenizer_config": {"eos_token": "a"}}
    write(folder, {f"{name}.json": json.dumps(value) for name, value in files.items()})
    write(folder, {"chat_template.jinja": HYBRID})
    tensor = {"dtype": "F32", "shape": [5, 32], "data_offsets": [0, 640]}
    header = json.dumps({"model.embed_tokens.weight": tensor}).encode()
    (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + bytes(640))
    return folder


@pytest.mark.parametrize(
    ("model_type", "step", "pre_tokenizer"),
    [("smollm3", "Split", "smaug-bpe"), ("llama", "Digits", "smollm")],
)
def test_each_kind_gets_its_architecture_and_keeps_its_added_tokens_whole(
    tmp_path, model_type, step, pre_tokenizer
):
    convert(model(tmp_path, model_type, step), file := tmp_path / "model.gguf")
    fields = {name: field.contents() for name, field in gguf.GGUFReader(file).fields.items()}
    assert (fields["general.architecture"], fields["tokenizer.ggml.pre"]) == (
        model_type,
        pre_tokenizer,
    )
    types = [gguf.TokenType(number).name for number in fields["tokenizer.ggml.token_type"]]
    assert types == ["NORMAL", "NORMAL", "CONTROL", "USER_DEFINED", "UNUSED"]
    traits = traits_of(file)
    assert (traits.parameters, traits.context, traits.thinks) == (160, 512, True)


@pytest.mark.parametrize(
    ("model_type", "more"), [("llama", {}), ("smollm3", {"no_rope_layer_interval": 3})]
)
def test_a_relative_that_would_write_nonsense_is_refused(tmp_path, model_type, more):
    with pytest.raises(ConfigError, match="Name a GGUF file"):
        convert(model(tmp_path, model_type, "Split", **more), tmp_path / "model.gguf")
