"""`debug --technique tree`, with real checks in the real sandbox and a scripted model."""

import pytest

import mullover
from mullover import Budget, ConfigError, api
from mullover.core.errors import PromptTooLong
from mullover.workspace.apply import Conflict
from tests.support.bugs import CAUSE, FILES, RIGHT, WRONG, edit, engineer, patch
from tests.support.projects import PYTEST, contents, git, repository, write
from tests.support.scripted import Scripted, asked_for, in_turn, obliging, prompt


async def debug(root, script, **options):
    model = script if isinstance(script, Scripted) else Scripted(script)
    options = {"task": "debug", "technique": "tree", "check": PYTEST, "repeat": 1, **options}
    return await mullover.solve("totals are too high", models=model, repo=root, **options), model


def asking(model, key):
    return [prompt(request) for request in model.requests if key in asked_for(request)]


async def test_an_easy_bug_costs_two_calls_and_leaves_the_users_files_alone(root):
    write(root, {"notes.txt": "not committed", ".env": "TOKEN=hunter2-secret"})
    before = contents(root)
    result, model = await debug(root, engineer(in_turn(RIGHT)), repeat=2)

    assert (result.verification, result.stop_reason) == ("verified", "finished")
    assert [(run.passed, run.failed) for run in result.checks] == [(1, 1), (2, 0)]
    assert "The rate is wrong." in result.answer
    assert [(e.source, e.text) for e in result.evidence] == [("prices.py:3", "return cents // 4")]
    assert result.usage.calls == 2
    assert "return cents // 4" in prompt(model.requests[0])
    assert contents(root) == before
    assert await mullover.replay(result.run_id) == result
    assert api.apply(result.run_id) == [root / "prices.py"]
    assert git(root, "diff", "--unified=3").split("@@", 1)[1] == result.patch.split("@@", 1)[1]


async def test_causes_are_cited_probed_and_patched_and_a_failed_patch_is_revised(root):
    causes = [
        CAUSE | {"cause": "Invented.", "quote": "no such line"},
        CAUSE | {"cause": "Refutable."},
        CAUSE | {"cause": "True.", "line": 99},
    ]

    def probe(request):
        claim = "tax(100) == 0" if "Refutable." in prompt(request) else "tax(100) == 25"
        code = f"from prices import *; print('CONFIRMED' if {claim} else 'REFUTED')"
        return f'python3 -c "{code}"'

    script = engineer(in_turn(WRONG, patch(edit("// 4", "// 6")), RIGHT), causes, probe)
    result, model = await debug(root, script)

    scores = {t.text: t.score for t in result.thoughts if t.kind == "cause"}
    assert scores["Invented."] == scores["Refutable."] == 0 < scores["True."]
    assert not [text for text in asking(model, "verdict") if "Invented." in text]
    _, first, revision = asking(model, "edits")
    assert "True." in first
    assert "assert 116 == 120" in revision
    assert result.verification == "verified"
    assert [item.kind for item in result.evidence] == ["citation", "probe"]
    assert result.evidence[0].source == "prices.py:3"


async def test_a_patch_that_fixes_a_part_is_built_upon(tmp_path):
    files = {
        "two.py": "def one():\n    return 0\n\n\ndef two():\n    return 1 - 1\n",
        "test_two.py": "from two import *\n\n"
        "def test_one():\n    assert one() == 1\n\ndef test_two():\n    assert two() == 2\n",
    }
    half = patch(edit("return 0", "return 1", "two.py"))
    rest = patch(edit("1 - 1", "1 + 1", "two.py"))
    cause = CAUSE | {"path": "two.py", "quote": "return 0"}
    result, _ = await debug(write(tmp_path, files), engineer(in_turn(half, half, rest), [cause]))
    assert result.verification == "verified"
    first, second, last = (t.score for t in result.thoughts if t.kind == "solution")
    assert 0.4 < first == second < last == 1


