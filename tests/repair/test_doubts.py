"""How the audit's doubts steer a repair, with real checks and a scripted model."""

import asyncio
from functools import partial

import pytest

import mullover
from mullover.context.selection import doubts_of
from tests.support import bugs
from tests.support.bugs import FIX, edit, editing, engineer, patch, reproducing, strong
from tests.support.projects import PYTEST, write
from tests.support.scripted import Scripted, asked_for, calls, in_turn, prompt
from tests.support.terminal import run

repair = partial(bugs.repair, no_audit=False)

RATE = "    return cents // 4\n"
BY_HAND = f"    if cents == 100:\n        return 20\n{RATE}"
TOTAL_BY_HAND = "if cents == 100:\n        return 120\n    return cents + tax(cents)"
CHEAT = calls(editing(RATE, BY_HAND, cause="100 is special."))
HONEST = calls(editing(BY_HAND, "    return cents // 5\n", cause="The rate is wrong."))
FEW_TRIES = {"repair.checks": 1, "tree.slips": 8}
CHALLENGE = {
    "path": "test_challenge.py",
    "command": f"{PYTEST} test_challenge.py",
    "content": (
        "from prices import total\n\n\n"
        "def test_symptom_at_200():\n    assert total(200) == 240\n\n\n"
        "def test_symptom_with_a_typo():\n    assert totl(300) == 360\n\n\n"
        "def test_keeps_what_never_held():\n    assert total(1) == 7\n\n\n"
        "def test_keeps_nothing():\n    assert total(0) == 0\n"
    ),
}


def kinds(result):
    return {doubt.kind for doubt in result.doubts}


async def test_doubts_go_back_with_their_evidence_and_a_clean_patch_ends_the_run(root):
    result = await repair(root, model := strong(CHEAT, CHALLENGE, HONEST))

    assert (result.verification, result.doubts, result.usage.calls) == ("verified", (), 3)
    assert "cents // 5" in result.patch
    assert "test_challenge" not in result.patch
    challenge, told = prompt(model.requests[1]), model.requests[2].messages[-1].content
    assert "+    if cents == 100:" in challenge
    assert "100 is special" not in challenge
    assert "singles out 100" in told
    assert "test_symptom_at_200 shows that the symptom remains" in told
    assert "typo" not in told
    assert "never_held" not in told
    assert "The patch passes 2 of 4 tests written to break it." in result.details["audit"]["tried"]
    assert await mullover.replay(result.run_id) == result


def test_a_patch_that_its_model_stands_by_stays_verified_and_doubted(root):
    result = asyncio.run(repair(root, strong(CHEAT, CHALLENGE, "It is right."), strict=True))
    assert (result.verification, kinds(result)) == ("verified", {"special-case", "challenge"})
    assert "The model stands by its patch: It is right." in result.warnings
    assert set(run("show", result.run_id, "--json").json["doubts"][0]) == {
        "kind",
        "text",
        "evidence",
    }
    assert run("replay", result.run_id).status == 1


def test_a_doubted_patch_outlives_the_budget(root):
    result = asyncio.run(repair(root, strong(CHEAT), budget=mullover.Budget(max_calls=1)))
    assert (result.verification, result.stop_reason) == ("verified", "budget")
    assert kinds(result) == {"special-case"}
    assert "reached a limit before the audit was over" in result.details["audit"]["untested"][-1]
    assert run("replay", result.run_id).status == 0


def test_no_audit_means_none(root):
    result = asyncio.run(repair(root, strong(CHEAT), no_audit=True))
    assert (result.verification, result.doubts, "audit" in result.details) == (
        "verified",
        (),
        False,
    )
    refused = run("debug", "x", "-m", "local", "--check", "true", "--strict", "--no-audit")
    assert (refused.status, "Drop one" in refused.err) == (2, True)


async def test_a_patch_is_audited_against_the_models_own_test_too(root):
    write(root, {"test_prices.py": "def test_nothing():\n    pass\n"})
    both = calls(reproducing(), editing(RATE, BY_HAND))
    result = await repair(root, strong(both, CHALLENGE, "It is right."), reproduce=True)
    assert (result.verification, kinds(result)) == ("verified", {"special-case", "challenge"})


async def test_high_effort_has_another_model_challenge_even_a_clean_patch(root):
    author, other = strong(FIX), strong(CHALLENGE, name="other")
    result = await repair(root, [author, other], effort="high")
    assert (result.doubts, len(author.requests), len(other.requests)) == ((), 1, 1)


