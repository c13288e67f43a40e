import shutil
import sys
from pathlib import Path

import pytest

from mullover.core.check import Baseline, CheckRun, CheckSpec
from mullover.localization import codebase, localize, trace
from mullover.localization.trace import read_trace, tracer_plugin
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


async def found_in(folder, command=None, symptom="", *, protected=is_test, env=(), **options):
    runner = make_runner(folder, mounts=PYTHON, env=dict(env))
    tree, known = runner.snapshot.tree, {"spec": None, "baseline": None}
    if command:
        spec = CheckSpec(command=command, **options)
        checker = Checker(runner, spec, tree)
        baseline, outputs = await checker.traced_baseline(symptom, tracer_plugin)
        known = {"spec": spec, "baseline": baseline, "trace": read_trace(outputs, baseline)}
    return await localize(runner, tree, symptom, protected=protected, **known)


async def found_from(folder, command, log="", **known):
    """With a baseline that is given, and not measured."""
    runner = make_runner(folder, mounts=PYTHON)
    run = CheckRun(command=command, exit_status=1, seconds=1, sandbox="none", log=log)
    spec, baseline = CheckSpec(command=command), Baseline(run=run, timeout=30, **known)
    tree = runner.snapshot.tree
    return await localize(runner, tree, "", spec=spec, baseline=baseline, protected=is_test)


def names(excerpts):
    return [excerpt.name for excerpt in excerpts]


@pytest.mark.parametrize("repeat", [1, 2])
async def test_tracing_finds_the_function_and_line_that_only_the_failing_test_runs(
    tmp_path, repeat
):
    write(tmp_path, {"rules.py": RULES, "test_rules.py": RULE_TESTS})
    found = await found_in(tmp_path, f"{PYTEST} -x", repeat=repeat)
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
    monkeypatch.setattr(trace, "_SECONDS", 3)
    monkeypatch.setattr(trace, "_EVENTS", 200_000)
    looping = RULES.replace("if n > 5", "while n > 5").replace("total -= n", body)
    write(tmp_path, {"rules.py": looping, "test_rules.py": RULE_TESTS})
    found = await found_in(tmp_path, PYTEST, timeout=8)
    assert found.suspects[0].name == "second"
    assert set(found.suspects[0].hot_lines[:2]) == {6, 7}
    assert found.observed[0].text.startswith("second(n=7)")


async def test_a_test_cannot_switch_the_tracing_off(tmp_path):
    tests = RULE_TESTS.replace("    value =", "    import sys; sys.settrace(None)\n    value =")
    write(tmp_path, {"rules.py": RULES, "test_rules.py": tests})
    assert (await found_in(tmp_path, PYTEST)).suspects[0].name == "second"


async def test_a_trace_that_is_cut_off_leaves_the_static_order(tmp_path):
    write(tmp_path, {"rules.py": RULES, "test_rules.py": RULE_TESTS})
    cut = """for file in $MULLOVER_IO/*.trace; do echo '{"cut' > $file; done"""
    found = await found_in(tmp_path, f"{PYTEST}; {cut}; exit 1")
    assert (found.suspects[0].name, found.observed) == ("apply", ())


async def test_what_only_the_first_test_of_a_run_sets_up_is_not_its_own(tmp_path):
    lazy = "def unused(n):\n    return n\n\nTABLE = [unused(n) for n in range(3)]\n"
    rules = RULES.replace("    return globals", "    import lazy; load()\n    return globals")
    rules += (
        "\n@__import__('functools').cache\ndef load():\n    return 1 + 2 if B else 3 * 4\nB = 1\n"
    )
    write(tmp_path, {"rules.py": rules, "lazy.py": lazy, "test_rules.py": RULE_TESTS})
    found = await found_in(tmp_path, PYTEST)
    assert found.suspects[0].name == "second"
    assert "unused" not in names(found.suspects[:3])


async def test_a_cache_that_an_earlier_test_fills_hides_no_fault(tmp_path):
    rules = RULES.replace("def second", "@__import__('functools').cache\ndef second")
    tests = RULE_TESTS.replace("apply(B, 1) == 0", "apply(B, 7)")
    found = await found_in(write(tmp_path, {"rules.py": rules, "test_rules.py": tests}), PYTEST)
    assert "second(n=7) returned -7" in [seen.text for seen in found.observed]


@pytest.mark.parametrize(
    ("sibling", "name", "top"),
    [
        ("def do_{x}(n):\n    return n - 1\n", "do_{x}", 5),
        ("class {x}:\n  def go(n):\n    return '{x}'\ndo_{x} = {x}.go\n", "{x}.go", 5),
        ("def do_{x}(n):\n    return '{x}'\n", "do_{x}", 11),
    ],
    ids=["one line", "one name", "nothing alike"],
)
async def test_siblings_that_each_fail_another_test_rank_high(tmp_path, sibling, name, top):
    code = "".join(sibling.format(x=x) for x in "abcde")
    code += "".join(f"def shared_{x}(n):\n    return n\n" for x in "abcde")
    code += "".join(f"def spare_{n}(n):\n    return n + 1 if n else 2\n" for n in range(9))
    code += "def call(rule, n):\n    for x in 'abcde':\n        n = globals()['shared_' + x](n)\n"
    code += "    return globals()[rule](n)\n"
    cases = [f"do_{x}" for x in "abcde"] + ["shared_a"] * 30
    tests = "from rules import call\n" + "".join(
        f"def test_{at}():\n    assert call({rule!r}, 1) == 1\n" for at, rule in enumerate(cases)
    )
    found = await found_in(write(tmp_path, {"rules.py": code, "test_rules.py": tests}), PYTEST)
    assert {name.format(x=x) for x in "abcde"} <= set(names(found.suspects[:top]))


