import json
from types import SimpleNamespace

import httpx2
import pytest

from mullover.core.errors import ConfigError, ProviderError
from mullover.models.local import status, weights


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """The repositories that can be downloaded, each with one GGUF file."""
    repos = set()

    def model_info(repo, timeout):
        if repo not in repos:
            raise httpx2.ConnectError("no network")
        return SimpleNamespace(siblings=[SimpleNamespace(rfilename="m-Q4_K_M.gguf")])

    def download(repo, name):
        file = tmp_path / f"{repo.replace('/', '-')}-{name}"
        file.write_text(repo)
        return str(file)

    monkeypatch.setattr("huggingface_hub.model_info", model_info)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    return repos


def default(short_of_memory=False):
    file, notice = weights.fetch_default(short_of_memory)
    return file.read_text(), notice


def test_the_default_is_downloaded_once_and_then_works_offline(hub):
    assert "downloaded on first use" in status()
    hub.add(weights.PREFERRED)
    assert default() == (weights.PREFERRED, None)
    hub.clear()
    assert default() == (weights.PREFERRED, None)
    assert f"{weights.PREFERRED} is cached" in status()


@pytest.mark.parametrize("served", [0, 1, 2])
def test_a_refused_default_falls_back_with_a_notice_until_it_can_be_had(hub, served):
    order = [*weights.SMOLLM3, weights.SMOLLM2]
    hub.update(order[served:])
    model, notice = default()
    assert model == order[served]
    assert f"{model} is used" in notice
    assert "could not be downloaded" in notice
    hub.clear()
    assert default()[0] == model
    hub.add(weights.PREFERRED)
    assert default() == (weights.PREFERRED, None)


def test_a_converted_smollm3_is_not_downloaded_again_as_a_gguf_file(hub):
    hub.add(weights.SMOLLM3[1])
    default()
    hub.add(weights.SMOLLM3[0])
    assert default()[0] == weights.SMOLLM3[1]


def test_a_cached_smollm2_serves_offline_and_is_named_once_smollm3_replaces_it(hub):
    hub.add(weights.SMOLLM2)
    weights.fetch(weights.SMOLLM2)
    hub.clear()
    assert default()[0] == weights.expected_default(False) == weights.SMOLLM2
    assert "a better model is downloaded" in status()
    hub.update(weights.SMOLLM3)
    model, notice = default()
    assert model == weights.expected_default(False) == weights.SMOLLM3[0]
    assert f"-m local:{weights.SMOLLM2}" in notice


def test_short_memory_chooses_the_smaller_model(hub):
    hub.update([weights.PREFERRED, *weights.SMOLLM3, weights.SMOLLM2])
    model, notice = default(short_of_memory=True)
    assert model == weights.SMOLLM2
    assert "memory" in notice


def test_with_no_network_and_no_cache_the_cure_is_named(hub):
    with pytest.raises(ProviderError, match="local:PATH"):
        default()


@pytest.mark.parametrize(
    ("names", "chosen"),
    [
        (["m-Q8_0.gguf", "m-Q4_K_M.gguf", "m-Q4_0.gguf"], ["m-Q4_K_M.gguf"]),
        (["mmproj.gguf", "m-Q4_0-00001-of-00002.gguf", "model-f16.gguf"], ["model-f16.gguf"]),
        (["config.json", "model.safetensors", "x.bin"], ["config.json", "model.safetensors"]),
    ],
)
def test_only_the_files_that_are_needed_are_chosen(names, chosen):
    assert weights.choose_files("a/b", names) == chosen


def test_a_repository_without_usable_weights_is_refused():
    with pytest.raises(ConfigError, match="no single GGUF file"):
        weights.choose_files("a/b", ["config.json", "pytorch_model.bin"])


@pytest.mark.parametrize(
    ("config", "message"), [(json.dumps({"model_type": "gpt2"}), "Only Llama"), ("{", "be read")]
)
def test_a_folder_that_cannot_be_converted_leaves_nothing_cached(tmp_path, config, message):
    (tmp_path / "config.json").write_text(config)
    (tmp_path / "tokenizer.json").write_text("{}")
    with pytest.raises(ConfigError, match=message):
        weights.fetch(tmp_path)
    assert {file.suffix for file in weights.cached("any").parent.iterdir()} <= {".lock"}
