"""The commands as a user meets them, against a model server on loopback."""

import os
from contextlib import ExitStack

import pytest

from mullover.runtime.runs import home
from tests.support.bugs import FILES, RIGHT, WRONG, engineer
from tests.support.projects import PYTEST, contents, full_disk, repository, write
from tests.support.scripted import in_turn, obliging
from tests.support.stub_server import ChatStub, Fault
from tests.support.terminal import run, served


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(repository(tmp_path / "project", FILES))
    return tmp_path / "project"


def debug(stub, *flags):
    return run("debug", "too high", "--check", PYTEST, "--repeat", 1, "-m", stub.spec, *flags)


def test_debug_prints_cause_evidence_and_patch_and_apply_puts_it_in_place(project):
    with ChatStub(served(engineer(in_turn(RIGHT)))) as stub:
        result = debug(stub)
    assert result.status == 0
    for part in ("The rate is wrong.", "prices.py:3", "+    return cents // 5", "Verified"):
        assert part in result.out
    assert "up to 200 calls" in result.err
    assert "action: edit prices.py\n" in result.err
    assert "action edit prices.py " in run("show").out
    assert "Spent: 1 call," in result.err
    assert run("replay").out == result.out

    before = contents(project)
    assert run("apply", "--dry-run").out == "Would change prices.py\n"
    assert contents(project) == before
    assert run("apply").status == 0
    assert "cents // 5" in (project / "prices.py").read_text()
    assert "in place already" in run("apply").out


def test_a_patch_that_fails_exits_1_and_a_conflict_changes_nothing(project):
    with ChatStub(served(engineer(in_turn(WRONG)))) as stub:
        result = debug(stub, "--technique", "direct")
    assert (result.status, "Not verified" in result.out) == (1, True)
    assert "--force" in run("apply").err

    before = contents(write(project, {"prices.py": FILES["prices.py"].replace("// 4", "// 9")}))
    assert run("apply", "--force").status == 1
    assert contents(project) == before


