import pytest

from mullover import Message, ModelReply, ProviderError
from mullover.core.errors import ToolsUnsupported
from mullover.core.model import ToolCall, ToolSpec
from mullover.runtime.replies import ParseError
from tests.support.contexts import ask, context, question
from tests.support.scripted import Scripted, in_turn

READ = ToolSpec(name="read", description="Read a file.", parameters={"type": "object"})
WITH_TOOLS = question().model_copy(update={"tools": (READ,)})


def calling(*names, **fields):
    calls = [ToolCall(name=name, id=f"id-{name}") for name in names]
    return ModelReply(text="", tool_calls=calls, **fields)


def known_calls(message):
    if any(call.name != "read" for call in message.tool_calls):
        raise ParseError("No such tool.")
    return message.tool_calls


async def test_tool_calls_without_text_are_a_reply_and_replay_as_one(tmp_path):
    reply = calling("read", thinking="Hm.", provider_state={"signature": "s"})
    model = Scripted(in_turn(reply), tools=True)
    for offline in (False, True):
        async with context(tmp_path, model, offline=offline) as (ctx, _):
            parsed = await ctx.converse(WITH_TOOLS, known_calls)
        assert parsed.turns == (parsed.message,)
        assert parsed.message == Message(
            role="assistant",
            content="",
            tool_calls=reply.tool_calls,
            thinking="Hm.",
            provider_state={"signature": "s"},
        )
    assert len(model.requests) == 1


async def test_the_turns_hold_a_rejected_reply_with_a_result_for_each_of_its_calls(tmp_path):
    model = Scripted(in_turn(calling("read", "burn"), calling("read")), tools=True)
    async with context(tmp_path, model) as (ctx, _):
        *rejected, accepted = (await ctx.converse(WITH_TOOLS, known_calls)).turns
    assert model.requests[1].messages == (*WITH_TOOLS.messages, *rejected)
    assert [(m.role, m.tool_call_id, m.content) for m in rejected[1:]] == [
        ("tool", "id-read", "No such tool."),
        ("tool", "id-burn", "No such tool."),
    ]
    assert [call.name for call in accepted.tool_calls] == ["read"]


async def test_the_tool_calls_of_a_cut_off_reply_are_never_used(tmp_path):
    model = Scripted(in_turn(calling("read", cut_off=True), "Done."), tools=True)
    async with context(tmp_path, model) as (ctx, _):
        parsed = await ctx.converse(WITH_TOOLS, known_calls)
    assert parsed.turns == (Message(role="assistant", content="Done."),)


async def test_a_server_that_rejects_tools_is_still_asked_without_them(tmp_path):
    model = Scripted(lambda r: ToolsUnsupported("No tools.") if r.tools else "ok", tools=True)
    for offline in (False, True):
        async with context(tmp_path, model, offline=offline) as (ctx, _):
            with pytest.raises(ToolsUnsupported, match="No tools"):
                await ctx.converse(WITH_TOOLS, known_calls)
            assert await ask(ctx) == "ok"
    assert len(model.requests) == 2


async def test_a_fallback_model_without_tools_is_not_sent_any(tmp_path):
    down = Scripted(in_turn(ProviderError("No quota.")), name="down", tools=True)
    async with context(tmp_path, down, plain := Scripted(in_turn("ok"))) as (ctx, _):
        with pytest.raises(ToolsUnsupported):
            await ctx.converse(WITH_TOOLS, known_calls)
        assert await ask(ctx) == "ok"
    assert [request.tools for request in plain.requests] == [()]
