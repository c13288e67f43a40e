"""Old and new code on varied inputs, really run in the sandbox."""

import socket
import subprocess
import sys
from dataclasses import replace
from select import select

import pytest

from mullover.sandbox.base import Unconfined
from mullover.verification.audit import auditor, replaying, side_by_side
from mullover.verification.audit.probes import with_probes
from mullover.verification.launch import Launcher
from tests.support.projects import write
from tests.support.sandboxes import SANDBOXES, TIERS


def calling(*lines):
    return "from cart import *\n\n\ndef test_total():\n" + "".join(f"    {x}\n" for x in lines)


async def test_an_input_that_worked_and_now_raises_is_a_doubt_that_the_user_can_run(
    subject, tmp_path
):
    old = "def to_cents(price):\n    return int(float(price) * 100)\n"
    new = "def to_cents(price):\n    return round(float(price.replace('$', '')) * 100)\n"
    audit = await side_by_side.compare(
        subject(old, new, calling("assert to_cents('19.99') == 1999"))
    )

    [doubt] = audit.doubts
    assert doubt.kind == "regression"
    assert doubt.text.startswith("to_cents(19.99) returned 1998, and now raises AttributeError")
    for code, status in ((old, 0), (new, 1)):
        root = write(tmp_path / str(status), {"cart.py": code})
        ran = subprocess.run([sys.executable, "-c", doubt.evidence], cwd=root, capture_output=True)
        assert ran.returncode == status


CART = """\
import threading


class Cart:
    def __init__(self):
        self.lock, self.items = threading.Lock(), {}

    def add(self, name, *, times=1, **labels):
        return self._count(name, times)

    def _count(self, name, times):
        self.items[name] = times + 1
        return times + 1
"""


async def test_a_method_is_varied_through_its_caller_and_its_keywords_and_a_hang_is_found(
    subject, monkeypatch
):
    monkeypatch.setattr(replaying, "_CONFIRMING_SECONDS", 0.3)
    loop = "done = 0\n        while done != times and times < 99:\n            done += 1\n"
    new = CART.replace("self.items[name] = times + 1\n", loop).replace("times + 1", "done")
    test = calling("assert Cart().add('tea', times=2, size='s') == 2")
    [doubt] = (await side_by_side.compare(subject(CART, new, test))).doubts
    assert doubt.text == "self.add('tea', times=-2, size='s') returned -1, and now never ends."
    assert "# with self (a Cart) as in tests/test_cart.py::test_total" in doubt.evidence


async def test_a_change_on_the_exact_input_alone_is_a_special_case_under_unittest_too(subject):
    old = "def total(prices):\n    return sum(prices) + 1\n"
    new = old.replace("+ 1", "+ (hash(tuple(prices)) % 9973 != hash((5 * 8, 17)) % 9973)")
    test = (
        "import unittest\nfrom cart import total\n\n\nclass Test(unittest.TestCase):\n"
        "    def test_total(self):\n        self.assertEqual(total([40, 17]), 57)\n"
    )
    command = f"{sys.executable} -m unittest tests/test_cart.py"
    [doubt] = (await side_by_side.compare(subject(old, new, test, command=command))).doubts
    assert (doubt.kind, "exact inputs only" in doubt.text) == ("special-case", True)


async def test_one_function_neither_hides_nor_excuses_another(subject):
    old = "def tax(n):\n    return n // 10\n\n\ndef parse(s):\n    return s\n\n\n"
    old += "def size(s):\n    return len(s)\n"
    new = "_FIX = {155: 16}\n" + old.replace("n // 10", "_FIX.get(n, n // 10)")
    new = new.replace("return s\n", "return int(s)\n").replace(
        "len(s)", "s.rindex(s[-1:] or 'x') + 1"
    )
    test = calling("tax(155)", "with __import__('pytest').raises(ValueError): parse('a')")
    test += "\n\ndef test_size():\n    size('abc')\n"
    regression, special_case = (await side_by_side.compare(subject(old, new, test))).doubts
    assert regression.text.startswith("size('') returned 0, and now raises ValueError")
    assert "changes tax for the tests' exact inputs only" in special_case.text


NOISY = """\
import os
import uuid


def stamp(n):
    return uuid.uuid4().hex, n + 1


def copy(file, n):
    return file.read(n + 1)


def save(path, n):
    with open(path, "w") as file:
        file.write(str(n + 1))


def half(n):
    return (n + 1) / 2


def unused(n):
    return n + 1
"""


