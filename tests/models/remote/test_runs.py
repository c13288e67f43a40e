"""Whole runs, from the command line and a configuration file to a stub."""

import itertools
import json
import os
import re
import threading
import time
from dataclasses import replace
from pathlib import Path

import pytest

from mullover.config import user_file
from mullover.models.remote.endpoint import PROVIDERS
from tests.support.projects import write
from tests.support.stub_server import (
    AnthropicStub,
    ChatStub,
    Fault,
    GoogleStub,
    OllamaStub,
    OpenAIStub,
    Reply,
)
from tests.support.terminal import run

ANSWER = "Answer: 391"
STUBS = {
    "anthropic": AnthropicStub,
    "openai": OpenAIStub,
    "google": GoogleStub,
    "openrouter": ChatStub,
    "ollama": OllamaStub,
}


@pytest.fixture
def at_home(monkeypatch):
    """Put a stub at its provider's own address, and return the default model's spec."""

    def at_home(name, stub):
        url = stub.url + ("" if name in ("anthropic", "google") else "/v1")
        monkeypatch.setitem(PROVIDERS, name, provider := replace(PROVIDERS[name], url=url))
        monkeypatch.setenv(provider.key_variables[0], "made-up")
        return f"{name}:{provider.default_model or 'qwen3:8b'}"

    return at_home


def solve(spec, *flags, technique="cot"):
    return run("solve", "What is 17 * 23?", "-m", spec, "--technique", technique, *flags, "--json")


def first_then(first, rest=ANSWER):
    numbers = itertools.count()
    return lambda body: rest if next(numbers) else first


def test_openai_gets_the_responses_api_and_stores_nothing(at_home):
    with OpenAIStub(lambda body: ANSWER) as stub:
        assert solve(at_home("openai", stub)).json["answer"] == ANSWER
    assert (stub.paths, stub.requests[0]["store"]) == (["/v1/responses"], False)


def test_a_gateway_in_openais_place_gets_chat_completions(monkeypatch):
    with ChatStub(lambda body: ANSWER) as stub:
        monkeypatch.setenv("OPENAI_API_KEY", "made-up")
        monkeypatch.setenv("OPENAI_BASE_URL", f"{stub.url}/v1")
        assert solve("openai:gpt-6.2-sol").json["answer"] == ANSWER
    assert stub.paths == ["/v1/chat/completions"]


@pytest.mark.parametrize("name", ["anthropic", "openai", "google", "openrouter"])
def test_a_default_model_gets_a_file_of_90_kb_whole(at_home, name):
    lines = [f"Line {number:04} of the notes, which goes on for a bit." for number in range(2000)]
    write(Path.cwd(), {"notes.txt": "\n".join(lines)})
    assert Path("notes.txt").stat().st_size > 90_000
    with STUBS[name](lambda body: ANSWER) as stub:
        assert solve(at_home(name, stub), "--file", "notes.txt").json["answer"] == ANSWER
    sent = json.dumps(stub.requests[0])
    assert all(line in sent for line in lines)


@pytest.mark.parametrize("name", ["anthropic", "openai", "google", "openrouter"])
def test_a_default_model_that_thinks_for_20000_tokens_answers_in_one_call(at_home, name):
    def reply(body):
        limit = int(re.search(r'"max\w*[tT]okens": (\d+)', json.dumps(body))[1])
        if limit <= 20_000:
            return Reply("", cut_off=True, output_tokens=limit, reasoning_tokens=limit)
        return Reply(ANSWER, output_tokens=20_005, reasoning_tokens=20_000)

    with STUBS[name](reply) as stub:
        result = solve(at_home(name, stub)).json
    assert (result["answer"], len(stub.requests)) == (ANSWER, 1)
    assert result["usage"]["output_tokens"] == 20_005


def test_ollama_has_room_to_think_with_no_flag_or_setting(at_home):
    with OllamaStub(lambda body: ANSWER) as stub:
        assert solve(at_home("ollama", stub)).json["answer"] == ANSWER
    options = stub.requests[0]["options"]
    assert 25_000 <= options["num_predict"] < options["num_ctx"]


