import pytest

from mullover.core.errors import ConfigError
from mullover.verification.failing_tests import named_by_flags, named_by_symptom
from mullover.verification.results import CaseResult, SuiteResults

FAILING = [
    "app/test_a.py::TestCart::test_total[1]",
    "app/test_a.py::TestCart::test_total[2]",
    "app/test_a.py::test_total_tax",
    "app/test_b.py",
    "cart.py::cart.total",
    "cart.test.js::cart > adds the tax",
    "cart/cart_test.go::TestSize/no_items",
    "src/cart.rs::cart::tests::rounds",
    "src/cart.rs::cart::size (example 1)",
]
RESULTS = SuiteResults(
    {**dict.fromkeys(FAILING, CaseResult("failed")), "t.py::test_ok": CaseResult("passed")}
)


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("test_total", [0, 1]),
        ("test_total[2]", [1]),
        ("TestCart", [0, 1]),
        ("./test_a.py::test_total_tax", [2]),
        ("app", [0, 1, 2, 3]),
        ("test_b.py::test_inside", [3]),
        ("adds the tax", [5]),
        ("cart adds the tax", [5]),
        ("app.test_a.TestCart.test_total", [0, 1]),
        ("app.test_a", [0, 1, 2]),
        ("TestSize", [6]),
        ("TestSize/no_items", [6]),
        ("tests::rounds", [7]),
        ("cart::size", [8]),
    ],
)
def test_the_target_flag_takes_any_whole_part_of_an_id(name, found):
    assert named_by_flags([name], RESULTS, "app") == [FAILING[n] for n in found]


@pytest.mark.parametrize(
    ("name", "message"),
    [("test_totl_tax", r"names no test.*test_a.py::test_total_tax"), ("test_ok", "does not fail")],
)
def test_a_target_flag_that_names_no_failing_test_gets_the_nearest(name, message):
    with pytest.raises(ConfigError, match=message):
        named_by_flags([name], RESULTS, "")


@pytest.mark.parametrize(
    ("symptom", "found"),
    [
        ("the total in cart.py is wrong, and the app test fails", []),
        ("test_total fails", [0, 1]),
        ("test_a.py fails", [0, 1, 2]),
        ("FAILED test_a.py::test_total_tax, and test_b.py", [2, 3]),
        ("'adds the tax' is red", [5]),
        ("FAIL: test_total (app.test_a.TestCart.test_total)", [0, 1]),
        ("--- FAIL: TestSize (0.00s)", [6]),
        ("test cart::tests::rounds ... FAILED", [7]),
        ("it rounds the size", []),
    ],
)
def test_a_symptom_names_tests_only_on_purpose(symptom, found):
    assert named_by_symptom(symptom, FAILING) == [FAILING[n] for n in found]
