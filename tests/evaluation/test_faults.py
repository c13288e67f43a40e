import itertools
import random
import signal
import threading
import time
from collections import Counter

import pytest

from tests.support.quiz import answers, evaluate, pupil, quiz
from tests.support.stub_server import ChatStub, Fault, Reply
from tests.support.terminal import run, start

FAULTS = [
    Fault(429, retry_after=0.01),
    Fault(429),
    Fault(500),
    Fault(529),
    Fault(502, body="<html>Bad gateway</html>"),
    Fault(200, body="<html>Please log in</html>"),
    Fault(drop=True),
    Reply(""),
    Reply(None),
    Reply(None, reasoning="Answer: 1"),
    Reply("So the answer is 3", cut_off=True),
]


def test_with_a_fifth_of_all_requests_failing_the_answers_are_the_same(no_waiting):
    seen, struck = Counter(), Counter()

    def unreliable(body):
        """Seeded by the request, so that the order of arrival does not matter."""
        seen[key := f"{body['messages']}{body['seed']}"] += 1
        chance = random.Random(f"{key}{seen[key]}")
        if chance.random() >= 0.2:
            return pupil(body)
        fault = chance.choices([*FAULTS, Fault(hang=True)], [4] * len(FAULTS) + [1])[0]
        struck[repr(fault)] += 1
        return fault

    words = (quiz(100), "--technique", "direct,vote", "--request-timeout", 3)
    with ChatStub(pupil) as stub:
        clean = evaluate(stub, *words).json
    with ChatStub(unreliable) as stub:
        faulty = evaluate(stub, *words).json
    assert [arm["right"] for arm in clean["arms"]] == [50, 80]
    assert answers(faulty) == answers(clean)
    assert len(struck) == len(FAULTS) + 1
    assert 0.17 < struck.total() / len(stub.requests) < 0.23


def test_a_rate_limit_holds_up_the_calls_of_every_problem():
    arrivals = []

    def limited(body):
        arrivals.append(time.monotonic())
        return Fault(429, retry_after=1) if len(arrivals) == 1 else pupil(body)

    with ChatStub(limited) as stub:
        evaluate(stub, quiz(4), "--technique", "direct", "--concurrency", 1, "--jobs", 4)
    assert arrivals[1] - arrivals[0] >= 1


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=lambda how: how.name)
def test_after_a_kill_only_the_calls_in_flight_are_made_again(how):
    numbers, stuck = itertools.count(), threading.Semaphore(0)

    def until_stuck(body):
        if next(numbers) < 22:
            return pupil(body)
        stuck.release()
        return Fault(hang=True)

    words = (quiz(10), "--technique", "direct,vote", "--concurrency", 2, "--jobs", 3)
    with ChatStub(until_stuck) as stub:
        process = start("eval", *words, "-m", stub.spec)
        assert all(stuck.acquire(timeout=60) for _ in range(2))
        assert "another process" in evaluate(stub, *words).json["error"]["message"]
        process.send_signal(how)
        out, _ = process.communicate(timeout=60)
        assert (process.returncode, b"unfinished" in out) in [(-9, False), (130, True)]
        stub.reply = pupil
        report = evaluate(stub, *words).json
    assert [arm["right"] for arm in report["arms"]] == [5, 8]
    assert len(stub.requests) == report["usage"]["calls"] == 50 + 2
    assert report["usage"]["estimated"]
    assert "out (estimated)" in run("eval", "--name", "quiz").err
