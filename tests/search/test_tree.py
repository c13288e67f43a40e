"""Every task under every policy, and how two models share the work."""

import asyncio
import random
import re
from collections import Counter

import pytest

import mullover
from mullover import Budget, ProviderError, Task
from mullover.search.policies import POLICIES
from tests.support.experts import helpful
from tests.support.pacing import Paced
from tests.support.scripted import Scripted, asked_for, in_turn, obliging, prompt

HEADINGS = {
    "debug": ["Root cause", "Verification", "Solution", "Implementation plan"],
    "refactor": ["Targets", "Priorities", "Strategy", "Detailed plan", "Risks"],
    "design": [
        *("Requirements", "Architecture pattern", "Components", "Data flow"),
        *("Technology stack", "Order of work"),
    ],
    "custom": ["Facts", "Sums", "Solution"],
}
HARD = "A distributed, real-time, highly available and secure payment system for millions"


class ByStep(Task):
    """The six steps of `design`, searched like those of any other task."""

    source = "design"


def headings(result):
    return re.findall(r"^## (.*)", result.answer, re.M)


@pytest.mark.parametrize("algorithm", POLICIES)
@pytest.mark.parametrize("task", HEADINGS)
@pytest.mark.parametrize(
    "methods",
    [{}, {"method_generate": "sample", "method_evaluate": "vote", "method_select": "sample"}],
)
async def test_every_task_delivers_all_its_steps_under_every_policy(task, algorithm, methods):
    models = [Scripted(helpful, name) for name in ("first", "second")]
    own = {"task": ByStep()} if task == "design" else {}
    options = {"task": task, "algorithm": algorithm} | methods | own
    result = await mullover.solve("Why?", models=models, **options)
    assert (headings(result), result.stop_reason) == (HEADINGS[task], "finished")
    assert bool(result.warnings) == (algorithm == "mcts" and bool(methods))
    assert await mullover.replay(result.run_id, **own) == result


@pytest.mark.parametrize("algorithm", POLICIES)
async def test_game24_is_solved_under_every_policy_and_the_last_move_needs_no_judge(algorithm):
    options = {"task": "game24", "algorithm": algorithm, "n_generate": 40}
    result = await mullover.solve("4 5 6 10", models=Scripted(helpful), **options)
    assert eval(result.final) == 24
    assert sorted(re.findall(r"\d+", result.final)) == ["10", "4", "5", "6"]
    assert {t.score for t in result.thoughts if t.kind == "third_move"} <= {0, 1}


async def test_illegal_and_repeated_moves_reach_no_judge_and_no_solution_is_no_answer():
    listed = "1. 4 * 5 = 20\n2. 5 * 4 = 20 (left: 6 10 20)\n3. 4 * 6 = 25\n4. 3 * 8 = 24"
    model = Scripted(lambda r: "impossible" if "verdict" in asked_for(r) else listed)
    result = await mullover.solve("Make 24 from 4 5 6 10", models=model, task="game24")
    assert sum("verdict" in asked_for(request) for request in model.requests) == 1
    assert (result.answer, result.stop_reason) == (None, "finished")


@pytest.mark.parametrize(
    ("problem", "width", "branched"),
    [("A notes app", 3, 3), ("A secure real-time chat", 5, 4), (HARD, 7, 5)],
)
async def test_a_search_grows_with_the_problem_and_always_has_all_its_steps(
    problem, width, branched
):
    result = await mullover.solve(problem, models=Scripted(obliging), task=ByStep(), n_evaluate=1)
    counts = list(Counter(t.kind for t in result.thoughts if t.kind != "problem").values())
    assert (counts[0], sum(count > 1 for count in counts), len(counts)) == (width, branched, 6)


@pytest.mark.parametrize("calls", [6, 7, 20])
async def test_a_search_keeps_back_enough_to_deliver_all_six_steps(calls):
    budget = Budget(max_calls=calls)
    result = await mullover.solve(HARD, models=Scripted(obliging), task=ByStep(), budget=budget)
    assert (headings(result), result.stop_reason) == (HEADINGS["design"], "budget")
    assert await mullover.replay(result.run_id, task=ByStep()) == result


@pytest.mark.parametrize("width", [2, 12])
async def test_five_steps_of_a_beam_take_eleven_round_trips_however_wide(width):
    options = {"n_generate": width, "n_select": width, "n_evaluate": 1, "method_generate": "sample"}
    budget, model = Budget(max_calls=5000, max_tokens=10**8), Paced()
    await mullover.solve(HARD, models=model, task=ByStep(), budget=budget, **options)
    assert len(model.rounds) == 5 * 2 + 1  # the sixth step is written for the winner


def racer(name, seed):
    rng = random.Random(seed)

    async def script(request):
        for _ in range(rng.randrange(200)):
            await asyncio.sleep(0)
        return obliging(request)

    return Scripted(script, name)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("generate", ["propose", "sample"])
