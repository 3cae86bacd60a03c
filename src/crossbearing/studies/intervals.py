"""Estimates and their 95% confidence intervals, from a count, a sum and a sum of squares."""

import math
from typing import NamedTuple

from scipy.special import ndtri, stdtrit


class Interval(NamedTuple):
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


def mean(count: float, total: float, squares: float) -> Interval:
    """The mean of positive values.

    Student's interval is taken on its logarithm, which keeps the interval above zero and leans
    it the way that rare large values do.
    """
    if count < 2:
        return Interval(total) if count else Interval()
    average = total / count
    variance = max(0.0, squares / count - average**2) / (count - 1)
    factor = math.exp(stdtrit(count - 1, 0.975) * math.sqrt(variance) / average) if average else 1
    return Interval(average, average / factor, average * factor)


def root_mean(count: float, total: float, squares: float) -> Interval:
    return Interval(*map(math.sqrt, mean(count, total, squares)))


def share(count: float, total: float, squares: float) -> Interval:
    """The mean of zeros and ones, with Wilson's interval."""
    if not count:
        return Interval()
    z = float(ndtri(0.975))
    centre = (total + z**2 / 2) / (count + z**2)
    half = z * math.sqrt(total * (count - total) / count + z**2 / 4) / (count + z**2)
    value = total / count
    return Interval(value, min(value, max(0.0, centre - half)), max(value, min(1.0, centre + half)))
