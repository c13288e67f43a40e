"""The readers, on what Go 1.19 and 1.26 and cargo 1.95 printed for the sample projects."""

from pathlib import Path

import pytest

from mullover.verification.runners.cargo import read_cargo
from mullover.verification.runners.go import read_go
from mullover.verification.runners.sources import Sources
from mullover.workspace.store import EMPTY_TREE, ObjectStore
from tests.support.runner_projects import CARGO, GO

LOGS = Path(__file__).parent / "logs"
PACKAGE = "example.com/shop/cart"
TWO_PRICES = "cart/cart_test.go::TestTotal/two_prices"
ADDS = "src/cart.rs::cart::tests::adds"


@pytest.fixture
def read(tmp_path):
    store = ObjectStore(tmp_path / "objects")

    def read(name, change=str, files=None):
        reader, usual = (read_go, GO) if name.endswith(".gotest") else (read_cargo, CARGO)
        tree = store.write(EMPTY_TREE, {p: text.encode() for p, text in (files or usual).items()})
        return reader(change((LOGS / name).read_text()), Sources(store, tree), Path("/project"))

    return read


@pytest.mark.parametrize(
    ("log", "failing", "report", "complete"),
    [
        ("failing.gotest", TWO_PRICES, 'cart/cart_test.go:8: got <4>, want "3"', True),
        ("panic.gotest", TWO_PRICES, "Total(...)\n\tcart/cart.go:7", False),
        ("parallel.gotest", PACKAGE, "index out of range", False),
        ("unbuilt.gotest", PACKAGE, "cart/cart.go:7:9: undefined: nope", True),
        ("unbuilt-1.19.gotest", PACKAGE, "cart/cart.go:7:9: undefined: nope", True),
        ("uncaptured.cargotest", ADDS, "left: 4", True),
        ("overflow.cargotest", "src/lib.rs", "'cart::tests::adds' has overflowed", False),
        ("exit.cargotest", "src/lib.rs", "test cart::tests::adds", False),
    ],
)
def test_a_failure_has_its_report_and_a_crash_leaves_the_run_incomplete(
    read, log, failing, report, complete
):
    results = read(log)
    assert (results.having("failed"), results.complete) == ([failing], complete)
    assert results.interrupted == ([] if complete else [failing])
    assert report in results.tests[failing].text
    assert "testing.go" not in results.tests[failing].text


@pytest.mark.parametrize("log", ["exit.gotest", "unbuilt.cargotest"])
def test_a_run_that_ends_before_its_first_test_is_incomplete(read, log):
    results = read(log)
    assert (results.tests, results.complete) == ({}, False)


def test_a_log_that_a_kill_cut_off_names_the_running_test(read):
    results = read("passing.gotest", lambda log: log[: log.index("--- PASS: TestPositive")])
    assert (results.interrupted, results.complete) == (["cart/cart_test.go::TestPositive"], False)


def test_what_failed_as_a_whole_follows_its_tests(read):
    assert read("passing.gotest").status(PACKAGE) == "passed"
    assert read("failing.gotest").status(PACKAGE) == "failed"
    assert read("uncaptured.cargotest").status("src/lib.rs") == "failed"


def test_tests_are_found_in_a_module_or_a_package_below_the_root(read):
    go = read("failing.gotest", files={f"api/{path}": text for path, text in GO.items()})
    assert go.having("failed") == [f"api/{TWO_PRICES}"]
    workspace = {"Cargo.toml": "[workspace]", "a/Cargo.toml": 'name = "a"', "a/src/lib.rs": ""}
    workspace |= {f"shop/{path}": text for path, text in CARGO.items()}
    cargo = read("uncaptured.cargotest", files=workspace)
    assert (cargo.having("failed"), cargo.suite_files) == (
        [f"shop/{ADDS}"],
        {"shop/tests/outside.rs"},
    )


def test_output_that_disagrees_with_cargos_own_counts_gives_no_results(read):
    assert read("uncaptured.cargotest", lambda log: log.replace("1 ignored", "2 ignored")) is None
