import ast
import sys
from pathlib import Path

import pytest

from mullover.verification import pytest_plugin
from tests.support.projects import PYTEST

TOTAL, SIZE = "tests/test_cart.py::test_total", "tests/test_cart.py::test_size"
BARE = f"{sys.executable} -P -m pytest"
KINDS = """\
import unittest, pytest

@pytest.fixture
def bad_setup(): raise KeyError
@pytest.fixture
def bad_teardown(): yield; raise KeyError

def test_setup(bad_setup): pass
def test_teardown(bad_teardown): pass
@pytest.mark.xfail
def test_xfail(): assert False
@pytest.mark.xfail
def test_xpass(): pass
@pytest.mark.xfail(strict=True)
def test_strict(): pass
def test_mocks(monkeypatch):
    for name in ("builtins.open", "json.dumps", "os.write"):
        monkeypatch.setattr(name, None)

class TestOld(unittest.TestCase):
    def test_subtests(self):
        for n in range(3):
            with self.subTest(n): self.assertNotEqual(n, 1)
"""
NESTED = """\
import os, subprocess, sys
pytest_plugins = ["pytester"]

def test_inner(pytester):
    pytester.makepyfile("def test_x(): assert False")
    pytester.runpytest_inprocess().assert_outcomes(failed=1)
    done = subprocess.run([sys.executable, "-m", "pytest"], env={**os.environ, "PYTHONPATH": ""})
    assert done.returncode == 1
"""


def test_the_plugin_has_only_syntax_that_old_pythons_know():
    assert ast.parse(Path(pytest_plugin.__file__).read_text(), feature_version=(3, 7))


@pytest.mark.parametrize(
    "command", ["make test", f"PYTHONPATH=. {BARE} | tail -3", f"{PYTEST} -p xdist.plugin -n 2"]
)
async def test_each_test_is_reported_however_pytest_is_launched(project, command):
    faulty = project({"Makefile": f"test:\n\t{PYTEST}\n"}, command=command)
    baseline = await faulty.start()
    assert (baseline.failing_tests, baseline.passing, baseline.warnings) == ((TOTAL,), (SIZE,), ())
    assert (await faulty.fix()).verified


async def test_a_recipe_that_replaces_the_import_path_still_gives_each_result(project):
    faulty = project({"Makefile": f"test:\n\tPYTHONPATH=. {BARE}\n"}, command="make test")
    baseline = await faulty.start()
    assert baseline.failing_tests == ("tests.test_cart::test_total",)
    assert "PYTHONPATH" in baseline.warnings[0]
    assert (await faulty.fix()).verified
    assert len(faulty.runs) == 1


async def test_every_kind_of_result_is_told_apart(project):
    baseline = await project({"tests/test_cart.py": KINDS}).start()
    failed, passed, skipped = (
        {test.rpartition("::test_")[2] for test in tests}
        for tests in (baseline.failing_tests, baseline.passing, baseline.skipped)
    )
    assert failed == {"setup", "teardown", "strict", "subtests"}
    assert (passed, skipped) == ({"xpass", "mocks"}, {"xfail"})


async def test_runs_of_pytest_inside_the_tests_are_left_alone(project):
    baseline = await project({"tests/test_nested.py": NESTED}).start()
    assert baseline.failing_tests == (TOTAL,)
    assert baseline.passing == (SIZE, "tests/test_nested.py::test_inner")


async def test_a_hanging_test_must_be_fixed_and_the_tests_after_it_must_pass_too(project):
    looping = project.faulty.replace("return sum(prices) + 1", "while True: pass")
    faulty = project({"cart.py": looping}, timeout=4)
    baseline = await faulty.start()
    assert (baseline.failing_tests, baseline.run.exit_status) == ((TOTAL,), None)
    frames = "tests/test_cart.py:5: in test_total\ncart.py:2: in total\n"
    assert baseline.failures[TOTAL].startswith(frames)
    breaking = await faulty.assess({"cart.py": faulty.fixed.replace("len(prices)", "0")})
    assert "test_size" in breaking.reason
    assert (await faulty.fix()).verified


async def test_a_candidate_that_hangs_is_ended_and_told_where(project):
    faulty = project()
    faulty.baseline = (await faulty.start()).model_copy(update={"timeout": 3})
    looping = faulty.fixed.replace("return len(prices)", "while True: pass")
    verdict = await faulty.assess({"cart.py": looping})
    assert (verdict.verified, "--check-timeout" in verdict.reason) == (False, True)
    assert "cart.py:6: in size" in verdict.feedback


async def test_a_crash_names_the_test(project):
    crashing = project.faulty.replace("sum(prices)", "__import__('os').abort()")
    assert (await project({"cart.py": crashing}).start()).failing_tests == (TOTAL,)


async def test_a_module_that_cannot_be_imported_is_fixed_when_its_tests_pass(project):
    faulty = project({"cart.py": "def total(:\n"}, command=f"{PYTEST} --doctest-modules")
    baseline = await faulty.start()
    assert baseline.failing_tests == ("cart.py", "tests/test_cart.py")
    assert "SyntaxError" in baseline.failures["tests/test_cart.py"]
    assert not faulty.checker.protected("cart.py", baseline)
    loads = await faulty.assess({"cart.py": faulty.faulty})
    assert (loads.verified, "assert 4 == 3" in loads.feedback) == (False, True)
    assert not (await faulty.assess({"cart.py": "import os\nos._exit(int())\n"})).verified
    assert (await faulty.fix()).verified


async def test_a_conftest_that_cannot_be_imported_is_a_failing_base(project):
    faulty = project({"cart.py": "import nothing\n", "tests/conftest.py": "import cart\n"})
    assert (await faulty.start()).failing_tests == ()
    assert not (await faulty.assess({"cart.py": faulty.faulty})).verified
    assert not (await faulty.assess({"cart.py": "import os\nos._exit(int())\n"})).verified
    assert (await faulty.fix()).verified


async def test_ids_that_change_on_every_run_are_neither_flaky_nor_broken(project):
    tests = "import pytest, uuid, cart\n"
    tests += "@pytest.mark.parametrize('n', [1, 2], ids=lambda n: uuid.uuid4().hex)\n"
    tests += "def test_it(n):\n    assert n == 1 or cart.total([n]) == n\n"
    faulty = project({"tests/test_cart.py": tests}, repeat=2)
    assert (await faulty.start()).warnings == ()
    assert not (await faulty.assess({"cart.py": faulty.faulty + "# no fix\n"})).verified
    assert (await faulty.fix()).verified


async def test_a_doctest_is_protected_while_the_code_around_it_is_not(project):
    source = 'def total(prices):\n    """\n    >>> total([1])\n    1\n    """\n    return 2\n'
    files = {"cart.py": source, "tests/test_cart.py": None}
    faulty = project(files, command=f"{PYTEST} --doctest-modules")
    assert (await faulty.start()).failing_tests == ("cart.py::cart.total",)
    edited = await faulty.assess({"cart.py": source.replace("    1\n", "    2\n")})
    assert edited.reason.startswith("the patch changes a test in cart.py")
    assert (await faulty.assess({"cart.py": source.replace("return 2", "return 1")})).verified


async def test_a_test_file_is_known_by_what_pytest_collects_whatever_its_name(project):
    files = {"it_cart.py": project.tests, "pytest.ini": "[pytest]\npython_files = it_*.py\n"}
    faulty = project(files)
    assert faulty.checker.protected("it_cart.py", await faulty.start())
