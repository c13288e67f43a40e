"""95% intervals that hold up for small samples, and near 0 and 1."""

from math import sqrt
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


def wilson(successes: int, n: int) -> tuple[float, float]:
    if not n:
        return 0, 1
    centre = (successes + _Z**2 / 2) / (n + _Z**2)
    half = _Z * sqrt(successes * (n - successes) / n + _Z**2 / 4) / (n + _Z**2)
    return centre - half if successes else 0, centre + half if successes < n else 1


def paired(only_first: int, only_second: int, both: int, neither: int) -> tuple[float, ...]:
    """The first's accuracy less the second's on the same problems, and its interval.

    This is Newcombe's method 10 (1998): the two Wilson intervals, joined by their correlation.
    """
    n = only_first + only_second + both + neither
    if not n:
        return 0, -1, 1
    first, second = both + only_first, both + only_second
    agreement: float = both * neither - only_first * only_second
    if agreement > 0:
        agreement = max(agreement - n / 2, 0)
    spread = sqrt(first * (n - first) * second * (n - second))
    correlation = agreement / spread if spread else 0

    def joined(a: float, b: float) -> float:
        return sqrt(max(a * a - 2 * correlation * a * b + b * b, 0))

    (low1, high1), (low2, high2) = wilson(first, n), wilson(second, n)
    difference = (first - second) / n
    return (
        difference,
        difference - joined(first / n - low1, high2 - second / n),
        difference + joined(high1 - first / n, second / n - low2),
    )
