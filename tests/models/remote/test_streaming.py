import asyncio
import threading

import pytest

from tests.support.model_requests import READ, ask, raised
from tests.support.stub_server import Fault, Reply

FULL = Reply(
    "Reading 한글.",
    reasoning="Look first.",
    tool_calls=[("read", {"path": "a.py"}), ("read", {"path": "b.py"})],
    input_tokens=100,
    output_tokens=30,
)


def ignore(text):
    pass


@pytest.mark.parametrize("streams", [True, False], ids=["as-asked", "server-never-streams"])
async def test_text_thinking_calls_and_usage_are_read(serve, provider, send, streams):
    model, stub = serve(provider, FULL)
    stub.streams = streams
    reply = await send(model, ask(tools=(READ,)))
    assert (reply.text, reply.thinking, reply.cut_off) == (FULL.text, FULL.reasoning, False)
    assert [(call.name, call.arguments) for call in reply.tool_calls] == FULL.tool_calls
    assert len({call.id for call in reply.tool_calls} - {""}) == 2
    assert (reply.input_tokens, reply.output_tokens, len(stub.requests)) == (100, 30, 1)


async def test_pieces_arrive_before_the_reply_has_ended(serve, provider):
    seen, pieces, in_time = threading.Event(), [], []

    def held(events):
        return [*events[:-1], lambda: in_time.append(seen.wait(20)), events[-1]]

    def on_text(text):
        pieces.append(text)
        if "".join(pieces) == "Think.Answer.":
            seen.set()

    model, _ = serve(provider, Reply("Answer.", reasoning="Think.", edit=held))
    assert model.abilities.streams
    assert (await model.stream(ask(), on_text)).text == "Answer."
    assert ("".join(pieces), in_time) == ("Think.Answer.", [True])


@pytest.mark.parametrize("provider", ["anthropic", "responses", "openrouter"])
async def test_a_keep_alive_is_a_sign_of_life(serve, provider):
    signs, heard = threading.Semaphore(0), []
    beat = [": working\n\n", lambda: heard.append(signs.acquire(timeout=20))]
    model, _ = serve(provider, Reply("4", edit=lambda events: [*beat * 3, *events]))
    assert (await model.stream(ask(), lambda text: signs.release())).text == "4"
    assert heard == [True] * 3


async def test_a_stream_that_falls_silent_can_be_cancelled(serve, provider):
    over, begun = threading.Event(), asyncio.Event()
    model, _ = serve(provider, Reply("four", edit=lambda events: [events[0], over.wait]))
    attempt = asyncio.create_task(model.stream(ask(), lambda text: begun.set()))
    await begun.wait()
    attempt.cancel()
    await asyncio.wait([attempt], timeout=20)
    over.set()
    assert attempt.cancelled()


async def test_a_stream_that_ran_into_the_cap_is_cut_off(serve, provider):
    model, _ = serve(provider, Reply("39", cut_off=True))
    assert (await model.stream(ask(), ignore)).cut_off


async def test_a_stream_that_ends_early_is_no_answer(serve, provider):
    model, _ = serve(provider, Reply("Answer: 391", edit=lambda events: events[: len(events) // 2]))
    error = await raised(model.stream(ask(), ignore))
    assert (error.retryable, error.billed) == (True, True)


@pytest.mark.parametrize(
    ("provider", "event"),
    [
        ("anthropic", {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}),
        ("responses", {"type": "error", "code": "server_error", "message": "Busy"}),
        ("google", {"error": {"code": 503, "message": "Busy"}}),
        ("openrouter", {"error": {"code": 502, "message": "Busy"}}),
        ("compat", {"error": {"message": "Busy"}}),
        ("compat", {"error": "Busy"}),
        ("compat", {"object": "error", "message": "Busy", "code": 500}),
        ("compat", 'error: {"code": 500, "message": "Busy"}\n\ndata: [DONE]\n\n'),
        ("ollama-native", '{"error": "Busy"}\n'),
    ],
)
async def test_an_error_within_a_stream_is_shown_and_may_be_retried(serve, provider, event):
    model, _ = serve(provider, Reply("391", edit=lambda events: [events[0], event]))
    error = await raised(model.stream(ask(), ignore))
    assert (error.retryable, error.billed, "Busy" in str(error)) == (True, True, True)


async def test_an_overload_in_place_of_the_first_event_is_free(serve):
    event = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    model, _ = serve("anthropic", Reply("391", edit=lambda events: [event]))
    error = await raised(model.stream(ask(), ignore))
    assert (error.retryable, error.billed) == (True, False)


@pytest.mark.parametrize(
    "edit",
    [lambda events: events[:-1], lambda events: [*events[:-3], events[-1]]],
    ids=["no-done", "no-finish-reason"],
)
@pytest.mark.parametrize("provider", ["compat", "openai"])
async def test_one_sign_of_the_end_is_enough(serve, provider, edit):
    model, _ = serve(provider, Reply("391", edit=edit))
    assert (await model.stream(ask(), ignore)).text == "391"


@pytest.mark.parametrize("index", [{}, {"index": 0}], ids=["no-index", "one-index"])
async def test_calls_that_a_server_does_not_number_stay_apart(serve, index):
    def call(id):
        function = {"name": "read", "arguments": {"path": id}}
        return {"choices": [{"delta": {"tool_calls": [index | {"id": id, "function": function}]}}]}

    model, _ = serve("compat", Reply("", edit=lambda events: [call("a"), call("b"), *events]))
    reply = await model.stream(ask(tools=(READ,)), ignore)
    assert [call.arguments for call in reply.tool_calls] == [{"path": "a"}, {"path": "b"}]


@pytest.mark.parametrize(
    ("field", "message", "streams"),
    [
        ("stream_options", "Unknown field: stream_options", True),
        ("stream", "Streaming is not supported.", False),
        ("stream", "Bad request.", False),
    ],
)
async def test_a_server_that_rejects_streaming_is_asked_without(serve, field, message, streams):
    model, stub = serve("compat", lambda body: Fault(400, message) if field in body else "4")
    assert (await raised(model.stream(ask(), ignore))).retry_after == 0
    assert (await model.stream(ask(), ignore)).text == "4"
    assert stub.requests[-1].get("stream", False) == streams
