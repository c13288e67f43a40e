"""One attempt, with real checks in the real sandbox and a scripted model."""

import json
import os

import pytest

import mullover
from mullover import api
from mullover.report.findings import Findings
from tests.support.bugs import FILES, FIX, FIXED, editing, rate, repair, strong
from tests.support.projects import contents, repository, write
from tests.support.scripted import Scripted, calls, in_turn, prompt


def last_turn(model):
    """What the last request added to the one before it."""
    before, last = model.requests[-2:]
    assert last.messages[: len(before.messages)] == before.messages
    return "\n".join(message.content for message in last.messages[len(before.messages) :])


async def test_a_model_that_knows_the_fix_is_done_in_one_call(root):
    before = contents(root)
    result = await repair(root, model := strong(FIX))

    assert (result.technique, result.verification) == ("repair", "verified")
    assert (result.stop_reason, result.usage.calls) == ("finished", 1)
    assert [(run.passed, run.failed) for run in result.checks] == [(1, 1), (2, 0)]
    assert "The rate is wrong." in result.answer
    assert "return cents // 4" in prompt(model.requests[0])
    assert contents(root) == before
    assert await mullover.replay(result.run_id) == result
    assert api.apply(result.run_id) == [root / "prices.py"]


async def test_the_tools_are_described_in_under_2500_characters(root):
    await repair(root, model := strong(calls(("give_up", {"reason": "No."}))), check=None)
    tools = model.requests[0].tools
    assert " ".join(t.name for t in tools) == "read grep run edit move reproduce think give_up"
    assert len(json.dumps([[t.name, t.description, t.parameters] for t in tools])) < 2500


async def test_a_wrong_patch_costs_one_more_call_which_shows_the_new_failure(root):
    result = await repair(root, model := strong(rate(4, 3), rate(3, 5)))
    assert (result.verification, result.usage.calls) == ("verified", 2)
    assert "assert 133 == 120" in last_turn(model)


async def test_the_model_is_told_what_its_patch_fixed_and_what_it_broke(root):
    await repair(root, model := strong(calls(editing("cents // 4", "20")), rate_from("20")))
    assert "Fixed: test_prices.py::test_total" in last_turn(model)
    assert "Broken: test_prices.py::test_nothing" in last_turn(model)


def rate_from(text):
    return calls(editing(f"return {text}", "return cents // 5"))


async def test_a_model_without_native_tools_makes_the_same_attempt(root):
    name, arguments = editing("cents // 4", "cents // 5", cause="The rate is wrong.")
    model = Scripted(in_turn({"actions": [{"tool": name, "arguments": arguments}]}))
    result = await repair(root, model)
    assert (result.verification, result.usage.calls) == ("verified", 1)


async def test_each_distinct_cause_of_a_turns_edits_is_in_the_answer(root):
    edits = calls(
        editing("cents // 4", "cents / 4", cause="It rounds."),
        editing("cents / 4", "cents / 5", cause="The rate is wrong."),
        editing("cents / 5", "cents // 5", cause="The rate is wrong."),
    )
    result = await repair(root, strong(edits), no_audit=True)
    assert "It rounds. The rate is wrong." in result.answer
    assert result.answer.count("The rate is wrong.") == 1


async def test_look_ups_share_a_turn_and_a_command_changes_nothing(root):
    looks = calls(
        ("run", {"command": "python3 -c 'import prices; print(prices.tax(36))'; rm prices.py"}),
        ("read", {"path": "prices.py"}),
        ("grep", {"text": "tax("}),
    )
    result = await repair(root, model := strong(looks, FIX))
    ran, read, found = (m.content for m in model.requests[1].messages[-3:])
    assert ran == "9"
    assert "A fifth of the amount" in read
    assert "return cents + tax(cents)" in found
    assert result.verification == "verified"


async def test_an_edit_that_says_more_keeps_the_attempt_open_after_a_pass(root):
    tidy = calls(editing("A fifth of", "One fifth of"))
    result = await repair(root, strong(rate(4, 5, more=True), tidy))
    assert (result.verification, result.usage.calls) == ("verified", 2)
    assert "One fifth" in result.patch


async def test_an_edit_that_does_not_apply_is_sent_back_and_nothing_is_checked(root):
    partly = calls(editing("cents // 4", "cents // 5"), editing("cents", "pence"))
    result = await repair(root, model := strong(partly, calls(text="That was all.")))
    assert "more than once" in last_turn(model)
    assert "The check did not run" in last_turn(model)
    assert result.verification == "verified"


