import csv
import json
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import mullover
from mullover.config import user_file
from mullover.core.budget import Charge
from mullover.evaluation.arms import arms
from mullover.evaluation.outcome import TrialResult
from mullover.evaluation.problems import Problem
from mullover.evaluation.store import Store
from tests.support import bugs
from tests.support.projects import PYTEST, write
from tests.support.quiz import answers, evaluate, pupil, quiz
from tests.support.stub_server import ChatStub, Fault, Reply
from tests.support.terminal import run, served, start


@pytest.fixture
def stub():
    with ChatStub(pupil) as stub:
        yield stub


def test_it_compares_techniques_on_the_same_problems(stub):
    result = evaluate(stub, quiz(10), "--technique", "direct,cot", "--plot", "plot.svg")
    direct, cot = result.json["arms"]
    assert (result.status, result.json["stop_reason"]) == (0, "finished")
    assert (direct["right"], direct["wrong"], cot["right"], cot["n"]) == (5, 5, 8, 10)
    assert direct["interval"] == pytest.approx([0.2366, 0.7634], abs=1e-4)
    assert direct["by_task"]["custom"]["right"] == 5
    [pair] = result.json["differences"]
    assert [pair[key] for key in ("arm", "against", "gained", "lost")] == ["cot", "direct", 4, 1]
    assert result.json["usage"]["calls"] == len(stub.requests) == 20
    assert ">cot<" in Path("plot.svg").read_text()

    table = run("eval", "--name", "quiz").out
    assert "direct   5/10  50% (24% to 76%)" in table
    assert re.search(r"cot against direct +4 +1 +\+30 \(-\d+ to \+\d+\) +unclear", table)


def test_a_reply_is_graded_by_its_final_answer(stub):
    cases = [
        (r"The radius is \boxed{3}. Twice that is 6. Answer: 6", "6", "right"),
        ("Answer: (0, 1]", "(0, 1]", "right"),
        ("Answer:\n$$\n\\frac{1}{2}\n$$", "0.5", "right"),
        ("Answer: B. The usual wrong pick is A", "B", "right"),
        ("Answer: B. The usual wrong pick is A", "A", "wrong"),
        ("C because the others are divisible by 2", "C", "right"),
        ("Answer: Mercury and Venus", "Mercury, Venus", "right"),
        (r"Answer: $O(n \log n)$", "O(n log n)", "right"),
    ]
    stub.reply = lambda body: cases[int(re.search(r"Case (\d)", str(body))[1])][0]
    problems = [{"q": f"Case {n}?", "a": case[1]} for n, case in enumerate(cases)]
    Path("set.json").write_text(json.dumps(problems))
    trials = evaluate(stub, "set.json", "--technique", "direct").json["trials"]
    assert [(t["status"], t["graded_by"]) for t in trials] == [(c[2], "code") for c in cases]


def test_each_trial_is_a_run_that_opens_and_replays_but_is_not_listed(stub):
    trial = evaluate(stub, quiz(2), "--technique", "cot").json["trials"][1]
    assert run("show", trial["run_id"], "--json").json["final"] == "4"
    assert run("replay", trial["run_id"], "--json").json["final"] == "4"
    assert run("runs", "--json").json == {"runs": []}


def test_arms_are_every_technique_on_every_model_at_every_budget(stub):
    other = stub.spec.replace("stub@", "other@")
    budgets = ("--budget", "calls=0", "--budget", "calls=9,time=1m")
    result = evaluate(
        stub, quiz(1), "--technique", "vote:of=direct,samples=2", "-m", other, *budgets
    )
    assert [
        (arm["models"], arm["usage"]["calls"], arm["right"]) for arm in result.json["arms"]
    ] == [([model], calls, calls > 0) for model in (other, stub.spec) for calls in (0, 2)]
    assert result.json["arms"][0]["unanswered"] == 1


def test_only_what_is_new_is_paid_for_and_a_corrected_answer_is_graded_again(stub):
    evaluate(stub, quiz(2), "--technique", "direct")
    rows = ["What is 3 plus 3?,6", "What is 2 plus 2?,5", "What is 1 plus 1?,2"]
    Path("quiz.csv").write_text("\n".join(["question,answer", *rows, rows[0]]))
    assert evaluate(stub, "quiz.csv", "--technique", "direct").json["arms"][0]["right"] == 4
    assert len(stub.requests) == 4

    for change in (("--seed", 1), ("--name", "again")):
        evaluate(stub, "quiz.csv", "--technique", "direct", "--first", 1, *change)
    assert len(stub.requests) == 6


