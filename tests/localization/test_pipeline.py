import shutil
import sys
from pathlib import Path

import pytest

from mullover.core.check import Baseline, CheckRun, CheckSpec
from mullover.localization import codebase, localize, spectrum
from mullover.verification import Checker, is_test
from tests.support.projects import PYTEST, repository, write
from tests.support.sandboxes import make_runner

PYTHON = [Path(sys.prefix), Path(sys.base_prefix)]

# Only running the tests can tell which rule is at fault: they are chosen by a string.
RULES = """\
def first(n):
    return n + 1

def second(n):
    total = 0
    if n > 5:
        total -= n
    return total

def third(n):
    return n * 3

def apply(rule, n):
    return globals()[rule](n)
"""
RULE_TESTS = """\
from rules import apply
B = "sec" + "ond"

def test_a():
    assert apply("first", 1) == 2

def test_b():
    assert apply(B, 1) == 0

def test_c():
    value = apply(B, 7)
    assert value == 7
"""


async def found_in(folder, command=None, symptom="", *, protected=is_test, **options):
    runner = make_runner(folder, mounts=PYTHON)
    spec = command and CheckSpec(command=command, repeat=1, **options)
    tree = runner.snapshot.tree
    baseline = spec and await Checker(runner, spec, tree).baseline(symptom)
    return await localize(runner, tree, symptom, spec=spec, baseline=baseline, protected=protected)


async def found_from(folder, command, log="", **known):
    """With a baseline that is given, and not measured."""
    runner = make_runner(folder, mounts=PYTHON)
    run = CheckRun(command=command, exit_status=1, seconds=1, sandbox="none", log=log)
    spec, baseline = CheckSpec(command=command), Baseline(run=run, timeout=30, **known)
    tree = runner.snapshot.tree
    return await localize(runner, tree, "", spec=spec, baseline=baseline, protected=is_test)


def names(excerpts):
    return [excerpt.name for excerpt in excerpts]


async def test_tracing_finds_the_function_and_line_that_only_the_failing_test_runs(tmp_path):
    write(tmp_path, {"rules.py": RULES, "test_rules.py": RULE_TESTS})
    found = await found_in(tmp_path, f"{PYTEST} -x")
    assert found.suspects[0].name == "second"
    assert set(found.suspects[0].hot_lines[:2]) == {6, 7}
    assert [(test.name, test.hot_lines) for test in found.tests] == [("test_c", (12,))]
    assert "assert -7 == 7" in found.failure
    assert "def test_c" not in found.failure


async def test_tracing_follows_the_setup_and_works_in_a_subfolder(tmp_path):
    repository(tmp_path, {"app/rules.py": RULES, "app/test_rules.py": "import made\n" + RULE_TESTS})
    found = await found_in(tmp_path / "app", PYTEST, setup="touch made.py")
    assert (found.suspects[0].path, found.suspects[0].name) == ("app/rules.py", "second")
    assert names(found.tests) == ["test_c"]


@pytest.mark.parametrize("body", ["total -= n", "__import__('time').sleep(999)"])
async def test_a_failing_test_that_loops_or_waits_is_traced_and_ended(tmp_path, monkeypatch, body):
    monkeypatch.setattr(spectrum, "_SECONDS", 3)
    monkeypatch.setattr(spectrum, "_EVENTS", 200_000)
    looping = RULES.replace("if n > 5", "while n > 5").replace("total -= n", body)
    write(tmp_path, {"rules.py": looping, "test_rules.py": RULE_TESTS})
    found = await found_from(
        tmp_path,
        PYTEST,
        failing_tests=("test_rules.py::test_c",),
        passing=("test_rules.py::test_b",),
    )
    assert found.suspects[0].name == "second"
    assert set(found.suspects[0].hot_lines[:2]) == {6, 7}


async def test_a_test_cannot_switch_the_tracing_off(tmp_path):
    tests = RULE_TESTS.replace("    value =", "    import sys; sys.settrace(None)\n    value =")
    write(tmp_path, {"rules.py": RULES, "test_rules.py": tests})
    found = await found_from(
        tmp_path,
        PYTEST,
        failing_tests=("test_rules.py::test_c",),
        passing=("test_rules.py::test_b",),
    )
    assert found.suspects[0].name == "second"


async def test_a_trace_that_fails_leaves_the_static_order(tmp_path):
    write(tmp_path, {"rules.py": RULES, "test_rules.py": RULE_TESTS})
    found = await found_from(
        tmp_path,
        "echo '{\"cut' > $MULLOVER_IO/1.steps; exit 3",
        failing_tests=("test_rules.py::test_c",),
        failures={"test_rules.py::test_c": "E   assert -7 == 7"},
    )
    assert found.suspects[0].name == "apply"


