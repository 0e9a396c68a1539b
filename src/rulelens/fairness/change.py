"""Whether a gap between two groups is wider than it was, beyond chance. The two sets of rows must be separate."""

import math
from typing import Literal

from rulelens.fairness.gaps import Estimate
from rulelens.fairness.rates import Rate

Level = Rate | Estimate  # one group's measure
Trend = Literal["wider", "narrower", "same"]


def log_ratio(own: Rate, other: Rate) -> Estimate:
    """Half a row is added to each count, so that a rate of 0 has a logarithm.

    References
    ----------
    Walter, S. D. (1975). The distribution of Levin's measure of attributable risk. Biometrika, 62(2).
    """

    def logarithm(rate: Rate) -> Estimate:
        hits, size = (rate.value or 0) * rate.size + 0.5, rate.size + 0.5
        return Estimate(math.log(hits / size), math.sqrt(max(1 / hits - 1 / size, 1 / size**2)), math.inf)

    return logarithm(own) - logarithm(other)


def as_estimate(level: Level) -> Estimate:
    """A rate's error is that of one with a hit and a miss added, so that a rate of 0 does not look certain.

    References
    ----------
    Agresti, A. and Caffo, B. (2000). Simple and effective confidence intervals for proportions and differences of
    proportions. The American Statistician, 54(4).
    """
    if isinstance(level, Estimate):
        return level
    value, size = level.value or 0, level.size + 2
    padded = (value * level.size + 1) / size
    return Estimate(value, math.sqrt(padded * (1 - padded) / size), math.inf)


def trend(before: Estimate, after: Estimate, practical: float, alpha: float) -> Trend:
    """`alpha` is the chance of calling a gap wider that is not.

    A gap that has changed sides is wider, for the group that it now goes against. To ask that the new gap be
    significant too keeps the test one-sided where there was no gap at all.
    """
    moved = after - before
    if abs(moved.value) < practical or moved.p_value >= 2 * alpha:
        return "same"
    if moved.value * after.value > 0 and after.p_value < 2 * alpha:
        return "wider"
    return "narrower" if abs(after.value) < abs(before.value) else "same"