@pytest.mark.parametrize(("ratio", "shares"), [("3:2", [3, 2]), ("4:1", [4, 1]), (None, [4, 1])])
async def test_shares_are_exact_whichever_reply_comes_first(ratio, shares, generate, seed):
    models = [racer("alpha", seed), racer("omega", seed + 9)]
    options = {"task": "debug", "ratio": ratio, "method_generate": generate}
    result = await mullover.solve("Why?", models=models, **options)
    authors = [thought.model for thought in result.thoughts if thought.kind == "cause"]
    assert [authors.count("alpha"), authors.count("omega")] == shares


@pytest.mark.parametrize("evaluate", ["value", "vote"])
async def test_no_prompt_names_an_author_and_each_model_has_its_view(evaluate):
    models = [Scripted(obliging, "alpha"), Scripted(obliging, "omega")]
    await mullover.solve("Why?", models=models, task="design", method_evaluate=evaluate)
    first, second = ("".join(map(prompt, model.requests)) for model in models)
    assert not re.search("alpha|omega", first + second)
    assert ("practical side" in first, "technical side" in first) == (True, False)
    assert ("practical side" in second, "technical side" in second) == (False, True)


async def test_each_model_judges_the_other_unless_a_judge_is_named():
    models = [Scripted(obliging, "alpha"), Scripted(obliging, "omega")]
    for judge, pairs in [
        (None, {("alpha", "omega"), ("omega", "alpha")}),
        (Scripted(obliging, "judge"), {("alpha", "judge"), ("omega", "judge")}),
    ]:
        events = []
        await mullover.solve(
            "Why?",
            models=models,
            task="debug",
            technique="tree",
            judge=judge,
            on_event=events.append,
        )
        assert {(e.thought.model, e.assessment.model) for e in events if e.assessment} == pairs


async def test_one_model_takes_the_share_of_another_that_is_down():
    models = [Scripted(in_turn(ProviderError("No quota.")), "down"), Scripted(obliging, "up")]
    result = await mullover.solve("Why?", models=models, task="debug", technique="tree")
    assert [t.model for t in result.thoughts if t.kind == "cause"] == ["up"] * 5
    assert result.warnings == ("up stands in for down. No quota.",)


async def test_a_vote_follows_the_candidate_and_not_its_place(tmp_path):
    (file := tmp_path / "pick.yaml").write_text("name: pick\nsteps: [{name: a, prompt: Go.}]")
    places = set()

    def script(request):
        if "vote" not in asked_for(request):
            return {"thoughts": ["weak", "strong", "poor", "bad"]}
        place = re.findall(r"```\n(\w+)", prompt(request)).index("strong") + 1
        places.add(place)
        return f"The best choice is {place}"

    for seed in range(3):
        model = Scripted(script)
        result = await mullover.solve(
            "?", models=model, task=file, method_evaluate="vote", seed=seed
        )
        assert (result.answer, len(model.requests)) == ("strong", 3)  # two ballots that agree
    assert len(places) > 1


async def test_a_subclass_can_replace_every_hook():
    class Count(Task):
        source = "custom"

        def current_step(self, problem, path):
            return "approach"

        def propose_prompt(self, problem, path, step, count):
            return f"Add to {self.state(problem, path)}"

        def state(self, problem, path):
            return str(sum(int(thought.text) for thought in path))

        def value_prompt(self, problem, path):
            return f"Rate {self.state(problem, path)}"

        def read_value(self, reply):
            return int(reply) / 10

        def check(self, problem, path):
            return 0 if int(self.state(problem, path)) > 7 else None

        def is_goal(self, problem, path):
            return self.state(problem, path) == "7"

        def format(self, problem, path):
            return "+".join(thought.text for thought in path)

    def script(request):
        last = request.messages[-1].content
        return last.split()[1] if last.startswith("Rate") else {"thoughts": ["2", "3"]}

    result = await mullover.solve("Reach 7", models=Scripted(script), task=Count(), n_select=2)
    assert sorted(result.answer.split("+")) == ["2", "2", "3"]


async def test_a_plan_is_data_and_can_be_saved_and_run_as_a_task(tmp_path):
    steps = [{"title": "비용", "instruction": "Add up {{ 7*7 }} and {% raw %} in costs.md"}]
    plan = {
        "steps": steps,
        "criteria": ["Low cost!"],
        "verdicts": ["bad", "fine"],
        "guidance": "Go",
    }
    model = Scripted(
        lambda request: plan if "guidance" in asked_for(request) else obliging(request)
    )
    planned = await mullover.solve("A trip", models=model, save_task=tmp_path / "trip.yaml")
    again = await mullover.solve(
        "A trip", models=(later := Scripted(obliging)), task=tmp_path / "trip.yaml"
    )

    assert headings(planned) == headings(again) == ["비용", "Solution"]
    assert steps[0]["instruction"] in prompt(later.requests[0])
    assert {"reason", "low_cost", "verdict"} in map(asked_for, later.requests)
    assert sum("guidance" in asked_for(r) for r in model.requests + later.requests) == 1


