from contextlib import AsyncExitStack

import pytest

from mullover.models.spec import ModelSettings, connect
from tests.support.stub_server import AnthropicStub, ChatStub, GoogleStub

PROVIDERS = {
    "anthropic": ("anthropic:claude-sonnet-4-5", AnthropicStub, ""),
    "openai": ("openai:gpt-4.1", ChatStub, "/v1"),
    "google": ("google:gemini-2.5-flash", GoogleStub, ""),
    "openrouter": ("openrouter:openai/gpt-4.1", ChatStub, "/v1"),
    "ollama": ("ollama:qwen3", ChatStub, ""),
    "compat": ("compat:gpt-4.1", ChatStub, "/v1"),
}


@pytest.fixture(params=PROVIDERS)
def provider(request):
    return request.param


@pytest.fixture
def key():
    return "sk-made-up-0123456789"


@pytest.fixture
async def serve(key):
    """`serve(provider, reply)` gives a model, and the stub that it talks to."""
    async with AsyncExitStack() as cleanup:

        def serve(provider, reply="ok", *, spec=None, **settings):
            usual, kind, path = PROVIDERS[provider]
            stub = cleanup.enter_context(kind(reply if callable(reply) else lambda body: reply))
            settings = ModelSettings(**{"base_url": stub.url + path, "api_key": key, **settings})
            model = connect(spec or usual, settings)
            cleanup.push_async_callback(model.close)
            return model, stub

        yield serve
