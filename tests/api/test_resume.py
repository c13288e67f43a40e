"""Nothing paid for is lost."""

import asyncio
import json
import sqlite3
import zlib
from contextlib import closing

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import mullover
from mullover import Budget, ConfigError, ProviderError, StoreError, Task
from mullover.experimental import Direct
from mullover.runtime.runs import RunFolder
from tests.support.pacing import Paced, killed_at
from tests.support.scripted import Scripted, in_turn, obliging


class Race(Task):
    """Some thoughts end the search at once, so the result hangs on which reply comes first."""

    source = "debug"

    def is_goal(self, problem, path):
        return len(path) > 1 and zlib.crc32(path[-1].text.encode()) % 4 == 0


def recorded_calls(run_id):
    """The seed of each call, in the order in which the replies came."""
    with closing(sqlite3.connect(RunFolder.find(run_id).path / "journal.db")) as db:
        rows = db.execute("SELECT request FROM effects WHERE kind = 'model' ORDER BY seq")
        return [json.loads(request)["seed"] for (request,) in rows]


@settings(max_examples=40)
@given(first=st.integers(6, 220), second=st.integers(0, 220), seed=st.integers(0, 99))
def test_a_run_killed_anywhere_resumes_as_if_unbroken(first, second, seed):
    def shuffled():
        return Paced(lambda call: zlib.crc32(f"{seed} {call}".encode()))

    options = {"task": Race(), "seed": seed, "method_generate": "sample", "concurrency": 64}
    assume(killed_at(first, lambda: mullover.solve("Why?", models=shuffled(), **options)))
    run_id = next(RunFolder.all()).id
    kept = mullover.load(run_id).thoughts
    killed_at(second, lambda: mullover.resume(run_id, models=shuffled(), task=Race()))
    paid = recorded_calls(run_id)

    resumed = asyncio.run(mullover.resume(run_id, models=(model := shuffled()), task=Race()))

    assert {(t.id, t.text) for t in kept} <= {(t.id, t.text) for t in resumed.thoughts}
    assert not {request.seed for request in model.requests} & set(paid)
    order = recorded_calls(run_id)
    assert order[: len(paid)] == paid
    same_order = Paced(lambda call: order.index(call) if call in order else len(order))
    unbroken = mullover.solve_sync("Why?", models=same_order, **options)
    # Calls in flight at a kill stay charged.
    apart = {"run_id": True, "usage": True, "details": {"metrics"}}
    assert resumed.model_dump(exclude=apart) == unbroken.model_dump(exclude=apart)
    assert resumed.usage.calls >= len(order)
    assert asyncio.run(mullover.replay(run_id, task=Race())) == resumed


def test_the_race_really_hangs_on_the_order_of_replies():
    answers = {
        mullover.solve_sync("Why?", models=Paced(turn), task=Race(), seed=seed).answer
        for seed in range(4)
        for turn in (lambda call: call, lambda call: -call)
    }
    assert len(answers) > 4


async def test_cancelling_leaves_the_best_so_far_and_a_run_to_resume():
    def script(request):
        if len(model.requests) >= 4:
            running.cancel()
        return obliging(request)

    model = Scripted(script)
    running = asyncio.create_task(
        mullover.solve("Why?", models=model, task="debug", technique="tree")
    )
    with pytest.raises(asyncio.CancelledError):
        await running
    stopped = mullover.load(next(RunFolder.all()).id)

    assert (stopped.stop_reason, stopped.answer[:13]) == ("cancelled", "## Root cause")
    assert (await mullover.replay(stopped.run_id)).answer == stopped.answer
    resumed = await mullover.resume(stopped.run_id, models=Scripted(obliging))
    whole = await mullover.solve("Why?", models=Scripted(obliging), task="debug", technique="tree")
    assert (resumed.stop_reason, resumed.answer) == ("finished", whole.answer)


async def test_a_provider_failure_that_ended_a_run_is_tried_afresh():
    model = Scripted(in_turn(ProviderError("No quota."), "Answer: 391"))
    with pytest.raises(ProviderError) as caught:
        await mullover.solve("How much?", models=model)
    failed = mullover.load(caught.value.run_id)
    assert (failed.answer, failed.stop_reason, failed.error.kind) == (None, "error", "provider")
    assert (await mullover.resume(failed.run_id, models=model)).final == "391"


async def test_the_callers_own_model_and_task_have_to_be_handed_in_again():
    result = await mullover.solve("Why?", models=Scripted(obliging), task=Race())
    with pytest.raises(ConfigError, match=r"subclass Race.*from Python"):
        await mullover.resume(result.run_id)
    with pytest.raises(ConfigError, match=r"Model objects.*from Python"):
        await mullover.resume(result.run_id, task=Race())


async def test_a_replay_that_goes_another_way_says_so():
    class Other(Race):
        def propose_prompt(self, problem, path, step, count):
            return "Something else"

    result = await mullover.solve("Why?", models=Scripted(obliging), task=Race())
    with pytest.raises(StoreError, match="same Task"):
        await mullover.replay(result.run_id, task=Other())


async def test_the_task_file_is_frozen_into_the_run(tmp_path):
    file = tmp_path / "task.yaml"
    file.write_text("name: mine\nsteps: [{name: only, prompt: Think.}]")
    result = await mullover.solve("Why?", models=Scripted(obliging), task=file)
    file.unlink()
    assert await mullover.replay(result.run_id) == result


async def test_a_run_of_another_technique_version_opens_but_does_not_rerun(monkeypatch):
    result = await mullover.solve("Why?", models=Scripted(obliging), budget=Budget(max_calls=1))
    monkeypatch.setattr(Direct, "version", 999)
    assert mullover.load(result.run_id) == result
    with pytest.raises(StoreError, match="version"):
        await mullover.replay(result.run_id)


async def test_a_run_with_settings_from_a_newer_release_says_so():
    result = await mullover.solve("Why?", models=Scripted(obliging))
    with closing(RunFolder.find(result.run_id).journal(write=True)) as journal:
        journal.set_fact("plan", journal.fact("plan") | {"novelty": 1})
    with pytest.raises(StoreError, match="Upgrade"):
        mullover.load(result.run_id)


async def test_an_unexpected_error_leaves_a_run_that_resumes(monkeypatch):
    model = Scripted(lambda request: "Answer: 391")
    with monkeypatch.context() as broken:
        broken.setattr("mullover.techniques.cot._chain", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError) as raised:
            await mullover.solve("What is 17 * 23?", technique="cot", models=model)

    stored = mullover.load(raised.value.run_id)
    assert (stored.stop_reason, stored.error.kind, stored.usage.calls) == ("error", "internal", 1)
    resumed = await mullover.resume(stored.run_id, models=model)
    assert (resumed.final, resumed.error, len(model.requests)) == ("391", None, 1)
