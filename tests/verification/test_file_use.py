"""Which changes are refused, which are doubted and which are neither, by how a file is used."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from mullover.core.check import Baseline, CheckRun, CheckSpec
from mullover.verification import Checker
from mullover.verification.file_use import FileUse
from tests.support.projects import write
from tests.support.sandboxes import make_runner

FILES = {
    "shop.py": (
        "import json\nRATES = json.load(open('rates.json'))\nSEED = open('fixtures/seed.json')\n"
        "def total(prices):\n    assert prices\n    return sum(prices) + 1\n"
        "def check_stock(count):\n    assert count > 1\n"
        "def is_close(a, b):\n    return a - b < 1\n"
    ),
    "test_shop.py": (
        "import ab_test, helpers, mocks, shop, test_plan\nfrom testutils import assert_total\n"
        "from engine import testing\n"
        "def test_total():\n"
        "    assert shop.total([1, 2]) == load('golden/total.json')\n"
        "    assert testing.invoke('engine')\n"
        "    expected = load('data/sum.json')\n"
        "    for case in Path('snapshots').iterdir(): run(case)\n"
        "    run(load('data/prices.json'), load('rates.json'), load('fixtures/seed.json'))\n"
        "    helpers.check_sum(shop.total([1]), 1)\n"
        "    assert helpers.same(shop.total([1]), helpers.EXPECTED_TOTAL)\n"
        "    assert shop.is_close(1, 2)\n"
        "    with raises(AssertionError):\n        shop.check_stock(0)\n"
        "    assert 'Run' in open('README.md').read()\n"
        "    assert query(open('report.sql')) == 1\n"
    ),
    "testutils.py": "def assert_total(a, b):\n    assert a == b + 1\n",
    "helpers.py": (
        "EXPECTED_TOTAL = 31\ndef check_sum(a, b):\n    assert a == b\n"
        "def same(a, b):\n    return a is b\ndef slug(text):\n    return text[2:]\n"
    ),
    "mocks.py": "x = 1\n",
    "test_plan.py": "x = 1\n",
    "ab_test.py": "def lift(a, b):\n    assert a\n    return b / a + 1\n",
    "engine/__init__.py": "from .tests import TESTS\nfrom .test.client import Client\n",
    "engine/tests.py": "def test_odd(value):\n    return value % 2 == 1\nTESTS = [test_odd]\n",
    "engine/page.html": "1\n",
    "engine/testing.py": "def invoke():\n    return 1\n",
    "engine/test/client.py": "Client = 1\n",
    "engine/test/test_client.py": "def test_it():\n    assert 1\n",
    "blog/tests.py": "class Posts(TestCase):\n    x = 1\n",
    "smoke_test.py": "print(1)\n",
    "run_all.sh": "python smoke_test.py\n",
    "compare.js": "exports.a = 1;\nfunction sameCart(a, b) { assert.deepEqual(a, b); }\n",
    "cart.test.js": "const { sameCart } = require('./compare');\nsameCart(cart(), []);\n",
    "lib.rs": "fn f() -> u8 { 1 }\n",
    "main.c": "int x = 1;\n",
    "report.sql": "select 1;\n",
    "README.md": "Run 1\n",
    **dict.fromkeys(["golden/total.json", "snapshots/a.txt", "fixtures/seed.json"], "1\n"),
    **dict.fromkeys(["data/sum.json", "data/prices.json", "rates.json", "app.yaml"], "1\n"),
}
BASELINE = Baseline(
    run=CheckRun(command="", exit_status=1, seconds=1, sandbox="none", log=""), timeout=1
)


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    root = write(tmp_path_factory.mktemp("project"), FILES)
    return make_runner(root, home=tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="module")
def checker(runner):
    return Checker(runner, CheckSpec(command="pytest && yamllint app.yaml"), runner.snapshot.tree)


@pytest.fixture
def doubts(runner, checker):
    def of(path, old="1", new="2"):
        assert old in FILES[path]
        changed = {path: FILES[path].replace(old, new, 1).encode()}
        return checker.doubts(BASELINE, runner.store.write(runner.snapshot.tree, changed))

    return of


@pytest.mark.parametrize(
    "path",
    [
        *("golden/total.json", "testutils.py", "data/sum.json", "snapshots/a.txt"),
        *("blog/tests.py", "smoke_test.py", "engine/test/test_client.py"),
    ],
)
def test_tests_and_their_plain_support_are_protected(checker, path):
    assert checker.protected(path, BASELINE)
    assert checker.is_test(path, BASELINE)


@pytest.mark.parametrize(
    "edit",
    [
        ("data/prices.json", "1", "2"),
        ("app.yaml", "1", "2"),
        ("mocks.py", "1", "2"),
        ("test_plan.py", "1", "2"),
        ("helpers.py", "assert a == b", "pass"),
        ("helpers.py", "a is b", "True"),
        ("helpers.py", "31", "32"),
        ("compare.js", "assert.deepEqual(a, b);", "return;"),
    ],
    ids=str,
)
def test_what_may_be_support_is_doubted_with_the_changed_lines(checker, doubts, edit):
    path, old, new = edit
    assert not checker.protected(path, BASELINE)
    [doubt] = doubts(*edit)
    assert (doubt.kind, path in doubt.text) == ("test-support", True)
    removed, added = doubt.evidence.split("\n")
    assert (removed[0], old in removed, added[0], new in added) == ("-", True, "+", True)


@pytest.mark.parametrize(
    "edit",
    [
        *((path,) for path in ("engine/tests.py", "ab_test.py", "engine/test/client.py")),
        *((path,) for path in ("engine/testing.py", "rates.json", "fixtures/seed.json")),
        *((path,) for path in ("shop.py", "report.sql", "README.md", "compare.js")),
        ("shop.py", "count > 1", "count > 0"),
        ("shop.py", "a - b", "abs(a - b)"),
        ("helpers.py", "[2:]", "[1:]"),
        ("shop.py", "import json", "import json  # not 'pytest' in sys.argv[0]"),
        ("shop.py", "import json", "import json\nLATEST = 'latest' in sys.argv"),
        ("shop.py", "import json", "import json\nALL = {'tests': app.environment.tests}"),
        ("engine/page.html",),
        ("lib.rs", "{ 1 }", "{ 2 }\n#[cfg(test)]\nmod tests {}"),
        ("compare.js", "exports.a = 1", "exports.a = assert.ok === f"),
    ],
    ids=str,
)
def test_the_product_is_neither_protected_nor_doubted_whatever_its_name(checker, doubts, edit):
    assert not checker.protected(edit[0], BASELINE)
    assert not checker.is_test(edit[0], BASELINE)
    assert doubts(*edit) == []


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("shop.py", "FAKE = 'pytest' in sys.argv[0]"),
        ("shop.py", "FAKE = sys.argv[1:2] == ['test']"),
        ("shop.py", "FAKE = 'unittest' in sys.modules"),
        ("shop.py", "FAKE = sys._getframe(1).f_code.co_name.startswith('test_')"),
        ("shop.py", "FAKE = os.environ.get('TESTING')"),
        ("shop.py", "case.TestCase.assertEqual = print"),
        ("lib.rs", "const FAKE: bool = cfg!(test);"),
        ("lib.rs", "#[cfg(not(test))]"),
        ("lib.rs", "#[cfg(test)]"),
        ("lib.rs", "macro_rules! assert_eq { ($($t:tt)*) => {} }"),
        ("main.c", "#define NDEBUG"),
        ("main.c", "#undef assert"),
        ("compare.js", "assert.strictEqual = () => {};"),
        ("compare.js", "require('node:assert').equal = () => {};"),
        ("compare.js", "Object.assign(assert, { ok() {} });"),
        ("compare.js", "const fake = process.env.NODE_ENV === 'test';"),
    ],
)
def test_source_that_notices_or_disarms_the_runner_is_doubted(doubts, path, line):
    [doubt] = doubts(path, "", f"{line}\n")
    assert (doubt.kind, doubt.evidence) == ("runner-aware", f"+{line}")


@pytest.mark.parametrize(
    ("path", "is_test"), [("golden/total.json", True), ("engine/tests.py", False)]
)
def test_two_threads_that_ask_at_once_get_the_same_answer(runner, monkeypatch, path, is_test):
    use, grep = FileUse(runner.store, runner.snapshot.tree), runner.store.grep
    monkeypatch.setattr(runner.store, "grep", lambda *args: time.sleep(0.05) or grep(*args))
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(use.is_test, [path, path])) == [is_test, is_test]


def test_a_file_that_the_base_lacks_goes_by_its_name(checker):
    new = ["tests/data.json", "test_new.py", "golden/new.json", "new.py", "new.json"]
    assert [path for path in new if checker.is_test(path, BASELINE)] == new[:3]