REFUSALS = {
    "anthropic": (Reply("Answer: 39", finish="refusal"), "refusal"),
    "openai": (Fault(400, body={"error": {"code": "invalid_prompt", "message": "No."}}), "No."),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refusal_is_shown_and_not_repeated(at_home, name):
    refusal, reason = REFUSALS[name]
    with STUBS[name](lambda body: refusal) as stub:
        ran = solve(at_home(name, stub))
    assert (ran.json["answer"], len(stub.requests)) == (None, 1)
    assert f"refused a request: {reason}" in ran.out


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refusal_fails_only_its_own_branch(at_home, name):
    refusal, reason = REFUSALS[name]
    with STUBS[name](first_then(refusal)) as stub:
        result = solve(at_home(name, stub), technique="vote").json
    assert (result["answer"], result["error"]) == (ANSWER, None)
    assert f"refused a request: {reason}" in str(result["warnings"])


def test_a_reply_that_was_broken_off_is_asked_for_again(no_waiting):
    with ChatStub(first_then(Reply("Answer: 39", finish="abort"))) as stub:
        assert (solve(stub.spec).json["answer"], len(stub.requests)) == (ANSWER, 2)


def test_a_long_reply_that_meets_the_servers_own_limit_is_not_bought_six_times():
    with ChatStub(lambda body: Reply("", cut_off=True, output_tokens=8000)) as stub:
        result = solve(stub.spec, "--reasoning", "high").json
    assert (result["answer"], len(stub.requests)) == (None, 2)


def test_native_tools_can_be_turned_off():
    with ChatStub(lambda body: "Final Answer: 391") as stub:
        write(user_file().parent, {user_file().name: f'[models."{stub.spec}"]\ntools = false'})
        assert solve(stub.spec, technique="react").json["answer"] == "391"
    assert "tools" not in stub.requests[0]
    assert "You have these tools" in str(stub.requests[0])


def test_ollama_gets_one_request_at_a_time(at_home):
    busy, overlaps = threading.Lock(), []

    def reply(body):
        overlaps.append(busy.locked())
        with busy:
            time.sleep(0.05)
        return ANSWER

    with OllamaStub(reply) as stub:
        assert solve(at_home("ollama", stub), technique="vote").json["answer"] == ANSWER
    assert (len(overlaps) > 1, any(overlaps)) == (True, False)


@pytest.mark.parametrize("name", STUBS)
def test_react_calls_a_tool_natively(at_home, name):
    call = Reply(None, reasoning="Compute.", tool_calls=[("python", {"code": "print(17 * 23)"})])
    with STUBS[name](first_then(call)) as stub:
        assert solve(at_home(name, stub), technique="react").json["answer"] == ANSWER
    assert re.search(r"\b391\b", json.dumps(stub.requests[1][stub.prompt_field][-1]))


RAW_CALL = '<tool_call>\n{"name": "python", "arguments": {"code": "print(391)"}}\n</tool_call>'


def test_a_server_that_leaves_calls_in_the_text_gets_the_text_form():
    finish = json.dumps({"actions": [{"tool": "finish", "arguments": {"answer": ANSWER}}]})
    with ChatStub(lambda body: f"Let me see.\n{RAW_CALL}" if "tools" in body else finish) as stub:
        assert solve(stub.spec, technique="react").json["answer"] == ANSWER
    assert ["tools" in body for body in stub.requests] == [True, False]


@pytest.mark.parametrize("text", [f"Like this:\n```\n{RAW_CALL}\n```", "Use a <tool_call> tag."])
def test_an_answer_may_quote_a_tool_call(text):
    with ChatStub(lambda body: text) as stub:
        assert (solve(stub.spec, technique="react").json["answer"], len(stub.requests)) == (text, 1)


SETTINGS = """
[models."{spec}"]
reasoning = "low"
max_output = 3000
temperature = 0.25
extra = {{ topK-like = {{ Nested-Key = 20 }} }}
headers = {{ X-Team-Token = "hunter2-secret" }}
"""


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("anthropic", ['"effort": "low"', '"max_tokens": 3000']),
        ("openai", ['"effort": "low"', '"max_output_tokens": 3000']),
        ("google", ['"thinking_level": "LOW"', '"maxOutputTokens": 3000']),
        ("openrouter", ['"effort": "low"', '"max_tokens": 3000']),
        ("ollama", ['"think": "low"', '"num_predict": 3000']),
    ],
)
def test_a_models_settings_reach_its_server(at_home, name, fields):
    with STUBS[name](lambda body: ANSWER) as stub:
        spec = at_home(name, stub)
        write(user_file().parent, {user_file().name: SETTINGS.format(spec=spec)})
        assert solve(spec).json["answer"] == ANSWER
    [body], [headers] = stub.requests, stub.headers
    assert [f for f in [*fields, '"temperature": 0.25'] if f not in json.dumps(body)] == []
    assert (body["topK-like"], headers["x-team-token"]) == ({"Nested-Key": 20}, "hunter2-secret")


def test_a_headers_value_is_neither_shown_nor_stored(no_waiting):
    with ChatStub(first_then(Fault(500, "hunter2-secret?"), Fault(401, "hunter2-secret!"))) as stub:
        write(user_file().parent, {user_file().name: SETTINGS.format(spec=stub.spec)})
        ran = solve(stub.spec)
    stored = [p.read_bytes() for p in Path(os.environ["MULLOVER_HOME"]).rglob("*") if p.is_file()]
    assert "[key]!" in ran.out
    assert any(b"17 * 23" in data for data in stored)
    assert not any(b"hunter2" in data for data in [*stored, (ran.out + ran.err).encode()])