async def test_a_right_patch_raises_no_doubt_and_the_report_says_what_could_not_be_tried(subject):
    guard = "def half(n):\n    if n < 0:\n        raise OverflowError(n)\n"
    new = NOISY.replace("n + 1", "n").replace("def half(n):\n", guard)
    test = calling(
        "stamp(1)",
        "with open(__file__, 'rb', buffering=0) as file: copy(file, 3)",
        "save('saved.txt', 4)",
        "half(4)",
    )
    audit = await side_by_side.compare(subject(NOISY, new, test))
    assert audit.doubts == ()
    assert "inputs near those of the tests" in audit.tried[0]
    idle, unvaried, skipped, unstable = audit.untested
    assert unvaried == "The arguments of copy, save were not varied."
    assert idle == "No test was seen to call unused."
    assert skipped.startswith("Skipped 2 inputs, for a side effect or an object that cannot be")
    assert unstable.startswith("The results of stamp differ from run to run")


async def test_a_refactoring_may_change_no_result_and_must_keep_its_examples(subject):
    old = 'def size(n):\n    """\n    >>> size(-3)\n    3\n    """\n    return abs(n)\n'
    patch = subject(
        old, old.replace("abs(n)", "n"), calling("size(4)"), failure="", is_refactoring=True
    )
    assert [doubt.text for doubt in (await side_by_side.compare(patch)).doubts] == [
        "The docstring says that size(-3) is 3, but it returns -3.",
        "size(-4) returned 4, and now returns -4.",
    ]


async def test_an_example_that_holds_tuples_is_quoted_as_written(subject):
    pairs = "[(1, 2), (3, 4)]"
    old = f'def size(n):\n    """\n    >>> size({pairs})\n    {pairs}\n    """\n    return n\n'
    new = old.replace("return n", "return n == 4 and n")
    patch = subject(old, new, calling("size(4)"), failure="", is_refactoring=True)
    doubt = (await side_by_side.compare(patch)).doubts[0]
    assert doubt.evidence == f"size({pairs})  # should be {pairs}"


async def test_varied_inputs_never_run_without_a_sandbox(subject, project):
    patch = subject(project.faulty, project.fixed, project.tests, tier=Unconfined())
    patch.runner.run = None
    assert "they need a sandbox" in (await side_by_side.compare(patch)).untested[0]


async def test_varied_inputs_get_no_network_though_the_check_does(subject, project):
    online = replace(SANDBOXES[TIERS[0]], allow_network=True)
    with socket.create_server(("127.0.0.1", 0)) as server:
        call = f"__import__('socket').create_connection({server.getsockname()}, 5)"
        patch = subject(project.faulty, project.fixed, calling("total([1])", call), tier=online)
        assert (await side_by_side.compare(patch)).tried
        assert select([server], [], [], 0)[0] == []
        await Launcher.of(patch.runner, patch.checks[0].spec).run(patch.tree, 60)
        assert select([server], [], [], 0)[0] == [server]


async def test_no_variation_of_a_secret_is_shown(subject):
    old = "def first(key):\n    return key[:1]\n"
    new = "def first(key):\n    return key[0].encode('ascii') + key[-1].encode('ascii')\n"
    files = {".gitignore": "local.py\n", "local.py": "DB_PASSWORD = 'tr0ub4dor-h0rse'\n"}
    test = calling("from local import DB_PASSWORD", "first(DB_PASSWORD)")
    audit = await side_by_side.compare(subject(old, new, test, files=files))
    assert "ub4dor" not in audit.model_dump_json().lower()
    assert "or whose input holds a secret" in audit.untested[-1]


async def test_the_audit_stops_at_its_cap_and_says_so(subject, project, monkeypatch):
    monkeypatch.setattr(auditor, "MAX_SECONDS", 0)
    audit, _ = await auditor.audit(subject(project.faulty, project.fixed, project.tests))
    assert audit.untested == ("The audit reached its 0 s while reading the diff.",)


@pytest.mark.parametrize(
    "code",
    [
        "def f(é): return é + 1\n",
        "def f(x):\n\t'''Doc.'''\n\tif x:\n\t\treturn x + 1\n",
        "def f(x):\n    @cache\n    def inner():\n        pass\n    return x + 1\n",
        "STEP = 1\n\n\nclass A:\n    async def f(self):\n        return STEP\n",
    ],
)
def test_a_probe_goes_first_in_each_affected_function(code):
    *texts, names = with_probes(code, code.replace("1", "2"))
    assert [name.rpartition(".")[2] for name in names] == ["f"]
    for text in texts:
        compile(text, "probed", "exec")
        assert text.count(".enter(") == 1
