import asyncio
import socket
import threading
import traceback

import pytest

from mullover.core.errors import PromptTooLong, RateLimited
from tests.support.model_requests import ask, raised
from tests.support.stub_server import Fault

SCHEMA = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}


async def failure(model, request=None):
    return await raised(model.complete(request or ask()))


async def test_a_rate_limit_says_how_long_to_wait(serve, provider, send):
    model, stub = serve(provider, Fault(429, "Slow down.", retry_after=7))
    error = await raised(send(model, ask()))
    assert (type(error), error.retry_after, len(stub.requests)) == (RateLimited, 7, 1)


@pytest.mark.parametrize(
    ("value", "wait"), [("Thu, 01 Jan 2015 00:00:00 GMT", 0), ("inf", None), ("soon", None)]
)
async def test_a_wait_may_be_a_date_or_nonsense(serve, value, wait):
    model, _ = serve("compat", Fault(503, retry_after=value))
    assert (await failure(model)).retry_after == wait


@pytest.mark.parametrize(
    ("fault", "billed"),
    [
        (Fault(500), False),
        (Fault(529), False),
        (Fault(502, body="<html>\n<h1>Bad gateway</h1></html>"), False),
        (Fault(200, body="<html>Sign in to the Wi-Fi</html>"), True),
        (Fault(200, body={"choices": 1, "candidates": 1, "content": 1}), True),
        (Fault(drop=True), True),
    ],
    ids=["500", "529", "html-502", "html-200", "other-json", "dropped"],
)
async def test_a_transient_fault_is_one_attempt_that_may_be_retried(
    serve, provider, send, fault, billed
):
    model, stub = serve(provider, fault)
    error = await raised(send(model, ask()))
    assert (error.retryable, error.billed, len(stub.requests)) == (True, billed, 1)


async def test_a_server_that_is_down_has_charged_nothing(serve, provider):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        model, _ = serve(provider, base_url=f"http://127.0.0.1:{deaf.getsockname()[1]}")
        error = await failure(model)
    assert (error.retryable, error.billed) == (True, False)


async def test_a_request_that_hangs_can_be_cancelled(serve, provider):
    model, _ = serve(provider, Fault(hang=True))
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(model.complete(ask()), 0.1)


@pytest.mark.parametrize(
    ("fault", "cure"),
    [
        (Fault(401, "Bad key."), "Check this model's `api_key`"),
        (Fault(403, "Not yours."), "Check this model's `api_key`"),
        (Fault(402, "Pay first."), "Add credit"),
        (Fault(413, "Too big."), "Set this model's `context`"),
        (Fault(422, "Something else."), "Choose another model"),
        (Fault(404, "No such model."), "Check the model's name"),
        (Fault(429, "insufficient_quota"), "Add credit"),
        (Fault(400, "Your credit balance is too low."), "Add credit"),
        (Fault(400, "Something else."), "Choose another model"),
    ],
    ids=["401", "403", "402", "413", "422", "404", "quota", "credit", "400"],
)
async def test_a_permanent_fault_names_cause_and_cure(serve, provider, fault, cure):
    model, _ = serve(provider, fault)
    error = await failure(model)
    assert not error.retryable
    assert fault.message in str(error)
    assert cure in str(error)


@pytest.mark.parametrize(
    ("spec", "ending"),
    [
        ("anthropic:claude-sonet-4-5", "Did you mean 'claude-sonnet-4-5'?"),
        ("openai:gtp-4.1-mini", "Did you mean 'gpt-4.1-mini'?"),
        ("openai:gpt-4.1", "/v1."),
        ("compat:gtp-4.1-mini", "/v1."),
    ],
)
async def test_a_model_that_is_not_found_gets_its_providers_nearest_name(serve, spec, ending):
    model, _ = serve(spec.partition(":")[0], Fault(404, "No such model."), spec=spec)
    assert str(await failure(model)).endswith(ending)


async def test_a_key_that_the_server_echoes_is_not_shown(serve, provider, key):
    model, _ = serve(provider, Fault(401, f"{key} (sk-made****6789) is wrong\x1b[2J"))
    shown = "".join(traceback.format_exception(await failure(model)))
    assert "is wrong" in shown
    assert "6789" not in shown
    assert "\x1b" not in shown


