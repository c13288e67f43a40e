import pytest

from mullover.localization.lookup import without_bulk
from mullover.workspace.store import Hit

BULK = ["uv.lock", "web/package-lock.json", "pnpm-lock.yaml", "go.sum", "a.min.js", "a.js.map"]


@pytest.mark.parametrize("bulk", [*(Hit(p, 1, "x") for p in BULK), Hit("a.js", 1, "x;" * 900)])
def test_bulk_is_left_out_unless_nothing_else_matches(bulk):
    written = [Hit("lock.py", 1, "x"), Hit("clock.json", 1, "x")]
    assert without_bulk([bulk, *written]) == written
    assert without_bulk([bulk]) == [bulk]
