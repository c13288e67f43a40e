"""Sets of problems, and models that get a known part of them wrong."""

import json
import re
from pathlib import Path

from tests.support.terminal import run

GRADED = {
    "Sum?": ("4", "Answer: 4"),
    "Product?": ("6", "Answer: 7"),
    "Sky?": (
        "Rayleigh scattering",
        "Air scatters short waves most.\nThat is why it looks blue to us.",
    ),
    "Capital?": ("Paris", "Answer: Lyon"),
}
"""By question, the expected answer and the reply. Code can judge only the first two."""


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


def graded_set():
    rows = (f"{question},{expected}\n" for question, (expected, _) in GRADED.items())
    Path("set.csv").write_text("question,answer\n" + "".join(rows))
    return "set.csv"


def essayist(body):
    return next(reply for question, (_, reply) in GRADED.items() if question in str(body))


def submitted(body):
    return json.loads(re.search(r"^\{.*", body["messages"][-1]["content"], re.M)[0])


def examiner(body):
    is_right = "scatters" in submitted(body)["submission"]
    return f"I compared them.\nAnswer: {'correct' if is_right else 'incorrect'}"


def evaluate(stub, *words):
    return run("eval", *words, "-m", stub.spec, "--json", "--quiet")


def answers(report):
    return [(t["id"], t["arm"], t["status"], t["given"]) for t in report["trials"]]
