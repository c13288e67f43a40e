"""Replies that are no answer: declined, or broken off."""

import pytest

from mullover.core.errors import PromptTooLong, RateLimited
from tests.support.model_requests import ask, raised
from tests.support.stub_server import Fault, Reply

FLAGGED = "Invalid prompt: we have limited access to this content."


@pytest.mark.parametrize(
    ("provider", "finish"),
    [
        ("anthropic", "refusal"),
        ("responses", "content_filter"),
        ("openai", "content_filter"),
        ("google", "SAFETY"),
        ("google", "RECITATION"),
        ("openrouter", "content_filter"),
        ("compat", "content_filter"),
    ],
)
async def test_a_partial_refusal_is_paid_for_and_is_not_the_answer(serve, provider, finish, send):
    model, _ = serve(provider, Reply("Answer: 39", finish=finish, input_tokens=50, output_tokens=3))
    reply = await send(model, ask())
    assert (reply.text, reply.refusal) == ("", finish)
    assert (reply.input_tokens, reply.output_tokens) == (50, 3)


@pytest.mark.parametrize(
    ("provider", "body"),
    [
        (
            "anthropic",
            {
                "id": "1",
                "type": "message",
                "role": "assistant",
                "model": "claude",
                "content": [],
                "stop_reason": "refusal",
                "stop_details": {
                    "type": "refusal",
                    "category": "cyber",
                    "explanation": "Not this.",
                },
                "usage": {"input_tokens": 9, "output_tokens": 0},
            },
        ),
        ("openai", {"choices": [{"message": {"refusal": "Not this."}, "finish_reason": "stop"}]}),
        ("google", {"promptFeedback": {"blockReason": "OTHER", "blockReasonMessage": "Not this."}}),
    ],
)
async def test_the_providers_own_reason_is_given(serve, provider, body, send):
    model, _ = serve(provider, Fault(200, body=body))
    assert (await send(model, ask())).refusal == "Not this."


async def test_claudes_refusal_is_seen_through_a_gateway(serve):
    choice = {"message": {"content": "39"}, "finish_reason": "stop"}
    body = {"choices": [choice | {"native_finish_reason": "refusal"}]}
    model, _ = serve("openrouter", Fault(200, body=body))
    reply = await model.complete(ask())
    assert (reply.text, bool(reply.refusal)) == ("", True)


@pytest.mark.parametrize("provider", ["responses", "openai", "compat"])
async def test_a_flagged_prompt_is_a_free_refusal_and_changes_no_later_request(
    serve, provider, send
):
    fault = Fault(400, body={"error": {"code": "invalid_prompt", "message": FLAGGED}})
    model, stub = serve(provider, fault)
    for _ in range(2):
        reply = await send(model, ask())
        assert (reply.refusal, reply.input_tokens, reply.output_tokens) == (FLAGGED, 0, 0)
    assert stub.requests[0] == stub.requests[1]


async def test_a_prompt_that_is_flagged_within_a_stream_is_a_refusal(serve):
    def failed(events):
        ending = {"status": "failed", "error": {"code": "invalid_prompt", "message": FLAGGED}}
        return [events[0], {"type": "response.failed", "response": events[0]["response"] | ending}]

    model, _ = serve("responses", Reply("4", edit=failed))
    assert FLAGGED in (await model.stream(ask(), print)).refusal


@pytest.mark.parametrize(
    ("provider", "finish"),
    [
        ("compat", "error"),
        ("compat", "abort"),
        ("compat", "insufficient_system_resource"),
        ("openrouter", "error"),
        ("openai", "abort"),
        ("google", "MALFORMED_FUNCTION_CALL"),
    ],
)
async def test_a_reply_that_was_broken_off_may_be_retried(serve, provider, finish, send):
    model, _ = serve(provider, Reply("Answer: 39", finish=finish))
    error = await raised(send(model, ask()))
    assert (error.retryable, error.billed, finish in str(error)) == (True, True, True)


@pytest.mark.parametrize("finish", ["eos", "eos_token", "stop_sequence"])
async def test_a_servers_own_word_for_the_end_is_an_answer(serve, finish, send):
    model, _ = serve("compat", Reply("391", finish=finish))
    assert (await send(model, ask())).text == "391"


@pytest.mark.parametrize("provider", ["openrouter", "compat"])
@pytest.mark.parametrize("in_header", [True, False], ids=["status", "http-200"])
@pytest.mark.parametrize(
    ("status", "raw", "kind", "cause"),
    [
        (429, "Limited upstream.", RateLimited, "Limited upstream."),
        (400, '{"error": {"message": "prompt is too long"}}', PromptTooLong, "prompt is too long"),
    ],
)
async def test_the_error_behind_a_gateways_is_read(
    serve, provider, send, in_header, status, raw, kind, cause
):
    body = {"error": {"code": status, "message": "Provider error", "metadata": {"raw": raw}}}
    model, _ = serve(provider, Fault(status if in_header else 200, body=body))
    error = await raised(send(model, ask()))
    assert (type(error), f"HTTP {status}: {cause}" in str(error)) == (kind, True)
