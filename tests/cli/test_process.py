"""Tests that need a separate process: signals, locales and imports."""

import json
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import partial

import psutil
import pytest

from tests.support.projects import write
from tests.support.scripted import obliging
from tests.support.stub_server import ChatStub, Fault
from tests.support.terminal import run, served, start


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_run_that_is_stopped_resumes_without_paying_twice(number):
    answer, stuck = served(obliging), threading.Event()

    def reply(body):
        if len(stub.requests) == 4:
            stuck.set()
            return Fault(hang=True)
        return answer(body)

    with ChatStub(reply) as stub:
        with start(
            "debug", "It is slow", "--technique", "tree", "-m", stub.spec, "--concurrency", 1
        ) as process:
            assert stuck.wait(60)
            process.send_signal(number)
            out, err = process.communicate()
        resumed = run("resume", "--json").json

    if number == signal.SIGINT:
        assert (process.returncode, out[:13]) == (130, b"## Root cause")
        assert f"mullover resume {resumed['run_id']}" in err.decode()
        assert b"Traceback" not in err
    assert resumed["stop_reason"] == "finished"
    sent = list(map(json.dumps, stub.requests))
    assert [sent.count(request) for request in sent[:4]] == [1, 1, 1, 2]


def test_ctrl_c_during_a_check_leaves_no_process_behind(tmp_path):
    def sleepers():
        with suppress(psutil.NoSuchProcess):  # one of the short-lived ones
            return sum(child.name() == "sleep" for child in family())

    check = ("--repo", write(tmp_path, {"a.py": ""}), "--check", "setsid sleep 90 & sleep 90")
    with ChatStub() as stub, start("debug", "It hangs", *check, "-m", stub.spec) as process:
        family = partial(psutil.Process(process.pid).children, recursive=True)
        while sleepers() != 2:
            assert process.poll() is None
            time.sleep(0.1)
        started = family()
        process.send_signal(signal.SIGINT)
        _, err = process.communicate()

    assert (process.returncode, b"mullover resume" in err) == (130, True)
    assert [child for child in started if is_alive(child)] == []


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize("piped", [False, True])
def test_text_arrives_intact_under_an_ascii_locale(piped):
    text, ascii_only = "한글 — 🌳", {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    with (
        ChatStub(lambda body: text) as stub,
        start("solve", "-" if piped else text, "-m", stub.spec, **ascii_only) as process,
    ):
        out, _ = process.communicate(text.encode() if piped else b"")
    assert out.decode() == f"{text}\n"
    assert text in json.dumps(stub.requests[0], ensure_ascii=False)


def test_a_path_arrives_intact_under_an_ascii_locale(tmp_path):
    file = write(tmp_path, {"한글.txt": "🌳"}) / "한글.txt"
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    with (
        ChatStub() as stub,
        start("solve", "Why?", "--file", file, "-m", stub.spec, **ascii_only) as process,
    ):
        process.communicate()
    assert "한글.txt" in json.dumps(stub.requests[0], ensure_ascii=False)


def test_a_run_imports_nothing_of_the_other_commands():
    code = "import sys, mullover.cli.actions; print(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    imported = set(result.stdout.split())
    assert "mullover.api" in imported
    assert not imported & {"mullover.evaluation", "markdown_it", "starlette", "mcp", "pydantic_ai"}


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "mullover", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"pydantic", "asyncio", "rich.console", "jinja2", "mullover.api"}
