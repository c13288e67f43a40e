"""A pydantic-ai model that the caller made, against stubs on loopback."""

import json
import subprocess
import sys
from contextlib import AsyncExitStack

import pytest
from anthropic import AsyncAnthropic
from openai import AsyncOpenAI
from pydantic_ai import Agent, ModelResponse, TextPart
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.models.test import TestModel as Canned
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.openai import OpenAIProvider

from mullover import ConfigError, Message, Price
from mullover.core.errors import PromptTooLong, RateLimited
from mullover.models.spec import ModelSettings, as_model, as_models
from tests.support.model_requests import READ, ask, next_turn, raised
from tests.support.scripted import Scripted
from tests.support.stub_server import (
    SIGNATURE,
    AnthropicStub,
    ChatStub,
    Fault,
    GoogleStub,
    OpenAIStub,
    Reply,
)

pytestmark = pytest.mark.filterwarnings("ignore::pydantic_ai.exceptions.DeprecatedModelWarning")

KINDS = {
    "chat": (OpenAIChatModel, "gpt-4.1", ChatStub),
    "responses": (OpenAIResponsesModel, "gpt-5", OpenAIStub),
    "anthropic": (AnthropicModel, "claude-sonnet-4-5", AnthropicStub),
    "google": (GoogleModel, "gemini-2.5-flash", GoogleStub),
}
SCHEMA = {"type": "object", "properties": {"sum": {"type": "integer"}}, "required": ["sum"]}


@pytest.fixture
async def own(key):
    """`own(kind, reply)` gives a pydantic-ai model with a client of its own, and its stub."""
    async with AsyncExitStack() as cleanup:

        def own(kind="chat", reply="ok", *, name=None, **settings):
            of, usual, server = KINDS[kind]
            stub = cleanup.enter_context(server(reply if callable(reply) else lambda body: reply))
            if kind == "google":
                provider = GoogleProvider(api_key=key, base_url=stub.url)
            elif kind == "anthropic":
                client = AsyncAnthropic(api_key=key, base_url=stub.url)
                provider = AnthropicProvider(anthropic_client=client)
            else:
                client = AsyncOpenAI(api_key=key, base_url=f"{stub.url}/v1")
                provider = OpenAIProvider(openai_client=client)
            if kind != "google":
                cleanup.push_async_callback(client.close)
            return of(name or usual, provider=provider, settings=settings or None), stub

        yield own


@pytest.mark.parametrize("kind", KINDS)
async def test_a_tool_call_goes_there_and_back_and_is_priced(own, kind):
    calling = Reply("", tool_calls=[("read", {"path": "a.py"})], input_tokens=900, output_tokens=50)
    given, stub = own(kind, calling)
    model, request = as_model(given), ask(tools=(READ,), max_tokens=32_000)
    reply = await model.complete(request)
    await model.complete(next_turn(request, reply))

    assert [(call.name, call.arguments) for call in reply.tool_calls] == [
        ("read", {"path": "a.py"})
    ]
    assert (reply.input_tokens, reply.output_tokens) == (900, 50)
    assert 0 < reply.cost_usd <= model.price.of(900, 50) * 1.001
    assert "Result 0." in json.dumps(stub.requests[1])


@pytest.mark.parametrize("kind", KINDS)
async def test_the_schema_is_sent(own, kind):
    given, stub = own(kind, '{"sum": 4}')
    assert (await as_model(given).complete(ask(json_schema=SCHEMA))).text == '{"sum": 4}'
    assert '"sum"' in json.dumps(stub.requests[0])


@pytest.mark.parametrize(
    "around", [lambda m: m, WrapperModel, lambda m: FallbackModel(m, Canned())]
)
async def test_signed_thinking_is_handed_back(own, around):
    given, stub = own("anthropic", Reply("4", reasoning="Two and two."))
    model, request = as_model(around(given)), ask(reasoning="low", max_tokens=8000)
    reply = await model.complete(request)
    await model.complete(next_turn(request, reply))
    assert (model.abilities.thinks, reply.thinking) == (True, "Two and two.")
    assert stub.requests[0]["thinking"]["type"] == "enabled"
    assert SIGNATURE in json.dumps(stub.requests[1])


@pytest.mark.parametrize(
    "around", [lambda m: m, WrapperModel, lambda m: FallbackModel(m, Canned())]
)
async def test_its_own_settings_win(own, around):
    given, stub = own(temperature=0.3, seed=5, max_tokens=50, extra_body={"top_k": 20})
    model = as_model(around(given))
    await model.complete(ask(temperature=0.9, seed=1))
    await model.complete(ask(max_tokens=20))
    first, second = stub.requests
    assert (first["temperature"], first["seed"], first["top_k"]) == (0.3, 5, 20)
    assert (first["max_completion_tokens"], second["max_completion_tokens"]) == (50, 20)
    assert model.abilities.max_output == 50


@pytest.mark.parametrize(
    ("settings", "asked", "sent"),
    [
        ({}, "low", "low"),
        ({"thinking": "minimal"}, None, "minimal"),
        ({"thinking": "minimal"}, "high", "high"),
        ({"openai_reasoning_effort": "minimal"}, None, "minimal"),
    ],
)
async def test_its_own_reasoning_level_holds_unless_another_is_asked_for(
    own, settings, asked, sent
):
    given, stub = own("responses", **settings)
    model = as_model(given)
    await model.complete(ask(reasoning=asked or model.abilities.reasoning))
    assert stub.requests[0]["reasoning"]["effort"] == sent


