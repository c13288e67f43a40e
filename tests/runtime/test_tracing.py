"""OpenTelemetry spans, as an SDK in the caller's program receives them."""

import asyncio
import json

import pytest

import mullover
from mullover import Budget, ModelReply, Price, ProviderError
from mullover.runtime import tracing
from mullover.runtime.span_content import CAPTURE
from tests.support.bugs import FILES, rate, repair, strong
from tests.support.projects import repository
from tests.support.scripted import Scripted, calls, in_turn

sdk = pytest.importorskip("opentelemetry.sdk.trace")
export = pytest.importorskip("opentelemetry.sdk.trace.export")
memory = pytest.importorskip("opentelemetry.sdk.trace.export.in_memory_span_exporter")


class Spans:
    def __init__(self):
        self._exporter, provider = memory.InMemorySpanExporter(), sdk.TracerProvider()
        provider.add_span_processor(export.SimpleSpanProcessor(self._exporter))
        self.tracer, self.clear = provider.get_tracer("test"), self._exporter.clear

    def named(self, start=""):
        return [s for s in self._exporter.get_finished_spans() if s.name.startswith(start)]

    def under(self, parent):
        return [s for s in self.named() if s.parent and s.parent.span_id == parent.context.span_id]

    def text(self):
        return "\n".join(span.to_json() for span in self.named())


@pytest.fixture
def spans(monkeypatch):
    spans = Spans()
    monkeypatch.setattr(tracing, "_tracer", spans.tracer)
    monkeypatch.delenv(CAPTURE, raising=False)
    return spans


async def test_a_call_has_its_model_tokens_and_cost_under_the_run_and_the_caller(spans):
    reply = ModelReply(
        text="Answer: 4", input_tokens=100, output_tokens=20, cached_tokens=60, reasoning_tokens=5
    )
    model = Scripted(lambda request: reply, "google:flash", Price(input=1, output=10))
    with spans.tracer.start_as_current_span("caller") as caller:
        result = await mullover.solve("2 + 2?", models=model, technique="direct")

    [run] = spans.under(caller)
    [chat] = spans.under(run)
    assert (run.name, chat.name, chat.kind.name) == (
        "invoke_agent mullover",
        "chat flash",
        "CLIENT",
    )
    assert (
        dict(chat.attributes).items()
        >= {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "gcp.gemini",
            "gen_ai.request.model": "flash",
            "gen_ai.response.finish_reasons": ("stop",),
            "gen_ai.usage.input_tokens": 100,
            "gen_ai.usage.output_tokens": 20,
            "gen_ai.usage.cache_read.input_tokens": 60,
            "gen_ai.usage.reasoning.output_tokens": 5,
            "mullover.usage.cost_usd": pytest.approx(0.0003),
        }.items()
    )
    assert (
        dict(run.attributes).items()
        >= {
            "gen_ai.conversation.id": result.run_id,
            "mullover.technique": "direct",
            "mullover.stop_reason": "finished",
            "mullover.total.input_tokens": 100,
        }.items()
    )


async def test_runs_at_once_keep_their_own_calls(spans):
    models = [Scripted(lambda request: "Answer: 4", name) for name in "ab"]
    runs = (mullover.solve("2 + 2?", models=model, technique="vote") for model in models)
    results = await asyncio.gather(*runs)
    by_id = {run.attributes["gen_ai.conversation.id"]: run for run in spans.named("invoke_agent")}
    for name, result in zip("ab", results, strict=True):
        run, made = by_id[result.run_id], result.usage.calls
        assert [span.name for span in spans.under(run)] == [f"chat {name}"] * made
        assert run.attributes["mullover.total.calls"] == made > 1


async def use_tools(spans):
    """Make a run in which every kind of text holds the word `private`."""

    async def look_up(name: str) -> str:
        """Look up a private name."""
        with spans.tracer.start_as_current_span("database"):
            return "private result"

    def broken() -> str:
        """Fail."""
        raise KeyError("private error")

    script = in_turn(
        ProviderError("private overload", retryable=True, retry_after=0),
        calls(("look_up", {"name": "private name"}), ("broken", {}), text="private plan"),
        calls(("private_tool", {})),
        "Answer: private answer",
    )
    model, tools = Scripted(script, tools=True), [look_up, broken]
    problem = "A private problem with sk-made-up-key"
    return await mullover.solve(problem, models=model, technique="react", tools=tools)


