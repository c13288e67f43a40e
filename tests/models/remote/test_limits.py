"""A cap on the reply that a server rejects."""

import pytest

from mullover.core.errors import PromptTooLong
from tests.support.model_requests import ask, raised
from tests.support.stub_server import Fault

CONTEXT = 4096
OVERFLOWS = {
    "vllm-sum": "This model's maximum context length is 4096 tokens. However, you requested "
    "{total} tokens ({prompt} in the messages, {cap} in the completion).",
    "vllm-too-large": "'max_tokens' or 'max_completion_tokens' is too large: {cap}. This model's "
    "maximum context length is 4096 tokens and your request has {prompt} input tokens "
    "({cap} > 4096 - {prompt}).",
    "vllm-at-least": "This model's maximum context length is 4096 tokens. However, you requested "
    "{cap} output tokens and your prompt contains at least 1 input tokens.",
    "vllm-model-len": "max_tokens={cap} is greater than max_model_len=max_total_tokens=4096.",
    "tgi": "`inputs` tokens + `max_new_tokens` must be <= 4096. Given: {prompt} `inputs` tokens "
    "and {cap} `max_new_tokens`",
    "anthropic": "input length and `max_tokens` exceed context limit: {prompt} + {cap} > 4096",
}


def server(message):
    def reply(body):
        prompt, cap = len(body["messages"][0]["content"]) // 4 + 10, body["max_tokens"]
        fault = Fault(400, message.format(prompt=prompt, cap=cap, total=prompt + cap))
        return fault if prompt + cap > CONTEXT else "Austen"

    return reply


@pytest.mark.parametrize("message", OVERFLOWS.values(), ids=OVERFLOWS)
async def test_a_cap_that_does_not_fit_is_lowered_for_this_prompt_and_others(serve, send, message):
    model, stub = serve("compat", server(message))
    request = ask("Who wrote Emma?", max_tokens=32_000)
    assert (await raised(send(model, request))).retry_after == 0
    assert (await send(model, request)).text == "Austen"
    assert stub.requests[-1]["max_tokens"] > CONTEXT - 100
    assert (await send(model, ask("word " * 1000, max_tokens=32_000))).text == "Austen"


async def test_a_prompt_that_leaves_no_room_is_too_long(serve):
    model, _ = serve("compat", server(OVERFLOWS["vllm-sum"]))
    assert type(await raised(model.complete(ask("word " * 4000, max_tokens=900)))) is PromptTooLong


async def test_googles_limit_is_exclusive(serve):
    fault = Fault(400, "maxOutputTokens is 99000, but the range is from 1 to 65537 (exclusive).")
    model, stub = serve("google", fault)
    for _ in range(2):
        await raised(model.complete(ask(max_tokens=99_000)))
    assert stub.requests[-1]["generationConfig"]["maxOutputTokens"] == 65_536


async def test_a_known_limit_is_never_exceeded(serve):
    model, stub = serve("anthropic")
    await model.complete(ask(max_tokens=99_000))
    assert stub.requests[0]["max_tokens"] == 64_000
