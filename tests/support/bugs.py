"""A project with a bug, and a scripted engineer to send after it."""

import mullover
from tests.support.projects import PYTEST
from tests.support.scripted import Scripted, asked_for, calls, in_turn, obliging, prompt

FILES = {
    "prices.py": (
        "def tax(cents):\n"
        '    """A fifth of the amount."""\n'
        "    return cents // 4\n"
        "\n\n"
        "def total(cents):\n"
        "    return cents + tax(cents)\n"
    ),
    "test_prices.py": (
        "from prices import total\n\n\n"
        "def test_total():\n    assert total(100) == 120\n\n\n"
        "def test_nothing():\n    assert total(0) == 0\n"
    ),
}
FIXED = FILES | {"prices.py": FILES["prices.py"].replace("// 4", "// 5")}


def edit(search, replace, path="prices.py"):
    return {"path": path, "search": search, "replace": replace}


def patch(*edits):
    return {"cause": "The rate is wrong.", "change": "Correct the rate.", "edits": list(edits)}


RIGHT = patch(edit("cents // 4", "cents // 5"))
WRONG = patch(edit("cents // 4", "cents // 3"))
CAUSE = {"cause": "The rate is wrong.", "path": "prices.py", "line": 3, "quote": "cents // 4"}


def in_attempt(request):
    return "give_up" in [tool.name for tool in request.tools] or "- give_up(" in prompt(request)


def _as_calls(request, patches):
    """Make the next patch by the attempt's tools, natively or in text."""
    if "The check passes" in request.messages[-1].content:
        done = {"tool": "finish", "arguments": {"answer": "Done."}}
        return "Done." if request.tools else {"actions": [done]}
    wanted = patches(request)
    edits = [one | {"cause": wanted["cause"]} for one in wanted["edits"]]
    if request.tools:
        return calls(*(("edit", one) for one in edits))
    return {"actions": [{"tool": "edit", "arguments": one} for one in edits]}


def engineer(patches, causes=(CAUSE,), probe=lambda request: "echo CONFIRMED"):
    """A script for the debug task. `patches` is itself a script, for the requests that want one."""

    def script(request):
        keys = asked_for(request)
        if in_attempt(request):
            return _as_calls(request, patches)
        if "edits" in keys:
            return patches(request)
        if "quote" in keys:
            return {"thoughts": list(causes)}
        if "command" in keys:
            return {"where": "tax", "command": probe(request)}
        return obliging(request)

    return script


def editing(search, replace, path="prices.py", **more):
    """A native call of the attempt's `edit`."""
    return "edit", edit(search, replace, path) | more


def rate(old, new, **more):
    return calls(editing(f"cents // {old}", f"cents // {new}", **more))


FIX = rate(4, 5, cause="The rate is wrong.")
MISSES = (rate(4, 3), rate(3, 2), rate(2, 7))
"""Three wrong patches, which end an attempt."""
REPRO = "from prices import tax\n\n\ndef test_tax():\n    assert tax(100) == 20\n"


def reproducing(content=REPRO, path="test_tax.py"):
    return "reproduce", {"path": path, "content": content, "command": f"{PYTEST} {path}"}


def strong(*replies, name="strong"):
    """A model with native tools, that gives these replies in turn."""
    script = replies[0] if callable(replies[0]) else in_turn(*replies)
    return Scripted(script, name, tools=True)


async def repair(root, models, problem="totals are too high", **options):
    # Repeats and the audit each cost runs of the check, so a test of them asks for them.
    options = {"task": "debug", "check": PYTEST, "repeat": 1, "no_audit": True, **options}
    return await mullover.solve(problem, models=models, repo=root, **options)


TAX = "python3 -c 'import prices; print(prices.tax(100))'"


def cause(text, command=TAX, prints="25"):
    return {"cause": text, "command": command, "prints": prints, "exits": None}


def until_the_tree(causes, pursue=lambda request: FIX):
    """A script that misses three times in every attempt before the causes are named."""

    def script(request):
        if "Pursue this cause" in prompt(request):
            return pursue(request)
        if "causes" in asked_for(request):
            return {"causes": causes}
        return MISSES[prompt(request).count("The check failed")]

    return script
