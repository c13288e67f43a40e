from contextlib import AsyncExitStack
from dataclasses import replace

import pytest

from mullover.models.remote import endpoint
from mullover.models.spec import ModelSettings, connect
from tests.support.stub_server import AnthropicStub, ChatStub, GoogleStub, OllamaStub, OpenAIStub

PROVIDERS = {
    "anthropic": ("anthropic:claude-sonnet-4-5", AnthropicStub, ""),
    "openai": ("openai:gpt-4.1", ChatStub, "/v1"),
    "responses": ("openai:gpt-4.1", OpenAIStub, "/v1"),
    "google": ("google:gemini-2.5-flash", GoogleStub, ""),
    "openrouter": ("openrouter:openai/gpt-4.1", ChatStub, "/v1"),
    "ollama": ("ollama:qwen3", ChatStub, ""),  # behind a gateway
    "ollama-native": ("ollama:qwen3", OllamaStub, ""),
    "compat": ("compat:gpt-4.1", ChatStub, "/v1"),
}


@pytest.fixture(params=PROVIDERS)
def provider(request):
    return request.param


@pytest.fixture(params=["complete", "stream"])
def send(request):
    """`await send(model, request)`, once each way."""
    if request.param == "complete":
        return lambda model, request: model.complete(request)
    return lambda model, request: model.stream(request, lambda text: None)


@pytest.fixture
def key():
    return "sk-made-up-0123456789"


@pytest.fixture
async def serve(key, monkeypatch):
    """`serve(provider, reply)` gives a model, and the stub that it talks to."""
    async with AsyncExitStack() as cleanup:

        def serve(provider, reply="ok", *, spec=None, **settings):
            usual, kind, path = PROVIDERS[provider]
            stub = cleanup.enter_context(kind(reply if callable(reply) else lambda body: reply))
            if provider == "responses":  # which is used only at OpenAI's own address
                moved = replace(endpoint.PROVIDERS["openai"], url=stub.url + path)
                monkeypatch.setitem(endpoint.PROVIDERS, "openai", moved)
            settings = ModelSettings(**{"base_url": stub.url + path, "api_key": key, **settings})
            model = connect(spec or usual, settings)
            cleanup.push_async_callback(model.close)
            return model, stub

        yield serve
