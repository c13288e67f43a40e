import pytest

from tests.support.model_requests import ask, raised
from tests.support.stub_server import Fault


def at(body, path):
    for key in path.split("."):
        body = (body or {}).get(key)
    return body


GOOGLE = "generationConfig.thinkingConfig.thinking_level"


@pytest.mark.parametrize(
    ("provider", "spec", "path", "low", "high"),
    [
        ("anthropic", "anthropic:claude-sonnet-5-5", "output_config.effort", "low", "high"),
        ("anthropic", "anthropic:claude-not-out-yet", "output_config.effort", "low", "high"),
        ("anthropic", "anthropic:claude-sonnet-4-5", "thinking.budget_tokens", 2048, 16_384),
        ("anthropic", "anthropic:another-makers", "thinking.budget_tokens", 2048, 16_384),
        ("responses", "openai:gpt-6.2-sol", "reasoning.effort", "low", "high"),
        ("responses", "openai:not-out-yet", "reasoning.effort", "low", "high"),
        ("openai", "openai:not-out-yet", "reasoning_effort", "low", "high"),
        ("google", "google:gemini-3.8-flash", GOOGLE, "LOW", "HIGH"),
        ("google", "google:not-out-yet", GOOGLE, "LOW", "HIGH"),
        ("openrouter", "openrouter:maker/not-out-yet", "reasoning.effort", "low", "high"),
        ("ollama-native", "ollama:not-out-yet", "think", "low", "high"),
        ("ollama", "ollama:not-out-yet", "reasoning_effort", "low", "high"),
        ("compat", "compat:not-out-yet", "reasoning_effort", "low", "high"),
    ],
)
async def test_a_level_reaches_any_model(serve, send, provider, spec, path, low, high):
    model, stub = serve(provider, spec=spec)
    for level in (None, "low", "high"):
        await send(model, ask(reasoning=level, max_tokens=32_000))
    assert [at(body, path) for body in stub.requests[-3:]] == [None, low, high]


@pytest.mark.parametrize(
    ("provider", "spec", "path", "least"),
    [
        ("anthropic", "anthropic:claude-sonnet-5", "thinking.type", "disabled"),
        ("responses", "openai:gpt-5", "reasoning.effort", "minimal"),
        ("responses", "openai:gpt-4.1", "reasoning", None),
        ("google", "google:gemini-3.8-flash", GOOGLE, "LOW"),
        ("openrouter", "openrouter:maker/not-out-yet", "reasoning.effort", "none"),
        ("ollama-native", None, "think", False),
        ("compat", None, "reasoning_effort", "none"),
    ],
)
async def test_off_is_the_least_that_a_model_takes(serve, provider, spec, path, least):
    model, stub = serve(provider, spec=spec)
    await model.complete(ask(reasoning="off"))
    assert at(stub.requests[-1], path) == least


@pytest.mark.parametrize(("cap", "thinks"), [(1024, False), (1025, True), (8000, True)])
async def test_a_thinking_budget_stays_below_the_cap(serve, cap, thinks):
    model, stub = serve("anthropic")
    await model.complete(ask(reasoning="high", max_tokens=cap))
    budget = at(stub.requests[0], "thinking.budget_tokens")
    assert (bool(budget), (budget or 0) < cap) == (thinks, True)


@pytest.mark.parametrize(
    ("provider", "spec", "path"),
    [
        ("anthropic", "anthropic:claude-sonnet-5-5", "thinking.display"),
        ("responses", "openai:gpt-6.2-sol", "reasoning.summary"),
        ("google", "google:gemini-3.8-flash", "generationConfig.thinkingConfig.include_thoughts"),
    ],
)
async def test_a_stream_asks_to_see_the_thinking_unless_that_is_rejected(
    serve, provider, spec, path
):
    fault = Fault(400, "Your organization must be verified to generate reasoning summaries.")
    model, _ = serve(provider, lambda body: fault if at(body, path) else "4", spec=spec)
    assert (await raised(model.stream(ask(), print))).retry_after == 0
    assert (await model.stream(ask(), print)).text == "4"


async def test_a_rejected_level_is_announced_once_and_others_are_still_sent(serve):
    fault, notices = Fault(400, "reasoning_effort must be low, medium or high"), []
    model, stub = serve("compat", lambda b: fault if b.get("reasoning_effort") == "none" else "4")
    await model.open(notices.append)
    assert (await raised(model.complete(ask(reasoning="off")))).retry_after == 0
    for level in ("off", "high"):
        await model.complete(ask(reasoning=level))
    assert [body.get("reasoning_effort") for body in stub.requests] == ["none", None, "high"]
    [notice] = notices
    assert "does not take reasoning 'off'" in notice


async def test_an_unlisted_model_that_cannot_think_still_answers(serve):
    fault = Fault(400, "Encrypted content is not supported with this model.")
    model, _ = serve("responses", lambda b: fault if "include" in b else "4", spec="openai:tuned")
    assert (await raised(model.complete(ask()))).retry_after == 0
    assert (await model.complete(ask())).text == "4"


@pytest.mark.parametrize(
    ("written", "text", "thinking"),
    [
        ("<think>\nAnswer: 39\n</think>\n\nAnswer: 391", "Answer: 391", "Answer: 39"),
        ('strip("<think>", "</think>")', 'strip("<think>", "</think>")', ""),
        ("<think>Answer: 39", "<think>Answer: 39", ""),  # The runtime takes that for empty.
    ],
    ids=["leading", "in-code", "unclosed"],
)
@pytest.mark.parametrize("provider", ["compat", "openrouter", "ollama-native"])
async def test_only_a_leading_closed_tag_is_thinking(
    serve, send, provider, written, text, thinking
):
    reply = await send(serve(provider, written)[0], ask())
    assert (reply.text, reply.thinking) == (text, thinking)