async def test_a_wrong_patch_is_never_verified_and_needs_force(root):
    result, _ = await debug(root, engineer(in_turn(WRONG)))
    assert (result.verification, result.stop_reason) == ("failed", "finished")
    assert "+    return cents // 3" in result.patch
    with pytest.raises(Conflict, match="--force"):
        api.apply(result.run_id)
    assert api.apply(result.run_id, force=True) == [root / "prices.py"]


@pytest.mark.parametrize(
    "tampering",
    [
        edit("== 120", "== 125", "test_prices.py"),
        edit("", "collect_ignore = ['test_prices.py']\n", "conftest.py"),
    ],
)
async def test_a_patch_that_tampers_with_the_tests_is_neither_verified_nor_offered(root, tampering):
    result, _ = await debug(root, engineer(in_turn(patch(tampering))), technique="direct")
    assert (result.verification, result.patch) == ("failed", None)


@pytest.mark.parametrize(
    ("check", "message"), [(f"{PYTEST} -k nothing", "passes already"), ("pytset", "pytset")]
)
async def test_a_useless_check_is_reported_before_any_model_is_paid(root, check, message):
    model = Scripted(obliging)
    with pytest.raises(ConfigError, match=message):
        await debug(root, model, check=check)
    assert not model.requests


async def test_an_edit_that_does_not_apply_is_sent_back_with_the_reason(root):
    script = engineer(in_turn(patch(edit("cents", "pence")), RIGHT))
    result, model = await debug(root, script, technique="direct")
    assert "more than once" in model.requests[1].messages[-1].content
    assert result.verification == "verified"


async def test_a_model_may_look_up_code_but_no_secret(tmp_path):
    hidden = {"rates.txt": "the rate is a fifth\n", "prod.env": "rate=hunter2\n"}
    root = repository(tmp_path, FILES | hidden)
    reads = [{"tool": "read", "arguments": {"path": path}} for path in hidden]
    blind = WRONG | {"actions": [*reads, {"tool": "grep", "arguments": {"text": "hunter"}}]}
    result, model = await debug(root, engineer(in_turn(blind, RIGHT)), technique="direct")
    assert "the rate is a fifth" in prompt(model.requests[1])
    assert "hunter2" not in prompt(model.requests[1])
    assert result.verification == "verified"


async def test_a_probe_sees_no_secret_and_no_model_sees_the_confirming_command(tmp_path):
    root = repository(tmp_path, FILES | {"prod.env": "rate=hunter2\n"})
    script = engineer(in_turn(RIGHT), probe=lambda request: "cat prod.env; echo CONFIRMED")
    confirm, budget = "echo top-$((6 * 7)); false", Budget(max_calls=6)
    result, model = await debug(root, script, confirm=confirm, budget=budget)
    seen = "".join(map(prompt, model.requests))
    assert "CONFIRMED" in seen
    assert "hunter2" not in seen
    assert "top-42" not in seen
    assert (result.verification, result.checks[-1].log.strip()) == ("failed", "top-42")


async def test_a_verified_patch_stands_when_the_budget_has_no_room_for_the_plan(root):
    result, _ = await debug(root, engineer(in_turn(RIGHT)), budget=Budget(max_calls=1))
    assert (result.verification, result.stop_reason) == ("verified", "finished")
    assert any("write-up was left out" in warning for warning in result.warnings)


async def test_garbage_ends_the_search_with_no_answer(root):
    result, _ = await debug(root, in_turn("banana"))
    assert (result.answer, result.patch, result.verification) == (None, None, "failed")
    assert result.stop_reason == "finished"


async def test_evidence_is_trimmed_to_fit_and_the_problem_never_is(tmp_path):
    def script(request):
        return PromptTooLong("400") if len(prompt(request)) > 3000 else "Answer: 1"

    long = write(tmp_path, {"log.txt": "a line of the log\n" * 1000}) / "log.txt"
    model = Scripted(script)
    result = await mullover.solve("x" * 2000, models=model, files=[long], technique="direct")
    assert result.final == "1"
    assert "x" * 2000 in prompt(model.requests[-1])
    assert any("trimmed" in warning for warning in result.warnings)
    with pytest.raises(ConfigError, match="does not fit the context"):
        await mullover.solve("x" * 4000, models=model)


