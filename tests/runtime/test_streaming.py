"""Streamed replies, and the order in which requests with a shared prefix go out."""

import asyncio
import json
from functools import partial

import pytest

import mullover
from mullover import Budget, Message, ModelReply, ModelRequest, Price, ProviderError
from mullover.report import plain
from mullover.report.live import LiveTree
from mullover.runtime import prefixes
from mullover.runtime.shared import SharedModel
from tests.report.test_live import drawn
from tests.support.contexts import ask, context, question
from tests.support.scripted import Scripted

pytestmark = pytest.mark.usefixtures("no_waiting")


class Streaming(Scripted):
    """Its script also gets `on_text`."""

    def __init__(self, script, **abilities):
        super().__init__(script, streams=True, **abilities)

    async def stream(self, request, on_text):
        self.requests.append(request)
        text = await self.script(request, on_text)
        return ModelReply(text=text, input_tokens=10, output_tokens=10)


@pytest.mark.parametrize("shared", [False, True])
async def test_the_time_out_is_for_silence_and_not_for_length(tmp_path, shared):
    async def script(request, on_text):
        for _ in range(30):
            on_text("word ")
            await asyncio.sleep(0.05 if len(model.requests) > 1 else 60)
        return "ok"

    model = Streaming(script)
    async with context(tmp_path, SharedModel(model) if shared else model, timeout=1) as (ctx, _):
        assert await ask(ctx) == "ok"
    assert len(model.requests) == 2


async def test_the_live_view_shows_a_long_reply_as_it_comes():
    async def script(request, on_text):
        on_text("word" * 1500)
        frames.append(drawn(live))
        return "391"

    live, frames = LiveTree(), []
    await mullover.solve("17 * 23?", models=Streaming(script), on_event=live.update)
    assert "about 1,500 tokens so far" in frames[0]
    assert "so far" not in drawn(live)


async def test_a_stream_that_is_dropped_at_once_is_not_charged_its_whole_limit(tmp_path):
    async def script(request, on_text):
        begun.set()
        await asyncio.Event().wait()

    begun = asyncio.Event()
    async with context(tmp_path, Streaming(script)) as (ctx, journal):
        async with ctx.branches() as branches:
            branches.start(lambda branch: branch.request(question(max_tokens=32_000), str))
            await begun.wait()
            [if_killed] = journal.charges()
        [cancelled] = journal.charges()
    assert 4096 <= if_killed.output_tokens <= cancelled.output_tokens < 16_000
    assert cancelled.estimated


def sharing(prefix, number):
    messages = [Message(role="user", content=prefix, shared=True)]
    return ModelRequest(messages=[*messages, Message(role="user", content=number)], max_tokens=9)


async def send_together(ctx, *texts):
    requests = [sharing(text, str(number)) for number, text in enumerate(texts)]
    await ctx.gather(partial(lambda r, branch: branch.request(r, str), r) for r in requests)


@pytest.mark.parametrize(
    ("caches", "texts", "first"),
    [
        (True, ["a" * 5000] * 4, 1),
        (True, ["a" * 5000, "b" * 5000] * 2, 2),
        (True, ["too short to be cached"] * 4, 4),
        (False, ["a" * 5000] * 4, 4),
    ],
)
async def test_one_request_writes_a_prefix_before_its_siblings_read_it(
    tmp_path, caches, texts, first
):
    async def script(request, on_text):
        on_text("")  # The headers have come, but the prompt has not been read.
        await asyncio.sleep(0.05)
        in_flight.append(len(model.requests))
        on_text("o")
        await all_begun.wait()  # No sibling waits for the end of the first reply.
        return "ok"

    model, in_flight, all_begun = Streaming(script, caches=caches), [], asyncio.Barrier(4)
    async with context(tmp_path, model) as (ctx, _):
        await send_together(ctx, *texts)
        await send_together(ctx, *texts)
    assert (in_flight[0], in_flight[4]) == (first, 8)


@pytest.mark.parametrize("fate", ["fails", "thinks in silence"])
async def test_siblings_do_not_wait_for_ever(tmp_path, monkeypatch, fate):
    async def script(request, on_text):
        if len(model.requests) > 1:
            sibling.set()
        elif fate == "fails":
            raise ProviderError("529", retryable=True)
        await sibling.wait()
        return "ok"

    monkeypatch.setattr(prefixes, "LONGEST_WAIT", 600 if fate == "fails" else 0.05)
    model, sibling = Streaming(script, caches=True), asyncio.Event()
    async with context(tmp_path, model) as (ctx, _):
        await send_together(ctx, "a" * 5000, "a" * 5000)
    assert len(model.requests) == 2 + (fate == "fails")


async def test_cached_and_reasoning_tokens_are_counted_and_shown():
    counts = {"input_tokens": 900, "cached_tokens": 800, "reasoning_tokens": 60}
    reply = ModelReply(text="391", output_tokens=70, **counts)
    model = Scripted(lambda request: reply, price=Price(input=1, output=10))
    result = await mullover.solve("17 * 23?", models=model, budget=Budget(max_calls=1))
    usage = json.loads(mullover.load(result.run_id).to_json())["usage"]
    assert usage.items() >= counts.items() <= usage["by_model"]["scripted"].items()
    assert "900 tokens in (800 cached) and 70 out (60 reasoning)" in plain.cost(result.usage)