@pytest.mark.parametrize(
    ("provider", "message"),
    [
        ("anthropic", "prompt is too long: 210000 tokens > 200000 maximum"),
        ("openai", "This model's maximum context length is 8192 tokens. Lower max_tokens."),
        ("google", "The input token count (9) exceeds the maximum number of tokens allowed (8)."),
        ("compat", "request (9000 tokens) exceeds the available context size (8192 tokens)"),
    ],
)
async def test_a_prompt_that_is_too_long_is_told_apart(serve, provider, message):
    model, _ = serve(provider, Fault(400, message))
    assert type(await failure(model, ask(max_tokens=9000))) is PromptTooLong


def refusing(field, message=None):
    fault = Fault(400, message or f"Unsupported parameter: '{field}'.")
    return lambda body: fault if field in body else "4 END 5"


@pytest.mark.parametrize("field", ["temperature", "seed", "stop", "response_format"])
async def test_a_refused_option_is_dropped_for_good_and_the_others_kept(serve, field):
    model, stub = serve("compat", refusing(field))
    request = ask(temperature=0.5, seed=1, stop=(" END",), json_schema=SCHEMA)
    error = await failure(model, request)
    assert (error.retryable, error.retry_after, error.billed) == (True, 0, False)
    assert [(await model.complete(request)).text for _ in range(2)] == ["4", "4"]
    assert stub.requests[-1].keys() == stub.requests[0].keys() - {field}


@pytest.mark.parametrize(
    ("provider", "refused", "other"),
    [
        ("compat", "max_tokens", "max_completion_tokens"),
        ("openai", "max_completion_tokens", "max_tokens"),
    ],
)
async def test_requests_refused_together_all_switch_the_cap_once(serve, provider, refused, other):
    together = threading.Barrier(4, timeout=30)

    def reply(body):
        together.wait()
        return refusing(refused)(body)

    model, stub = serve(provider, reply)
    errors = await asyncio.gather(*(failure(model) for _ in range(4)))
    assert all(error.retryable for error in errors)
    await asyncio.gather(*(model.complete(ask()) for _ in range(4)))
    assert [body[other] for body in stub.requests[4:]] == [77] * 4


@pytest.mark.parametrize("provider", ["anthropic", "responses", "openai", "google", "compat"])
async def test_the_cap_is_never_dropped(serve, provider):
    model, stub = serve(provider, Fault(400, "max_tokens is not supported."))
    assert [(await failure(model)).retryable for _ in range(2)] == [True, False]
    assert all("okens': 77" in str(body) for body in stub.requests)


async def test_a_cap_that_is_too_high_is_lowered_to_the_limit_named(serve):
    fault = Fault(400, "max_tokens is too large: 9000. This model supports at most 4096.")
    model, stub = serve("compat", lambda body: fault if body["max_tokens"] > 4096 else "4")
    assert (await failure(model, ask(max_tokens=9000))).retryable
    await model.complete(ask(max_tokens=9000))
    await model.complete(ask(max_tokens=50))
    assert [body["max_tokens"] for body in stub.requests] == [9000, 4096, 50]


async def test_a_refusal_of_an_option_that_was_not_sent_is_final(serve):
    model, _ = serve("compat", Fault(400, "Unsupported parameter: 'temperature'."))
    assert not (await failure(model)).retryable


async def test_the_users_own_temperature_is_tried_and_its_refusal_announced(serve):
    (model, stub), notices = serve("anthropic", refusing("temperature"), temperature=0.2), []
    await model.open(notices.append)
    assert (await failure(model)).retry_after == 0
    await model.complete(ask())
    assert [body.get("temperature") for body in stub.requests] == [0.2, None]
    assert "does not take temperature 0.2" in notices[-1]


async def test_a_refused_prefill_is_requested_in_the_prompt(serve):
    def reply(body):
        if body["messages"][-1]["role"] == "assistant":
            return Fault(400, "This model does not support assistant message prefill.")
        return "The sum is 4."

    model, stub = serve("anthropic", reply)
    assert (await failure(model, ask(prefill="The sum is "))).retryable
    assert (await model.complete(ask(prefill="The sum is "))).text == "4."
    assert "The sum is " in stub.requests[-1]["messages"][-1]["content"][-1]["text"]
