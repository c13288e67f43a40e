"""Each runner for real, started as users start it."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support import runner_projects as samples
from tests.support.runner_projects import CARGO_HOME, NODE_MODULES, PYTHON

TOX = """\
[tox]
env_list = one, two
no_package = true
[testenv]
set_env = PYTHONPATH = {toxinidir}
allowlist_externals = *
commands =
    one: python -m unittest
    two: PYTHON -m pytest -q --disable-plugin-autoload
""".replace("PYTHON -m", f"{sys.executable} -m")
PY = "tests/test_cart.py::CartTest::test_"
JS = "cart.test.js::cart > "
JS_RESULTS = (
    [f"{JS}adds the prices"],
    [f"{JS}gives a number", f"{JS}gives a number #2"],
    [f"{JS}comes later"],
)
GO = "cart/cart_test.go::Test"


@pytest.fixture
def sample(project, tmp_path, monkeypatch):
    def make(needs, files, command):
        folders = [*os.get_exec_path(), str(CARGO_HOME / "bin")]
        if needs in (PYTHON / "django-admin", PYTHON / "tox"):
            folders.insert(0, str(PYTHON))
        monkeypatch.setenv("PATH", os.pathsep.join(folders))
        if not shutil.which(needs):
            pytest.skip(f"needs {Path(needs).name}")
        if Path(needs).is_relative_to(NODE_MODULES):
            (tmp_path / "project").mkdir()
            (tmp_path / "project/node_modules").symlink_to(NODE_MODULES)
        return project({"cart.py": None, "tests/test_cart.py": None, **files}, command=command)

    return make


@pytest.mark.parametrize(
    ("needs", "files", "command", "results", "report", "suite"),
    [
        pytest.param(
            PYTHON / "django-admin",
            samples.DJANGO,
            "python manage.py test --failfast",
            (
                [f"{PY}total"],
                [f"{PY}type", "tests/test_db.py::DatabaseTest::test_query"],
                [f"{PY}later"],
            ),
            "4 != 3",
            ["tests/test_cart.py", "tests/test_db.py"],
            id="django",
        ),
        pytest.param(
            PYTHON / "tox",
            {**samples.UNITTEST, "tox.ini": TOX},
            "VIRTUALENV_NO_SEED=1 tox",
            [[f"{PY}{name}[one]", f"{PY}{name}[two]"] for name in ("total", "type", "later")],
            "4 != 3",
            ["tests/test_cart.py"],
            id="tox",
        ),
        pytest.param(
            "npm", samples.NODE, "npm test", JS_RESULTS, "4 == 3", ["cart.test.js"], id="node"
        ),
        pytest.param(
            NODE_MODULES / ".bin/jest",
            samples.JEST,
            "npm test",
            JS_RESULTS,
            "Received:\n  4",
            ["cart.test.js"],
            id="jest",
        ),
        pytest.param(
            NODE_MODULES / ".bin/vitest",
            samples.VITEST,
            "npx vitest run --bail 1",
            JS_RESULTS,
            "expected 4 to equal 3",
            ["cart.test.js"],
            id="vitest",
        ),
        pytest.param(
            "go",
            {**samples.GO, "Makefile": "test:\n\tgo test -vet=off -failfast ./...\n"},
            "make test",
            ([f"{GO}Total/two_prices"], [f"{GO}Positive", f"{GO}Total/none"], [f"{GO}Later"]),
            'got <4>, want "3"',
            ["cart/cart_test.go"],
            id="go",
        ),
        pytest.param(
            "cargo",
            samples.CARGO,
            "cargo test -q",
            (
                ["src/cart.rs::cart::tests::adds"],
                ["src/cart.rs::cart::total (example 1)", "tests/outside.rs::overflows"],
                ["src/cart.rs::cart::tests::later"],
            ),
            "left: 4",
            ["tests/outside.rs"],
            id="cargo",
        ),
    ],
)
async def test_each_result_is_known_and_a_fix_is_verified(
    sample, needs, files, command, results, report, suite
):
    faulty = sample(needs, files, command)
    baseline = await faulty.start()
    assert [*map(list, (baseline.failing_tests, baseline.passing, baseline.skipped))] == [*results]
    assert all(report in text for text in baseline.failures.values())
    assert report.split("\n")[0] in baseline.run.log
    assert baseline.test_files == (results[0][0].partition("::")[0],)
    assert (list(baseline.suite_files), baseline.warnings) == (suite, ())

    # With a line more, which must change no id.
    fix = {path: "\n" + text.replace(" + 1", "") for path, text in files.items() if " + 1" in text}
    assert (await faulty.assess(fix)).verified


async def test_cargo_ending_with_0_passed_is_no_pass(sample):
    faulty = sample("cargo", {**samples.CARGO, "tests/outside.rs": None}, "cargo test --lib")
    await faulty.start()
    verdict = await faulty.assess({"src/lib.rs": "#[cfg(any())]\npub mod cart;\n"})
    assert (verdict.runs[0].exit_status, "0 passed" in verdict.runs[0].log) == (0, True)
    assert verdict.reason == "1 of 1 failing test not seen to pass"


async def test_go_runs_its_tests_again_though_its_cache_has_a_result(sample):
    command = "for n in 1 2; do go test -vet=off -run Positive ./cart; done"
    baseline = await sample("go", samples.GO, command).start(expect_failure=False)
    assert (baseline.run.log.count("ok "), "(cached)" in baseline.run.log) == (2, False)


async def test_node_follows_a_file_from_a_syntax_error_past_an_early_exit_to_a_pass(sample):
    tests = samples.NODE["cart.test.js"] + (
        'it("waits", () => new Promise((done) => setTimeout(done, 50)).then(() => total([0])));'
    )
    files = {**samples.NODE, "cart.js": "not code", "cart.test.js": tests}
    faulty = sample("node", files, "node --test --test-reporter spec")
    assert "SyntaxError" in (await faulty.start()).failures["cart.test.js"]
    fixed = samples.NODE["cart.js"].replace(" + 1", "")
    leaving = fixed.replace("=> prices", "=> prices[0] === 0 ? process.exit(1 - 1) : prices")
    verdict = await faulty.assess({"cart.js": leaving})
    assert (verdict.verified, verdict.runs[0].exit_status) == (False, 0)
    assert (await faulty.assess({"cart.js": fixed})).verified


async def test_go_prints_pass_where_it_would_without_the_shim(sample):
    test = "go test -vet off -run Positive"
    command = f"cd cart && {test} && echo named && {test} ."
    baseline = await sample("go", samples.GO, command).start(expect_failure=False)
    assert [part.count("PASS") for part in baseline.run.log.split("named")] == [1, 0]


async def test_a_shim_passes_on_variables_of_any_name(sample):
    command = """env app.mode=a A-B=b node -p 'process.env["app.mode"] + process.env["A-B"]'"""
    baseline = await sample("node", samples.NODE, command).start(expect_failure=False)
    assert baseline.run.log == "ab\n"


@pytest.mark.parametrize("start", ["node", "PYTEST_CURRENT_TEST=1 node"])
async def test_node_runs_under_its_permission_model(sample, start):
    flag = "$(node --help | grep -oE -m1 -e '--(experimental-)?permission')"
    command = f"""{start} {flag} --no-warnings -p 'process.permission.has("fs.read")'"""
    baseline = await sample("node", samples.NODE, command).start(expect_failure=False)
    assert baseline.run.log == "false\n"
