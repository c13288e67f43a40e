"""Summing up measured times."""

import math
import statistics
from collections.abc import Iterable, Sequence

# Student's t at 97.5%, for 1 to 10 degrees of freedom. The last is on the safe side for more.
_T = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228)


def with_interval(samples: Sequence[float], digits: int = 2) -> str:
    """The mean and, given more than one sample, its 95% interval."""
    mean = f"{statistics.fmean(samples):.{digits}f}"
    if len(samples) < 2:
        return mean
    error = statistics.stdev(samples) / math.sqrt(len(samples))
    return f"{mean} ± {_T[min(len(samples) - 1, len(_T)) - 1] * error:.{digits}f}"


def covered(spans: Iterable[tuple[float, float]]) -> float:
    """The time during which at least one of these spans, each a start and an end, was open."""
    total, reached = 0.0, -math.inf
    for start, end in sorted(spans):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total
