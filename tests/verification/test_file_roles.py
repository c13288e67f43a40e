import pytest

from mullover.verification import is_test


@pytest.mark.parametrize(
    "path",
    """test_a.py a/b_test.go a.test.ts a.spec.js tests/data.json src/test/A.java CartTest.java
    testing/helper.py a_spec.rb src/__snapshots__/a.snap conftest.py app/tests.py""".split(),  # noqa: SIM905
)
def test_tests_are_known_by_name(path):
    assert is_test(path)


@pytest.mark.parametrize(
    "path",
    """latest.py contest.js src/click/testing.py numpy/testing/utils.py api/spec/parse.py
    attestation.go Latest.java testament.py""".split(),  # noqa: SIM905
)
def test_other_code_is_not(path):
    assert not is_test(path)