def test_neither_a_key_nor_a_variables_value_is_stored(project, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", "key-3141592653")
    with ChatStub(served(engineer(in_turn(RIGHT)))) as stub:
        monkeypatch.setenv("OPENROUTER_BASE_URL", f"{stub.url}/v1")
        flags = ("--env", "TOKEN=value-2718281828", "-m", "openrouter:some/model", "--json")
        result = run("debug", "too high", "--check", f"env; {PYTEST}", "--repeat", 1, *flags)
    assert "TOKEN=$TOKEN" in result.json["checks"][0]["log"]
    stored = b"".join(contents(home()).values()) + result.out.encode()
    assert b"3141592653" not in stored
    assert b"2718281828" not in stored
    assert "--env TOKEN" in run("resume").err


def test_doctor_shows_the_machine_or_what_a_check_sees(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key-3141592653")
    machine = run("doctor").out
    assert "OPENAI_API_KEY is set" in machine
    assert "3141592653" not in machine
    assert "To fix: test_prices.py::test_total" in run("doctor", "--check", PYTEST).out
    assert run("doctor", "--check", "true").status == 2


def test_doctor_does_not_approve_a_default_model_that_cannot_start(monkeypatch):
    monkeypatch.setenv("MULLOVER_LLAMA_SERVER", "no-such-server")
    assert run("doctor").out.splitlines()[-1].split() == ["--", "default", "model", "local"]


def test_a_spent_budget_says_how_to_continue_and_resume_does():
    with ChatStub(served(obliging)) as stub:
        result = run(
            "debug",
            "It is slow",
            "--technique",
            "tree",
            "-m",
            stub.spec,
            "--max-calls",
            2,
            "--json",
        )
        assert (result.status, result.json["stop_reason"]) == (0, "budget")
        assert f"mullover resume {result.json['run_id']}" in result.err
        resumed = run("resume", "--max-calls", 99, "--json").json
    assert (resumed["stop_reason"], resumed["usage"]["calls"]) == ("finished", len(stub.requests))


@pytest.mark.parametrize(
    ("fault", "cure"),
    [
        (Fault(401, "Bad key"), "Check this model's `api_key_env`"),
        (Fault(404, "No such model"), "Check the model's name"),
        (Fault(429, "insufficient_quota"), "Add credit"),
    ],
    ids=["401", "404", "quota"],
)
def test_a_permanent_error_exits_3_with_one_request_and_still_prints_json(fault, cure):
    with ChatStub(lambda body: fault) as stub:
        result = run("solve", "Why?", "-m", stub.spec, "--json")
    assert (result.status, result.json["error"]["kind"], result.json["answer"]) == (
        3,
        "provider",
        None,
    )
    assert len(stub.requests) == 1
    assert [cure in line for line in result.err.splitlines() if fault.message in line] == [True]


def test_a_full_disk_is_a_clear_error_and_every_stored_run_still_opens():
    def reply(body):
        if len(stub.requests) == 4:
            filled.enter_context(full_disk())
        return served(obliging)(body)

    with ChatStub(reply) as stub:
        earlier = run("solve", "Why?", "--technique", "direct", "-m", stub.spec, "--json").json
        with ExitStack() as filled:
            result = run(
                "debug", "It is slow", "--technique", "tree", "-m", stub.spec, "--concurrency", 1
            )
            shown = run("show", earlier["run_id"], "--json").json
        resumed = run("resume", "--json").json

    assert (result.status, shown, resumed["stop_reason"]) == (2, earlier, "finished")
    assert "Check the disk's free space" in result.err
    assert f"mullover resume {resumed['run_id']}" in result.err
    assert [stub.requests.count(request) for request in stub.requests[1:4]] == [1, 1, 2]


@pytest.mark.parametrize(
    ("words", "cure"),
    [
        (["solve", "x", "--max-cots", "1"], "--max-cost"),
        (["slove", "x"], "'solve'"),
        (["solve", "x", "-m", "antropic:x"], "'anthropic'"),
        (["solve", "x", "-m", "local", "--technique", "tre"], "'tree'"),
        (["solve", "x", "-m", "local", "--task", "debgu"], "'debug'"),
        (["solve", "x", "-m", "local", "--max-time", "soon"], "5m"),
        (["solve", "x", "-m", "local", "--max-calls", "-1"], "--max-calls"),
        (["solve", "x", "-m", "local", "-r", "3:2"], "one for each model"),
        (["solve", "x", "-m", "local", "--file", "absent.txt"], "Check the path"),
        (["solve", "x", "-m", "local", "--repo", "absent"], "no such folder"),
        (["solve", "x", "-m", "local", "--target", "t"], "needs --check"),
        (["solve", " ", "-m", "local"], "empty"),
        (["solve", "x", "-m", "local", "--task", "~nobody9/x.yaml"], "Check the path"),
        (["solve", "x", "-m", "local", "--task", "x" * 300], "cannot be a path"),
        (["solve", "x", "-c"], "not on PATH"),
        (["resume"], "no run"),
        (["apply", "../x"], "no run"),
    ],
)
def test_wrong_usage_exits_2_and_names_the_cure(words, cure):
    result = run(*words, "--json")
    assert (result.status, result.json["stop_reason"]) == (2, "error")
    assert cure in result.json["error"]["message"]
    assert cure in result.err


def test_the_answer_goes_to_stdout_and_cannot_steer_the_terminal(monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ.copy())  # --quiet sets a variable
    with ChatStub(lambda body: "[bold]\x1b[2J\x1b]0;title\x07 done") as stub:
        loud, quiet = (run("solve", "Why?", "-m", stub.spec, *f) for f in ([], ["--quiet"]))
    assert loud.out == quiet.out == "[bold]\\x1b[2J\\x1b]0;title\\x07 done\n"
    assert "\x1b" not in loud.err
    assert quiet.err == ""


def test_resume_remembers_the_model_that_it_was_given():
    with ChatStub(lambda body: Fault(401)) as dead, ChatStub(served(obliging)) as stub:
        assert run("debug", "It is slow", "--technique", "tree", "-m", dead.spec).status == 3
        assert stub.spec in run("resume", "-m", stub.spec, "--max-calls", 3).err
        assert run("resume", "--max-calls", 99, "--json").json["stop_reason"] == "finished"
