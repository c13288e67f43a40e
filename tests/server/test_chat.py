"""What an OpenAI client sends, and what it gets."""

import asyncio
import json
import re
from pathlib import Path

import openai
import pytest
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from pydantic import BaseModel

from mullover import ModelReply
from mullover.server.answer_line import without_answer_line
from mullover.server.options import MODELS
from tests.support.experts import helpful
from tests.support.scripted import Scripted, in_turn, prompt
from tests.support.serving import QUESTION, error_of, saying, serving
from tests.support.stub_server import ChatStub


def user(content, **more):
    return [{"role": "user", "content": content, **more}]


def shaped(schema):
    return {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}


async def test_each_technique_is_a_model_that_answers():
    async with serving(Scripted(helpful)) as served:
        names = [model.id async for model in served.client.models.list()]
        assert {"auto", "direct", "vote", "tree"} < set(names) == set(MODELS)
        assert (await served.client.models.retrieve("vote")).owned_by == "mullover"
        for name in set(names) - {"pal"}:  # which has a test of its own
            reply = await served.ask(name)
            assert reply.choices[0].message.content, name
            assert reply.model == name
            assert reply.mullover["technique"] == name or name == "auto"


async def test_an_unknown_model_is_not_found():
    async with serving(saying()) as served:
        for name in ("gpt-4o", "repair", "local:/a.gguf", "compat:x@http://127.0.0.1:9/v1"):
            assert error_of(await served.post(model=name)) == (404, "model_not_found")
        with pytest.raises(openai.NotFoundError, match="Did you mean 'vote'"):
            await served.client.models.retrieve("votes")
        assert error_of(await served.http.get("/embeddings")) == (404, "unknown_url")
        assert error_of(await served.http.get("/chat/completions")) == (405, "unknown_url")


async def test_a_reply_is_in_openais_shape_and_holds_only_the_answer():
    async with serving(saying("제인 오스틴.")) as served:
        reply = ChatCompletion.model_validate((await served.post(model="auto")).json())
    [choice] = reply.choices
    assert (choice.message.content, choice.finish_reason) == ("제인 오스틴.", "stop")


async def test_usage_is_the_total_of_every_call_plain_and_streamed():
    counts = {"input_tokens": 100, "output_tokens": 30, "cached_tokens": 7, "reasoning_tokens": 5}
    model = saying(ModelReply(text="It is so.\nAnswer: 4", **counts))
    async with serving(model) as served:
        plain = await served.ask("vote")
        calls = len(model.requests)
        stream = await served.ask("vote", stream=True, stream_options={"include_usage": True})
        *chunks, last = [chunk async for chunk in stream]
    assert plain.mullover["calls"] == calls > 1
    usage = plain.usage
    assert (usage.prompt_tokens, usage.completion_tokens) == (100 * calls, 30 * calls)
    assert usage.total_tokens == 130 * calls
    assert usage.prompt_tokens_details.cached_tokens == 7 * calls
    assert usage.completion_tokens_details.reasoning_tokens == 5 * calls
    assert (last.choices, last.usage) == ([], usage)
    assert "".join(c.choices[0].delta.content or "" for c in chunks) == (
        plain.choices[0].message.content
    )


async def test_a_stream_keeps_alive_by_comments_while_it_thinks(monkeypatch):
    monkeypatch.setattr("mullover.server.exchange.KEEP_ALIVE_SECONDS", 0.01)
    heard, lines = asyncio.Event(), []

    async def slow(request):
        await heard.wait()
        return "Jane Austen."

    body = {"model": "direct", "messages": QUESTION, "stream": True}
    async with (
        serving(Scripted(slow)) as served,
        served.http.stream("POST", "/chat/completions", json=body) as response,
    ):
        async for line in response.aiter_lines():
            lines += [line] if line else []
            if lines.count(": keep-alive") == 2:
                heard.set()
    assert response.headers["content-type"].startswith("text/event-stream")
    *data, done = [line.removeprefix("data: ") for line in lines if line != ": keep-alive"]
    chunks = list(map(ChatCompletionChunk.model_validate_json, data))
    assert done == "[DONE]"
    assert [c.choices[0].delta.content for c in chunks] == ["", "Jane Austen.", None]
    assert [c.choices[0].finish_reason for c in chunks] == [None, None, "stop"]
    assert (chunks[0].choices[0].delta.role, len({c.id for c in chunks})) == ("assistant", 1)


