import json

import pytest

from mullover.core.model import Message, Price
from tests.support.model_requests import ask
from tests.support.stub_server import Fault, Reply

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SCHEMA = {
    "title": "Diagnosis",
    "type": "object",
    "properties": {
        "causes": {"type": "array", "items": {"type": "string", "maxLength": 80}, "maxItems": 3},
        "verdict": {"type": "string", "enum": ["likely", "unlikely"]},
    },
    "required": ["causes", "verdict"],
    "additionalProperties": False,
}
PARTS = (
    Message(role="system", content="Be brief.", shared=True),
    Message(role="user", content="evidence", shared=True),
    Message(role="user", content="question"),
)


async def test_each_provider_gives_text_and_usage_for_one_request(serve, provider, key):
    answer = Reply("한글 — 🌳", input_tokens=100, output_tokens=9, cached_tokens=60)
    model, stub = serve(provider, answer)
    reply = await model.complete(ask("{x} 한글 \ud800"))
    assert (reply.text, reply.cut_off) == ("한글 — 🌳", False)
    assert (reply.input_tokens, reply.output_tokens) == (100, 9)
    assert reply.cached_tokens == (0 if provider == "ollama-native" else 60)
    [body] = stub.requests
    assert "{x} 한글 \ufffd" in json.dumps(body, ensure_ascii=False)
    assert any(key in value for value in stub.headers[0].values())


async def test_each_provider_is_sent_the_cap_and_the_sampling_options(serve, provider):
    model, stub = serve(provider)
    await model.complete(ask(temperature=0, seed=2**40 + 5, stop=("END",)))
    expected = {
        "anthropic": {"max_tokens": 77, "stop_sequences": ["END"]},
        "google": {"maxOutputTokens": 77, "temperature": 0, "seed": 5, "stopSequences": ["END"]},
        "openai": {"max_completion_tokens": 77, "temperature": 0, "seed": 5, "stop": ["END"]},
        "responses": {"max_output_tokens": 77, "temperature": 0},
        "ollama-native": {"num_predict": 77, "temperature": 0, "seed": 5, "stop": ["END"]},
    }.get(provider, {"max_tokens": 77, "temperature": 0, "seed": 5, "stop": ["END"]})
    [body] = stub.requests
    sent = body.get("generationConfig") or body.get("options") or body
    assert {name: sent.get(name) for name in expected} == expected
    assert not body.get("stream")


async def test_a_reply_that_ran_into_the_cap_is_cut_off(serve, provider):
    model, _ = serve(provider, Reply("the answer is 39", cut_off=True))
    assert (await model.complete(ask())).cut_off


@pytest.mark.parametrize("answer", [Reply(None), Reply(""), Reply(None, reasoning="Hm. 4?")])
async def test_a_reply_without_content_is_empty_and_keeps_its_usage(serve, provider, answer):
    model, _ = serve(provider, answer)
    reply = await model.complete(ask())
    assert reply.text == ""
    assert reply.input_tokens > 0
    assert reply.output_tokens == 1


# Anthropic's protocol requires usage, so a reply of theirs without it counts as unreadable.
@pytest.mark.parametrize("provider", ["openai", "google", "openrouter", "ollama", "compat"])
async def test_missing_usage_is_unknown_and_not_zero(serve, provider):
    model, _ = serve(provider, Reply("4", usage=False))
    reply = await model.complete(ask())
    assert reply.text == "4"
    assert (reply.input_tokens, reply.output_tokens, reply.cost_usd) == (None, None, None)


async def test_each_provider_is_asked_for_the_schema_in_its_own_way(serve, provider):
    model, stub = serve(provider, '{"verdict": "likely"}')
    assert model.abilities.json_schema
    assert (await model.complete(ask(json_schema=SCHEMA))).text == '{"verdict": "likely"}'
    [body] = stub.requests
    if provider == "anthropic":
        schema = body["output_config"]["format"]["schema"]
        assert "maxItems" not in schema["properties"]["causes"]
    elif provider == "google":
        schema = body["generationConfig"]["responseJsonSchema"]
    elif provider == "responses":
        schema = body["text"]["format"]["schema"]
    elif provider == "ollama-native":
        schema = body["format"]
    else:
        assert body["response_format"]["json_schema"]["name"] == "Diagnosis"
        schema = body["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["verdict"]["enum"] == ["likely", "unlikely"]
    assert provider != "compat" or schema == SCHEMA


@pytest.mark.parametrize("provider", ["openai", "openrouter", "ollama", "compat"])
async def test_chat_completions_gets_one_plain_string_for_each_turn(serve, provider):
    model, stub = serve(provider)
    await model.complete(ask(messages=PARTS))
    assert stub.requests[0]["messages"] == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "evidence\n\nquestion"},
    ]


