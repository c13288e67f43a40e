"""Templates and actions."""

import json
import re

import pytest

import mullover
from mullover import ConfigError
from mullover.tasks import dimensions, libraries
from mullover.techniques.tree.templates import library_for
from tests.support.experts import helpful
from tests.support.projects import write
from tests.support.scripted import Scripted, asked_for, in_turn, obliging, prompt

PROBLEM = "17 boxes hold 23 pens each. How many pens are there?"
GIVENS = {"template": "givens", "facts": "17 boxes of 23", "goal": "the pens"}
COMPUTE = {"template": "compute", "quantity": "Pens", "expression": "17 * 23 = 381"}
CONCLUDE = {"template": "conclude", "goal": "pens", "answer": "391"}


def level_by_level(*levels):
    def script(request):
        if "steps" not in asked_for(request):
            return {"verdict": "good"}
        return {"steps": levels[len(re.findall(r"^\d\. ", prompt(request), re.M))]}

    return Scripted(script)


async def test_code_computes_the_result_and_drops_invalid_steps_before_any_judge():
    model = level_by_level(
        [COMPUTE, GIVENS | {"facts": " "}, {"template": "invented"}, GIVENS, GIVENS],
        [COMPUTE | {"expression": "boxes * pens"}, CONCLUDE, COMPUTE],
        [COMPUTE | {"quantity": "Again"}, CONCLUDE | {"answer": "381"}, CONCLUDE],
    )
    result = await mullover.solve(PROBLEM, models=model, method_generate="templates")

    assert result.answer.split("\n")[1:] == [
        "To find Pens, calculate 17 * 23 = 391.",
        "The question asks for pens, so the answer is 391.",
    ]
    assert result.final == "391"
    assert ["verdict" in asked_for(request) for request in model.requests] == [False, True] * 3
    metrics = result.details["metrics"]
    assert (metrics["structured"]["dropped"], metrics["free_form"]["dropped"]) == (6, 1)
    assert metrics["by_action"]["compute"] | {"mean_score": 0} == {
        "thoughts": 4,
        "dropped": 3,
        "in_answer": 1,
        "mean_score": 0,
    }
    assert await mullover.replay(result.run_id) == result


FIRST, TIMES = "We must find the pens.", "To find the pens, calculate 17 * 23 = 381."


async def test_a_small_model_writes_all_its_sentences_at_once_and_code_corrects_its_arithmetic():
    then = [TIMES, "So it is a lot.", TIMES, "Calculate 381 + 23 = 404."]
    model = Scripted(
        in_turn({"first": FIRST, "then": then, "last": "The answer is 404."}), small=True
    )
    result = await mullover.solve(PROBLEM, models=model, method_generate="templates")

    assert result.answer.split("\n") == [
        FIRST,
        "To find the pens, calculate 17 * 23 = 391.",
        "Calculate 391 + 23 = 414.",
        "The answer is 414.",
    ]
    assert (result.final, result.usage.calls) == ("414", 1)
    assert await mullover.replay(result.run_id) == result


async def test_a_small_model_may_write_its_numbers_with_commas():
    then = ["To find what is left of $24,000.50, calculate 24,000 - 6,000 = 17,000."]
    model = Scripted(
        in_turn({"first": FIRST, "then": then, "last": "The answer is 17,000."}), small=True
    )
    result = await mullover.solve(
        "Of $24,000, Ann spends $6,000. How much is left?",
        models=model,
        method_generate="templates",
    )
    assert result.final == "18000"


async def test_a_small_model_goes_on_from_its_last_valid_sentence_within_the_depth():
    script = in_turn(
        {"first": FIRST, "then": [TIMES], "last": "The answer is 7."},
        {"first": "The answer is 391."},
    )
    model = Scripted(script, small=True)
    result = await mullover.solve(PROBLEM, models=model, method_generate="templates", max_depth=3)

    assert (result.final, len(result.answer.split("\n"))) == ("391", 3)
    assert asked_for(model.requests[1]) == {"first"}
    assert "17 * 23 = 391." in model.requests[1].messages[-2].content


async def test_a_small_model_that_skips_a_stage_is_then_offered_only_that():
    last = "From its size, the answer is the box."
    script = in_turn(
        {"first": "The box is an object.", "then": [], "last": last},
        {"first": "Its size leads to the jam.", "then": [], "last": last},
    )
    model = Scripted(script, small=True)
    options = {"tree.library": "language"}
    result = await mullover.solve(
        "What jams?", models=model, method_generate="templates", options=options
    )

    assert (result.final, result.usage.calls) == ("the box", 2)
    first = str(model.requests[1].json_schema["properties"]["first"])
    assert "leads to" in first
    assert "is described as" not in first


@pytest.mark.parametrize("name", libraries.names())
def test_the_example_of_each_library_keeps_to_its_forms(name):
    library = libraries.load(name)
    for sentence in library.example.strip().split("\n")[1:]:
        assert any(re.fullmatch(template.pattern, sentence) for template in library.templates)