async def test_a_plain_script_is_the_test_and_the_innermost_frame_comes_first(tmp_path):
    code = "def outer(x):\n    return inner(x)\n\ndef inner(x):\n    y = x\n    return 1 / y\n"
    script = "from my_code import outer\nassert outer(0) == 0\n"
    write(tmp_path, {"my_code.py": code, "test_it.py": script})
    found = await found_in(tmp_path, f"{sys.executable} test_it.py")
    assert names(found.suspects) == ["inner", "outer"]
    assert found.suspects[0].hot_lines == (6, 5)
    assert [test.text for test in found.tests] == [script]
    assert "ZeroDivisionError" in found.failure


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
async def test_names_are_followed_over_several_hops_in_javascript(tmp_path):
    def module(name, body, head=""):
        return f"{head}export function {name}(x) {{\n  return {body};\n}}\n"

    files = {
        "a.mjs": module("unused", "x + 2") + module("unread", "x + 3"),
        "b.mjs": module("bill", "tax(x)", 'import { tax } from "./c.mjs";\n'),
        "c.mjs": module("tax", "rate(x)") + module("rate", "x - 1"),
        "b.test.mjs": 'import assert from "assert";\nimport { bill } from "./b.mjs";\n'
        "assert.equal(bill(1), 2);\n",
    }
    found = await found_in(write(tmp_path, files), "node b.test.mjs")
    assert set(names(found.suspects[:3])) == {"bill", "tax", "rate"}
    assert "node:internal" not in found.failure


@pytest.mark.parametrize(
    "frame",
    [
        "    at go (file:///srv/app/lib/util.ts:5:9)",
        "\tat com.shop.Util.go(util.ts:5)",
        "lib/util.ts(5,9): error",
        '  File "C:\\app\\lib\\util.ts", line 5, in go',
        "\t/home/me/app/lib/util.ts:5 +0x1d",
    ],
)
async def test_a_pasted_traceback_leads_to_its_line(tmp_path, frame):
    write(tmp_path, {"lib/util.ts": "function a() {\n  x();\n}\nfunction b() {\n  y();\n}\n"})
    found = await found_in(tmp_path, symptom=f"It crashes:\n{frame}")
    assert names(found.suspects) == ["b", "a"]


async def test_without_a_check_the_symptom_s_words_rank(tmp_path):
    files = {f"m{n}.py": f"def job_{n}(x):\n    return x + {n}\n" for n in range(30)}
    files["z/money.py"] = "def roundTotal(x):\n    return int(x)\n"
    found = await found_in(write(tmp_path, files), symptom="totals are rounded down")
    assert found.suspects[0].name == "roundTotal"
    assert (found.failure, found.tests) == ("", ())


async def test_what_may_not_be_changed_or_seen_is_no_suspect(tmp_path):
    code = "def total():\n    return 1\n"
    barred = {".aws/a.py": code, "b.py": f"{code}\0", "c.min.js": code, "fixed.py": code}
    barred |= {"test_d.py": code, "e.js": "function total(){}" * 999}
    repository(tmp_path, {**barred, "open.py": code})
    (tmp_path / "link.py").symlink_to("open.py")
    symptom = "total() " + " ".join(f"{path}:1" for path in [*barred, "link.py"])
    found = await found_in(tmp_path, symptom=symptom, protected="fixed.py".__eq__)
    assert [suspect.path for suspect in found.suspects] == ["open.py"]


async def test_in_a_large_repository_the_subfolder_is_preferred_and_far_names_are_found(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(codebase, "_NEARBY_FILES", 2)
    files = {f"{name}/cart.py": "def total():\n    return far_away()\n" for name in "abcde"}
    repository(tmp_path, {**files, "z/lib/deep.py": "def far_away():\n    return 1\n"})
    found = await found_in(tmp_path / "d", symptom="total() is wrong")
    assert found.suspects[0].path == "d/cart.py"
    assert "far_away" in names(found.suspects)


async def test_many_cases_of_one_failure_are_reported_once(tmp_path):
    failures = {f"t::many[{n}]": f"E   bad {n}\nt.py:3: AssertionError" for n in range(50)}
    failures["t::other"] = "E   worse\nt.py:9: KeyError"
    write(tmp_path, {"a.py": "x = 1\n"})
    found = await found_from(tmp_path, "false", failing_tests=tuple(failures), failures=failures)
    assert (found.failure.count("bad"), found.failure.count("worse")) == (1, 1)


async def test_an_error_in_the_middle_of_a_long_log_is_kept(tmp_path):
    chatter = "".join(f"compiling unit {n}\n" for n in range(2_000))
    write(tmp_path, {"a.py": "x = 1\n"})
    found = await found_from(tmp_path, "false", log=f"{chatter}error: no such rate\n{chatter}")
    assert "error: no such rate" in found.failure
    assert len(found.failure) < 500