@pytest.mark.parametrize(
    "limit", [("--max-calls", 14), ("--max-tokens", 2200), ("--max-cost", 2.2)]
)
def test_the_overall_budget_holds_and_changes_no_answer(stub, limit):
    price = "price = { input = 1000, output = 1000 }\ncontext = 2000\n"
    write(user_file().parent, {user_file().name: f'[models."{stub.spec}"]\n{price}'})
    words = (quiz(6), "--technique", "direct,vote")
    for _ in range(2):  # what the first session spent counts against the second
        short = evaluate(stub, *words, *limit)
        usage = short.json["usage"]
        spent = {"calls": usage["calls"], "cost": usage["cost_usd"]}
        spent["tokens"] = usage["input_tokens"] + usage["output_tokens"]
        assert (short.status, short.json["stop_reason"]) == (1, "budget")
        assert 0 < spent[limit[0].removeprefix("--max-")] <= limit[1]
        assert usage["calls"] == len(stub.requests)
        assert sum(arm["unfinished"] + arm["n"] for arm in short.json["arms"]) == 12

    whole = evaluate(stub, *words, "--max-cost", 1000)
    assert len(stub.requests) == 30
    unbroken = evaluate(stub, *words, "--max-cost", 1000, "--name", "unbroken")
    assert answers(whole.json) == answers(unbroken.json)


def test_the_time_limit_leaves_the_rest_unfinished(stub):
    stub.reply = lambda body: Fault(hang=True)
    result = evaluate(stub, quiz(3), "--technique", "direct", "--max-time", 0.5)
    assert (result.json["stop_reason"], result.json["arms"][0]["unfinished"]) == ("deadline", 3)


def test_a_lost_call_is_paid_for_but_does_not_make_its_arm_look_expensive(stub, no_waiting):
    stub.reply = lambda body: Fault(drop=True) if len(stub.requests) == 1 else pupil(body)
    words = (quiz(1), "--technique", "direct", "--name")
    cut, clean = (evaluate(stub, *words, name).json for name in ("cut", "clean"))
    assert cut["arms"][0]["usage"] == clean["arms"][0]["usage"]
    assert cut["usage"]["calls"] == 2
    assert (cut["usage"]["estimated"], clean["usage"]["estimated"]) == (True, False)


def test_a_broken_repository_fails_alone(stub):
    write(Path("shop"), bugs.FILES)
    subprocess.run(["git", "init", "-q", "shop"], check=True)
    Path("shop/.git/index").write_text("broken")
    Path("set.csv").write_text("q,a,repo\nWhat is 1 plus 1?,2,shop\nWhat is 3 plus 3?,6,\n")
    trials = evaluate(stub, "set.csv", "--technique", "direct").json["trials"]
    assert [trial["status"] for trial in trials] == ["failed", "right"]


def test_the_files_are_written_though_nobody_reads_the_report(stub):
    process = start("eval", quiz(1), "-m", stub.spec, "--technique", "direct", "--csv", "out.csv")
    process.stdout.close()
    process.communicate(timeout=60)
    assert '"right"' in Path("out.csv").read_text(encoding="utf-8")


def test_a_failure_counts_as_wrong_and_is_tried_again_next_time(stub):
    stub.reply = lambda body: Fault(403) if "is 3 plus" in str(body) else pupil(body)
    report = evaluate(stub, quiz(4), "--technique", "cot").json
    assert [report["arms"][0][key] for key in ("right", "failed", "n")] == [3, 1, 4]
    assert "HTTP 403" in report["trials"][2]["error"]
    assert list(report["failures"].values()) == [1]

    stub.reply = pupil
    assert evaluate(stub, "quiz.csv", "--technique", "cot").json["arms"][0]["right"] == 4
    assert len(stub.requests) == 5


def test_a_wrong_key_stops_it_early(stub):
    stub.reply = lambda body: Fault(401)
    result = evaluate(stub, quiz(500), "--technique", "direct")
    assert (result.status, result.json["error"]["kind"]) == (3, "provider")
    assert len(stub.requests) < 20


def test_problems_that_always_fail_do_not_stop_the_next_session(stub):
    stub.reply = lambda body: (
        Fault(403) if re.search(r"is \d*[13579] plus", str(body)) else pupil(body)
    )
    words = (quiz(12), "--technique", "direct", "--jobs", 1)
    assert evaluate(stub, *words, "--first", 10).json["arms"][0]["failed"] == 5
    result = evaluate(stub, *words)
    assert (result.status, result.json["arms"][0]["n"]) == (0, 12)


def test_a_key_that_is_still_wrong_is_still_an_error(stub):
    stub.reply = lambda body: Fault(401)
    assert [evaluate(stub, quiz(2), "--technique", "direct").status for _ in range(2)] == [3, 3]


def test_a_first_row_that_is_refused_fails_alone(stub):
    Path("set.csv").write_text("q,a,setup\nWhat is 1 plus 1?,2,make\nWhat is 3 plus 3?,6,\n")
    trials = evaluate(stub, "set.csv", "--technique", "direct").json["trials"]
    assert [trial["status"] for trial in trials] == ["failed", "right"]


def test_an_evaluation_that_was_refused_has_no_report(stub):
    evaluate(stub, quiz(1), "--max-cost", 1)
    assert "never began" in run("eval", "--name", "quiz", "--json").json["error"]["message"]


