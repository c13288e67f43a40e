"""`verifier=` and `output_type=`: code has the last word on an answer, under every technique."""

import json
from datetime import date
from uuid import UUID, uuid4

import pytest
from pydantic import BaseModel, Field, RootModel

import mullover
from mullover import Budget, ConfigError, Task
from mullover.experimental import Cot, Direct, Refine, Tree, Vote
from mullover.report.findings import Findings
from mullover.runtime.deliverable import deliverable, json_in
from mullover.techniques.tuning import NAMES
from tests.support.experts import helpful
from tests.support.projects import repository
from tests.support.scripted import Scripted, calls, in_turn, prompt

PROBLEM = "Name the number."
TECHNIQUES = ["auto", *(name for name in NAMES if name != "auto")]


class Meeting(BaseModel):
    day: date
    people: int = Field(ge=1)


MEETING = {"day": "2027-03-01", "people": 4}


def is_42(answer):
    if answer != "42":
        raise ValueError(f"{answer} is too small")
    return True


async def solve(script, problem=PROBLEM, **options):
    model = Scripted(script, tools=True)
    return await mullover.solve(problem, models=model, **options), model


async def own_technique(ctx, problem):
    return ctx.add(problem, "answer", (await ctx.ask(problem, "Go.")).value)


@pytest.mark.parametrize("technique", [*TECHNIQUES, own_technique])
async def test_no_technique_passes_off_an_answer_that_the_verifier_failed(technique):
    seen = []
    result, _ = await solve(
        helpful, technique=technique, effort="low", verifier=lambda a: bool(seen.append(a))
    )
    assert (result.verification, result.stop_reason) == ("failed", "finished")
    assert result.answer in seen


@pytest.mark.parametrize("technique", [*TECHNIQUES, own_technique])
async def test_every_technique_corrects_its_answer_by_the_verifiers_message(technique):
    def script(request):
        return "42" if "is too small" in prompt(request) else helpful(request)

    result, _ = await solve(script, technique=technique, effort="low", verifier=is_42)
    assert (result.verification, result.answer, result.final) == ("verified", "42", "42")


@pytest.mark.parametrize("calls_allowed", [1, 2, 3])
@pytest.mark.parametrize("technique", ["direct", "vote", "refine", "tree", "debate"])
async def test_a_spent_budget_never_leaves_an_answer_unchecked(technique, calls_allowed):
    budget = Budget(max_calls=calls_allowed)
    result, _ = await solve(helpful, technique=technique, verifier=is_42, budget=budget)
    assert result.verification == "failed"


async def test_a_right_answer_costs_one_call_and_one_check():
    seen = []

    async def verifier(answer):
        seen.append(answer)
        return True

    result, _ = await solve(in_turn("Digits, then.\nAnswer: `^\\d*$`"), verifier=verifier)
    assert (result.usage.calls, seen, result.answer) == (1, ["^\\d*$"], "^\\d*$")
    assert Findings(result).verdict == "Verified: the verifier accepts the answer."


async def test_an_assertion_goes_back_to_the_model_and_into_the_result():
    def verifier(answer):
        raise AssertionError("it must be even")

    result, model = await solve(in_turn("1", "3"), technique="direct", verifier=verifier)
    assert "it must be even" in prompt(model.requests[1])
    assert (result.answer, len(model.requests)) == ("3", 4)
    assert Findings(result).verdict.endswith("rejects the answer: it must be even.")


@pytest.mark.parametrize("returned", [None, 1, "wrong", [False]])
async def test_anything_but_a_bool_is_an_error(returned):
    with pytest.raises(ConfigError, match="which is not a bool"):
        await solve(in_turn("42"), verifier=lambda _: returned)


@pytest.mark.parametrize("broken", [lambda _: None, lambda _: {}["key"]])
async def test_a_broken_verifier_loses_no_reply(broken):
    model = Scripted(in_turn("42"))
    with pytest.raises((ConfigError, KeyError)) as raised:
        await mullover.solve(PROBLEM, models=model, verifier=broken)
    assert "verifier r" in mullover.load(raised.value.run_id).error.message
    result = await mullover.resume(raised.value.run_id, models=model, verifier=is_42)
    assert (result.verification, len(model.requests)) == ("verified", 1)