async def test_the_whole_conversation_reaches_the_model():
    parts = [{"type": "text", "text": "And Persuasion?"}, {"type": "text", "text": "Be sure."}]
    messages = [
        {"role": "system", "content": "Be brief."},
        *user("Who wrote Emma?", name="Kim"),
        {"role": "assistant", "content": "Austen did.", "refusal": None, "annotations": []},
        {"role": "developer", "content": [{"type": "text", "text": "Answer in French."}]},
        *user(parts),
    ]
    async with serving(model := saying()) as served:
        await served.ask(messages=messages)
    [request] = model.requests
    *system, asked, answered = [
        m for m in request.messages if m.role != "user" or "Kim" in m.content
    ]
    assert "Be brief.\n\nAnswer in French." in "".join(m.content for m in system)
    assert (asked.role, asked.content) == ("user", "Kim: Who wrote Emma?")
    assert (answered.role, answered.content) == ("assistant", "Austen did.")
    assert "And Persuasion?\nBe sure." in prompt(request).partition("Austen did.")[2]


async def test_temperature_seed_and_reasoning_reach_the_model():
    async with serving(model := saying()) as served:
        await served.ask(temperature=0, seed=1, reasoning_effort="xhigh")
        await served.ask(seed=1, reasoning_effort="none")
        await served.ask(seed=2)
    assert [r.temperature for r in model.requests] == [0, None, None]
    assert [r.reasoning for r in model.requests] == ["high", "off", None]
    first, second, third = (request.seed for request in model.requests)
    assert first == second != third


async def test_reasoning_effort_sets_how_hard_the_technique_tries():
    async with serving(Scripted(lambda request: f"Answer: {request.seed}")) as served:
        low, high = [await served.ask("vote", reasoning_effort=level) for level in ("low", "high")]
    assert low.mullover["calls"] < high.mullover["calls"]


async def test_stop_and_max_tokens_cut_the_answer():
    text = "One. Two. Three. Four."
    cases = [
        ({"stop": " Two"}, "One.", "stop"),
        ({"stop": ["Four", " Three"]}, "One. Two.", "stop"),
        ({"max_tokens": 2}, "One. Two", "length"),
        ({"max_tokens": 99, "max_completion_tokens": 1}, "One.", "length"),
        ({"max_tokens": 6, "stop": None}, text, "stop"),
    ]
    async with serving(saying(text)) as served:
        for fields, *expected in cases:
            [choice] = (await served.ask(**fields)).choices
            assert [choice.message.content, choice.finish_reason] == expected


async def test_what_changes_nothing_is_taken_and_what_is_not_applied_is_reported():
    idle = {"n": 1, "top_p": 1, "presence_penalty": 0, "logprobs": False, "tools": [], "user": "u"}
    async with serving(saying()) as served:
        assert (await served.ask(**idle, audio=None)).mullover["warnings"] == []
        assert (await served.ask(top_p=0.5)).mullover["warnings"] == ["`top_p` was not applied."]


async def test_a_field_that_a_client_can_do_without_is_never_an_error():
    idle = {"max_tokens": -1, "repetition_penalty": 1.0, "function_call": "auto", "stop": [""]}
    lost = {"temprature": 1, "logit_bias": {"7": 1}, "reasoning": {"effort": "low"}, "think": False}
    async with serving(saying()) as served:
        reply = await served.ask(extra_body=idle | lost)
    assert reply.choices[0].message.content == "Jane Austen."
    assert reply.mullover["warnings"] == [f"`{name}` was not applied." for name in lost]


async def test_the_messages_may_end_in_any_role():
    cases = [
        ([("system", "A haiku.")], "A haiku."),
        ([("system", "Be brief."), ("developer", "A haiku."), ("user", "")], "A haiku."),
        ([("user", "Hi."), ("assistant", "Hello."), ("system", "Sum up.")], "Sum up."),
        ([("user", "Hi."), ("system", "Be brief.")], "Hi."),
        ([("user", "Hi."), ("assistant", "")], "Hi."),
        ([("user", "Hi."), ("assistant", "Hel")], "Write your next message."),
    ]
    async with serving(model := saying()) as served:
        for turns, problem in cases:
            await served.ask(messages=[{"role": role, "content": text} for role, text in turns])
            sent = prompt(model.requests[-1])
            assert f"Problem:\n{problem}" in sent
            assert all(sent.count(text) == 1 for _, text in turns if text)