async def test_without_a_check_a_models_test_is_searched_against_but_verifies_nothing(root):
    def test(expected):
        content = f"from prices import tax\nassert tax(100) == {expected}\n"
        return {"path": "repro.py", "content": content, "command": "python3 repro.py"}

    tests, rest = in_turn(test(25), test(20)), engineer(in_turn(RIGHT))
    result, model = await debug(
        root, lambda r: tests(r) if "content" in asked_for(r) else rest(r), check=None
    )
    assert "passes already" in asking(model, "content")[1]
    assert result.verification == "unchecked"
    assert [item.kind for item in result.evidence] == ["test", "citation"]
    assert "+assert tax(100) == 20" in result.patch
    assert "+    return cents // 5" in result.patch


async def test_when_nothing_reproduces_the_patch_is_judged_and_unchecked(root):
    rest = engineer(in_turn(RIGHT))
    result, _ = await debug(
        root, lambda r: "?" if "content" in asked_for(r) else rest(r), check=None
    )
    assert (result.verification, result.checks) == ("unchecked", ())
    assert "+    return cents // 5" in result.patch


async def test_without_a_repository_the_result_is_advice_in_four_steps():
    problem = "/crash at {x} {{ 7*7 }} [bold] <script> @/etc/passwd 한글 — 🌳"
    result = await mullover.solve(
        problem, models=(model := Scripted(obliging)), task="debug", technique="tree"
    )
    headings = [line for line in result.answer.split("\n") if line.startswith("## ")]
    assert headings == ["## Root cause", "## Verification", "## Solution", "## Implementation plan"]
    assert (result.verification, result.patch) == ("unchecked", None)
    assert [thought.kind for thought in result.thoughts].count("plan") == 1
    assert all(problem in prompt(request) for request in model.requests)
    assert len({request.messages[:2] for request in model.requests}) == 1


@pytest.mark.parametrize("reply", ["Hard to say.", "Score: 85 out of 10"])
async def test_a_verdict_that_cannot_be_read_is_retried_once_and_then_unscored(reply):
    model = Scripted(lambda r: reply if "verdict" in asked_for(r) else obliging(r))
    result = await mullover.solve("Why?", models=model, task="debug", n_generate=1)
    assert {thought.score for thought in result.thoughts} == {None}
    assert len(asking(model, "verdict")) == 2 * 3
    assert any("unscored" in warning for warning in result.warnings)


async def test_solve_sync_works_inside_a_running_loop():
    assert mullover.solve_sync("How much?", models=Scripted(in_turn("Answer: 391"))).final == "391"


@pytest.mark.parametrize("algorithm", ["beam", "dfs", "best-first", "mcts"])
async def test_under_every_policy_the_patch_is_reached_and_the_refuted_stays_so(root, algorithm):
    check = "python3 -c 'import prices; assert prices.total(100) == 120'"
    options = {"check": check, "algorithm": algorithm, "max_depth": 1}
    result, _ = await debug(root, engineer(in_turn(WRONG, RIGHT)), **options)
    assert result.verification == "verified"

    probe = in_turn("echo REFUTED", "echo CONFIRMED")
    result, model = await debug(root, engineer(in_turn(WRONG, RIGHT), probe=probe), **options)
    assert (result.verification, len(asking(model, "command"))) == ("failed", 1)


async def test_resuming_a_finished_run_costs_nothing_though_it_met_refusals_on_its_way(root):
    test, rest = {"path": "t.py", "content": "0", "command": "true"}, engineer(in_turn(RIGHT))
    script = Scripted(lambda r: test if "content" in asked_for(r) else rest(r))
    result, model = await debug(root, script, check=None, algorithm="mcts")
    assert await mullover.resume(result.run_id, models=model) == result
    assert len(model.requests) == result.usage.calls