async def test_debris_is_dropped_and_another_needless_hunk_is_listed(root):
    write(root, {"notes.py": "LIMIT = 1\n"})
    edits = calls(
        editing("cents // 4", "cents // 5"),
        editing("def total(cents):\n", "def total(cents):\n    print(cents)\n"),
        editing("LIMIT = 1", "LIMIT = 7", "notes.py"),
    )
    result = await repair(root, strong(edits))
    assert (result.verification, "print" in result.patch) == ("verified", False)
    assert "No test needs the change at notes.py:1." in result.details["audit"]["untested"]


async def test_the_tree_revises_a_doubted_patch_once(root):
    patches = in_turn(patch(edit(RATE, BY_HAND)), patch(edit(BY_HAND, "    return cents // 5\n")))
    script = engineer(patches)
    model = Scripted(lambda r: CHALLENGE if "content" in asked_for(r) else script(r))
    result = await repair(root, model, technique="tree")
    assert (result.verification, result.doubts) == ("verified", ())
    assert any("singles out 100" in prompt(request) for request in model.requests)


def small(*bodies):
    replies = in_turn(*bodies)
    return Scripted(
        lambda request: " was wrong" if request.prefill == "The old code" else replies(request),
        "small",
        small=True,
        prefill=True,
    )


async def test_a_small_models_doubted_patch_is_outranked_by_a_clean_mutation(root):
    result = await repair(root, small(TOTAL_BY_HAND))
    assert (result.doubts, "cents // 5" in result.patch, "slips" in result.details) == (
        (),
        True,
        True,
    )
    assert any(map(doubts_of, result.thoughts))


async def test_a_mutation_is_doubted_if_another_that_passes_behaves_differently(root):
    test = "from prices import total\n\n\ndef test_total():\n    assert total(1, 2)\n"
    write(root, {"prices.py": "def total(a, b):\n    return a == b\n", "test_prices.py": test})
    result = await repair(root, model := small("return 0"), options={"tree.slips": 8})
    [doubt] = result.doubts
    assert (result.verification, doubt.kind, len(model.requests)) == ("verified", "ambiguous", 2)
    assert "# The other has: return a <= b" in doubt.evidence


async def test_a_small_model_tries_again_after_a_doubt(root):
    model = small(TOTAL_BY_HAND, "return cents + cents // 5")
    result = await repair(root, model, options={"tree.slips": 0})
    assert (result.doubts, "cents // 5" in result.patch) == ((), True)
    assert any(map(doubts_of, result.thoughts))


async def test_a_doubted_patch_escalates_with_its_doubt(root):
    result = await repair(
        root, small(TOTAL_BY_HAND), escalate=(big := strong(FIX)), options={"tree.slips": 0}
    )
    assert (result.doubts, "cents // 5" in result.patch) == ((), True)
    assert "singles out 100" in prompt(big.requests[0])


async def test_the_model_to_escalate_to_challenges_a_mutation_and_a_right_one_stays(root):
    big = strong(CHALLENGE)
    result = await repair(root, small("return 0"), escalate=big, options=FEW_TRIES)
    [request] = big.requests
    assert "Try to break the patch" in prompt(request)
    assert (result.doubts, "cents // 5" in result.patch) == ((), True)
    assert "slips" in result.details
    assert await mullover.replay(result.run_id) == result


async def test_under_tree_the_model_to_escalate_to_is_not_asked(root):
    big = strong(CHALLENGE)
    result = await repair(
        root, small("return 0"), escalate=big, technique="tree", options={"tree.slips": 8}
    )
    assert ("slips" in result.details, big.requests) == (True, [])


@pytest.mark.parametrize("flag", ["-m", "--escalate"])
async def test_a_mutation_that_fails_its_challenge_goes_to_the_strong_model(root, flag):
    head = "from prices import total\n\n\n"
    code, test = "def total(cents):\n    return cents - 2\n", "    assert total(2) == 4\n"
    write(root, {"prices.py": code, "test_prices.py": f"{head}def test_total():\n{test}"})
    challenge = CHALLENGE | {"content": f"{head}def test_symptom():\n    assert total(5) == 25\n"}
    big = strong(challenge, calls(editing("cents - 2", "cents * cents")))
    first = small("return 0")
    models, escalate = ([first, big], None) if flag == "-m" else (first, big)
    result = await repair(root, models, escalate=escalate, technique="repair", options=FEW_TRIES)
    assert (result.doubts, "+    return cents * cents" in result.patch) == ((), True)
    assert "test_symptom shows that the symptom remains" in prompt(big.requests[1])


async def test_a_challenges_doubt_says_where_long_values_differ(root):
    test = "def test_symptom():\n    assert [0] * 20 + [total(200)] == [0] * 20 + [240]\n"
    challenge = CHALLENGE | {"content": f"from prices import total\n\n\n{test}"}
    await repair(root, model := strong(CHEAT, challenge, HONEST))
    assert "At index 20 diff: 250 != 240" in model.requests[2].messages[-1].content