async def test_verdicts_are_journaled():
    seen = []

    def verifier(answer):
        seen.append(answer)
        return answer == "42"

    model, budget = Scripted(in_turn("41", "42")), Budget(max_calls=1)
    first = await mullover.solve(PROBLEM, models=model, verifier=verifier, budget=budget)
    assert (first.answer, first.verification, first.stop_reason) == ("41", "failed", "budget")
    with pytest.raises(ConfigError, match="pass `verifier` again"):
        await mullover.resume(first.run_id, models=model)
    more = Budget(max_calls=5)
    done = await mullover.resume(first.run_id, models=model, verifier=verifier, budget=more)
    again = await mullover.replay(first.run_id, verifier=verifier)
    assert (done.verification, again.verification, seen) == ("verified", "verified", ["41", "42"])


async def test_a_run_cannot_gain_a_check_that_it_began_without():
    result, model = await solve(in_turn("41"))
    with pytest.raises(ConfigError, match="began without a `verifier`"):
        await mullover.resume(result.run_id, models=model, verifier=is_42)
    with pytest.raises(ConfigError, match="did not begin with that `output_type`"):
        await mullover.replay(result.run_id, output_type=Meeting)


@pytest.mark.parametrize(("cheap_says", "strong_calls"), [("42", 0), ("41", 1)])
async def test_a_stronger_model_is_asked_only_once_the_first_has_failed(cheap_says, strong_calls):
    strong = Scripted(in_turn("42"), "strong")
    result, _ = await solve(in_turn(cheap_says), verifier=is_42, escalate=strong)
    assert (result.verification, result.warnings) == ("verified", ())
    assert ["41 is too small" in prompt(r) for r in strong.requests] == [True] * strong_calls


async def test_a_correction_keeps_the_callers_tools():
    def look_up() -> int:
        """The number."""
        return 42

    script = in_turn("41", calls(("look_up", {})), "42")
    result, model = await solve(script, verifier=is_42, tools=[look_up])
    assert (result.verification, model.requests[-1].messages[-1].content) == ("verified", "42")


async def test_a_problem_that_reads_like_a_bug_gets_an_answer_and_no_patch(tmp_path, monkeypatch):
    monkeypatch.chdir(repository(tmp_path / "project", {"a.py": "x = 1\n"}))
    result, _ = await solve(in_turn("42"), "Fix this bug: my regex crashes", verifier=is_42)
    assert (result.task, result.verification, result.patch) == ("custom", "verified", None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"verifier": "pytest"}, "For a shell command, use `check`"),
        ({"verifier": is_42, "check": "true"}, "this run makes a patch"),
        ({"output_type": list[str]}, "RootModel"),
        ({"output_type": Meeting(**MEETING)}, "a pydantic model's class"),
    ],
)
async def test_bad_options_are_refused_before_any_call(options, message):
    with pytest.raises(ConfigError, match=message):
        await solve(in_turn(AssertionError("asked")), **options)


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("^a*b*$", "^a*b*$"),
        ("It is 1. No, wait.\n**Answer:** 2", "2"),
        ("In <answer> tags:\n<answer>\nQ?\nAnswer: 4\n</answer>\nDone.", "Q?\nAnswer: 4"),
        ("Q?\nAnswer: 4\nQ?\nAnswer: 6", "Q?\nAnswer: 4\nQ?\nAnswer: 6"),
        ("question: Q\nanswer: A", "question: Q\nanswer: A"),
        ("So.\n**Final answer: a*b**", "a*b"),
        ("Think.\nAnswer:\n```sql\nSELECT 1\nFROM t\n```", "SELECT 1\nFROM t"),
        ("```yaml\nquestion: Q\nanswer: A\n```", "question: Q\nanswer: A"),
        ("Answer:\n```\nanswer: A\n```", "answer: A"),
        ("```\na\n```\nand\n```\nb\n```", "```\na\n```\nand\n```\nb\n```"),
        ("The answer: it depends.", "The answer: it depends."),
    ],
)
def test_the_verifier_gets_the_answer_without_its_reasoning(reply, answer):
    assert deliverable(reply) == answer


async def test_a_typed_answer_takes_one_call():
    result, model = await solve(in_turn(MEETING), "When, and how many?", output_type=Meeting)
    assert (result.output, result.verification) == (Meeting(**MEETING), "unchecked")
    assert [request.json_schema for request in model.requests] == [Meeting.model_json_schema()]
    assert json.loads(result.to_json())["output"] == mullover.load(result.run_id).output == MEETING
    assert (await mullover.replay(result.run_id, output_type=Meeting)).output == result.output


async def test_a_typed_answer_is_repaired_and_then_verified():
    script = in_turn(MEETING | {"people": 0}, MEETING | {"people": 9}, MEETING)
    result, model = await solve(script, output_type=Meeting, verifier=lambda m: m.people < 5)
    assert "people: Input should be greater" in prompt(model.requests[1])
    assert (result.output.people, result.verification) == (4, "verified")


