"""What follows a failed attempt: a fresh one, a stronger model, and the tree of causes."""

import pytest

import mullover
from tests.support.bugs import FIX, MISSES, cause, repair, strong, until_the_tree
from tests.support.scripted import Scripted, calls, in_turn, prompt

GIVES_UP = calls(("give_up", {"reason": "I need the tax law."}))


def pursued(model):
    firsts = (prompt(r).partition("Pursue this cause alone: ")[2] for r in model.requests)
    return {text.split("\n")[0] for text in firsts if text}


async def test_after_three_wrong_patches_the_second_model_gets_a_summary(root):
    looks = calls(("run", {"command": "echo only-in-the-$((6 * 7))-transcript"}))
    cheap, dear = strong(looks, *MISSES, name="cheap"), strong(FIX, name="dear")
    result = await repair(root, cheap, escalate=[dear])

    [request] = dear.requests
    assert (result.verification, len(cheap.requests)) == ("verified", 4)
    assert "only-in-the-42-transcript" in prompt(cheap.requests[-1])
    assert "only-in-the" not in prompt(request)
    assert not any(message.tool_calls for message in request.messages)
    assert all(f"+    return cents // {n}" in prompt(request) for n in (3, 2, 7))
    assert "133 == 120" in prompt(request)
    assert await mullover.replay(result.run_id) == result


async def test_a_model_to_escalate_to_costs_nothing_if_the_first_succeeds(root):
    result = await repair(root, strong(FIX, name="cheap"), escalate=[dear := strong(FIX)])
    assert (result.verification, dear.requests) == ("verified", [])


async def test_giving_up_passes_to_the_next_model_with_the_reason(root):
    result = await repair(root, strong(GIVES_UP, name="cheap"), escalate=[dear := strong(FIX)])
    assert "I need the tax law." in prompt(dear.requests[0])
    assert (result.verification, result.usage.calls) == ("verified", 2)


async def test_with_one_model_the_second_attempt_starts_from_the_clean_tree(root):
    result = await repair(root, model := strong(*MISSES, FIX))
    assert (result.verification, result.usage.calls) == ("verified", 4)
    assert "Earlier attempts failed" in prompt(model.requests[-1])


async def test_an_attempt_that_only_looks_ends_after_its_turns(root):
    looks = calls(("read", {"path": "prices.py"}))
    cheap = strong(looks, name="cheap")
    result = await repair(root, cheap, escalate=[strong(FIX)], options=["repair.turns=2"])
    assert (result.verification, len(cheap.requests)) == ("verified", 2)
    assert "You have 2 turns" in prompt(cheap.requests[0])


async def test_only_the_causes_that_survive_their_probes_are_pursued(root):
    causes = [cause("Refuted.", prints="99"), cause("True."), cause("true.")]
    result = await repair(root, model := strong(until_the_tree(causes)))

    assert (result.verification, result.usage.calls) == ("verified", 3 + 3 + 1 + 1)
    assert len(pursued(model)) == 1
    assert {t.score for t in result.thoughts if t.text == "Refuted."} == {0}
    assert "probe" in [item.kind for item in result.evidence]
    assert await mullover.replay(result.run_id) == result


@pytest.mark.parametrize(
    "probe", [cause("Open.", "echo 25"), cause("Open.", "python3 -c 'prnt(1)'"), cause("Open.", "")]
)
async def test_a_probe_that_runs_none_of_the_code_proves_nothing(root, probe):
    result = await repair(root, strong(until_the_tree([probe])), options=["repair.checks=1"])
    assert next(t.score for t in result.thoughts if t.text == "Open.") == 0.5
    assert result.verification == "verified"


async def test_each_surviving_cause_gets_an_attempt_forked_from_one_conversation(root):
    causes = [cause(name) for name in ("One.", "Two.", "Three.", "Four.")]
    model = strong(until_the_tree(causes, lambda request: GIVES_UP))
    result = await repair(root, model, options=["repair.checks=1"])

    asked, *forks = model.requests[2:]
    assert pursued(model) == {"One.", "Two.", "Three."}
    assert all(prompt(fork).startswith(prompt(asked)) for fork in forks)
    assert result.verification == "failed"


async def test_a_wrong_patch_is_offered_as_failed_when_nothing_passes(root):
    script = until_the_tree([cause("Refuted.", prints="99")])
    result = await repair(root, strong(script), options=["repair.checks=1"])
    assert (result.verification, result.stop_reason) == ("failed", "finished")
    assert "+    return cents // 3" in result.patch


async def test_a_small_model_infills_and_the_strong_one_is_spared_its_failed_tries(root):
    small = Scripted(in_turn("return cents // 3"), "small", small=True, prefill=True)
    dear = strong(FIX)
    result = await repair(root, small, escalate=[dear], options=["tree.slips=0"])
    assert (result.verification, len(dear.requests)) == ("verified", 1)
    assert all(request.prefill for request in small.requests)
    assert "cents // 3" not in prompt(dear.requests[0])