def solver(verdict="excellent"):
    """Solves the problem in the first planned step, and says so."""

    def script(request):
        if "verdict" in (keys := asked_for(request)):
            early = "391" in prompt(request) and "worked out so far" not in prompt(request)
            return {"verdict": verdict if early else "good"}
        if keys == {"text"} and "Find the Facts" in prompt(request):
            return {"thoughts": ["17 is odd.", "**SOLVED:** 17 * 23 = 391\nAnswer: 391"]}
        return helpful(request)

    return Scripted(script)


@pytest.mark.parametrize("algorithm", POLICIES)
async def test_a_plan_that_is_solved_in_its_first_step_stops_there(algorithm):
    result = await mullover.solve("17 * 23?", task="custom", models=solver(), algorithm=algorithm)
    assert (result.answer, result.final) == ("## Solution\n\n17 * 23 = 391\nAnswer: 391", "391")
    assert "step_2" not in {thought.kind for thought in result.thoughts}
    assert result.usage.calls <= 4 or algorithm == "mcts"
    assert await mullover.replay(result.run_id) == result


async def test_a_claim_to_have_solved_it_that_the_judge_doubts_ends_nothing():
    result = await mullover.solve("17 * 23?", task="custom", models=solver("poor"))
    assert headings(result) == HEADINGS["custom"]


async def test_a_task_of_your_own_always_takes_all_its_steps(tmp_path):
    steps = "[{name: a, prompt: A}, {name: b, prompt: B}]"
    (file := tmp_path / "own.yaml").write_text(f"name: custom\nplanned: true\nsteps: {steps}")
    result = await mullover.solve("17 * 23?", task=file, models=(model := solver()))
    assert headings(result) == ["Facts", "Sums", "B"]
    assert not any("the word SOLVED" in prompt(request) for request in model.requests)


@pytest.mark.parametrize("options", [{"algorithm": "mcts", "task": "debug"}, {"technique": "cot"}])
async def test_a_model_whose_share_is_zero_writes_nothing(options):
    models = [Scripted(obliging, "alpha"), Scripted(obliging, "omega")]
    result = await mullover.solve("Why?", models=models, ratio="0:1", **options)
    assert {thought.model for thought in result.thoughts} == {None, "omega"}


async def test_a_stand_in_that_cannot_prefill_is_asked_in_words():
    down = Scripted(in_turn(ProviderError("No quota.")), "down", small=True, prefill=True)
    up = Scripted(in_turn("```python\nprint(391)\n```\nThat is all."), "up")
    result = await mullover.solve("How much?", models=[down, up], technique="pal")
    assert (result.evidence[0].source, up.requests[0].prefill) == ("print(391)", "")


async def test_steps_after_one_that_does_not_branch_are_written_once(tmp_path):
    steps = "[{name: a, prompt: A, branch: false}, {name: answer, prompt: B}]"
    (file := tmp_path / "flat.yaml").write_text(f"name: flat\nsteps: {steps}")
    result = await mullover.solve("Why?", models=Scripted(obliging), task=file)
    assert (headings(result), result.usage.calls) == (["A", "Answer"], 2)


async def test_structured_reasoning_leaves_room_for_the_tasks_own_steps():
    options = {"task": ByStep(), "method_generate": "actions", "budget": Budget(max_calls=12)}
    result = await mullover.solve("Why?", models=Scripted(helpful), **options)
    assert headings(result) == HEADINGS["design"]


@pytest.mark.parametrize(
    ("options", "branches"),
    [
        ({}, False),
        ({"effort": "low"}, False),
        ({"n_generate": 2}, True),
        ({"algorithm": "dfs"}, True),
        ({"judge": Scripted(obliging, "strong")}, True),
    ],
)
async def test_with_only_a_small_judge_one_line_is_followed_unless_told(options, branches):
    model = Scripted(obliging, small=True)
    result = await mullover.solve("A notes app", task="design", models=model, **options)
    assert result.answer.count("## ") == 6
    assert (result.usage.calls > 6) == branches
    assert any(thought.score for thought in result.thoughts) == branches


async def test_a_small_model_ends_a_word_problem_with_its_number():
    def script(request):
        if "points" not in (keys := asked_for(request)):
            return helpful(request)
        pattern = request.json_schema["properties"]["points"]["items"]["pattern"]
        assert re.fullmatch(pattern, "It is 3.5 pens.")
        assert not re.fullmatch(pattern, "It is pens.1")
        assert request.json_schema["properties"].get("answer") in (None, {"type": "number"})
        return {"points": ["It takes 2 steps."]} | ({"answer": 391} if "answer" in keys else {})

    problem = "17 boxes hold 23 pens each. How many pens are there?"
    result = await mullover.solve(problem, models=Scripted(script, small=True), technique="tree")
    assert (result.final, result.answer.count("Answer:")) == ("391", 1)