async def test_a_technique_reads_earlier_tool_calls_as_text():
    call = {"id": "a", "type": "function", "function": {"name": "clock", "arguments": "{}"}}
    called = [*QUESTION, {"role": "assistant", "tool_calls": [call]}]
    called.append({"role": "tool", "tool_call_id": "a", "content": "noon"})
    async with serving(model := saying("Answer: 4")) as served:
        for messages in (called, [*called, {"role": "assistant", "content": "12"}, *user("So?")]):
            reply = await served.ask("vote", messages)
            assert (reply.mullover["technique"], reply.mullover["calls"] > 1) == ("vote", True)
            assert "clock with {}. It returned:\nnoon" in prompt(model.requests[-1])


async def test_a_refusal_under_a_technique_is_passed_on():
    async with serving(saying(ModelReply(text="", refusal="Account 7."))) as served:
        for name in ("direct", "vote", "react"):
            message = (await served.ask(name)).choices[0].message
            assert (message.content, "declined" in message.refusal) == (None, True)


async def test_out_of_budget_only_a_partial_answer_ends_in_length():
    async with serving(saying({"name": "Austen"}), max_calls=2) as served:
        parse = served.client.chat.completions.parse
        typed = await parse(model="vote", messages=QUESTION, response_format=Author)
    async with serving(Scripted(helpful), max_calls=2) as served:
        steps = await served.ask("tree")
    assert typed.choices[0].message.parsed == Author(name="Austen")
    assert "budget ran out" in typed.mullover["warnings"][0]
    assert steps.choices[0].finish_reason == "length"


async def test_a_reply_does_not_repeat_itself_in_an_answer_line():
    async with serving(saying("Jane Austen did.\n\nAnswer: Jane Austen")) as served:
        for name in ("auto", "cot", "vote"):
            assert (await served.ask(name)).choices[0].message.content == "Jane Austen did."
        asked = await served.ask(messages=user('Who wrote Emma? End with "Answer: NAME".'))
    assert asked.choices[0].message.content.endswith("\nAnswer: Jane Austen")


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("Answer: 9", "9"),
        ("**Answer: 9**", "9"),
        ("So it is **1,200**.\n\n**Final answer:** 1200.", "So it is **1,200**."),
        ("Yes, it is.\nAnswer: yes", "Yes, it is."),
        ("It has no factor.\nAnswer: no", None),
        ("Add 19 and 9.5.\nAnswer: 9", None),
        ("All but 9 ran.\nThink.\nCount the rest.\nAnswer: 9", None),
        ("```\nx = 9\nanswer: 9", None),
    ],
)
def test_an_answer_line_stays_where_the_reply_needs_it(text, clean):
    assert without_answer_line(text, "All but 9 run off.") == (clean or text)


async def test_a_bad_request_is_explained_and_costs_nothing():
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    cases = [
        ({"messages": user([image])}, "messages.0.content", "Only text"),
        ({"messages": user(7)}, "messages.0.content", "string"),
        ({"messages": []}, "messages", "no text"),
        ({"messages": user(" ")}, "messages", "no text"),
        ({"messages": [{"role": "robot", "content": "x"}]}, "messages.0.role", "'user'"),
        ({"messages": user("x" * 500_001)}, "messages", "Shorten"),
        ({"model": None}, "model", "required"),
        ({"n": 2}, "n", "vote"),
        ({"logprobs": True}, "logprobs", "not supported"),
        ({"functions": [{"name": "f"}]}, "functions", "Use `tools`"),
        ({"tool_choice": "required"}, "tool_choice", "needs `tools`"),
        ({"guided_json": {}}, "guided_json", "response_format"),
        ({"temperature": 3}, "temperature", "2"),
        ({"max_calls": 1}, "max_calls", "object `mullover`"),
        ({"mullover": {"effort": "huge"}}, "mullover", "low"),
        ({"response_format": {"type": "json_schema"}}, "response_format", "missing"),
        ({"response_format": shaped({"type": "blob"})}, "response_format", "$.type"),
        ({"response_format": shaped({"$ref": "#"})}, "response_format", "itself"),
        ({"response_format": shaped({"items": {"$ref": "#/no"}})}, "response_format", "$defs"),
    ]
    async with serving(model := saying()) as served:
        for fields, param, words in cases:
            response = await served.post(stream=True, **fields)
            error = response.json()["error"]
            assert (error_of(response)[0], error["param"]) == (400, param), error
            assert words in error["message"]
        for body in (b"", b"{", b"[]", b"\xff", b"[" * 100_000, b'{"model": "\\ud800"}'):
            headers = {"content-type": "application/json"}
            response = await served.http.post("/chat/completions", content=body, headers=headers)
            assert error_of(response) == (400, "invalid_value")
    assert not model.requests