def arm(budget="", **common):
    return arms(common, ["direct"], ["local"], [], [budget])[0]


def test_an_arm_is_known_by_its_folder_however_that_is_named(monkeypatch):
    Path("shop").mkdir()
    outer, inner = arm(repo=".").key, arm(repo="shop").key
    monkeypatch.chdir("shop")
    assert outer != arm(repo=".").key == inner


def test_a_limit_of_zero_is_not_the_default():
    assert arm("calls=0").key != arm().key


def test_a_call_without_a_price_does_not_wipe_out_what_the_others_cost():
    with closing(Store("mixed", write=True)) as store:
        store.choose([Problem(id="1", question="Why?")], [arm()])
        for cost in (2, None, 3):
            charge = Charge(model="any", input_tokens=1, output_tokens=1, cost_usd=cost)
            store.charge(next(store.trials()).id, charge)
        usage, known = store.spent()
    assert (usage.calls, usage.cost_usd, known) == (3, None, 5)


def test_one_wrong_answer_in_hundreds_shows():
    with closing(Store("many", write=True)) as store:
        store.choose((Problem(id="", question=str(n), answers=["1"]) for n in range(300)), [arm()])
        for trial in store.trials():
            store.finish(trial, TrialResult(given="1" if trial.place else "0"))
    assert "299/300  99.7% (98.1% to 99.9%)" in run("eval", "--name", "many").out


def test_repositories_are_right_when_their_patch_is_verified(stub):
    stub.reply = served(bugs.engineer(lambda request: bugs.RIGHT))
    write(Path("shop"), bugs.FILES)
    Path("bugs.csv").write_text(f"id,repo,check\ntax,shop,{PYTEST}\nnone,shop,true\n")
    report = evaluate(stub, "bugs.csv", "--technique", "direct", "--task", "debug").json
    fixed, passing = report["trials"]
    assert (fixed["status"], passing["status"]) == ("right", "failed")
    assert "passes" in passing["error"]
    assert "cents // 5" in mullover.load(fixed["run_id"]).patch


def test_success_is_set_against_actions_and_think_completeness(stub):
    def reply(body):
        first = "is 1 plus" in str(body)
        if "has_what" in str(body):
            return "Answer: 2"
        note = "What: a sum. How: add." + " Why: sums add. Where: finish." * first
        return Reply("Hm.", tool_calls=[("think", {"thoughts": note})])

    stub.reply = reply
    [arm] = evaluate(stub, quiz(2), "--technique", "react").json["arms"]
    rates = {name: rate["accuracy"] for name, rate in arm["by_think_completeness"].items()}
    assert rates == {"0.50": 0, "1.00": 1}
    assert (arm["by_action"]["think"]["right"], arm["by_action"]["think"]["n"]) == (1, 2)


@pytest.mark.parametrize("text", ["=1+1", "@SUM(A1)", "+1", "-1+cmd"])
def test_untrusted_text_stays_text_in_a_spreadsheet(stub, text):
    stub.reply = lambda body: Reply(f"Answer: {text}")
    Path("set.jsonl").write_text(json.dumps({"question": f"{text} 한글\x1b[2J", "answer": -5}))
    evaluate(stub, "set.jsonl", "--technique", "direct", "--csv", "out.csv")
    with Path("out.csv").open(encoding="utf-8-sig") as file:
        [row] = csv.DictReader(file)
    assert (row["given"], row["expected"]) == (f"'{text}", "-5")
    assert row["question"] == f"'{text} 한글\\x1b[2J"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--technique", "direct,vot"], "Did you mean 'vote'"),
        (["--technique", "vote:sampels=3"], "Did you mean 'vote.samples'"),
        (["--budget", "cals=3"], "Did you mean 'calls'"),
        (["--budget", "5"], "KEY=VALUE"),
        (["--answer-column", "anser"], "Did you mean 'answer'"),
        (["--max-cost", "1"], "price .* is unknown"),
        (["--csv", "quiz.csv"], "would overwrite the problems"),
        (["--csv", "no/such.csv"], "that you can write to"),
        (["--plot", "plot.txt"], ".svg"),
        (["--name", "../x"], "letters, digits"),
    ],
)
def test_wrong_usage_is_reported_before_anything_is_paid(stub, words, message):
    result = evaluate(stub, quiz(1), *words)
    assert (result.status, stub.requests) == (2, [])
    assert re.search(message, result.json["error"]["message"])


def test_progress_goes_to_stderr_and_ray_is_never_imported(stub):
    command = [sys.executable, "-X", "importtime", "-m", "mullover", "eval", quiz(2)]
    result = subprocess.run([*command, "-m", stub.spec], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "mullover.evaluation.driver" in imported
    assert imported.isdisjoint({"ray", "matplotlib", "sympy"})
    assert ("2/2 trials" in result.stderr, result.stdout[:3]) == (True, "Arm")
