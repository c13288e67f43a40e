"""Record a run of each scenario below, as a sample of the techniques' current versions.

    python -m tests.formats.record tests/formats/runs/NAME.tar.xz

The archive is a MULLOVER_HOME. Its `results.json` holds what each run returned, by scenario.
"""

import json
import os
import sys
import tarfile
import tempfile
from functools import partial
from pathlib import Path

import mullover
from mullover import Budget
from tests.support import bugs
from tests.support.bugs import CAUSE, FILES, FIXED, RIGHT, WRONG, edit, engineer, patch
from tests.support.experts import helpful
from tests.support.projects import write
from tests.support.quiz import evaluate, pupil, quiz
from tests.support.scripted import Scripted, asked_for, calls, in_turn, obliging, prompt
from tests.support.stub_server import ChatStub

TECHNIQUES = "direct cot vote tree react refine pal debate think delegate".split()  # noqa: SIM905
EVALUATION = ("--technique", "direct,cot", "--name", "recorded")
PRODUCT = "What is 17 * 23?"
STORY = "A crate holds 17 jars. How many jars are in 23 crates?"
CHECK = "python3 -m pytest -q --disable-plugin-autoload"
READ = {"tool": "read", "arguments": {"path": "tax"}}
TEST = {
    "path": "test_tax.py",
    "content": "from prices import tax\n\nassert tax(100) == 20\n",
    "command": "python3 test_tax.py",
}


def small(script):
    return Scripted(script, "small", small=True, prefill=True)


def looks_first(request):
    return RIGHT if "Observation" in prompt(request) else {"actions": [READ]}


def reproduces(request):
    return TEST if "content" in asked_for(request) else engineer(lambda _: RIGHT)(request)


def fixes(request):
    return RIGHT if "edits" in asked_for(request) else helpful(request)


def infills(request):
    if "def " not in request.prefill:
        return " took a quarter"
    return "return cents // 5" if "def tax" in request.prefill and request.temperature else "pass"


def calculates(request):
    if "def solution" in request.prefill:
        return "return 17 * 23"
    if "first" in asked_for(request):
        return obliging(request)
    return helpful(request) if asked_for(request) else "17 * 23 = 391\nThe answer is: 391"


def refactors(request):
    if "edits" in asked_for(request):
        renamed = patch(edit("cents + tax(cents)", "tax(cents) + cents"))
        return renamed if "did not pass" in prompt(request) else patch(edit("// 5", "// 3"))
    return engineer(None, [CAUSE | {"targets": "The sum.", "quote": "cents + tax"}])(request)


def scenarios():
    """By name: the problem, the project's files or None, and the options of `solve`."""
    debug = partial(dict, task="debug", technique="tree", check=CHECK, repeat=1)
    for name in TECHNIQUES:
        yield name, PRODUCT, None, {"technique": name, "models": Scripted(helpful)}
        yield f"{name}, small", STORY, None, {"technique": name, "models": small(calculates)}
        if name != "tree":
            yield f"{name}, check", "Too high", FILES, debug(technique=name, models=Scripted(fixes))
    tree = partial(dict, technique="tree", n_generate=2, max_depth=2)
    for method in ("templates", "actions"):
        yield method, STORY, None, tree(models=Scripted(helpful), method_generate=method)
        yield f"{method}, small", STORY, None, tree(models=small(obliging), method_generate=method)
    for name in ("react", "think"):
        native = Scripted(helpful, tools=True, thinks=True)
        yield f"{name}, native tools", PRODUCT, None, {"technique": name, "models": native}
    pair = [Scripted(helpful, "one"), Scripted(helpful, "two")]
    yield "design", "A notes app", None, tree(task="design", models=pair, method_evaluate="vote")
    program = '<handover to="pal">a product</handover>\n```python\nprint(17 * 23)\n```'
    yield "auto", PRODUCT, None, {"models": Scripted(helpful)}
    yield "auto, handed over", PRODUCT, None, {"models": Scripted(in_turn(program, "It is 391."))}
    yield "design, repository", "A cache", FILES, {"task": "design", "models": Scripted(helpful)}
    verifies = {"verifier": lambda answer: answer == "391", "system": "Be brief."}
    yield "verifier", PRODUCT, None, {"models": Scripted(in_turn("390", "391")), **verifies}
    yield "game24", "4 5 6 10", None, {"task": "game24", "models": Scripted(helpful)}
    yield "out of budget", PRODUCT, None, tree(models=Scripted(helpful), budget=Budget(max_calls=3))

    revises = engineer(in_turn(WRONG, patch(edit("cents // 4", "cents // 6")), RIGHT))
    yield "debug", "Too high", FILES, debug(models=Scripted(engineer(looks_first)))
    yield "debug, tree", "Too high", FILES, debug(models=Scripted(revises))
    yield "debug, symptom", "tax is too high", FILES, debug(models=Scripted(reproduces), check=None)
    yield "debug, mutation", "Too high", FILES, debug(models=small(infills))
    yield "debug, infill", "Too high", FILES, debug(models=small(infills), options=["tree.slips=0"])
    yield "refactor", "total is clumsy", FIXED, debug(task="refactor", models=Scripted(refactors))

    repair = partial(debug, technique="repair")
    looks = calls(("read", {"path": "tax"}), ("run", {"command": "ls"}))
    cause = {"cause": "The rate.", "command": "python3 test_prices.py", "exits": 0}
    late = bugs.strong(*bugs.MISSES, *bugs.MISSES, {"causes": [cause]}, bugs.FIX)
    cheap, dear = bugs.strong(*bugs.MISSES, name="cheap"), bugs.strong(bugs.FIX)
    from_symptom = bugs.strong(calls(("reproduce", TEST)), bugs.FIX)
    yield "repair", "Too high", FILES, repair(models=bugs.strong(looks, bugs.FIX))
    yield "repair, in text", "Too high", FILES, repair(models=Scripted(engineer(lambda _: RIGHT)))
    yield "repair, escalation", "Too high", FILES, repair(models=cheap, escalate=[dear])
    yield "repair, causes", "Too high", FILES, repair(models=late)
    yield "repair, symptom", "tax is too high", FILES, repair(models=from_symptom, check=None)
    cheat = calls(bugs.editing("cents // 4", "20 if cents == 100 else cents // 4"))
    doubted = bugs.strong(cheat, TEST, "It is right.")
    yield "repair, doubted", "Too high", FILES, repair(models=doubted)
    yield "repair, small", "Too high", FILES, repair(models=small(infills))


def record(archive, scratch):
    home, results = scratch / "home", {}
    os.environ["MULLOVER_HOME"] = str(home)
    os.chdir(scratch)
    for number, (name, problem, files, options) in enumerate(scenarios()):
        repo = files and write(scratch / f"project{number}", files)
        results[name] = json.loads(mullover.solve_sync(problem, repo=repo, **options).to_json())
    with ChatStub(pupil) as stub:
        evaluation = evaluate(stub, quiz(2), *EVALUATION).json
    (home / "results.json").write_text(json.dumps({"runs": results, "evaluation": evaluation}))

    def stored(member):
        return None if {"scratch", "hooks"} & set(Path(member.name).parts) else member

    with tarfile.open(archive, "x:xz") as packed:
        packed.add(home, ".", filter=stored)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(sys.argv[1]).absolute(), Path(scratch))
