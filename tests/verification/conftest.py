"""A small faulty project, with a checker on it."""

import os
import sys
from pathlib import Path

import pytest

from mullover.core.check import Baseline, CheckSpec
from mullover.verification import Checker
from tests.support.projects import PYTEST, write
from tests.support.sandboxes import make_runner

CART = """\
def total(prices):
    return sum(prices) + 1


def size(prices):
    return len(prices)
"""
TESTS = """\
from cart import size, total


def test_total():
    assert total([1, 2]) == 3


def test_size():
    assert size([1, 2]) == 2
"""


class Project:
    faulty = CART
    fixed = CART.replace(" + 1", "")
    tests = TESTS

    def __init__(self, root, files, *, inside="", tier=None, mounts=(), **spec):
        files = {"cart.py": CART, "tests/test_cart.py": TESTS, **files}
        self.root = write(root, {name: text for name, text in files.items() if text is not None})
        self.runner = make_runner(
            root, tier, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}, mounts=mounts
        )
        self.runner.snapshot = self.runner.snapshot.model_copy(update={"subfolder": inside})
        self.base = self.runner.snapshot.tree
        self.spec = CheckSpec(**{"command": PYTEST, "repeat": 1, **spec})
        self.checker = Checker(self.runner, self.spec, self.base)
        self.runs = []
        self.before_run = lambda command: command
        run = self.runner.run

        async def watched(tree, command, **options):
            self.runs.append({"tree": tree, **options})
            return await run(tree, self.before_run(command), **options)

        self.runner.run = watched

    def set_on_run(self, number, variable):
        """Stands in for chance: the variable is set on that run only, counted from now."""
        run = len(self.runs) + number
        self.before_run = lambda command: (
            f"export {variable}=1\n{command}" if len(self.runs) == run else command
        )

    async def start(self, symptom="", **options):
        # As after a resume: through JSON, and into a new checker.
        found = await self.checker.baseline(symptom, **options)
        self.baseline = Baseline.model_validate_json(found.model_dump_json())
        self.checker = Checker(self.runner, self.spec, self.base)
        self.runs.clear()
        return self.baseline

    def tree(self, changes):
        encoded = {path: text and text.encode() for path, text in changes.items()}
        return self.runner.store.write(self.base, encoded)

    async def assess(self, changes):
        return await self.checker.assess(self.baseline, self.tree(changes))

    async def fix(self):
        return await self.assess({"cart.py": self.fixed})


@pytest.fixture
def project(tmp_path, monkeypatch, sealed):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    def make(files=None, **options):
        return Project(tmp_path / "project", files or {}, **options)

    make.faulty, make.fixed, make.tests = CART, Project.fixed, TESTS
    return make
