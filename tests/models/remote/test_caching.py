import json

import pytest

from mullover.core.model import Message
from tests.support.model_requests import READ, ask, next_turn, raised
from tests.support.stub_server import Fault, Reply

PARTS = (
    Message(role="system", content="Be brief.", shared=True),
    Message(role="user", content="evidence", shared=True),
    Message(role="user", content="question"),
)
MARKS = ("cache_control", "prompt_cache_breakpoint")
needing_marks = pytest.mark.parametrize(
    ("provider", "spec"),
    [
        ("anthropic", "anthropic:claude-sonnet-5-5"),
        ("responses", "openai:gpt-5.6-sol"),
        ("responses", "openai:gpt-6.2-sol"),
        ("openai", "openai:gpt-6.2-sol"),
        ("openrouter", "openrouter:anthropic/claude-sonnet-5.5"),
    ],
)


def marked(value):
    """The text of each block that has a mark."""
    if isinstance(value, dict) and any(mark in value for mark in MARKS):
        text = value.get("text") or value["content"]
        return [text if isinstance(text, str) else text[0]["text"]]
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [text for item in inner for text in marked(item)]


def unmarked(value):
    return json.loads(
        json.dumps(value), object_hook=lambda d: {k: v for k, v in d.items() if k not in MARKS}
    )


@needing_marks
async def test_the_end_of_each_shared_prefix_is_marked(serve, provider, spec, send):
    model, stub = serve(provider, spec=spec)
    await send(model, ask(messages=PARTS))
    assert model.abilities.caches
    assert sorted(marked(stub.requests[0])) == ["Be brief.", "evidence"]


@needing_marks
async def test_a_conversation_grows_at_its_end_and_keeps_the_last_turns_mark(serve, provider, spec):
    calls = [("read", {"path": "a"}), ("read", {"path": "b"})]
    model, stub = serve(provider, Reply("Hm.", reasoning="Look.", tool_calls=calls), spec=spec)
    request = ask(messages=PARTS, tools=(READ,))
    for _ in range(6):
        request = next_turn(request, await model.complete(request), shared=True)
    assert sorted(marked(stub.requests[-1])) == ["Be brief.", *["Result 1."] * 3]
    turns = [unmarked(body[stub.prompt_field]) for body in stub.requests]
    assert all(turns[-1][: len(earlier)] == earlier for earlier in turns)
    assert marked(stub.requests[-1][stub.prompt_field][-1]) == ["Result 1."]


async def test_gpt_is_not_charged_for_writing_what_nobody_shares(serve):
    model, stub = serve("responses", spec="openai:gpt-6.2-sol")
    await model.complete(ask(messages=PARTS))
    assert stub.requests[0]["prompt_cache_options"] == {"mode": "explicit"}


@pytest.mark.parametrize(
    ("provider", "spec"),
    [
        ("responses", "openai:gpt-5"),
        ("google", None),
        ("openrouter", "openrouter:google/gemini-3.8-flash"),
        ("compat", "compat:claude-sonnet-5-5"),
    ],
)
async def test_a_model_that_needs_no_marks_gets_none(serve, provider, spec):
    model, stub = serve(provider, spec=spec)
    await model.complete(ask(messages=PARTS))
    assert "cache" not in json.dumps(stub.requests[0])


async def test_a_gateway_that_rejects_marks_gets_no_more(serve):
    fault = Fault(400, "Unknown parameter: 'prompt_cache_options'.")
    model, _ = serve(
        "openai", lambda body: fault if "cache" in str(body) else "4", spec="openai:gpt-6.2-sol"
    )
    assert (await raised(model.complete(ask(messages=PARTS)))).retry_after == 0
    assert (await model.complete(ask(messages=PARTS))).text == "4"


@pytest.mark.parametrize(
    ("provider", "spec", "rates"),
    [
        ("anthropic", "anthropic:claude-sonnet-4-5", (3, 0.3, 15)),
        ("responses", "openai:gpt-5", (1.25, 0.125, 10)),
        ("openai", "openai:gpt-5", (1.25, 0.125, 10)),
        ("google", "google:gemini-2.5-flash", (0.3, 0.03, 2.5)),
        ("openrouter", "openrouter:openai/gpt-4.1", (2, 0.5, 8)),
    ],
)
async def test_cached_and_reasoning_tokens_are_counted_and_priced(
    serve, provider, spec, rates, send
):
    counts = {"input_tokens": 1000, "cached_tokens": 600}
    counts |= {"output_tokens": 500, "reasoning_tokens": 450}
    model, _ = serve(provider, Reply("4", **counts), spec=spec)
    reply = await send(model, ask())
    assert reply.model_dump(include=set(counts)) == counts
    fresh, cached, written = rates
    assert reply.cost_usd == pytest.approx((400 * fresh + 600 * cached + 500 * written) / 1e6)


async def test_writing_the_cache_is_priced(serve):
    def written(events):
        for usage in (events[0]["message"]["usage"], events[-2]["usage"]):
            usage["cache_creation_input_tokens"] = 2000
        return events

    model, _ = serve("anthropic", Reply("4", input_tokens=10, output_tokens=1, edit=written))
    reply = await model.stream(ask(), print)
    assert reply.input_tokens == 2010
    assert reply.cost_usd == pytest.approx((10 * 3 + 2000 * 3.75 + 15) / 1e6)


async def test_openrouters_own_figure_is_the_cost(serve, send):
    usage = {"prompt_tokens": 9, "completion_tokens": 1, "cost": 0.25}
    body = {"choices": [{"message": {"content": "4"}}], "usage": usage}
    model, _ = serve("openrouter", Fault(200, body=body))
    assert (await send(model, ask())).cost_usd == 0.25