async def test_an_answer_that_never_fits_its_type_has_failed():
    result, _ = await solve(in_turn({"day": "soon"}), output_type=Meeting, effort="low")
    assert (result.output, result.verification) == (None, "failed")
    assert "does not fit its type" in result.details["verdict"]


@pytest.mark.parametrize("technique", TECHNIQUES)
async def test_every_technique_ends_in_the_type(technique):
    def script(request):
        is_typed = "day" in (request.json_schema or {}).get("properties", ())
        return MEETING if is_typed else helpful(request)

    result, _ = await solve(script, technique=technique, effort="low", output_type=Meeting)
    assert result.output == Meeting(**MEETING)


@pytest.mark.parametrize(
    ("reply", "found"),
    [
        ('The form is {"n": 0}. Here:\n```json\n{"n": 42}\n```', '{"n": 42}'),
        ('Here: [{"n": 1}, {"n": 2}]', '[{"n": 1}, {"n": 2}]'),
        ('{"v": 1, "kids": [{"v": 2},]}', None),
    ],
)
def test_a_fragment_of_json_is_never_taken_for_the_answer(reply, found):
    assert json_in(reply) == found


class City(BaseModel):
    name: str = Field(alias="cityName")
    why: str = ""
    id: UUID = Field(default_factory=uuid4)


async def test_the_output_is_the_instance_that_was_verified():
    seen = []
    script = in_turn({"cityName": "Paris"})
    result, _ = await solve(script, output_type=City, verifier=lambda c: not seen.append(c))
    assert result.output is seen[0]
    assert City.model_validate(mullover.load(result.run_id).output) == result.output


async def test_typed_samples_vote_by_their_values_and_not_their_reasons():
    names = iter(["Lyon", *["Paris"] * 15])

    def script(request):
        return {"cityName": next(names), "why": f"For reason {request.seed}, since the year 1900"}

    result, _ = await solve(script, technique="vote", output_type=City)
    assert (result.output.name, [*result.details["votes"].values()]) == ("Paris", [6, 1])


async def test_a_chain_returns_just_what_was_checked():
    options = {"task": "design,custom", "technique": "direct", "output_type": Meeting}
    result, _ = await solve(in_turn(MEETING), **options, verifier=lambda _: True)
    assert (json.loads(result.answer), result.output) == (MEETING, Meeting(**MEETING))


async def test_a_verdict_covers_no_other_text_and_its_own_is_not_lost():
    async def polishing(ctx, problem):
        checked = await Direct()(ctx, problem)
        return ctx.add(checked, "answer", f"{checked.text}!", data=checked.data)

    result, model = await solve(in_turn("42", "41"), technique=polishing, verifier=is_42)
    assert (result.verification, result.answer, len(model.requests)) == ("verified", "42", 1)


async def test_a_technique_that_finds_nothing_is_followed_by_a_plain_try():
    result, _ = await solve(in_turn("", "", "", "", "", "", "42"), technique="cot", verifier=is_42)
    assert result.verification == "verified"


@pytest.mark.parametrize("technique", ["vote", "refine"])
async def test_the_verifier_takes_the_place_of_a_vote_and_of_a_critic(technique):
    result, model = await solve(in_turn("41", "42"), technique=technique, verifier=is_42)
    assert (result.verification, len(model.requests)) == ("verified", 2)


class Tally(BaseModel):
    counts: dict[str, int]


@pytest.mark.parametrize(
    ("kind", "value"), [(Tally, {"counts": {"a": 1}}), (RootModel[list[int]], [1, 2])]
)
async def test_a_type_that_strict_decoding_cannot_hold_is_only_described(kind, value):
    reply = f"```json\n{json.dumps(value)}\n```"
    result, model = await solve(in_turn(reply), technique="direct", output_type=kind)
    assert (result.output.model_dump(), model.requests[0].json_schema) == (value, None)
    assert json.dumps(kind.model_json_schema()) in prompt(model.requests[0])


class Checked(Task):
    def check(self, problem, path):
        return 1


@pytest.mark.parametrize(
    ("technique", "warns"),
    [("direct", True), (Vote(of=Cot()), True), ("auto", False), (Refine(of=Tree()), False)],
)
async def test_a_technique_that_does_not_ask_the_tasks_check_says_so(technique, warns):
    result, _ = await solve(helpful, task=Checked("custom"), technique=technique, effort="low")
    assert any("asks Task.check" in warning for warning in result.warnings) == warns
    assert result.verification == "unchecked"
