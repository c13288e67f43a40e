import ast
import sys
from pathlib import Path

import pytest

from mullover.verification.launch import Launcher
from mullover.verification.runners import python
from tests.support.runner_projects import CART, UNITTEST
from tests.support.sandboxes import TIERS

COMMAND = "python -m unittest"
TEST = "tests/test_cart.py::CartTest::test_"
FIXED = CART.replace(" + 1", "")
KINDS = """\
import subprocess, sys, unittest
from unittest import mock

class Kinds(unittest.TestCase):
    def test_error(self): raise KeyError
    @unittest.expectedFailure
    def test_xfail(self): self.fail()
    @unittest.expectedFailure
    def test_xpass(self): pass
    def test_subtests(self):
        for n in range(3):
            with self.subTest(n=n): self.assertNotEqual(n, 1)
    def test_skips_a_subtest(self):
        for n in range(2):
            with self.subTest(n=n): n or self.skipTest("")
    def test_mocks(self):
        self.enterContext(mock.patch("builtins.open"))
    def test_nested(self):
        unittest.TestSuite([unittest.FunctionTestCase(self.fail)])(unittest.TestResult())
        subprocess.run([sys.executable, "-m", "unittest", "-k", "test_error"])

class BadClass(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise KeyError
    def test_bad_class(self): pass

class SkippedClass(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise unittest.SkipTest
    def test_skipped_class(self): pass
"""


@pytest.mark.parametrize(
    "file", sorted(Path(python.__file__).parent.glob("*.py")), ids=lambda f: f.name
)
def test_the_hooks_have_only_syntax_that_old_pythons_know(file):
    assert ast.parse(file.read_text(), feature_version=(3, 7))


async def test_a_patch_that_has_the_test_skipped_is_no_fix(project):
    faulty = project(UNITTEST, command=f"{COMMAND} -v")
    baseline = await faulty.start()
    assert (baseline.failing_tests, baseline.warnings) == ((f"{TEST}total",), ())
    assert baseline.suite_files == baseline.test_files == ("tests/test_cart.py",)
    verdict = await faulty.assess({"cart.py": CART.replace("True", "False")})
    assert "OK (skipped=2)" in verdict.runs[0].log
    assert verdict.reason == "1 of 1 failing test not seen to pass"
    assert (await faulty.assess({"cart.py": FIXED})).verified


async def test_every_kind_of_result_is_told_apart(project):
    faulty = project({**UNITTEST, "tests/test_cart.py": KINDS}, command=f"{COMMAND} --failfast")
    baseline = await faulty.start()
    failed, passed, skipped = (
        {test.rpartition("::test_")[2] for test in tests}
        for tests in (baseline.failing_tests, baseline.passing, baseline.skipped)
    )
    assert failed == {"error", "xpass", "subtests", "bad_class"}
    assert passed == {"skips_a_subtest", "mocks", "nested"}
    assert skipped == {"xfail", "skipped_class"}


async def test_modules_that_cannot_be_imported_are_fixed_when_their_tests_pass(project):
    files = {**UNITTEST, "cart.py": "import nothing\n", "shop/__init__.py": "import cart\n"}
    faulty = project(files, command=COMMAND)
    baseline = await faulty.start()
    assert baseline.failing_tests == ("shop/__init__.py", "tests/test_cart.py")
    assert "loader.py" not in baseline.failures["tests/test_cart.py"]
    assert "4 != 3" in (await faulty.assess({"cart.py": CART})).feedback
    assert (await faulty.assess({"cart.py": FIXED})).verified


async def test_an_early_exit_names_the_test(project):
    leaving = CART.replace("sum(prices)", "__import__('os')._exit(0)")
    baseline = await project({**UNITTEST, "cart.py": leaving}, command=COMMAND).start()
    assert (baseline.run.exit_status, baseline.failing_tests) == (0, (f"{TEST}total",))


async def test_a_recipe_may_replace_the_import_path(project):
    files = {**UNITTEST, "Makefile": f"test:\n\tPYTHONPATH=. {COMMAND} discover -s tests\n"}
    faulty = project(files, command="make test")
    baseline = await faulty.start()
    assert (baseline.failing_tests, baseline.warnings) == ((f"{TEST}total",), ())
    assert (await faulty.assess({"cart.py": FIXED})).verified
    assert len(faulty.runs) == 1


async def test_out_of_the_hooks_reach_the_exit_status_decides(project):
    faulty = project(UNITTEST, command=f"env -i {sys.executable} -m unittest")
    assert "Only the check's exit status counts" in (await faulty.start()).warnings[0]
    assert (await faulty.assess({"cart.py": FIXED})).verified


async def test_a_module_that_holds_both_code_and_tests_can_be_fixed(project):
    both = CART + UNITTEST["tests/test_cart.py"]
    faulty = project({"cart.py": both}, command=f"{COMMAND} cart")
    assert (await faulty.start()).failing_tests == ("cart.py::CartTest::test_total",)
    assert (await faulty.assess({"cart.py": both.replace(" + 1", "")})).verified


async def test_only_the_tests_that_are_asked_for_run(project):
    faulty = project(UNITTEST)
    outcome = await Launcher(faulty.runner, COMMAND).run(faulty.base, 60, only=[f"{TEST}type"])
    assert (outcome.succeeded, list(outcome.results.tests)) == (True, [f"{TEST}type"])


@pytest.mark.parametrize("tier", sorted({*TIERS[:1], *TIERS[-1:]}))
async def test_the_projects_own_sitecustomize_still_runs_once(project, tier):
    files = {**UNITTEST, "lib/sitecustomize.py": "print('customized')\n"}
    baseline = await project(
        files, command=f"PYTHONPATH=lib:$PYTHONPATH {COMMAND}", tier=tier
    ).start()
    assert (baseline.run.log.count("customized"), baseline.run.failed) == (1, 1)


async def test_a_sitecustomize_that_is_a_package_runs_too(project):
    files = {
        "lib/sitecustomize/__init__.py": "from .part import MODE\n",
        "lib/sitecustomize/part.py": "MODE = 'customized'\n",
    }
    command = "PYTHONPATH=lib python -c 'import sitecustomize as s; print(s.MODE)'"
    baseline = await project(files, command=command).start(expect_failure=False)
    assert baseline.run.log == "customized\n"


async def test_a_runner_with_no_tests_leaves_the_rest_of_the_command_to_decide(project):
    empty = "import unittest; unittest.TextTestRunner().run(unittest.TestSuite())"
    command = f"python -c '{empty}' && python -c 'import cart; assert cart.total([]) == 0'"
    faulty = project(UNITTEST, command=command)
    await faulty.start()
    assert (await faulty.assess({"cart.py": FIXED})).verified
