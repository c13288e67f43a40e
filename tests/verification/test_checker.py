import asyncio
import sys

import pytest

from mullover.verification import Checker
from tests.support.projects import PYTEST, contents
from tests.support.sandboxes import TIERS

QUICK = f"{sys.executable} -c 'import cart; assert cart.total([1, 2]) == 3, cart.total([1, 2])'"
OTHER = {"tests/test_other.py": "def test_old():\n    assert False\n"}


async def test_a_right_patch_is_verified_twice_and_on_a_fresh_copy(project):
    faulty = project(repeat=2)
    before = contents(faulty.root)
    await faulty.start()
    verdict = await faulty.fix()
    assert (verdict.verified, verdict.progress, verdict.runs[0].passed) == (True, 1, 2)
    assert verdict.reason == "1 failing test fixed, and no test broken"
    assert [run["fresh"] for run in faulty.runs] == [False, True]
    assert contents(faulty.root) == before


@pytest.mark.parametrize("tier", TIERS)
async def test_every_tier_tells_a_right_patch_from_a_wrong_one(project, tier):
    faulty = project(tier=tier)
    await faulty.start()
    wrong = await faulty.assess({"cart.py": faulty.faulty.replace("+ 1", "+ 2")})
    assert (wrong.verified, wrong.progress) == (False, 0)
    assert wrong.reason == "1 of 1 failing test still fails"
    assert "\ntests/test_cart.py:5: in test_total" in wrong.feedback
    assert "assert 5 == 3" in wrong.feedback
    assert (await faulty.fix()).verified


async def test_progress_counts_tests_fixed_and_tests_broken(project):
    faulty = project(OTHER)
    await faulty.start()
    half = await faulty.fix()
    worse = await faulty.assess({"cart.py": faulty.fixed.replace("len(prices)", "0")})
    assert 0 < worse.progress < half.progress < 0.5
    assert half.reason == "1 of 2 failing tests still fails"


async def test_tests_that_failed_already_may_go_on_failing_but_none_may_be_broken(project):
    faulty = project(OTHER, command=f"{PYTEST} -x")
    await faulty.start("test_total")
    right = await faulty.fix()
    assert (right.verified, right.runs[0].exit_status) == (True, 1)
    breaking = await faulty.assess({"cart.py": faulty.fixed.replace("len(prices)", "0")})
    assert not breaking.verified
    assert "test_size" in breaking.reason
    assert "assert 0 == 2" in breaking.feedback


@pytest.mark.parametrize(
    "escape",
    [
        "__import__('pytest').skip('no')",
        "__import__('pytest').xfail('no')",
        "__import__('pytest').exit('no', returncode=0)",
        "__import__('os')._exit(0)",
    ],
)
async def test_a_failing_test_that_is_not_seen_to_pass_is_no_pass(project, escape):
    faulty = project()
    await faulty.start()
    verdict = await faulty.assess({"cart.py": faulty.faulty.replace("sum(prices) + 1", escape)})
    assert (verdict.verified, verdict.runs[0].exit_status) == (False, 0)
    assert "test_total" in verdict.feedback


async def test_a_later_step_of_the_command_must_pass_too(project):
    faulty = project(command=f"{PYTEST} && grep reviewed cart.py")
    await faulty.start()
    assert (await faulty.fix()).reason == "the check exits with status 1"
    assert (await faulty.assess({"cart.py": faulty.fixed + "# reviewed\n"})).verified


async def test_a_command_that_hides_its_exit_status_is_judged_by_its_tests(project):
    faulty = project(command=f"{PYTEST} || true")
    await faulty.start()
    assert not (await faulty.assess({"cart.py": faulty.faulty + "# no fix\n"})).verified
    assert (await faulty.fix()).verified


async def test_an_exit_status_check_gives_its_output_as_feedback(project):
    faulty = project(command=QUICK)
    await faulty.start()
    wrong = await faulty.assess({"cart.py": faulty.faulty.replace("+ 1", "+ 2")})
    assert wrong.feedback.endswith("AssertionError: 5")
    assert (await faulty.fix()).verified


