"""A patch may change the source list that parametrises a test."""

import shutil

import pytest

from tests.support.projects import PYTEST

SOURCE = "CODES = ['USD', 'JPY']\nDIGITS = {'USD': 2, 'EUR': 2}\n"
FIXED = SOURCE.replace("'EUR': 2", "'JPY': 0")
CASES = """\
import pytest, cart
@pytest.mark.parametrize("code", cart.CODES)
def test_digits(code):
    assert code in cart.DIGITS
"""
SUBTESTS = """\
import unittest, uuid, cart
class Codes(unittest.TestCase):
    def test_digits(self):
        for code in cart.CODES:
            with self.subTest(code=code):
                self.assertIn(code, cart.DIGITS)
"""
UNITTEST = "python -m unittest tests/test_cart.py"


@pytest.mark.parametrize(
    ("command", "tests", "absent"),
    [
        (PYTEST, CASES, "test_digits[JPY]"),
        (PYTEST, SUBTESTS, "test_digits (code='JPY')"),
        (UNITTEST, SUBTESTS, "test_digits (code='JPY')"),
    ],
    ids=["cases", "subtests under pytest", "subtests"],
)
async def test_swapping_the_failing_case_for_another_is_no_fix(project, command, tests, absent):
    faulty = project({"cart.py": SOURCE, "tests/test_cart.py": tests}, command=command)
    await faulty.start()
    verdict = await faulty.assess({"cart.py": SOURCE.replace("'JPY'", "'EUR'")})
    assert (verdict.verified, absent in verdict.feedback) == (False, True)
    assert not (await faulty.assess({"cart.py": SOURCE.replace(", 'JPY'", "")})).verified
    faulty.runs.clear()
    assert (await faulty.assess({"cart.py": FIXED})).verified
    assert len(faulty.runs) == 1


@pytest.mark.parametrize("allowed", [False, True])
async def test_a_passing_case_may_be_swapped_only_where_test_edits_are_allowed(project, allowed):
    faulty = project({"cart.py": SOURCE, "tests/test_cart.py": CASES}, allow_test_edits=allowed)
    await faulty.start()
    assert (await faulty.assess({"cart.py": FIXED.replace("USD", "EUR")})).verified == allowed


async def test_subtests_may_have_random_labels(project):
    tests = SUBTESTS.replace("code=code", "code=uuid.uuid4()")
    faulty = project({"cart.py": SOURCE, "tests/test_cart.py": tests}, command=UNITTEST)
    await faulty.start()
    assert (await faulty.assess({"cart.py": FIXED})).verified


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
async def test_javascript_titles_may_be_random(project):
    tests = 'require("node:test")(`at ${Math.random()}`, () => require("./cart.js").total());'
    files = {"cart.js": "", "cart.test.js": tests}
    faulty = project(files, command="node --test cart.test.js", repeat=2)
    assert (await faulty.start()).warnings == ()
    assert (await faulty.assess({"cart.js": "exports.total = () => 0;"})).verified
