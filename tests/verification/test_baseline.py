import errno
import sys
import tempfile
from pathlib import Path

import pytest

from mullover.core.errors import ConfigError
from mullover.localization.trace import read_trace, tracer_plugin
from tests.support.projects import PYTEST
from tests.support.sandboxes import TIERS

TOTAL, SIZE = "tests/test_cart.py::test_total", "tests/test_cart.py::test_size"
OTHER = {"tests/test_other.py": "def test_old():\n    assert False\n"}
OLD = "tests/test_other.py::test_old"


def raising(code):
    return f"import os\ndef test_outside():\n    raise OSError({code}, os.strerror({code}))\n"


async def test_all_failing_tests_must_be_fixed_and_have_short_reports(project):
    baseline = await project(OTHER).start("totals are off")
    assert (baseline.failing_tests, baseline.passing) == ((TOTAL, OLD), (SIZE,))
    assert baseline.test_files == ("tests/test_cart.py", "tests/test_other.py")
    assert baseline.failures[TOTAL] == (
        "tests/test_cart.py:5: in test_total\n"
        "    assert total([1, 2]) == 3\n"
        "E   assert 4 == 3\n"
        "E    +  where 4 = total([1, 2])"
    )
    run = baseline.run
    assert (run.command, run.exit_status, run.passed, run.failed) == (PYTEST, 1, 1, 2)
    assert baseline.timeout == max(10, 5 * run.seconds)
    assert baseline.warnings == ()


async def test_the_symptom_selects_the_failing_tests(project):
    baseline = await project(OTHER).start("test_total fails")
    assert (baseline.failing_tests, baseline.already_failing) == ((TOTAL,), (OLD,))


async def test_the_target_flag_outranks_the_symptom(project):
    baseline = await project(OTHER, targets=["test_old"], timeout=77).start("test_total fails")
    assert (baseline.failing_tests, baseline.timeout) == ((OLD,), 77)


async def test_paths_count_from_the_top_when_the_check_runs_in_a_subfolder(project):
    files = {"app/cart.py": "def total(p):\n    return 1 / 0\n", "app/pytest.ini": ""}
    files["app/test_it.py"] = "import cart\ndef test_it():\n    cart.total([])\n"
    baseline = await project(files, inside="app", command=f"{PYTEST} --tb=no").start()
    assert "app/cart.py:2: in total" in baseline.failures["app/test_it.py::test_it"]


async def test_a_check_that_passes_is_refused_with_its_count_of_skips(project):
    skipped = "import pytest\n@pytest.mark.skip\ndef test_db(): pass\n"
    with pytest.raises(ConfigError, match=r"passes already \(2 passed, 1 skipped\).*--env"):
        await project({"cart.py": project.fixed, "tests/test_db.py": skipped}).start()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"command": "pytset -q"}, "--check command could not start: pytset: command not found"),
        ({"command": "./nothing.sh | tail"}, "could not start: ./nothing.sh: No such file"),
        ({"command": f"{sys.executable} -m pytset"}, "could not start.*No module named pytset"),
        ({"command": f"{PYTEST} tset"}, "could not start.*not found: tset"),
        ({"command": f"{PYTEST} --nonsense"}, "could not start.*--nonsense"),
        ({"command": "echo 'open"}, "could not start.*unexpected EOF"),
        ({"command": "make test"}, "could not start.*pytset"),
        ({"command": "make tset"}, "could not start.*No rule"),
        ({"command": f"{PYTEST} -k nothing"}, "found no tests. Correct --check"),
        ({"command": "false", "confirm": "pytset"}, "--confirm command could not start"),
        ({"command": "false", "setup": "echo oops; false"}, "(?s)--setup fails.*oops"),
        ({"command": "false", "junit": "out.xml"}, "no readable JUnit report at out.xml"),
        ({"command": "false", "junit": "../out.xml"}, "--junit ../out.xml is outside"),
        ({"command": "false", "targets": ["test_total"]}, "only an exit status. Add --junit"),
    ],
)
async def test_a_check_that_cannot_work_is_refused_with_the_cure(project, options, message):
    with pytest.raises(ConfigError, match=message):
        await project({"Makefile": "test:\n\tpytset\n"}, **options).start()


async def test_a_misspelt_command_in_the_faulty_script_is_a_bug(project):
    script = project({"greet.sh": "ehco hello\n"}, command="bash greet.sh")
    await script.start()
    assert (await script.assess({"greet.sh": "echo hello\n"})).verified


@pytest.mark.parametrize("tier", TIERS)
async def test_a_write_outside_the_copy_is_blamed_on_the_sandbox(project, tier):
    with tempfile.TemporaryDirectory() as outside:
        command = f"{sys.executable} -c \"open('{outside}/log', 'w')\""
        with pytest.raises(ConfigError, match=r"because of the sandbox.*TMPDIR"):
            await project(command=command, tier=tier, mounts=[Path(outside)]).start()


async def test_a_lack_of_network_is_blamed_on_the_sandbox(project):
    with pytest.raises(ConfigError, match=r"because of the sandbox.*--allow-network"):
        await project({"tests/test_cart.py": raising(errno.ENETUNREACH)}).start()


async def test_tests_that_the_sandbox_fails_are_set_aside_when_there_is_a_real_failure(project):
    baseline = await project({"tests/test_net.py": raising(errno.ENETUNREACH)}).start()
    assert baseline.failing_tests == (TOTAL,)
    assert "--allow-network" in baseline.warnings[0]


