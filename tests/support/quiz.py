"""A set of sums, and a model that gets a known part of them wrong."""

import json
import re
from pathlib import Path

from tests.support.terminal import run


def quiz(size, name="quiz.csv"):
    rows = (f"What is {n} plus {n}?,{2 * n}\n" for n in range(1, size + 1))
    Path(name).write_text("question,answer\n" + "".join(rows))
    return name


def pupil(body):
    """At once it is wrong on every second sum, and step by step on every fifth."""
    prompt = json.dumps(body["messages"])
    n = int(re.search(r"What is (\d+) plus", prompt)[1])
    error = n % (5 if "headings" in prompt else 2) == 0
    return f"Answer: {2 * n + error}"


def evaluate(stub, *words):
    return run("eval", *words, "-m", stub.spec, "--json", "--quiet")


def answers(report):
    return [(t["id"], t["arm"], t["status"], t["given"]) for t in report["trials"]]
