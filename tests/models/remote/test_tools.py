import json

import pytest

from mullover.core.errors import ToolsUnsupported
from mullover.core.model import ToolSpec
from tests.support.model_requests import READ, ask, next_turn, raised
from tests.support.stub_server import SIGNATURE, Fault, Reply

CALL = Reply("Reading.", reasoning="Look first.", tool_calls=[("read", {"path": "a.py"})])


async def second_request(serve, send, provider, answer=CALL, **options):
    model, stub = serve(provider, answer, **options)
    request = ask(tools=(READ,))
    await send(model, next_turn(request, await send(model, request)))
    return stub.requests[1][stub.prompt_field][1:]


async def test_anthropic_gets_back_its_signed_thinking_before_the_call(serve, send):
    said, results = await second_request(serve, send, "anthropic")
    assert said["content"] == [
        {"type": "thinking", "thinking": "Look first.", "signature": SIGNATURE},
        {"type": "text", "text": "Reading."},
        {"type": "tool_use", "id": "call_1_0", "name": "read", "input": {"path": "a.py"}},
    ]
    [result] = results["content"]
    assert (result["tool_use_id"], result["content"][0]["text"]) == ("call_1_0", "Result 0.")


@pytest.mark.parametrize("spec", ["openai:gpt-6.2-sol", "openai:not-out-yet"])
async def test_openai_gets_back_its_encrypted_reasoning(serve, send, spec):
    thought, text, call, result = await second_request(serve, send, "responses", spec=spec)
    assert (thought["type"], thought["encrypted_content"]) == ("reasoning", SIGNATURE)
    assert text["content"][0]["text"] == "Reading."
    assert (call["name"], json.loads(call["arguments"])) == CALL.tool_calls[0]
    assert result["call_id"] == call["call_id"] == "call_1_0"


async def test_google_gets_back_the_signature_on_its_call(serve, send):
    answer = Reply(None, reasoning="Look first.", tool_calls=CALL.tool_calls)
    said, results = await second_request(serve, send, "google", answer)
    call = said["parts"][-1]
    assert (call["functionCall"]["args"], call["thoughtSignature"]) == ({"path": "a.py"}, SIGNATURE)
    assert results["parts"][0]["functionResponse"]["name"] == "read"


@pytest.mark.parametrize("provider", ["compat", "openai"])
async def test_a_chat_server_gets_back_its_thinking_in_its_own_field(serve, send, provider):
    said, result = await second_request(serve, send, provider)
    assert (said["content"], said["reasoning_content"]) == ("Reading.", "Look first.")
    assert result == {"role": "tool", "tool_call_id": "call_1_0", "content": "Result 0."}
    assert said["tool_calls"][0]["id"] == "call_1_0"


async def test_openrouter_gets_back_its_reasoning_details(serve, send):
    detail = {"type": "reasoning.text", "text": "Hm.", "signature": SIGNATURE, "index": 0}
    message = {"content": "4", "reasoning": "Hm.", "reasoning_details": [detail]}
    answer = Fault(200, body={"choices": [{"message": message}]})
    said, _ = await second_request(serve, send, "openrouter", answer)
    [sent] = said["reasoning_details"]
    assert (said["content"], sent | detail) == ("4", sent)


async def test_ollama_gets_back_its_thinking_and_the_tools_name(serve, send):
    said, result = await second_request(serve, send, "ollama-native")
    assert (said["content"], said["thinking"]) == ("Reading.", "Look first.")
    assert said["tool_calls"][0]["function"] == {"name": "read", "arguments": {"path": "a.py"}}
    assert (result["tool_name"], result["content"]) == ("read", "Result 0.")


async def test_thinking_in_tags_goes_back_as_it_came(serve, send):
    text = "<think>\nHm.\n</think>\n\nReading."
    said, _ = await second_request(serve, send, "compat", Reply(text, tool_calls=CALL.tool_calls))
    assert said["content"] == text


