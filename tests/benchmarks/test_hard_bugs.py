"""What the hard bugs add to the real-bug benchmark, on two made-up releases."""

from collections import Counter
from dataclasses import replace
from pathlib import PurePosixPath

import pytest
from bugs import catalogue, judge
from bugs.building import built, git, upstream_fix
from bugs.catalogue import Bug, Function

from tests.benchmarks.test_real_bugs import Offline, confined
from tests.support.projects import write

OLD_SHOP = """\
from rates import RATE


class Cart:
    currency = "EUR"

    def total(self, price):
        return self._whole(price * RATE)

    # Cents are of no interest.
    def _whole(self, amount):
        return int(amount)
"""
SHOP = """\
from rates import RATE


class Cart:
    currency = "EUR"

    # Cents were lost.
    digits = 2

    def total(self, price):
        return _rounded(price * RATE, self.digits)


def _rounded(amount, digits):
    return round(amount, digits)
"""
OLD_TESTS = "import shop\n\n\ndef test_nothing():\n    assert shop.Cart().total(0) == 0\n"
TEST_CENTS = "\n\nCENTS = 1.25\n\n\ndef test_cents():\n    assert shop.Cart().total(1) == CENTS\n"
TEST_HELPER = "def test_helper():\n    assert shop._rounded(1.26, 1) == 1.3\n"
BUG = Bug(
    id="shop-cents",
    package="shop",
    version="2",
    old_version="1",
    hard=True,
    faulty=(Function("shop.py", "Cart.total"),),
    also_reverted=(
        *(Function("shop.py", name) for name in ("Cart.digits=", "Cart._whole", "_rounded")),
        Function("rates.py", ""),
    ),
    check="python -m pytest -q --disable-plugin-autoload tests/test_shop.py",
    failing_tests=("tests/test_shop.py::test_cents",),
    unjudged_tests=("tests/test_shop.py::test_helper",),
    suite_paths=("tests/test_s*.py",),
    notes=("doc/releases/*",),
    symptom="An article of 1 costs 1, and not 1.25.",
    split="tune",
)
HARD = [bug for bug in catalogue.load().values() if bug.hard]


@pytest.fixture
def cache(tmp_path):
    old = {"shop.py": OLD_SHOP, "rates.py": "RATE = 1.2\n", "tests/test_shop.py": OLD_TESTS}
    new = {
        "shop.py": SHOP,
        "rates.py": "RATE = 1.25\n",
        "tests/test_shop.py": OLD_TESTS + TEST_CENTS + TEST_HELPER,
        "tests/test_far_away.py": "import shop\n\n\ndef test_it():\n    assert shop.Cart.digits\n",
        "doc/releases/2.rst": "Keep the cents.",
    }
    write(tmp_path / "shop-1", old)
    write(tmp_path / "shop-2", new)
    return Offline(tmp_path)


@pytest.mark.parametrize(
    ("setting", "tests"), [("test", OLD_TESTS + TEST_CENTS), ("symptom", OLD_TESTS)]
)
def test_nothing_of_the_fix_is_left_in_the_tree(cache, setting, tests):
    with built(BUG, setting, cache) as root:
        assert (root / "shop.py").read_text() == OLD_SHOP
        assert (root / "rates.py").read_text() == "RATE = 1.2\n"
        assert (root / "tests/test_shop.py").read_text() == tests
        assert (root / "doc/releases/2.rst").read_text() == ""


def test_the_upstream_fix_restores_every_file(cache):
    with built(BUG, "symptom", cache) as root:
        git(root, "apply", stdin=upstream_fix(BUG, cache))
        assert [(root / file).read_text() for file in BUG.files] == [SHOP, "RATE = 1.25\n"]


@confined
def test_another_right_fix_is_accepted_and_upstreams_passes_are_kept(cache, monkeypatch):
    with built(BUG, "symptom", cache) as root:
        write(root, {"rates.py": "RATE = 1.25\n", "shop.py": OLD_SHOP.replace("int(", "float(")})
        patch = git(root, "diff")
    assert judge.rejection(BUG, "symptom", patch, cache) is None

    monkeypatch.delattr(judge, "upstream_fix")
    assert judge.rejection(BUG, "symptom", patch, cache) is None
    assert not cache.upstream_passes(replace(BUG, suite_paths=())).exists()


def test_the_ordinary_bugs_stay_apart():
    assert len(catalogue.load()) - len(HARD) == len(catalogue.records("real-bugs.jsonl"))


def test_each_kind_of_hard_bug_is_split_evenly():
    for split, other in (("tune", "report"), ("report", "tune")):
        ours, theirs = (
            Counter((bug.package, len(bug.files) > 1) for bug in HARD if bug.split == name)
            for name in (split, other)
        )
        assert set((ours - theirs).values()) <= {1}


@pytest.mark.parametrize("bug", HARD, ids=lambda bug: bug.id)
def test_a_hard_bug_names_no_faulty_file_and_its_suite_holds_its_failing_tests(bug):
    problem = bug.problem("symptom")
    assert not [file for file in bug.files if f"/{file.rpartition('/')[2]}" in problem]
    for test in bug.failing_tests:
        file = PurePosixPath(test.partition("::")[0])
        paths = bug.suite_paths or [bug.test_folder]
        assert any(place.match(path) for place in (file, *file.parents) for path in paths)
