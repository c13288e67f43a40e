import subprocess
import sys

import pytest

from mullover.core.errors import ConfigError
from mullover.core.model import Message, ModelRequest
from mullover.models.spec import KEY_VARIABLES, ModelSettings, connect, spec_from_environment
from tests.support.stub_server import AnthropicStub, ChatStub, GoogleStub


async def answer(model):
    request = ModelRequest(messages=(Message(role="user", content="Hi"),), max_tokens=9)
    try:
        return (await model.complete(request)).text
    finally:
        await model.close()


def test_importing_specs_loads_no_heavy_library():
    code = "import sys, mullover.models.spec, mullover.models.local; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "mullover.models.spec" in loaded
    assert not {"pydantic_ai", "numpy", "huggingface_hub", "httpx2"} & set(loaded)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("antropic:claude", "Did you mean 'anthropic'"),
        ("locl", "Did you mean 'local'"),
        ("gpt-5", "PROVIDER:NAME"),
        ("openai", "Write openai:NAME"),
        ("openai:gpt-5", "Set OPENAI_API_KEY"),
        ("google:gemini", "Set GOOGLE_API_KEY or GEMINI_API_KEY"),
        ("compat:name", "URL is missing"),
        ("compat:name@127.0.0.1:8000", "URL is missing"),
        ("compat:http://127.0.0.1/v1", "compat:NAME@URL"),
        ("compat:name@http://127.0.0.1:port/v1", "not valid"),
        ("compat:name@ftp://127.0.0.1", "not valid"),
        ("local:missing.gguf", "no model at 'missing.gguf'"),
        ("local:models/missing.gguf", "no model at"),
        ("local:.", "no model at"),
    ],
)
def test_a_wrong_spec_gets_its_cure(spec, message):
    with pytest.raises(ConfigError, match=message):
        connect(spec)


@pytest.mark.parametrize(
    "spec",
    [
        "compat:name@http://me:hunter2@127.0.0.1/v1",
        "compat:name@http://127.0.0.1/v1?key=hunter2",
        "ollama:name@http://me:hunter2@127.0.0.1/v1",
    ],
)
def test_a_url_with_credentials_is_refused_without_being_shown(spec):
    with pytest.raises(ConfigError) as raised:
        connect(spec)
    assert "hunter2" not in str(raised.value)


def test_openrouter_says_that_a_name_needs_its_maker():
    with pytest.raises(ConfigError, match="openai/gpt-5"):
        connect("openrouter:gpt-5", ModelSettings(api_key="made-up"))


def test_a_key_that_cannot_go_in_a_header_is_refused():
    with pytest.raises(ConfigError, match="characters that no key has"):
        connect("openai:gpt-5", ModelSettings(api_key="made\nup"))


async def test_compat_takes_its_name_and_url_from_the_spec():
    with ChatStub() as stub:
        spec = f"compat:maker/model:7b@2026@{stub.url}/v1/"
        model = connect(spec)
        assert (model.name, await answer(model)) == (spec, "ok")
    assert stub.requests[0]["model"] == "maker/model:7b@2026"


async def test_a_key_can_come_from_a_variable_that_the_user_names(monkeypatch):
    settings = ModelSettings(api_key_env="MY_SERVER_KEY")
    with ChatStub() as stub:
        with pytest.raises(ConfigError, match="Set MY_SERVER_KEY"):
            connect(stub.spec, settings)
        monkeypatch.setenv("MY_SERVER_KEY", "made-up\n")
        await answer(connect(stub.spec, settings))
    assert stub.headers[0]["authorization"] == "Bearer made-up"


def test_there_is_no_default_without_a_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", " ")
    assert spec_from_environment() is None


@pytest.mark.parametrize(
    ("provider", "kind", "variable", "path"),
    [
        ("anthropic", AnthropicStub, "ANTHROPIC_BASE_URL", ""),
        ("openai", ChatStub, "OPENAI_BASE_URL", "/v1"),
        ("google", GoogleStub, "GOOGLE_GEMINI_BASE_URL", ""),
        ("openrouter", ChatStub, "OPENROUTER_BASE_URL", "/v1"),
    ],
)
async def test_a_key_alone_chooses_a_priced_model_at_the_standard_variable(
    monkeypatch, provider, kind, variable, path
):
    with kind() as stub:
        monkeypatch.setenv(KEY_VARIABLES[provider][-1], "made-up")
        monkeypatch.setenv(variable, stub.url + path)
        model = connect(spec_from_environment())
        assert model.name.startswith(f"{provider}:")
        assert model.price.output > 0
        assert await answer(model) == "ok"


@pytest.mark.parametrize("tools", [True, False])
def test_an_agent_follows_the_setting_for_tools(monkeypatch, tools):
    monkeypatch.setenv("MULLOVER_CODEX_BIN", sys.executable)  # never launched
    assert connect("codex", ModelSettings(tools=tools)).abilities.tools is tools