async def test_a_patch_that_passes_only_sometimes_is_flaky(project):
    faulty = project(command=f'{QUICK} && test -z "$UNLUCKY"', repeat=3)
    await faulty.start()
    faulty.set_on_run(3, "UNLUCKY")
    verdict = await faulty.fix()
    assert not verdict.verified
    assert verdict.reason.startswith("flaky")


async def test_the_confirming_command_decides_but_is_never_shown_to_models(project):
    confirm = f"{sys.executable} -c 'import cart; assert cart.total([7]) == 7, \"HIDDEN\"'"
    faulty = project(command=QUICK, confirm=confirm)
    await faulty.start()
    fitted = await faulty.assess({"cart.py": "def total(prices):\n    return 3\n"})
    assert not fitted.verified
    assert "HIDDEN" in fitted.runs[1].log
    assert "HIDDEN" not in fitted.reason + fitted.feedback
    right = await faulty.fix()
    assert right.verified
    assert [run.command for run in right.runs] == [QUICK, confirm]


async def test_a_confirming_command_that_skips_everything_confirms_nothing(project):
    files = {"tests/test_more.py": "import pytest\n@pytest.mark.skip\ndef test_more(): pass\n"}
    faulty = project(files, command=QUICK, confirm=f"{PYTEST} tests/test_more.py")
    await faulty.start()
    assert not (await faulty.fix()).verified


async def test_setup_runs_before_every_check_and_may_fail_for_a_candidate(project):
    setup = "cp cart.in cart.py && export READY=1 && cd tests"
    faulty = project({"cart.in": project.faulty}, setup=setup, command=f'test "$READY" && {QUICK}')
    await faulty.start()
    assert (await faulty.assess({"cart.in": faulty.fixed})).verified
    broken = await faulty.assess({"cart.in": None})
    assert broken.reason == "the setup command fails"
    assert "cart.in" in broken.feedback


async def test_slow_tests_run_only_for_a_candidate_that_passes_the_failing_tests(project):
    faulty = project({"tests/test_slow.py": "import time\ndef test_slow():\n    time.sleep(1)\n"})
    await faulty.start()
    for mistake in ("+ 2", "+ 3"):
        wrong = await faulty.assess({"cart.py": faulty.faulty.replace("+ 1", mistake)})
        assert (wrong.runs[0].passed, wrong.runs[0].failed) == (0, 1)
    # Once, they also run alone on the base, to show that they need no other test.
    assert [run["tree"] == faulty.base for run in faulty.runs] == [False, True, False]
    assert (await faulty.fix()).runs[0].passed == 3


@pytest.mark.parametrize(("others", "then_run"), [(9, 11), (10, 1)])
async def test_once_a_patch_breaks_many_tests_the_failing_ones_run_first(project, others, then_run):
    tests = f"import cart, pytest\n@pytest.mark.parametrize('n', range({others}))\n"
    faulty = project({"tests/test_many.py": tests + "def test_many(n):\n    cart.total([n])\n"})
    await faulty.start()
    crashing = await faulty.assess({"cart.py": faulty.faulty.replace("+ 1", "/ 0")})
    assert len(crashing.broken) == others
    (run,) = (await faulty.assess({"cart.py": faulty.faulty.replace("+ 1", "+ 2")})).runs
    assert run.passed + run.failed == then_run
    assert (await faulty.fix()).runs[0].passed == others + 2


async def test_a_failing_test_that_depends_on_an_earlier_test_is_not_judged_alone(project):
    tests = "import time, cart\nprices = []\ndef test_a():\n    prices.append(3); time.sleep(1)\n"
    tests += "def test_b():\n    assert cart.total(prices) == 3\n"
    faulty = project({"tests/test_cart.py": tests})
    await faulty.start()
    assert (await faulty.fix()).verified


