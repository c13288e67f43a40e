"""An unexpected error ends in order: a short message, exit status 3, and one JSON object."""

import os
import subprocess
import sys

import pytest

from mullover.runtime.runs import RunFolder, home
from tests.support.quiz import quiz
from tests.support.stub_server import ChatStub
from tests.support.terminal import run

MESSAGE = "Unexpected SystemError: depth mismatch. This is a bug in mullover."


def crash(*arguments, **keywords):
    raise SystemError("depth mismatch")


def assert_orderly(result, folder):
    file = folder / "traceback.txt"
    assert (result.status, result.json["error"]["kind"]) == (3, "internal")
    assert result.json["error"]["message"].startswith(MESSAGE)
    assert (result.err.count(MESSAGE), "Traceback" in result.err) == (1, False)
    assert (str(file) in result.err, "in crash" in file.read_text()) == (True, True)


def test_a_crash_in_a_run_names_the_run_which_can_be_resumed(monkeypatch):
    with ChatStub() as stub:
        with monkeypatch.context() as patch:
            patch.setattr("mullover.runtime.client.ModelClient.__init__", crash)
            result = run("solve", "Why?", "-m", stub.spec, "--json")
        assert run("resume").out == "ok\n"
    assert_orderly(result, RunFolder.find(result.json["run_id"]).path)
    assert f"mullover resume {result.json['run_id']}" in result.err


def test_a_run_is_named_even_if_it_cannot_be_read_back(monkeypatch):
    monkeypatch.setattr("mullover.api.outcome.Result", crash)
    with ChatStub() as stub:
        result = run("solve", "Why?", "-m", stub.spec, "--json")
    assert_orderly(result, RunFolder.find(result.json["run_id"]).path)


@pytest.mark.parametrize(
    ("broken", "words"),
    [
        ("api.preparation.prepare_run", ["debug", "x", "-m", "local"]),
        ("api.configuration.settings_for", ["doctor"]),
        ("api.latest", ["resume"]),
        ("api.latest", ["replay"]),
        ("api.latest", ["apply"]),
        ("api.latest", ["show"]),
        ("api.archive.summaries", ["runs"]),
        ("cli.evaluation.Store", ["eval", "--name", "x"]),
        ("cli.actions.perform", ["runs"]),
    ],
)
def test_a_crash_outside_a_run(monkeypatch, broken, words):
    monkeypatch.setattr(f"mullover.{broken}", crash)
    result = run(*words, "--json")
    assert_orderly(result, home())
    assert (result.json["run_id"], "mullover resume" in result.err) == (None, False)


@pytest.mark.parametrize(
    ("broken", "words"),
    [("mcp.server.build", ["mcp"]), ("cli.actions.install", ["setup", "codex"])],
)
def test_a_crash_in_a_command_without_json(monkeypatch, broken, words):
    monkeypatch.setattr(f"mullover.{broken}", crash)
    result = run(*words)
    assert (result.status, result.out, result.err.count("\n")) == (3, "", 1)
    assert result.err.startswith(f"Error: {MESSAGE}")


def test_a_crash_in_an_evaluation_gives_its_report_and_it_can_continue(monkeypatch):
    with ChatStub() as stub:
        words = ("eval", quiz(2, "sums.csv"), "--technique", "direct", "-m", stub.spec, "--json")
        with monkeypatch.context() as patch:
            patch.setattr("mullover.cli.progress.Bar.begin", crash)
            result = run(*words)
        assert run(*words).json["arms"][0]["n"] == 2
    assert_orderly(result, home())
    assert (result.json["name"], "same command again" in result.err) == ("sums", True)


def test_a_traceback_that_cannot_be_saved_does_not_hide_the_error(monkeypatch):
    (home() / "traceback.txt").mkdir(parents=True)
    monkeypatch.setattr("mullover.api.latest", crash)
    result = run("show")
    assert (result.status, MESSAGE in result.err, "traceback" in result.err) == (3, True, False)


def test_a_closed_pipe_is_no_crash():
    with ChatStub() as stub:
        run("solve", "Why?", "-m", stub.spec)
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        command = [sys.executable, "-m", "mullover", "show"]
        process = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE)
    assert (process.returncode, process.stderr) == (1, b"")