async def test_another_model_gets_the_calls_without_the_thinking(serve, provider):
    request = ask(tools=(READ,))
    reply = await serve("anthropic", CALL, spec="anthropic:claude-opus-5")[0].complete(request)
    model, stub = serve(provider)
    await model.complete(next_turn(request, reply))
    sent = json.dumps(stub.requests[-1])
    assert [text in sent for text in ("a.py", "Result 0.")] == [True, True]
    assert [text in sent for text in (SIGNATURE, "Look first.")] == [False, False]


async def test_a_server_that_rejects_its_own_thinking_gets_none(serve):
    fault = Fault(400, "messages.1: property 'reasoning_content' is unsupported")
    model, stub = serve("compat", lambda body: fault if "Look first." in str(body) else CALL)
    request = ask(tools=(READ,), reasoning="low")
    request = next_turn(request, await model.complete(request))
    assert (await raised(model.complete(request))).retry_after == 0
    await model.complete(request)
    assert {"tools", "reasoning_effort"} <= stub.requests[-1].keys()


async def test_six_tools_keep_their_optional_arguments_and_bounds(serve, provider):
    """Anthropic takes at most 16 optional or union parameters in all strict schemas together."""
    limit = {"type": "integer", "minimum": 1, "description": "How many."}
    optional = {name: {"anyOf": [{"type": "string"}, {"type": "null"}]} for name in "abc"}
    properties = {"query": {"type": "string"}, "limit": limit, **optional}
    schema = {"type": "object", "properties": properties, "required": ["query"]}
    tools = [ToolSpec(name=f"find_{n}", description="Find.", parameters=schema) for n in range(6)]
    model, stub = serve(provider, Reply(None, tool_calls=[("find_5", {"query": "x"})]))
    [call] = (await model.complete(ask(tools=tools))).tool_calls
    assert (model.abilities.tools, call.name, call.arguments) == (True, "find_5", {"query": "x"})
    sent = stub.requests[-1]["tools"]
    sent = sent[0]["functionDeclarations"] if provider == "google" else sent
    assert len(sent) == 6
    for tool in (tool.get("function", tool) for tool in sent):
        [shape] = (value for value in tool.values() if isinstance(value, dict))
        assert (shape["required"], shape["properties"]["limit"]) == (["query"], limit)
        # The Responses API is strict unless told otherwise.
        assert tool.get("strict", provider == "responses") is False


@pytest.mark.parametrize("provider", ["compat", "responses"])
@pytest.mark.parametrize(
    ("text", "arguments"), [('{"path": ', '{"path": '), ("[1]", "[1]"), ("", {})]
)
async def test_arguments_that_are_no_object_stay_text(serve, provider, send, text, arguments):
    model, stub = serve(provider, Reply(None, tool_calls=[("read", text)]))
    request = ask(tools=(READ,))
    reply = await send(model, request)
    assert reply.tool_calls[0].arguments == arguments
    await send(model, next_turn(request, reply))
    call = stub.requests[1][stub.prompt_field][1]
    call = call["tool_calls"][0]["function"] if provider == "compat" else call
    assert isinstance(json.loads(call["arguments"]), dict)  # A chat template may parse them.


@pytest.mark.parametrize(
    "fault",
    [
        Fault(400, '"auto" tool choice requires --enable-auto-tool-choice to be set'),
        Fault(500, "tools param requires --jinja flag"),
        Fault(404, "No endpoints found that support tool use."),
        Fault(422, "Bad request."),
    ],
    ids=["vllm", "llama-server", "openrouter", "unnamed"],
)
async def test_a_server_without_tools_is_asked_only_once(serve, fault):
    model, stub = serve("compat", lambda body: fault if "tools" in body else "4")
    for _ in range(2):
        assert type(await raised(model.complete(ask(tools=(READ,))))) is ToolsUnsupported
    assert ((await model.complete(ask())).text, len(stub.requests)) == ("4", 2)


async def test_a_fault_in_the_conversation_is_not_blamed_on_tools_or_streaming(serve, send):
    model, _ = serve("compat", Fault(400, "Conversation roles must alternate."))
    error = await raised(send(model, ask(tools=(READ,))))
    assert (isinstance(error, ToolsUnsupported), error.retryable) == (False, False)
