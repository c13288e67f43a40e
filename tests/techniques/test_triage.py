"""`auto` on a strong model, whose first call answers the problem or hands it over."""

import re
from contextlib import closing

import pytest
from pydantic import BaseModel

import mullover
from mullover import Budget, ProviderError, api
from mullover.api import archive
from mullover.api.host import Host
from mullover.config import configure
from mullover.core.errors import SandboxError
from mullover.core.model import Price
from mullover.runtime.runs import RunFolder
from tests.support.bugs import FILES, FIX
from tests.support.experts import helpful
from tests.support.projects import repository
from tests.support.scripted import Scripted, calls, in_turn, prompt

PRODUCT = "What is 17 * 23?"
COMPUTE = """<handover to="pal">exact arithmetic</handover>
```python
print(f"17 lots of 23 come to {17 * 23} when they are all added up.")
print(17 * 23)
```"""
TEST = {
    "path": "test_tax.py",
    "content": "from prices import tax\n\nassert tax(100) == 20\n",
    "command": "python3 -S test_tax.py",
}
NO_REPOSITORY = {"pal", "react", "design", "debate"}
ON_REPOSITORY = {"explore", "debug", "refactor", "extend"}


async def solve(problem, *replies, **options):
    model = Scripted(in_turn(*replies), tools=True)
    return await mullover.solve(problem, models=model, **options), model


def offered(model):
    return set(re.findall(r"^- (\w+) \(", prompt(model.requests[0]), re.M))


def named(run_id):
    """The task and the technique, on which the result, the list of runs and the views agree."""
    [listed] = [one for one in archive.summaries() if one.run_id == run_id]
    views = (listed, archive.run_view(run_id).summary, mullover.load(run_id))
    [names] = {(view.task, view.technique) for view in views}
    return names


def as_if_killed(run_id):
    with closing(RunFolder.find(run_id).journal(write=True)) as journal:
        journal.set_fact("result", None)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(root := repository(tmp_path / "shop", {"prices.py": FILES["prices.py"]}))
    return root


@pytest.mark.parametrize("effort", ["low", "medium", "high"])
@pytest.mark.parametrize(
    "problem", ["Who wrote Middlemarch?", PRODUCT, "Plan three days in Rome", "Why do apps crash?"]
)
async def test_an_easy_question_costs_one_small_call_and_no_snapshot(shop, problem, effort):
    result, model = await solve(problem, "So.\nAnswer: 391", effort=effort)
    assert (result.answer, result.final, result.usage.calls) == ("So.\nAnswer: 391", "391", 1)
    assert named(result.run_id) == ("custom", "direct")
    assert "one call" in result.details["auto"]
    assert len(prompt(model.requests[0])) < 1800
    assert not (RunFolder.find(result.run_id).path / "snapshots").exists()


@pytest.mark.parametrize(
    "text",
    [
        "Handover: night shift\n\nAll was quiet.",
        "Night shift\n\nHANDOVER: design team takes ticket 4.",
    ],
)
async def test_an_answer_that_only_looks_like_a_hand_over_is_the_answer(text):
    result, _ = await solve("Write a note", text)
    assert (result.answer, result.technique) == (text, "direct")


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ('<handover to="react"/>', "the model asked for it"),
        ("I must try. <Handover to='React'>sums.</Handover>", "the model asked for it: sums"),
        ("```\n1\n```\n<handover to=[react]>\nsums\n</handover>", "the model asked for it: sums"),
        ("```xml\n<hand-over to=\u201creact\u201d>\n```", "the model asked for it"),
    ],
)
async def test_a_hand_over_is_read_however_it_is_dressed(line, why):
    result, _ = await solve(PRODUCT, line, "391")
    assert (result.technique, result.final, result.details["auto"]) == ("react", "391", why)


async def test_a_computation_with_its_explanation_still_costs_one_call():
    result, _ = await solve(PRODUCT, COMPUTE)
    assert (result.final, result.usage.calls) == ("391", 1)
    assert result.answer.startswith("17 lots of 23 come to 391")
    assert result.details["auto"] == "the model asked for it: exact arithmetic"
    assert named(result.run_id) == ("custom", "pal")
    assert await mullover.replay(result.run_id) == result


