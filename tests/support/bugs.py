"""A project with a bug, and a scripted engineer to send after it."""

from tests.support.scripted import asked_for, obliging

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


def edit(search, replace, path="prices.py"):
    return {"path": path, "search": search, "replace": replace}


def patch(*edits):
    return {"cause": "The rate is wrong.", "change": "Correct the rate.", "edits": list(edits)}


RIGHT = patch(edit("cents // 4", "cents // 5"))
WRONG = patch(edit("cents // 4", "cents // 3"))
CAUSE = {"cause": "The rate is wrong.", "path": "prices.py", "line": 3, "quote": "cents // 4"}


def engineer(patches, causes=(CAUSE,), probe=lambda request: "echo CONFIRMED"):
    """A script for the debug task. `patches` is itself a script, for the requests that want one."""

    def script(request):
        keys = asked_for(request)
        if "edits" in keys:
            return patches(request)
        if "quote" in keys:
            return {"thoughts": list(causes)}
        if "command" in keys:
            return {"where": "tax", "command": probe(request)}
        return obliging(request)

    return script
