import pytest

from mullover.core.errors import PromptTooLong
from mullover.models.spec import ModelSettings, connect
from tests.support.model_requests import ask, raised
from tests.support.stub_server import OllamaStub


@pytest.mark.parametrize(
    ("shown", "loaded", "setting", "context"),
    [
        ({}, 4096, None, 32_768),
        ({}, 40_000, None, 40_000),
        ({"model_info": {"gemma.context_length": 8192}}, 0, None, 8192),
        ({"parameters": "top_k 20\nnum_ctx    16384"}, 0, None, 16_384),
        ({}, 0, 12_000, 12_000),
        ({}, 0, 99_000, 40_960),
    ],
    ids=["default", "loaded", "trained", "modelfile", "setting", "setting-beyond-training"],
)
async def test_the_context_that_is_assumed_is_the_one_asked_for(shown, loaded, setting, context):
    with OllamaStub() as stub:
        stub.shown |= shown
        stub.running = [{"name": "qwen3:latest", "context_length": loaded}]
        model = connect("ollama:qwen3", ModelSettings(base_url=stub.url, context=setting))
        await model.complete(ask())
        await model.close()
    assert model.abilities.context == stub.requests[0]["options"]["num_ctx"] == context


@pytest.mark.parametrize(("able", "has"), [(["tools", "thinking"], True), (["completion"], False)])
async def test_the_server_says_whether_the_model_thinks_and_calls_tools(able, has):
    with OllamaStub() as stub:
        stub.shown["capabilities"] = able
        abilities = connect("ollama:any", ModelSettings(base_url=stub.url)).abilities
    assert (abilities.thinks, abilities.tools) == (has, has)


async def test_there_is_room_to_think_at_the_models_own_temperature(serve, send):
    model, stub = serve("ollama-native")
    await send(model, ask(max_tokens=16_000))
    assert stub.requests[0]["options"] == {"num_predict": 16_000, "num_ctx": 32_768}


async def test_behind_a_gateway_the_defaults_are_cautious(serve):
    model, stub = serve("ollama")
    await model.complete(ask())
    assert (model.abilities.context, model.abilities.thinks) == (4096, True)
    assert stub.requests[-1]["temperature"] == 0.8


async def test_a_prompt_that_would_be_cut_silently_is_not_sent(serve):
    model, stub = serve("ollama-native", context=1000)
    assert type(await raised(model.complete(ask("word " * 1000)))) is PromptTooLong
    assert not stub.requests