@pytest.mark.parametrize(("settings", "marks"), [({}, 1), ({"anthropic_cache": False}, 0)])
async def test_a_shared_prefix_is_marked_unless_the_caller_sees_to_caching(own, settings, marks):
    given, stub = own("anthropic", **settings)
    await as_model(given).complete(ask(messages=[Message(role="user", content="a", shared=True)]))
    assert json.dumps(stub.requests[0]).count("cache_control") == marks


@pytest.mark.parametrize("kind", ["chat", "anthropic", "google"])
async def test_failures_are_mapped_after_one_request_and_hide_the_key(own, key, kind):
    faults = [
        Fault(429, retry_after=3),
        Fault(503),
        Fault(drop=True),
        Fault(400, "The prompt is too long"),
        Fault(401, f"{key} is not a key"),
    ]
    given, stub = own(kind, lambda body: faults.pop(0))
    model = as_model(given)
    rate, down, lost, long, refused = [await raised(model.complete(ask())) for _ in range(5)]
    assert (type(rate), type(long), len(stub.requests)) == (RateLimited, PromptTooLong, 5)
    assert (down.retryable, down.billed, lost.retryable, lost.billed) == (True, False, True, True)
    assert ("refused the key" in str(refused), refused.retryable) == (True, False)
    assert key not in str(refused)


async def test_what_its_server_rejects_is_left_out_the_next_time(own):
    given, _ = own(reply=lambda body: Fault(400, "Unknown: seed") if "seed" in body else "ok")
    model = as_model(given)
    assert (await raised(model.complete(ask(seed=1)))).retry_after == 0
    assert (await model.complete(ask(seed=1))).text == "ok"


async def test_a_fallback_reserves_at_its_highest_price_and_pays_whoever_answers(own):
    dear, _ = own("anthropic", Fault(401))
    replies = [Reply("4", input_tokens=1000, output_tokens=10), Fault(503)]
    cheap, _ = own("chat", lambda body: replies.pop(0))
    model = as_model(FallbackModel(dear, cheap))
    reply = await model.complete(ask())
    assert model.price == as_model(dear).price
    assert reply.cost_usd == pytest.approx(as_model(cheap).price.of(1000, 10))
    assert (await raised(model.complete(ask()))).retryable  # since one of them may recover


async def test_a_wrappers_request_is_not_passed_by(own):
    class Guard(WrapperModel):
        async def request(self, *arguments):
            raise PermissionError("Not today")

    given, stub = own()
    model = as_model(Guard(given))
    error = await raised(model.stream(ask(), print))
    assert ("Not today" in str(error), error.retryable, stub.requests) == (True, False, [])


async def test_a_client_from_an_earlier_event_loop_is_explained():
    def stale(messages, info):
        raise RuntimeError("Event loop is closed")

    error = await raised(as_model(FunctionModel(stale)).complete(ask()))
    assert "Await `solve` in one loop" in str(error)


async def test_the_callers_client_is_left_open(own):
    given, _ = own()
    model = as_model(given)
    await model.open(print)
    await model.complete(ask())
    await model.close()
    assert not given.client.is_closed()
    assert (await Agent(given).run("Still there?")).output == "ok"


def test_its_name_holds_no_secret():
    url = "https://me:hunter22@llm.example.com/t0ken/v1?key=abcdef"
    model = as_model(OpenAIChatModel("coder", provider=OpenAIProvider(base_url=url, api_key="k")))
    assert (model.name, model.price) == ("openai:coder@https://llm.example.com", None)
    usual = OpenAIChatModel("gpt-4.1", provider=OpenAIProvider(api_key="k"))
    assert as_model(usual).name == "openai:gpt-4.1"


async def test_the_models_for_tests_answer():
    def echo(messages, info):
        return ModelResponse([TextPart(messages[-1].parts[-1].content)])

    assert (await as_model(FunctionModel(echo)).complete(ask("Hello"))).text == "Hello"
    assert (await as_model(Canned(custom_output_text="4")).complete(ask())).text == "4"


def test_one_object_is_one_model_and_two_get_two_names():
    one, other, ours = Canned(), Canned(), Scripted(str)
    settings = ModelSettings(price=Price(input=1, output=2), context=9000)
    a, b, again, *rest = as_models([one, other, one, ours, "local"], {"test:test": settings})
    assert (a.name, b.name, again is a, rest) == ("test:test", "test:test#2", True, [ours, "local"])
    assert (b.price, b.abilities.context) == (settings.price, 9000)


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (Agent(Canned()), r"pass agent\.model"),
        (Canned, "not the class TestModel"),
        ({"api_key": "k"}, "a spec such as .* not dict"),
    ],
)
def test_anything_else_is_told_what_is_accepted(value, words):
    with pytest.raises(ConfigError, match=words):
        as_model(value)


def test_pydantic_ai_is_not_imported_to_refuse_a_value():
    program = (
        "import sys; from mullover.models.spec import as_model\n"
        "try: as_model(3)\n"
        "finally: print('pydantic_ai' in sys.modules)"
    )
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (ran.stdout, "ConfigError" in ran.stderr) == ("False\n", True)
