import random

import pytest

from mullover.evaluation.statistics import paired, wilson


@pytest.mark.parametrize(
    ("right", "n", "interval"),
    [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611)), (29, 29, (0.8830, 1)), (0, 0, (0, 1))],
)
def test_wilson(right, n, interval):
    assert wilson(right, n) == pytest.approx(interval, abs=1e-4)


@pytest.mark.parametrize(
    ("table", "expected"),
    [((12, 2, 36, 0), (0.2, 0.0569, 0.3404)), ((12, 2, 20, 16), (0.2, 0.0562, 0.3292))],
)
def test_paired(table, expected):
    assert paired(*table) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("chances", [(0.2, 0.05, 0.4, 0.35), (0.05, 0.05, 0.85, 0.05)])
def test_the_paired_interval_holds_the_truth_19_times_in_20(chances):
    rng, held = random.Random(0), 0
    for _ in range(2000):
        drawn = rng.choices(range(4), chances, k=50)
        _, low, high = paired(*map(drawn.count, range(4)))
        held += low <= chances[0] - chances[1] <= high
    assert 0.94 < held / 2000 < 0.995
