from types import SimpleNamespace

import pytest

from mullover.models.local import weights
from mullover.models.spec import ModelSettings, connect
from tests.support.gguf_files import ALWAYS_THINKS, HYBRID, INSTRUCT, PLAIN, write_gguf
from tests.support.projects import write


@pytest.fixture(autouse=True)
def memory(monkeypatch):
    free = SimpleNamespace(available=24e9)
    monkeypatch.setattr("psutil.virtual_memory", lambda: free)
    return free


def kind(spec, settings=None):
    abilities = connect(spec, settings).abilities
    return {name for name in ("small", "thinks", "tools") if getattr(abilities, name)}


@pytest.mark.parametrize(
    ("repo", "expected"),
    [
        (weights.PREFERRED, {"small", "tools"}),
        *((repo, {"small", "thinks", "tools"}) for repo in weights.SMOLLM3),
        (weights.SMOLLM2, {"small"}),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", {"small"}),
        ("Qwen/Qwen3-30B-A3B-GGUF", {"thinks", "tools"}),
        ("maker/Mixtral-8x7B-v0.1", set()),
        ("maker-70b/unknown-16bit", {"small"}),
    ],
)
def test_before_a_download_the_name_says_what_a_model_is(repo, expected):
    assert kind(f"local:{repo}") == expected


@pytest.mark.parametrize(
    ("template", "parameters", "expected"),
    [
        (PLAIN, 30e9, set()),
        (INSTRUCT, 4e9, {"small", "tools"}),
        (HYBRID, 3e9, {"small", "thinks", "tools"}),
        (ALWAYS_THINKS, 14e9, {"thinks"}),
    ],
    ids=["plain", "instruct", "hybrid", "always thinks"],
)
def test_a_files_header_outranks_its_name(tmp_path, template, parameters, expected):
    repo = "maker/Qwen3-7B"
    for file in (tmp_path / "Qwen3-7B.gguf", weights.cached(repo)):
        write_gguf(file, template, parameters=parameters)
    assert kind(f"local:{tmp_path}/Qwen3-7B.gguf") == kind(f"local:{repo}") == expected


@pytest.mark.parametrize("length", [0, 3, 30, 150])
def test_a_file_that_was_cut_short_goes_by_its_name(tmp_path, length):
    file = write_gguf(tmp_path / "other-70B.gguf", HYBRID)
    file.write_bytes(file.read_bytes()[:length])
    assert kind(f"local:{file}") == set()


def test_a_folder_of_safetensors_goes_by_its_template(tmp_path):
    write(tmp_path, {"model.safetensors": "", "chat_template.jinja": HYBRID})
    assert kind(f"local:{tmp_path}") == {"small", "thinks", "tools"}


def test_size_and_training_set_the_context_and_settings_outrank_them(tmp_path):
    large = f"local:{write_gguf(tmp_path / 'large.gguf', parameters=30e9)}"
    short = f"local:{write_gguf(tmp_path / 'short.gguf', context=2048)}"
    assert [connect(spec).abilities.context for spec in (large, short)] == [16_384, 2048]
    assert [connect(spec).concurrency for spec in (large, short)] == [1, 4]
    settings = ModelSettings(small=True, context=999, reasoning="low", max_output=77)
    given = connect(large, settings).abilities
    assert (given.small, given.context, given.reasoning, given.max_output) == (True, 999, "low", 77)


def test_the_default_declares_the_model_that_it_will_most_likely_be(memory):
    assert kind("local") == {"small", "thinks", "tools"}
    write_gguf(weights.cached(weights.PREFERRED), INSTRUCT)
    assert kind("local") == {"small", "tools"}
    memory.available = 4e9
    assert kind("local") == {"small"}
