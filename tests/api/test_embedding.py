"""`solve` inside another program: its pydantic-ai models, its event loop and its MCP servers."""

import asyncio
import sys

import pytest
from pydantic import BaseModel
from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.models.test import TestModel as Canned
from pydantic_ai.providers.openai import OpenAIProvider

import mullover
from mullover import Budget, ConfigError
from mullover.config import user_file
from mullover.runtime.runs import home
from tests.support import mcp_server, stub_server
from tests.support.projects import write
from tests.support.scripted import Scripted, calls, in_turn, prompt
from tests.support.stub_server import ChatStub, Fault


class Sum(BaseModel):
    total: int


async def test_the_callers_client_gives_a_typed_answer_and_leaves_no_key_behind():
    key, replies = "sk-made-up-0123456789", in_turn(Fault(503, retry_after=0), '{"total": 4}')
    with ChatStub(replies) as stub:
        provider = OpenAIProvider(base_url=f"{stub.url}/v1", api_key=key)
        model = OpenAIChatModel("gpt-4.1", provider=provider)
        result = await mullover.solve(
            "2 + 2?", models=model, technique="direct", output_type=Sum, budget=Budget(max_cost=1)
        )
        assert not provider.client.is_closed()
        await provider.client.close()

    assert result.output == Sum(total=4)
    assert (result.usage.calls, result.usage.cost_usd > 0) == (len(stub.requests), True)
    stored = [path.read_bytes() for path in home().rglob("*") if path.is_file()]
    assert stored
    assert not any(key.encode() in content for content in stored)


def test_one_model_serves_solve_sync_again_and_again(monkeypatch):
    monkeypatch.setattr(stub_server._Handler, "protocol_version", "HTTP/1.1")  # to keep alive
    with ChatStub(lambda body: "Answer: 4") as stub:
        provider = OpenAIProvider(base_url=f"{stub.url}/v1", api_key="made-up")
        options = {"models": OpenAIChatModel("gpt-4.1", provider=provider), "technique": "direct"}
        results = [mullover.solve_sync("2 + 2?", **options) for _ in range(2)]
    assert [(result.final, result.usage.calls) for result in results] == [("4", 1)] * 2


async def test_a_function_model_calls_the_callers_tool():
    def stock(item: str) -> int:
        """How many are in the depot."""
        return {"bolts": 731}[item]

    def clerk(messages, info):
        if isinstance(last := messages[-1].parts[-1], ToolReturnPart):
            return ModelResponse([TextPart(f"Answer: {last.content}")])
        return ModelResponse([ToolCallPart("stock", {"item": "bolts"})])

    options = {"models": FunctionModel(clerk), "technique": "react", "tools": [stock]}
    assert (await mullover.solve("How many bolts?", **options)).final == "731"


async def test_one_model_may_be_the_judge_too_and_is_given_again_to_resume():
    model = Canned(custom_output_text="Answer: 4")
    options = {"models": model, "judge": model, "technique": "vote"}
    first = await mullover.solve("2 + 2?", **options, budget=Budget(max_calls=1))
    with pytest.raises(ConfigError, match="models"):
        await mullover.resume(first.run_id)
    resumed = await mullover.resume(first.run_id, models=[model] * 2, budget=Budget(max_calls=9))
    assert (resumed.stop_reason, list(resumed.usage.by_model)) == ("finished", ["test:test"])


@pytest.mark.parametrize("keyword", ["models", "judge", "escalate"])
async def test_an_agent_is_refused_with_the_cure(keyword):
    with pytest.raises(ConfigError, match=r"pass agent\.model"):
        await mullover.solve("2 + 2?", **{"models": Canned(), keyword: Agent(Canned())})


async def test_an_async_listener_hears_what_a_sync_one_does():
    plain, awaited = [], []

    async def listen(event):
        await asyncio.sleep(0.001)
        awaited.append(event)

    for on_event in (plain.append, listen):
        model = Scripted(lambda request: "Answer: 4")
        await mullover.solve("2 + 2?", models=model, technique="direct", on_event=on_event)
    assert [(e.kind, e.text) for e in awaited] == [(e.kind, e.text) for e in plain] != []


def refuse(event):
    if event.kind == "call":
        raise KeyError("listener")


async def refuse_later(event):
    refuse(event)


@pytest.mark.parametrize("on_event", [refuse, refuse_later])
async def test_a_listeners_error_ends_the_run_and_nothing_is_lost(on_event):
    model = Scripted(lambda request: "Answer: 4")
    with pytest.raises(KeyError, match="listener") as error:
        await mullover.solve("2 + 2?", models=model, technique="direct", on_event=on_event)
    assert mullover.load(error.value.run_id).stop_reason == "error"
    assert (await mullover.resume(error.value.run_id, models=model)).final == "4"
    assert len(model.requests) == 1


async def test_a_tool_off_the_allow_list_is_neither_shown_nor_run(tmp_path):
    table = f"""[mcp_servers.depot]
    command = "{sys.executable}"
    args = ["{mcp_server.__file__}", "{tmp_path / "pid"}"]
    env = {{ SITE = "Leeds" }}
    tools = ["stok"]"""
    write(user_file().parent, {user_file().name: table})
    model = Scripted(in_turn(calls(("depot.stock", {"item": "bolts"})), "Answer: 0"), tools=True)
    result = await mullover.solve("How many bolts?", models=model, technique="react")

    assert "The MCP server 'depot' has no tool 'stok'. Its tools are: stock." in result.warnings
    assert not any("stock" in tool.name for tool in model.requests[0].tools)
    assert "There is no tool" in prompt(model.requests[1])
    assert "731" not in prompt(model.requests[1])