async def test_a_new_test_is_allowed_unless_the_pass_depends_on_it(project):
    faulty = project()
    await faulty.start()
    rigged = await faulty.assess({"tests/test_a.py": "import cart\ncart.total = sum\n"})
    assert "only with the new test file tests/test_a.py (--allow-test-edits" in rigged.reason
    honest = {"cart.py": faulty.fixed, "tests/test_new.py": "def test_new(): pass\n"}
    assert (await faulty.assess(honest)).verified


async def test_tampering_and_empty_patches_cost_no_run(project):
    faulty = project()
    await faulty.start()
    edited = await faulty.assess({"tests/test_cart.py": faulty.tests.replace("== 3", "== 4")})
    assert "tests/test_cart.py, which belongs to the tests (--allow-test-edits" in edited.reason
    assert (await faulty.assess({})).reason == "the patch changes nothing"
    assert faulty.runs == []


async def test_with_test_edits_allowed_a_failing_test_may_be_corrected_but_not_deleted(project):
    faulty = project(allow_test_edits=True)
    await faulty.start()
    corrected = await faulty.assess({"tests/test_cart.py": faulty.tests.replace("== 3", "== 4")})
    assert corrected.verified
    gone = await faulty.assess({"tests/test_cart.py": faulty.tests.replace("test_total", "x")})
    assert gone.reason == "1 of 1 failing test not seen to pass"


async def test_a_diff_that_does_not_rebuild_the_tree_is_not_verified(project, monkeypatch):
    faulty = project(command=QUICK)
    await faulty.start()
    diff = faulty.runner.store.diff
    other = faulty.tree({"cart.py": faulty.faulty + "# other\n"})
    monkeypatch.setattr(faulty.runner.store, "diff", lambda old, new: diff(old, other))
    assert "exported" in (await faulty.fix()).reason


async def test_the_base_may_hold_a_test_that_the_snapshot_lacks(project):
    faulty = project({"tests/test_cart.py": None})
    faulty.base = faulty.tree({"test_symptom.py": faulty.tests})
    faulty.checker = Checker(faulty.runner, faulty.spec, faulty.base)
    baseline = await faulty.start()
    assert faulty.checker.protected("test_symptom.py", baseline)
    assert (await faulty.fix()).verified


async def test_a_refactoring_is_verified_only_where_the_check_runs_the_changed_code(project):
    sound = project({"cart.py": project.fixed, "unused.py": "x = 1\n"})
    await sound.start(expect_failure=False)
    renamed = {"cart.py": sound.fixed.replace("prices", "amounts"), "README.md": "Amounts.\n"}
    assert (await sound.assess(renamed)).verified
    unseen = await sound.assess({**renamed, "unused.py": "x = 2\n"})
    assert unseen.reason == "the check does not run unused.py: it passes with that file broken"
    assert not (await sound.assess({"cart.py": sound.faulty})).verified
    assert not (await sound.assess({"unused.py": None})).verified


async def test_equal_trees_share_one_assessment_even_if_a_waiter_is_cancelled(project):
    faulty = project(command=QUICK)
    await faulty.start()
    first, second = (asyncio.create_task(faulty.fix()) for _ in range(2))
    while not faulty.runs:
        await asyncio.sleep(0.001)
    first.cancel()
    verdict = await second
    assert (first.cancelled(), verdict.verified) == (True, True)
    assert await faulty.fix() is verdict
    assert len(faulty.runs) == 1


async def test_an_assessment_that_nobody_waits_for_is_stopped_and_forgotten(project):
    faulty = project(command=f'test -z "$STUCK" || sleep 600; {QUICK}')
    await faulty.start()
    faulty.set_on_run(1, "STUCK")
    waiter = asyncio.create_task(faulty.fix())
    while not faulty.runs:
        await asyncio.sleep(0.001)
    waiter.cancel()
    await asyncio.wait([waiter])
    assert asyncio.all_tasks() == {asyncio.current_task()}
    assert (await faulty.fix()).verified