async def test_it_reasons_computes_corrects_and_writes_up_and_then_stops():
    tries = [calls(("python", {"code": code})) for code in ("print(17 * x)", "print(17 * 23)")]
    result, model = await solve(
        PRODUCT, "<handover to=react/>", *tries, "So.\nAnswer: 391", sandbox="monty"
    )
    assert "NameError" in prompt(model.requests[2])
    assert (result.technique, result.final, result.usage.calls) == ("react", "391", 4)
    assert [(item.source, item.text) for item in result.evidence] == [("print(17 * 23)", "391")]


async def test_when_no_program_runs_the_model_answers_and_the_result_says_so():
    broken = "<handover to=pal/>\n```python\n1 / 0\n```"
    result, _ = await solve(PRODUCT, broken, "1 / 0", "1 / 0", "391", sandbox="monty")
    assert (result.final, named(result.run_id)) == ("391", ("custom", "direct"))
    assert "the model's alone" in result.warnings[-1]
    assert await mullover.replay(result.run_id) == result


async def test_so_it_does_on_a_machine_without_a_sandbox(monkeypatch):
    async def none(*_):
        raise SandboxError("There is no sandbox.")

    monkeypatch.setattr("mullover.api.sandboxes.SandboxManager.python", none)
    result, _ = await solve(PRODUCT, COMPUTE, "391")
    assert (result.final, result.technique) == ("391", "direct")
    assert result.warnings[0] == "There is no sandbox."


@pytest.mark.parametrize(
    ("options", "routes"),
    [
        ({}, NO_REPOSITORY),
        ({"effort": "low"}, {"pal", "react"}),
        ({"effort": "high"}, NO_REPOSITORY | {"vote", "refine"}),
        ({"budget": Budget(max_calls=1)}, {"pal"}),
        ({"budget": Budget(max_calls=5)}, {"pal", "react"}),
        ({"budget": Budget(max_tokens=8000)}, {"pal", "react"}),
        ({"budget": Budget(max_cost=0.06)}, {"pal", "react"}),
    ],
)
async def test_only_what_the_run_allows_is_offered(options, routes):
    model = Scripted(in_turn("391"), price=Price(input=5, output=10))
    await mullover.solve(PRODUCT, models=model, **options)
    assert offered(model) == routes


@pytest.mark.parametrize(
    "problem",
    [
        "Prove that there are infinitely many primes",
        "Prove that √2 is irrational",
        "Should we use Kafka? Our consumers crash sometimes",
        "Should we offer 24/7 support?",
    ],
)
async def test_a_proof_or_a_decision_goes_to_neither_debug_nor_pal(shop, problem):
    result, model = await solve(problem, "An argument.")
    assert (result.task, result.technique, result.usage.calls) == ("custom", "direct", 1)
    for route in ("pal", "debug"):
        assert re.search(f"- {route} .*never a proof or a decision", prompt(model.requests[0]))


@pytest.mark.parametrize(
    "problem", ["The login crashes. Should I be worried? Find the bug", "Fix this SQL: SELCT 1"]
)
async def test_no_wording_takes_the_choice_from_the_model(shop, problem):
    _, model = await solve(problem, "So.")
    assert offered(model) == NO_REPOSITORY | ON_REPOSITORY


@pytest.mark.parametrize("mark", ['<handover to="debug">a bug</handover>', "<handover>"])
async def test_after_an_unusable_mark_the_model_answers_and_the_user_never_sees_one(mark):
    result, _ = await solve(PRODUCT, mark, f"{mark}\n391")
    assert (result.answer, result.technique) == ("391", "direct")
    assert "had to answer" in result.warnings[0]
    stubborn, _ = await solve(PRODUCT, mark, mark)
    assert not stubborn.answer


async def test_a_named_repository_is_a_plain_sign(shop):
    options = {"repo": shop, "budget": Budget(max_calls=1)}
    result, model = await solve("tax(100) returns 25, a bug in prices.py", "So.", **options)
    assert (result.task, result.technique) == ("debug", "repair")
    assert "cents // 4" in prompt(model.requests[0])
    result, _ = await solve("What does tax do?", "It divides.", repo=shop)
    assert (result.task, result.technique, result.usage.calls) == ("custom", "react", 1)