@pytest.mark.parametrize("setting", ["", "false", "NO_CONTENT", "EVENT_ONLY"])
async def test_tools_and_errors_are_traced_with_no_text(spans, monkeypatch, setting):
    monkeypatch.setenv(CAPTURE, setting)
    await use_tools(spans)

    failed = {s.name: s.attributes["error.type"] for s in spans.named() if not s.status.is_ok}
    assert failed == {
        "chat scripted": "ProviderError",
        "execute_tool broken": "KeyError",
        "execute_tool unknown": "tool_error",
    }
    [tool] = spans.named("execute_tool look_up")
    assert [span.name for span in spans.under(tool)] == ["database"]
    assert "private" not in spans.text()


@pytest.mark.parametrize("setting", ["true", "SPAN_ONLY"])
async def test_text_is_recorded_when_asked_for_and_masked(spans, monkeypatch, setting):
    monkeypatch.setenv(CAPTURE, setting)
    monkeypatch.setenv("SHOP_API_KEY", "sk-made-up-key")
    await use_tools(spans)

    refused, first, *_, last = spans.named("chat")
    [tool] = spans.named("execute_tool look_up")
    assert refused.status.description == "private overload"
    assert "problem with $SHOP_API_KEY" in first.attributes["gen_ai.input.messages"]
    [said] = json.loads(first.attributes["gen_ai.output.messages"])
    assert [part["type"] for part in said["parts"]] == ["text", "tool_call", "tool_call"]
    assert "tool_call_response" in last.attributes["gen_ai.input.messages"]
    assert json.loads(tool.attributes["gen_ai.tool.call.arguments"]) == {"name": "private name"}
    assert tool.attributes["gen_ai.tool.call.result"] == "private result"
    assert "sk-made-up-key" not in spans.text()


async def test_a_sync_tools_own_spans_are_under_its_span(spans):
    def look_up() -> str:
        """Look it up."""
        with spans.tracer.start_as_current_span("database"):
            return "4"

    model = Scripted(in_turn(calls(("look_up", {})), "Answer: 4"), tools=True)
    await mullover.solve("2 + 2?", models=model, technique="react", tools=[look_up])
    assert [span.name for span in spans.under(*spans.named("execute_tool"))] == ["database"]


async def test_a_run_that_fails_gives_the_errors_type_alone(spans):
    model = Scripted(lambda request: ProviderError("private"))
    with pytest.raises(ProviderError):
        await mullover.solve("2 + 2?", models=model, technique="direct")
    [run] = spans.named("invoke_agent")
    assert (run.status.is_ok, run.attributes["error.type"]) == (False, "ProviderError")
    assert "private" not in spans.text()


async def test_what_the_journal_answers_is_not_spent_again(spans):
    model = Scripted(lambda request: "Answer: 4")
    first = await mullover.solve(
        "2 + 2?", models=model, technique="vote", budget=Budget(max_calls=1)
    )
    spans.clear()
    resumed = await mullover.resume(first.run_id, models=model, budget=Budget(max_calls=9))
    [run] = spans.named("invoke_agent")
    new = resumed.usage.calls - 1
    assert len(spans.named("chat")) == run.attributes["mullover.total.calls"] == new > 0

    spans.clear()
    await mullover.replay(first.run_id)
    assert [span.attributes["mullover.total.calls"] for span in spans.named()] == [0]


async def test_the_callers_verifier_is_traced(spans):
    model = Scripted(in_turn("Answer: 5", "Answer: 4"))
    await mullover.solve("2 + 2?", models=model, technique="direct", verifier=lambda a: "4" in a)
    verdicts = [span.attributes["mullover.verified"] for span in spans.named("execute_tool verify")]
    assert verdicts == [False, True]


async def test_a_repairs_check_is_traced_without_the_code(spans, tmp_path):
    root = repository(tmp_path / "shop", FILES)
    await repair(root, strong(rate(4, 5)))
    assert spans.named("execute_tool verify")[-1].attributes["mullover.verified"]
    assert "cents" not in spans.text()