async def test_a_patch_to_the_tests_is_refused_and_the_model_is_told(root):
    cheat = calls(editing("== 120", "== 125", "test_prices.py"))
    undo = calls(editing("== 125", "== 120", "test_prices.py"), editing("// 4", "// 5"))
    result = await repair(root, model := strong(cheat, undo))
    assert "test_prices.py" in last_turn(model).partition("The check failed")[2]
    assert result.verification == "verified"
    assert "test_prices.py" not in result.patch


async def test_giving_up_is_an_end_with_the_reason_as_its_answer(root):
    reason = "The test is wrong: the tax is a quarter."
    result = await repair(root, strong(rate(4, 3), calls(("give_up", {"reason": reason}))))
    assert (result.verification, result.stop_reason) == ("failed", "finished")
    assert (result.answer, result.usage.calls) == (reason, 2)
    assert "+    return cents // 3" in result.patch
    assert result.checks[-1].failed == 1


async def test_a_patch_that_passed_is_not_verified_once_the_model_gives_up(root):
    unfinished = calls(editing("cents // 4", "cents // 5", more=True))
    result = await repair(root, strong(unfinished, calls(("give_up", {"reason": "Unsure."}))))
    assert (result.verification, result.answer) == ("failed", "Unsure.")
    assert "+    return cents // 5" in result.patch
    assert "gave up" in Findings(result).verdict


async def test_a_refactoring_ends_on_a_turn_with_no_call_and_a_moved_file_keeps_its_mode(tmp_path):
    root = write(tmp_path / "project", FIXED | {"go.sh": "echo go\n"})
    (root / "go.sh").chmod(0o755)
    steps = calls(editing("cents + tax(cents)", "tax(cents) + cents"))
    moved = calls(("move", {"path": "go.sh", "to": "bin/go"}))
    model = strong(steps, moved, calls(text="Reordered the sum."))
    result = await repair(root, model, "total is clumsy", task="refactor")

    assert (result.technique, result.verification) == ("repair", "verified")
    assert result.usage.calls == 3
    assert "Reordered the sum." in result.answer
    api.apply(result.run_id)
    assert os.access(root / "bin/go", os.X_OK)
    assert not (root / "go.sh").exists()


@pytest.mark.parametrize("options", [{"algorithm": "dfs"}, {"technique": "tree"}])
async def test_a_setting_of_the_tree_still_gets_the_tree(tmp_path, options):
    result = await repair(repository(tmp_path, FILES), Scripted(in_turn("banana")), **options)
    assert result.technique == "tree"


async def test_garbage_ends_the_run_with_no_answer(root):
    result = await repair(root, strong("banana"))
    assert (result.patch, result.verification, result.stop_reason) == (None, "failed", "finished")
    assert result.usage.calls < 10


async def test_a_hint_goes_on_from_a_finished_run_and_pays_for_one_turn(root):
    first = await repair(
        root, model := strong(FIX, calls(editing("cents // 5", "cents * 2 // 10")))
    )
    result = await mullover.resume(first.run_id, models=model, hint="Write it in tenths.")
    assert "Write it in tenths." in last_turn(model)
    assert (result.verification, result.usage.calls, len(model.requests)) == ("verified", 2, 2)
    assert "+    return cents * 2 // 10" in result.patch
    assert await mullover.replay(first.run_id) == result


async def test_a_hint_is_the_next_turn_of_a_stopped_run(root):
    model = strong(rate(4, 3), rate(3, 5))
    first = await repair(root, model, budget=mullover.Budget(max_calls=1))
    assert first.stop_reason != "finished"
    more = mullover.Budget(max_calls=5)
    result = await mullover.resume(first.run_id, models=model, hint="It is a fifth.", budget=more)
    assert "It is a fifth." in last_turn(model)
    assert (result.verification, len(model.requests)) == ("verified", 2)


async def test_a_passing_patch_that_the_model_never_finished_comes_with_a_warning(root):
    model = strong(rate(4, 5, more=True), calls(("read", {"path": "prices.py"})))
    result = await repair(root, model, options=["repair.turns=1"])
    assert result.verification == "verified"
    assert any("had not finished" in warning for warning in result.warnings)