async def test_anthropic_is_told_where_the_shared_prefix_ends(serve):
    model, stub = serve("anthropic")
    await model.complete(ask(messages=PARTS))
    [body] = stub.requests
    [turn] = body["messages"]
    blocks = [(b["text"], "cache_control" in b) for b in body["system"] + turn["content"]]
    assert blocks == [("Be brief.", True), ("evidence", True), ("\n\nquestion", False)]


async def test_anthropic_continues_a_prefill_that_ends_in_whitespace(serve):
    model, stub = serve("anthropic", "\n    return 1\nprint(f())")
    reply = await model.complete(ask(prefill="def f():\n    ", stop=("\n",)))
    assert reply.text == "return 1"
    last = stub.requests[0]["messages"][-1]
    assert (last["role"], last["content"][0]["text"]) == ("assistant", "def f():")


async def test_a_model_that_takes_no_temperature_is_sent_none(serve):
    model, stub = serve("openai", spec="openai:gpt-5")
    await model.complete(ask(temperature=0.7))
    assert "temperature" not in stub.requests[0]


@pytest.mark.parametrize("provider", ["compat", "ollama"])
async def test_nothing_meant_for_openai_goes_to_another_server(serve, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "private-key")
    monkeypatch.setenv("OPENAI_ORG_ID", "private-organisation")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: private-token")
    model, stub = serve(provider, api_key=None)
    await model.complete(ask())
    assert "private" not in str(stub.headers)
    assert "authorization" not in stub.headers[0]


async def test_the_price_is_the_highest_rate_and_the_cost_is_exact(serve):
    answer = Reply("4", input_tokens=1000, cached_tokens=600, output_tokens=100)
    model, _ = serve("anthropic", answer)
    # A cache write, and output, beyond 200,000 tokens.
    assert model.price == Price(input=7.5, output=22.5)
    assert model.abilities.context == 200_000
    cost = (await model.complete(ask())).cost_usd
    assert cost == pytest.approx((400 * 3 + 600 * 0.3 + 100 * 15) / 1e6)


@pytest.mark.parametrize("provider", ["openai", "google", "openrouter"])
async def test_a_listed_model_costs_no_more_than_its_price_reserves(serve, provider):
    model, _ = serve(provider, Reply("4", input_tokens=1000, cached_tokens=600, output_tokens=100))
    assert 0 < (await model.complete(ask())).cost_usd < model.price.of(1000, 100)


async def test_an_unlisted_price_is_unknown_and_ollama_is_free(serve):
    assert serve("compat")[0].price is None
    assert serve("openai", spec="openai:not-out-yet")[0].price is None
    assert serve("ollama")[0].price == Price(input=0, output=0)


async def test_settings_outrank_the_price_list(serve):
    price = Price(input=1, output=2)
    model, _ = serve("openai", price=price, context=999, small=True)
    assert (model.price, model.abilities.context, model.abilities.small) == (price, 999, True)
    assert (await model.complete(ask())).cost_usd is None


async def test_a_deprecated_model_is_announced_and_a_current_one_is_not(serve):
    notices = []
    await serve("anthropic", spec="anthropic:claude-sonnet-4-5")[0].open(notices.append)
    await serve("compat")[0].open(notices.append)
    [notice] = notices
    assert "claude-sonnet-4-5 is deprecated" in notice


async def test_a_closed_model_can_serve_another_run(serve, provider):
    model, _ = serve(provider)
    for _ in range(2):
        await model.open(print)
        assert (await model.complete(ask())).text == "ok"
        await model.close()


async def test_a_reply_is_utf8_whatever_its_label_or_byte_order_mark(serve):
    body = '\ufeff{"choices": [{"message": {"content": "café"}}]}'
    label = {"Content-Type": "application/json; charset=ISO-8859-1"}
    model, _ = serve("compat", Fault(200, body=body, headers=label))
    assert (await model.complete(ask())).text == "café"