@pytest.mark.parametrize("name", libraries.names())
@pytest.mark.parametrize("choose", ["model", "random", "embedding"])
async def test_every_library_leads_to_an_answer_in_its_order(name, choose, monkeypatch):
    monkeypatch.setattr("mullover.localization.similarity._embedder", lambda: "None here.")
    library, options = libraries.load(name), {"tree.library": name, "tree.choose": choose}
    model = Scripted(helpful)
    result = await mullover.solve(
        "Why?", models=model, method_generate="templates", options=options
    )

    assert 8 <= len(library.templates) <= 15
    stages = {template.name: template.stage for template in library.templates}
    by_id = {thought.id: thought for thought in result.thoughts}
    living = [thought for thought in result.thoughts if thought.action and thought.score]
    for thought in living:
        assert (
            stages[thought.action]
            in library.order[stages.get(by_id[thought.parent].action, "start")]
        )
    assert "conclusion" in {thought.kind for thought in living}
    assert any("Keywords" in warning for warning in result.warnings) == (choose == "embedding")


@pytest.mark.parametrize(
    ("problem", "name"),
    [
        (PROBLEM, "maths"),
        ("Write a function that reverses a string", "code"),
        ("제주도 여행 계획", "planning"),
        ("Plan a move for 5 people, with $4,000", "planning"),
        ("17 / 23", "maths"),
        ("The function f(x) = 2x + 3. Find f(5).", "maths"),
        ("Who does 'she' refer to in this sentence?", "language"),
        ("All cats purr. Does Tom?", "reasoning"),
    ],
)
def test_a_library_is_chosen_to_fit(problem, name):
    assert library_for(problem).name == name


OWN = """name: mine
order: {start: [guess]}
templates:
  - {name: guess, stage: guess, text: "I say {answer}."}
"""


async def test_a_library_of_the_users_own_is_frozen_into_the_run(tmp_path):
    file = write(tmp_path, {"mine.yaml": OWN}) / "mine.yaml"
    options = {"method_generate": "templates", "options": [f"tree.library={file}"]}
    result = await mullover.solve("Why?", models=Scripted(obliging), **options)
    file.unlink()
    assert result.answer == f"I say {result.final}."
    assert await mullover.replay(result.run_id) == result


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[guess]", "[gues]", r"line 2: .*Did you mean 'guess'"),
        ("{answer}", "{answer} {result}", r"line 4: .*expression"),
        ("{answer}", "{thing}", r"line 1: .*no template with an \{answer\}"),
    ],
)
def test_a_faulty_library_gets_file_line_and_cause(tmp_path, old, new, message):
    with pytest.raises(ConfigError, match=rf"mine\.yaml, {message}"):
        libraries.load(str(write(tmp_path, {"mine.yaml": OWN.replace(old, new)}) / "mine.yaml"))


def dimension(name, **choices):
    return json.dumps({"name": name, "definition": "Its kind", "choices": choices}, indent="\t")


ANGLE = dimension("Angle", Cost={"definition": "Money", "internal_reasoning": "Weigh the cost 🌳."})
OPENER = dimension("opener", but={"definition": "A turn", "prefix": "However"})


@pytest.mark.parametrize("prefill", [True, False])
async def test_a_choice_gives_guidance_and_an_opening_by_prefill_or_by_instruction(
    tmp_path, prefill
):
    def script(request):
        keys = asked_for(request)
        if "actions" in keys:
            picks = [{"Angle": "Cost", "opener": "but"}, {"Angle": "Invented", "opener": "but"}]
            return {"finish": "finish" in keys, "actions": [] if "finish" in keys else picks}
        if "Weigh the cost 🌳." in prompt(request):
            return ", it is dear." if request.prefill else "However, it is dear."
        return {"verdict": "good"} if keys else "Answer: no"

    model = Scripted(script, prefill=prefill)
    options = {"tree.actions": write(tmp_path, {"a.json": ANGLE, "b.json": OPENER})}
    result = await mullover.solve("Buy?", models=model, method_generate="actions", options=options)

    assert (result.answer, result.final) == ("However, it is dear.\nAnswer: no", "no")
    assert [t.action for t in result.thoughts if t.model] == ["Angle: Cost, opener: but", "finish"]
    assert ('Begin with the words "However"' in prompt(model.requests[1])) != prefill


def test_only_one_dimension_may_have_prefixes(tmp_path):
    write(tmp_path, {"a.json": OPENER, "b.json": OPENER.replace("opener", "other")})
    with pytest.raises(ConfigError, match=r"'opener' and 'other' have prefixes"):
        dimensions.load([tmp_path])


async def test_a_task_with_steps_of_its_own_takes_them_after_the_structured_reasoning():
    model = Scripted(obliging)
    result = await mullover.solve(
        "Why?", models=model, task="debug", method_generate="actions", max_depth=2
    )
    assert result.answer.count("## ") == 4
    assert "Worked out so far" in prompt(model.requests[-1])
