import itertools
import json
import signal
import threading
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import mullover
from tests.support import bugs
from tests.support.projects import PYTEST, write
from tests.support.quiz import evaluate, pupil, quiz
from tests.support.stub_server import ChatStub, Fault
from tests.support.terminal import served, start


@pytest.fixture
def stub():
    engineer = served(bugs.engineer(lambda request: bugs.RIGHT))
    with ChatStub(lambda body: (engineer if "prices" in str(body) else pupil)(body)) as stub:
        yield stub


def on_ray(stub, address, *words):
    return start("eval", *words, "-m", stub.spec, "--ray", address, "--jobs", 2, "--json")


def report_of(process, status=0):
    out, err = process.communicate(timeout=200)
    assert (process.returncode, b"Traceback" in err) == (status, False), err.decode()
    return json.loads(out)


def results(report):
    keys = ("id", "arm", "status", "given", "calls")
    return [[trial[key] for key in keys] for trial in report["trials"]]


def workers(node):
    def is_ours(process):
        with suppress(psutil.Error):
            return "".join(process.cmdline()).startswith("ray::Worker")

    return list(filter(is_ours, node.children(recursive=True)))


def holding(stub, after, held):
    """Answers so many requests, and keeps the rest waiting. Returns once `held` of them do."""
    numbers, waiting, reply = itertools.count(), threading.Semaphore(0), stub.reply

    def hold(body):
        if next(numbers) < after:
            return reply(body)
        waiting.release()
        return Fault(hang=True)

    def wait():
        assert all(waiting.acquire(timeout=120) for _ in range(held))
        stub.reply = reply

    stub.reply = hold
    return wait


def test_it_holds_the_budget_and_finds_what_one_machine_does(cluster, stub):
    write(Path("shop"), bugs.FILES)
    sums = "".join(f"What is {n} plus {n}?,{2 * n},,\n" for n in range(1, 13))
    Path("set.csv").write_text(f"question,answer,repo,check\n{sums}A bug.,,shop,{PYTEST}\n")
    words = ("set.csv", "--technique", "direct,vote")

    short = report_of(on_ray(stub, cluster.address, *words, "--max-calls", 23), status=1)
    assert len(stub.requests) == short["usage"]["calls"] == 23
    spread = report_of(on_ray(stub, cluster.address, *words))
    paid = len(stub.requests)
    alone = evaluate(stub, *words, "--name", "alone").json
    assert results(spread) == results(alone)
    assert [arm["right"] for arm in spread["arms"]] == [7, 11]
    assert spread["usage"]["calls"] == alone["usage"]["calls"] == paid
    assert mullover.load(spread["trials"][0]["run_id"]).final == "2"
    assert "cents // 5" in mullover.load(spread["trials"][-1]["run_id"]).patch


def test_runs_come_back_at_ctrl_c_and_no_problem_is_lost_with_a_worker_or_a_node(cluster, stub):
    words = (quiz(20), "--technique", "vote", "--concurrency", 1)
    wait = holding(stub, after=6, held=2)  # one request from each node
    process = on_ray(stub, cluster.address, *words)
    wait()
    process.send_signal(signal.SIGINT)
    stopped = report_of(process, status=130)
    runs = [mullover.load(trial["run_id"]) for trial in stopped["trials"] if trial["run_id"]]
    assert sum(run.usage.calls for run in runs) >= len(stub.requests) >= 8

    wait = holding(stub, after=10, held=2)
    process = on_ray(stub, cluster.address, *words)
    wait()
    head, other = cluster.nodes
    for doomed in [*workers(head), *other.children(recursive=True), other]:
        with suppress(psutil.NoSuchProcess):
            doomed.kill()
    report = report_of(process)
    assert [report["arms"][0][key] for key in ("right", "n", "failed")] == [16, 20, 0]
    assert 80 < len(stub.requests) <= report["usage"]["calls"]


def test_local_starts_a_cluster(stub):
    report = report_of(on_ray(stub, "local", quiz(4), "--technique", "direct"))
    assert report["arms"][0]["right"] == 2