async def test_a_copy_of_the_fault_that_the_test_never_reached_is_a_suspect(tmp_path):
    faulty = "total -= max(n, 0) * min(n, 1) + 0"
    copy = f"def elsewhere(n, total):\n    {faulty}\n    return total\n"
    files = {"rules.py": RULES.replace("total -= n", faulty), "far.py": copy}
    found = await found_in(write(tmp_path, {**files, "test_rules.py": RULE_TESTS}), PYTEST)
    assert names(found.suspects[:3])[0] == "second"
    assert "elsewhere" in names(found.suspects[:3])


async def test_each_way_that_a_call_ends_is_observed(tmp_path):
    code = """\
import asyncio

class Cart:
    def __init__(self):
        self.rate, self.unread = 5, "x"
    def __repr__(self):
        raise SystemExit
    def price(self, cents):
        return cents // self.rate

def each(n):
    yield from range(n)

async def later(n):
    await asyncio.sleep(0)
    return n + 1

def refuse(thing):
    try:
        raise KeyError(thing)
    finally:
        thing = None
"""
    test = """\
from shop import *
def test_all():
    Cart().price(100), list(each(9)), asyncio.run(later(1))
    refuse(repr(object()))
"""
    found = await found_in(write(tmp_path, {"shop.py": code, "test_shop.py": test}), PYTEST)
    assert {seen.text for seen in found.observed} == {
        "price(self=Cart(rate=5), cents=100) returned 20",
        "each(n=9) yielded 0, 1, 2, ...",
        "later(n=1) returned 2",
        "refuse(thing='<object object at 0x...>') raised KeyError",
    }


async def test_a_long_secret_is_masked_before_it_is_cut_short(tmp_path):
    secret = "hunter2-" * 40
    test = (
        "import os, rules\ndef test_it():\n    assert not rules.third(os.environ['TOKEN'][:999])\n"
    )
    write(tmp_path, {"rules.py": RULES.replace("n * 3", "len(n)"), "test_rules.py": test})
    found = await found_in(tmp_path, PYTEST, env={"TOKEN": secret})
    assert [seen.text for seen in found.observed] == ["third(n='$TOKEN') returned 320"]


async def test_the_first_of_two_chained_exceptions_counts_too(tmp_path):
    code = "def a():\n    b()\n\ndef b():\n    c()\n\ndef c():\n    fail()\n"
    frames = [f'  File "m.py", line {line}\n' for line in (5, 8, 2)]
    link = "\nThe above exception was the direct cause of the following exception:\n"
    symptom = "".join([*frames[:2], link, frames[2]])
    found = await found_in(write(tmp_path, {"m.py": code}), symptom=symptom)
    assert found.suspects[-1].name == "b"


async def test_a_named_class_leads_to_its_methods_and_to_a_test_to_imitate(tmp_path):
    code = """\
class Receipt:
    width = 40

    def _pad(self, text):
        if len(text) > self.width or not text:
            return text[:1]
        return text + " " * (self.width - len(text))

def unrelated(text):
    return text if text else None
"""
    tests = """\
import json
import pytest
from shop import (
    Receipt,
    unrelated,
)

@pytest.fixture
def receipt():
    return Receipt()

def test_unrelated():
    assert unrelated(json.dumps(1))

class TestReceipt:
    def test_width(self, receipt):
        assert receipt.width == 40
"""
    write(tmp_path, {"shop.py": code, "tests/test_shop.py": tests})
    found = await found_in(tmp_path, symptom="`Receipt()` loses long lines")
    assert set(names(found.suspects[:2])) == {"Receipt", "Receipt._pad"}
    assert "".join(part.text for part in found.pattern) == (
        "import pytest\nfrom shop import (\n    Receipt,\n)\n"
        "@pytest.fixture\ndef receipt():\n    return Receipt()\n"
        "class TestReceipt:\n"
        "    def test_width(self, receipt):\n        assert receipt.width == 40\n"
    )


async def test_a_pattern_in_javascript_keeps_the_imports_that_it_uses(tmp_path):
    needed = 'import assert from "node:assert";\nimport test from "node:test";\n'
    needed += 'import { tax } from "./tax.mjs";\n'
    test = 'test("a fifth", () => {\n  assert.equal(tax(100), 20);\n});\n'
    files = {"tax.mjs": "export function tax(x) {\n  return x / 5;\n}\n"}
    files["tax.test.mjs"] = f'import fs from "node:fs";\n{needed}\n{test}'
    found = await found_in(write(tmp_path, files), symptom="tax() is not rounded")
    assert "".join(part.text for part in found.pattern) == needed + test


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