@pytest.mark.parametrize(
    ("problem", "task"),
    [
        ("Fix the bug: def f(x): return x+1", None),
        ("Refactor this function: def f(x): return x+1", None),
        ("What does this mean?\nTraceback (most recent call last):\nKeyError: 'a'", None),
        ("The login crashes", "debug"),
        ("The parser is a mess", "refactor"),
    ],
)
async def test_advice_without_a_repository_costs_one_call(problem, task):
    result, model = await solve(problem, "Do so.", task=task)
    assert (result.task, result.answer, result.usage.calls) == (task or "custom", "Do so.", 1)
    assert ("pal" in offered(model)) == (task is None)


@pytest.mark.parametrize(
    ("route", "names"), [("debate", ("custom", "debate")), ("design", ("design", "tree"))]
)
async def test_a_hand_over_is_named_as_such_when_killed_resumed_or_replayed(route, names):
    def script(request):
        return (
            f"<handover to={route}>hard</handover>"
            if "<handover" in prompt(request)
            else helpful(request)
        )

    down = Scripted(in_turn(f"<handover to={route}>hard</handover>", ProviderError("It is down.")))
    with pytest.raises(ProviderError) as stopped:
        await mullover.solve("Postgres or MongoDB, for our ledger?", models=down)
    as_if_killed(run_id := stopped.value.run_id)
    assert named(run_id) == names

    result = await mullover.resume(run_id, models=(model := Scripted(script)))
    assert not any("<handover" in prompt(request) for request in model.requests)
    assert (named(run_id), result.details["auto"]) == (names, "the model asked for it: hard")
    assert result.answer
    assert await mullover.replay(run_id) == result


async def test_the_model_may_choose_to_debug_the_repository_around_the_user(shop):
    fix = calls(("reproduce", TEST), *((call.name, call.arguments) for call in FIX.tool_calls))
    result, model = await solve(
        "tax comes out too high", "<handover to=debug/>", fix, no_audit=True
    )
    assert offered(model) == NO_REPOSITORY | ON_REPOSITORY
    assert (named(result.run_id), result.usage.calls) == (("debug", "repair"), 2)
    assert await mullover.replay(result.run_id) == result

    hinted = Scripted(in_turn("It is right."), tools=True)
    await mullover.resume(result.run_id, models=hinted, hint="Mind the rounding.")
    assert "Mind the rounding." in prompt(hinted.requests[0])
    assert api.latest() == result.run_id
    api.apply(result.run_id, force=True)
    assert "cents // 5" in (shop / "prices.py").read_text()


async def test_a_run_that_stopped_before_its_hand_over_finds_the_repository_again(
    shop, monkeypatch
):
    with pytest.raises(ProviderError) as stopped:
        await solve("What is the rate?", ProviderError("It is down."))
    monkeypatch.chdir(shop.parent)
    reads = calls(("read", {"path": "tax"}))
    model = Scripted(in_turn("<handover to=explore/>", reads, "A quarter."), tools=True)
    result = await mullover.resume(stopped.value.run_id, models=model)
    assert (result.technique, result.answer) == ("react", "A quarter.")
    assert "cents // 4" in result.evidence[0].text


async def test_an_evaluation_is_not_offered_the_repository_that_it_was_started_in(shop, tmp_path):
    model = Scripted(in_turn("391"))
    async with Host(configure({}).settings) as host:
        await host.create_run(PRODUCT, {"models": model}, tmp_path / "trial")
    with closing(RunFolder(tmp_path / "trial").journal(write=False)) as journal:
        assert set(journal.fact("plan")["triage"]["routes"]) == NO_REPOSITORY


async def test_a_verifier_checks_the_first_answer_and_a_computed_one():
    first, _ = await solve(PRODUCT, "381", "391", verifier=lambda text: text == "391")
    assert (first.answer, first.verification, first.usage.calls) == ("391", "verified", 2)
    program = "<handover to=pal/>\n```python\nprint(17 * 23)\n```"
    computed, _ = await solve(
        PRODUCT, program, verifier=lambda text: text == "391", sandbox="monty"
    )
    assert (computed.technique, computed.verification, computed.usage.calls) == (
        "pal",
        "verified",
        1,
    )


async def test_a_typed_answer_with_nothing_to_compute_is_held_to_its_schema():
    class Author(BaseModel):
        name: str

    result, model = await solve("Who wrote Middlemarch?", {"name": "Eliot"}, output_type=Author)
    assert (result.output, result.usage.calls) == (Author(name="Eliot"), 1)
    assert model.requests[0].json_schema["required"] == ["name"]