class Author(BaseModel):
    name: str


class Book(BaseModel):
    author: Author
    year: int


async def test_an_answer_is_repaired_until_it_fits_the_schema():
    right = {"author": {"name": "Austen"}, "year": 1815}
    model = Scripted(in_turn(right | {"year": "early"}, f"```json\n{json.dumps(right)}\n```"))
    async with serving(model) as served:
        parse = served.client.chat.completions.parse
        reply = await parse(model="auto", messages=QUESTION, response_format=Book)
    assert reply.choices[0].message.parsed == Book(**right)
    assert "$.year, 'early' is not of type 'integer'" in prompt(model.requests[1])


async def test_json_object_gives_any_object_and_nothing_else():
    model = Scripted(in_turn("[1]", '{"a": NaN}', {"free": {"form": None}}))
    async with serving(model) as served:
        reply = await served.ask(response_format={"type": "json_object"})
    assert json.loads(reply.choices[0].message.content) == {"free": {"form": None}}


async def test_stop_does_not_cut_json():
    async with serving(saying({"a": "b c"})) as served:
        reply = await served.ask(response_format={"type": "json_object"}, stop="c")
    assert json.loads(reply.choices[0].message.content) == {"a": "b c"}
    assert "`stop` was not applied" in reply.mullover["warnings"][0]


async def test_a_schema_is_checked_as_far_as_it_can_be():
    pair = {"items": [{"type": "number"}, {"pattern": "^(?!x)"}], "additionalItems": False}
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "properties": {"pair": {"$ref": "#/definitions/pair"}},
        "patternProperties": {"^x": {}},
        "additionalProperties": False,
        "definitions": {"pair": pair},
    }
    right = {"pair": [1, "a"], "x1": 0}
    model = Scripted(in_turn({"pair": ["a", "a"]}, {"pair": [1, "a", 2]}, right))
    async with serving(model) as served:
        reply = await served.ask(response_format=shaped(schema))
    assert json.loads(reply.choices[0].message.content) == right
    assert "^(?!x)" in prompt(model.requests[0])
    assert reply.mullover["warnings"] == [
        "In the schema, `patternProperties` was not checked.",
        "In the schema, the pattern ^(?!x) was not checked.",
    ]


async def test_an_answer_that_never_fits_is_an_error():
    # With backtracking, this pattern would never be done with this answer.
    schema = {"type": "string", "pattern": "^(a+)+$"}
    async with serving(saying(json.dumps("a" * 64 + "!"))) as served:
        response = await served.post(response_format=shaped(schema))
    assert error_of(response) == (502, "no_answer")


async def test_a_remote_reference_is_never_fetched(tmp_path):
    (file := tmp_path / "schema.json").write_text("{}")
    async with serving(saying("{}")) as served:
        for address in (f"{served.url}/models", file.as_uri()):  # Both are valid schemas.
            schema = {"properties": {"a": {"$ref": address}}}
            response = await served.post(response_format=shaped(schema))
            assert error_of(response) == (400, "invalid_value")
            assert "leads outside" in response.text


async def test_the_examples_in_the_docs_run(capsys):
    page = (Path(__file__).parents[2] / "docs/serve.md").read_text(encoding="utf-8")
    [code] = re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)
    usual = "http://127.0.0.1:8000/v1"
    assert code.count(usual) == 1
    with ChatStub(lambda _: "Nine stay.") as stub:
        async with serving(stub.spec) as served:
            await asyncio.to_thread(exec, code.replace(usual, served.url), {})
    assert capsys.readouterr().out.count("Nine stay.") == 2
