"""A request with tools is one call to the model."""

import json

import openai
import pytest

from mullover import ModelReply
from tests.support.scripted import Scripted, calls, in_turn, prompt
from tests.support.serving import QUESTION, WEATHER, error_of, saying, serving
from tests.support.stub_server import AnthropicStub, ChatStub, Fault, Reply

CLOCK = {"type": "function", "function": {"name": "clock"}}
TWO_CALLS = [("weather", {"city": "Oslo"}), ("weather", {"city": "Rome"})]


def forecaster(body):
    has_results = len(body["messages"]) > 1
    return "Cold, then warm." if has_results else Reply(None, tool_calls=TWO_CALLS)


@pytest.mark.parametrize("stream", [False, True])
async def test_a_clients_tool_loop(stream):
    async def ask(messages):
        fields = {"model": "vote", "messages": messages, "tools": [WEATHER]}
        if not stream:
            return (await served.ask(**fields)).choices[0]
        async with served.client.chat.completions.stream(**fields) as events:
            return (await events.get_final_completion()).choices[0]

    with ChatStub(forecaster) as stub:
        async with serving(stub.spec) as served:
            first = await ask(QUESTION)
            made = first.message.tool_calls
            results = [{"role": "tool", "tool_call_id": c.id, "content": c.id} for c in made]
            second = await ask([*QUESTION, first.message.model_dump(), *reversed(results)])
    assert first.finish_reason == "tool_calls"
    assert [(c.function.name, json.loads(c.function.arguments)) for c in made] == TWO_CALLS
    assert (second.message.content, second.finish_reason) == ("Cold, then warm.", "stop")
    asking, answering = stub.requests
    assert asking["messages"] == QUESTION
    assert asking["tools"][0]["function"]["parameters"] == WEATHER["function"]["parameters"]
    assert answering["messages"][2:] == results


async def test_tools_pass_through_to_another_providers_protocol(monkeypatch):
    with AnthropicStub(forecaster) as stub:
        monkeypatch.setenv("ANTHROPIC_API_KEY", "stub")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", stub.url)
        async with serving("anthropic:stub") as served:
            reply = await served.ask(tools=[WEATHER])
    assert len(reply.choices[0].message.tool_calls) == 2


async def test_the_calls_settings_and_usage():
    model = saying(
        ModelReply(text="A. B", cut_off=True, input_tokens=9, output_tokens=3), tools=True
    )
    async with serving(model) as served:
        reply = await served.ask(tools=[WEATHER], max_tokens=3, temperature=0.5, seed=7, stop=" B")
    [sent], [choice] = model.requests, reply.choices
    assert (sent.max_tokens, sent.temperature, sent.seed, sent.stop) == (3, 0.5, 7, (" B",))
    assert (choice.message.content, choice.finish_reason) == ("A.", "length")
    assert (reply.usage.total_tokens, reply.mullover["technique"]) == (12, None)


async def test_the_call_is_inside_the_budget():
    async with serving(model := saying(tools=True), max_tokens=2000) as served:
        await served.ask(tools=[WEATHER], max_tokens=50_000)
        response = await served.post(tools=[WEATHER], mullover={"max_tokens": 100})
    assert [request.max_tokens < 2000 for request in model.requests] == [True]
    assert error_of(response) == (402, "budget_exhausted")


async def test_tool_choice_and_parallel_tool_calls():
    model = Scripted(in_turn(calls(("clock", {})), "No.", "No.", calls(*TWO_CALLS)), tools=True)
    async with serving(model) as served:
        named = await served.ask(tools=[WEATHER, CLOCK], tool_choice=CLOCK)
        await served.ask(tools=[WEATHER], tool_choice="none")
        with pytest.raises(openai.InternalServerError, match="called no tool"):
            await served.ask(tools=[WEATHER], tool_choice="required")
        single = await served.ask(tools=[WEATHER], parallel_tool_calls=False)
    offered = [[tool.name for tool in request.tools] for request in model.requests]
    assert offered == [["clock"], [], ["weather"], ["weather"]]
    assert "Reply with a tool call." in prompt(model.requests[0])
    assert named.choices[0].message.tool_calls[0].function.name == "clock"
    assert len(single.choices[0].message.tool_calls) == 1


async def test_a_format_is_checked_and_a_refusal_is_passed_on():
    model = Scripted(in_turn({"a": 1}, "Words.", ModelReply(text="", refusal="No.")), tools=True)
    fields = {"tools": [WEATHER], "response_format": {"type": "json_object"}}
    async with serving(model) as served:
        assert (await served.ask(**fields)).choices[0].message.content == '{"a": 1}'
        assert error_of(await served.post(**fields)) == (502, "no_answer")
        assert "declined" in (await served.ask(**fields)).choices[0].message.refusal


async def test_json_may_come_in_a_fence_and_stop_does_not_cut_it():
    fields = {"tools": [WEATHER], "response_format": {"type": "json_object"}, "stop": "1"}
    async with serving(model := saying('Here:\n```json\n{"a": 1}\n```', tools=True)) as served:
        reply = await served.ask(**fields)
    assert (reply.choices[0].message.content, model.requests[0].stop) == ('{"a": 1}', ())


async def test_allowed_tools_narrows_the_tools():
    def only_clock(mode):
        choice = {"type": "allowed_tools", "allowed_tools": {"mode": mode, "tools": [CLOCK]}}
        return {"tools": [WEATHER, CLOCK], "tool_choice": choice}

    async with serving(model := saying(tools=True)) as served:
        reply = await served.ask("vote", **only_clock("auto"))
        assert "called no tool" in (await served.post(**only_clock("required"))).text
    assert [[tool.name for tool in request.tools] for request in model.requests] == [["clock"]] * 2
    assert "technique was not used" in reply.mullover["warnings"][0]


async def test_what_cannot_pass_through_is_refused():
    call = {"id": "a", "type": "function", "function": {"name": "clock", "arguments": "{}"}}
    called = {"role": "assistant", "content": None, "tool_calls": [call]}
    result = {"role": "tool", "tool_call_id": "b", "content": "noon"}
    async with serving(model := saying(tools=True)) as served:
        for messages in ([result], [*QUESTION, result], [called, result], [called, *QUESTION]):
            assert "do not match" in (await served.post(messages=messages)).text
        for fields in ({"tool_choice": CLOCK}, {"tools": [{"type": "custom"}]}):
            assert (await served.post(**{"tools": [WEATHER]} | fields)).status_code == 400
    async with serving(saying(tools=False)) as served:
        assert error_of(await served.post(tools=[WEATHER])) == (400, "unsupported_parameter")
    assert not model.requests


async def test_one_clients_bad_tool_does_not_turn_tools_off_for_the_rest():
    rejection = Fault(400, "Invalid schema for function 'clock'.")
    with ChatStub(lambda body: rejection if "clock" in str(body) else forecaster(body)) as stub:
        async with serving(stub.spec) as served:
            assert error_of(await served.post(tools=[CLOCK])) == (400, "unsupported_parameter")
            assert (await served.ask(tools=[WEATHER])).choices[0].finish_reason == "tool_calls"
