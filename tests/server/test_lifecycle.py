"""Requests that fail, are abandoned or run side by side; and the server's start and end."""

import asyncio
import json
import os
import re
import signal
import socket
import tempfile
from pathlib import Path

import openai
import pytest

from mullover import ConfigError, ProviderError
from mullover.core.errors import PromptTooLong
from tests.support.scripted import Scripted, in_turn, prompt
from tests.support.serving import QUESTION, WEATHER, error_of, saying, serving
from tests.support.stub_server import ChatStub, Fault
from tests.support.terminal import run, start

KINDS = [{}, {"stream": True}, {"tools": [WEATHER]}]


class Pondering(Scripted):
    """It never finishes with Emma, and counts its starts and its ends."""

    def __init__(self):
        super().__init__(self.ponder, tools=True)
        self.asked, self.cancelled = asyncio.Event(), asyncio.Event()
        self.opened = self.closed = 0

    async def ponder(self, request):
        if "Emma" not in prompt(request):
            return "Done."
        self.asked.set()
        try:
            await asyncio.Event().wait()
        finally:
            self.cancelled.set()

    async def open(self, notify):
        self.opened += 1

    async def close(self):
        self.closed += 1


@pytest.mark.parametrize("fields", KINDS, ids=str)
async def test_a_client_that_leaves_stops_its_run_and_no_other(fields):
    async with serving(model := Pondering()) as served, asyncio.timeout(60):
        leaving = asyncio.create_task(served.post(**fields))
        await model.asked.wait()
        leaving.cancel()
        await model.cancelled.wait()
        reply = await served.ask(messages=[{"role": "user", "content": "Who is next?"}])
        assert reply.choices[0].message.content == "Done."
        assert (len(model.requests), model.opened, model.closed) == (2, 1, 0)
    assert model.closed == 1


@pytest.mark.parametrize("fields", KINDS[:2], ids=str)
async def test_stopping_ends_the_requests_in_flight(fields):
    async with serving(model := Pondering()) as served, asyncio.timeout(60):
        waiting = asyncio.create_task(served.post(**fields))
        await model.asked.wait()
        served.task.cancel()
        assert "server_stopping" in (await waiting).text
    assert model.cancelled.is_set()


async def test_only_so_many_requests_run_at_once(monkeypatch):
    monkeypatch.setattr("mullover.server.app.MAX_RUNNING", 1)
    async with serving(model := Pondering()) as served, asyncio.timeout(60):
        first = asyncio.create_task(served.post())
        await model.asked.wait()
        second = await served.post()
        first.cancel()
    assert error_of(second) == (429, "rate_limit_exceeded")
    assert second.headers["x-should-retry"] == "true"


async def test_a_spent_budget_gives_the_best_so_far_or_else_an_error():
    model = Scripted(lambda request: f"Answer: {request.seed}")
    async with serving(model, max_calls=2) as served:
        reply = await served.ask("vote")
        response = await served.post(mullover={"max_calls": 0})
    assert (reply.choices[0].finish_reason, len(model.requests)) == ("stop", 2)
    assert "best answer so far" in reply.mullover["warnings"][0]
    assert error_of(response) == (402, "budget_exhausted")


@pytest.mark.parametrize("fields", KINDS[::2], ids=str)
async def test_the_time_limit_ends_a_request(fields):
    async with serving(Pondering(), max_time="0.05") as served:
        assert error_of(await served.post(**fields)) == (402, "budget_exhausted")


@pytest.mark.parametrize("fields", KINDS, ids=str)
async def test_a_providers_failure_is_not_retried_and_only_the_owner_sees_why(fields, caplog):
    async def ask():
        reply = await served.ask(**fields)
        return [chunk async for chunk in reply]

    with ChatStub(lambda _: Fault(401, "Bad key for account 4711 in /srv/keys.")) as stub:
        async with serving(stub.spec) as served:
            with pytest.raises(openai.APIError) as raised:
                await ask()
    assert (raised.value.code, len(stub.requests)) == ("provider_error", 1)
    for private in ("4711", "/srv/keys", stub.url):
        assert private in caplog.text
        assert private not in json.dumps(raised.value.body)


async def test_an_error_says_what_was_spent_and_spoils_no_later_request(no_waiting):
    failures = (ProviderError("Down.", billed=True), PromptTooLong("No."))
    async with serving(Scripted(in_turn(*failures, "Fine."))) as served:
        failed = await served.post()
        assert error_of(failed) == (502, "provider_error")
        assert failed.json()["usage"]["total_tokens"] > 0
        assert error_of(await served.post()) == (400, "context_length_exceeded")
        assert (await served.ask()).choices[0].message.content == "Fine."


@pytest.mark.parametrize("place", ["api.service.Session", "server.app.Completion"])
async def test_a_crash_is_an_error_without_its_details(place, monkeypatch, caplog):
    monkeypatch.setattr(f"mullover.{place}", lambda *_: {}["/srv/private"])
    async with serving(saying()) as served:
        response = await served.post()
    assert error_of(response) == (500, "internal_error")
    assert "/srv/private" not in response.text
    assert "traceback.txt" in caplog.text


async def test_a_request_leaves_nothing_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    async with serving(saying(tools=True)) as served:
        for fields in KINDS:
            assert (await served.post(**fields)).status_code == 200
        assert not list(tmp_path.iterdir())
    assert not Path(os.environ["MULLOVER_HOME"]).exists()


def test_a_server_that_cannot_start_says_why(monkeypatch):
    class Broken(Pondering):
        async def open(self, notify):
            raise ConfigError("The weights are missing.")

    def refusal(*flags):
        ran = run("serve", "--port", 0, *flags)
        assert (ran.status, ran.out, "Traceback" in ran.err) == (2, "", False)
        return ran.err

    with ChatStub() as stub, socket.create_server(("127.0.0.1", 0)) as taken:
        busy = refusal("-m", stub.spec, "--port", taken.getsockname()[1])
        assert "already in use. Give another --port" in busy
        assert "Unknown model provider" in refusal("-m", "opnai:x")
        assert "price of" in refusal("-m", stub.spec, "--max-cost", 1)
        assert "--max-time" in refusal("-m", stub.spec, "--max-time", "soon")
    monkeypatch.setattr("mullover.api.connecting.connect", lambda *_, **__: Broken())
    assert "The weights are missing." in refusal("-m", "scripted")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_command_serves_on_loopback_until_a_signal(number):
    script = in_turn("Jane Austen.", Fault(hang=True))
    with ChatStub(script) as stub:
        flags = ("-m", stub.spec, "--port", 0, "--max-calls", 3)
        process = start("serve", *flags, MULLOVER_SERVE_KEY="sesame")
        try:
            [url] = re.findall(r" at (http://127.0.0.1:\d+/v1)", process.stderr.readline().decode())
            with openai.OpenAI(base_url=url, api_key="sesame") as client:
                with pytest.raises(openai.AuthenticationError):
                    client.with_options(api_key="wrong").models.list()
                create = client.chat.completions.create
                reply = create(model="auto", messages=QUESTION)
                stream = create(model="auto", messages=QUESTION, stream=True)
                process.send_signal(number)
                with pytest.raises(openai.APIError, match="stopping"):
                    list(stream)
            out, log = process.communicate(timeout=60)
        finally:
            process.kill()
    assert reply.choices[0].message.content == "Jane Austen."
    assert (process.returncode, out, b"Traceback" in log) == (0, b"", False)
    assert f"{reply.id} auto, stop: 1 call" in log.decode()
