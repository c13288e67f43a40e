import pytest

from mullover import ProviderError
from mullover.core.result import Failure


def test_an_expected_error_keeps_its_kind_and_message():
    assert Failure.of(ProviderError("Add credit.")) == Failure(
        kind="provider", message="Add credit."
    )


@pytest.mark.parametrize(
    ("error", "start"),
    [
        (SystemError("depth\nmismatch."), "Unexpected SystemError: depth mismatch. This is a bug"),
        (AssertionError(), "Unexpected AssertionError. This is a bug"),
        (ValueError("\ud800" * 9999), "Unexpected ValueError: \ufffd"),
    ],
)
def test_any_other_exception_is_an_internal_failure_with_a_short_message(error, start):
    failure = Failure.of(error)
    assert (failure.kind, failure.message[: len(start)]) == ("internal", start)
    assert len(failure.message) < 400
