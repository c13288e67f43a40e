"""What think's critic is shown, and how its split recurses."""

import itertools

import pytest

import mullover
from mullover import Budget
from tests.support.scripted import Scripted, asked_for, calls, in_turn, prompt


def stock(item: str) -> str:
    """Count an item."""
    return f"There are 731 {item} in stock."


def thinker(first_calls, **abilities):
    """A model that makes these calls in the first turn of each conversation, and then answers."""

    def script(request):
        if "score" in asked_for(request):
            return {"findings": [], "score": 9}
        if not (results := [m.content for m in request.messages if m.role == "tool"]):
            return calls(*first_calls(request))
        asks_for_note = asked_for(request) and "Now solve" not in prompt(request)
        return {"what": "A count."} if asks_for_note else f"Found: {results[0]}"

    return Scripted(script, tools=True, **abilities)


def may_split(request):
    return any(tool.name == "split" for tool in request.tools)


async def think(model, **options):
    return await mullover.solve("Bolts?", models=model, technique="think", tools=[stock], **options)


async def test_the_critic_sees_the_calls_and_their_results():
    model = thinker(lambda _: [("stock", {"item": "bolts"}), ("stock", {"item": "nuts"})])
    await think(model)
    critique = prompt(model.requests[-1])
    assert 'stock({"item": "nuts"})\n```\nThere are 731 nuts in stock.' in critique


@pytest.mark.parametrize("tools", [False, True])
async def test_prose_will_do_for_a_note(tools):
    assert (await think(Scripted(lambda _: "Plenty.", tools=tools))).answer == "Plenty."


async def test_long_results_are_cut_to_fit_the_critics_context():
    model = thinker(lambda _: [("stock", {"item": f"{n}" * 9000}) for n in range(9)], context=8000)
    await think(model)
    assert prompt(model.requests[-1]).count(" in stock.") == 9
    assert len(prompt(model.requests[-1])) < 2 * 8000


async def test_a_part_has_tools_and_can_split_again():
    def first_calls(request):
        return [
            ("split", {"question": "Part?"}) if may_split(request) else ("stock", {"item": "x"})
        ]

    result = await think(model := thinker(first_calls))
    assert result.answer == "Found: Found: Found: There are 731 x in stock."
    assert "Bolts?" not in prompt(model.requests[1])


@pytest.mark.parametrize(("max_calls", "parts"), [(200, 3 + 3 * 3), (6, 3)])
async def test_depth_count_and_budget_hold_against_a_model_that_always_splits(max_calls, parts):
    numbers = itertools.count()

    def first_calls(_):
        return [("split", {"question": f"Part {next(numbers)}?"}) for _ in range(5)]

    result = await think(thinker(first_calls), budget=Budget(max_calls=max_calls))
    assert sum(thought.kind == "part" for thought in result.thoughts) >= parts
    assert sum(thought.kind == "part" for thought in result.thoughts) <= 3 + 3 * 3
    assert result.details["attempts"] == 1  # it came to an answer, and that passed
    assert (await mullover.replay(result.run_id)).answer == result.answer


@pytest.mark.parametrize("technique", ["think", "refine"])
async def test_a_callers_verifier_takes_the_critics_place(technique):
    def verifier(answer):
        assert answer == "8", "it must be even"
        return True

    answers = in_turn("7", "8")
    model = Scripted(lambda request: {"what": "x"} if asked_for(request) else answers(request))
    result = await mullover.solve("Pick one.", models=model, technique=technique, verifier=verifier)
    assert (result.answer, result.verification) == ("8", "verified")
    assert "it must be even" in prompt(model.requests[-1])
    assert not any("score" in asked_for(request) for request in model.requests)