async def test_an_outage_that_a_test_simulates_is_a_bug(project):
    test = "def test_offline():\n    raise OSError('Network is unreachable')\n"
    assert (await project({"tests/test_cart.py": test}).start()).failing_tests


async def test_a_base_that_fails_only_sometimes_is_refused(project):
    flaky = project(command='test "$LUCKY"', repeat=2)
    flaky.set_on_run(2, "LUCKY")
    with pytest.raises(ConfigError, match="flaky"):
        await flaky.start()


async def test_a_flaky_test_is_refused_if_named_and_else_ignored(project):
    files = {"tests/test_luck.py": "import os\ndef test_luck():\n    assert os.getenv('LUCKY')\n"}
    flaky = project(files, repeat=2)
    flaky.set_on_run(2, "LUCKY")
    with pytest.raises(ConfigError, match="test_luck fails only sometimes"):
        await flaky.start("test_luck")
    flaky.set_on_run(1, "LUCKY")
    baseline = await flaky.start()
    assert (baseline.failing_tests, baseline.passing) == ((TOTAL,), (SIZE,))
    assert "1 flaky test" in baseline.warnings[0]


async def traced(faulty, symptom=""):
    baseline, outputs = await faulty.checker.traced_baseline(symptom, tracer_plugin)
    return baseline, read_trace(outputs, baseline)


async def test_the_traced_run_is_the_second_of_two(project):
    slow = {"tests/test_slow.py": "import time\ndef test_slow():\n    time.sleep(1)\n"}
    faulty = project(slow, repeat=2)
    baseline, trace = await traced(faulty)
    assert len(faulty.runs) == 2
    assert (baseline.failing_tests, baseline.warnings) == ((TOTAL,), ())
    assert [test.test for test in trace.failing] == [TOTAL]
    assert "cart.py" in trace.paths


async def test_a_test_that_outruns_the_tracer_s_budget_still_ends(project, monkeypatch):
    monkeypatch.setattr("mullover.localization.trace._EVENTS", 1000)
    long = "def test_long():\n    assert sum(n for n in range(9999))\n"
    faulty = project({"tests/test_long.py": long}, repeat=2)
    baseline, _ = await traced(faulty)
    assert (len(faulty.runs), len(baseline.passing)) == (2, 2)


@pytest.mark.parametrize(
    "test",
    [
        "import sys\ndef test_it():\n    assert sys.gettrace() is None\n",
        "import sys\ndef test_it():\n    assert sys.gettrace()\n",
        "seen = []\ndef test_a():\n    seen.append(1)\ndef test_it():\n    assert not seen\n",
    ],
    ids=["fails if traced", "passes if traced", "passes if first"],
)
async def test_a_result_that_tracing_changes_is_not_taken_for_flakiness(project, test):
    faulty = project({"tests/test_it.py": test}, repeat=2)
    baseline, _ = await traced(faulty)
    assert "tests/test_it.py::test_it" in (*baseline.passing, *baseline.failing_tests)
    assert baseline.warnings == ()


@pytest.mark.parametrize("lucky_again", [3, 4])
async def test_a_flaky_test_is_caught_after_a_traced_run_that_differs(project, lucky_again):
    files = {"tests/test_luck.py": "import os\ndef test_luck():\n    assert os.getenv('LUCKY')\n"}
    flaky = project(files, repeat=2)
    flaky.before_run = lambda run: "export LUCKY=1\n" * (len(flaky.runs) in (2, lucky_again)) + run
    with pytest.raises(ConfigError, match="test_luck fails only sometimes"):
        await traced(flaky, "test_luck")


async def test_a_suite_that_is_merely_slow_is_not_taken_for_a_hang(project):
    slow = "import time\ndef test_a():\n    time.longer = 60\n"
    slow += "def test_b():\n    time.sleep(getattr(time, 'longer', 0))\n"
    with pytest.raises(ConfigError, match=r"test_b, which passes when run alone.*--check-timeout"):
        await project({"tests/test_cart.py": slow}, timeout=4).start()


async def test_a_refactoring_needs_a_check_that_passes(project):
    with pytest.raises(ConfigError, match="fails already"):
        await project().start(expect_failure=False)


async def test_a_refactoring_needs_a_test_that_runs(project):
    skipped = "import pytest\n@pytest.mark.skip\ndef test_db(): pass\n"
    with pytest.raises(ConfigError, match=r"runs no test \(1 skipped\)"):
        await project({"tests/test_cart.py": skipped}).start(expect_failure=False)


@pytest.mark.parametrize(
    "command", [PYTEST, f"date +%S.%N; {sys.executable} -c 'import cart; assert not cart'"]
)
async def test_code_that_the_check_never_runs_is_noticed(project, command):
    faulty = project({"copy/cart.py": project.faulty}, command=command)
    baseline = await faulty.start()
    await faulty.checker.require_live(baseline, ["cart.py", "copy/cart.py"])
    with pytest.raises(ConfigError, match=r"does not run this code.*copy/cart.py.*runs /.*--setup"):
        await faulty.checker.require_live(baseline, ["copy/cart.py"])


async def test_a_silent_check_is_not_reported_as_running_other_code(project):
    faulty = project(command="grep -q right cart.py")
    await faulty.checker.require_live(await faulty.start(), ["cart.py"])
    assert len(faulty.runs) == 1


async def test_the_log_is_capped_and_an_exit_status_check_is_labelled(project):
    baseline = await project(command="seq 50000; false").start()
    assert len(baseline.run.log) <= 20_000
    assert baseline.run.log.endswith("50000\n")
    assert baseline.run.passed is None
    assert "Only the check's exit status counts" in baseline.warnings[0]
