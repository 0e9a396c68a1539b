"""A gap between a group and the reference: how large it is, how sure, and how large one must be to be seen."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from rulelens.fairness.groups import FOUR_FIFTHS
from rulelens.fairness.rates import ALPHA, Range, Rate, difference, fisher
from rulelens.tables.columns import Value

PRACTICAL_GAP = 0.05  # in a share of people, or in a mean score
SMALLEST_GAP = 0.01  # below this, not even a low ratio counts
POWER = 0.8  # A gap is detectable if it would be flagged this often, by convention.


@dataclass(frozen=True)
class Estimate:
    """A figure, its standard error, and the degrees of freedom of that."""

    value: float
    error: float
    freedom: float

    @classmethod
    def of_mean(cls, values: np.ndarray, weights: np.ndarray) -> Estimate:
        shares = weights / weights.sum()
        mean = float(values[0] + shares @ (values - values[0]))  # which is exact where all are the same
        size = 1 / float(shares @ shares)  # Kish's effective size
        variance = np.sum((shares * (values - mean)) ** 2) * size / max(size - 1, 1)
        return cls(mean, math.sqrt(variance), max(size - 1, 1))

    def __sub__(self, other: Estimate) -> Estimate:
        """Of two independent estimates. The smaller freedom is on the safe side of Welch's."""
        return Estimate(self.value - other.value, math.hypot(self.error, other.error), min(self.freedom, other.freedom))

    def margin(self, alpha: float = ALPHA) -> float:
        """Half the width of the interval that misses with probability `alpha`."""
        return float(-stdtrit(self.freedom, alpha / 2) * self.error)

    @property
    def interval(self) -> tuple[float, float]:
        return self.value - self.margin(), self.value + self.margin()

    @property
    def p_value(self) -> float:
        if not self.error:
            return 0.0 if self.value else 1.0
        return float(2 * stdtr(self.freedom, -abs(self.value) / self.error))

    def detectable(self, alpha: float) -> float:
        return self.margin(alpha) + float(ndtri(POWER)) * self.error


@dataclass(frozen=True)
class Gap:
    """One group against the reference, in one `measure`. A figure is None if it is undefined or withheld.

    Attributes
    ----------
    own, reference
        The measure in each of the two groups.
    gap
        The group's less the reference's.
    detectable
        The smallest gap that would be flagged four times in five, with this many rows.
    """

    group: tuple[Value, ...]
    measure: str
    own: float | None = None
    reference: float | None = None
    gap: float | None = None
    interval: Range | None = None
    p_value: float | None = None
    detectable: float | None = None
    flagged: bool = False
    withheld: bool = False

    def between(self, own: Rate, reference: Rate, alpha: float) -> Gap:
        """Flagged if Fisher's test is significant, and the gap is large as a difference or as a ratio."""
        gap, interval = difference(own, reference)
        if gap is None or own.value is None or reference.value is None:
            return self
        p_value = fisher(own, reference)
        large = is_large(abs(gap), under_four_fifths(own.value, reference.value))
        practical = np.clip(reference.value * (1 - float(FOUR_FIFTHS)), SMALLEST_GAP, PRACTICAL_GAP)
        return replace(
            self,
            own=own.value,
            reference=reference.value,
            gap=gap,
            interval=interval,
            p_value=p_value,
            detectable=max(detectable_difference(own, reference, alpha), float(practical)),
            flagged=large and p_value is not None and p_value < alpha,
        )

    def estimated(self, estimate: Estimate, practical: float, alpha: float, doubt: float = 0) -> Gap:
        """Flagged if the estimate is significant, and at least `practical` in size.

        Up to `doubt`, which has a sign, may have been added to it in error. It must pass both tests even then.
        """
        ends = [estimate, replace(estimate, value=estimate.value - doubt)]
        weakest = min(ends, key=lambda end: abs(end.value))
        if ends[0].value * ends[1].value < 0:
            weakest = replace(estimate, value=0.0)
        return replace(
            self,
            gap=estimate.value,
            interval=(min(end.interval[0] for end in ends), max(end.interval[1] for end in ends)),
            p_value=weakest.p_value,
            detectable=max(estimate.detectable(alpha), practical) + abs(doubt),
            flagged=bool(abs(weakest.value) >= practical and weakest.p_value < alpha),
        )

    def between_means(self, own: Estimate, reference: Estimate, practical: float, alpha: float) -> Gap:
        """The smaller group is taken to vary as much as the larger, since a few skewed amounts often hide that."""
        small, large = sorted([own, reference], key=lambda mean: mean.freedom)
        as_varied = large.error * math.sqrt((large.freedom + 1) / (small.freedom + 1))
        gap = replace(own - reference, error=math.hypot(max(small.error, as_varied), large.error))
        return replace(self.estimated(gap, practical, alpha), own=own.value, reference=reference.value)


def detectable_difference(own: Rate, reference: Rate, alpha: float) -> float:
    """By the normal approximation. Two hits and two misses are added, so that a rate of 0 does not look certain."""
    hits = (own.value or 0) * own.size + (reference.value or 0) * reference.size
    pooled = (hits + 2) / (own.size + reference.size + 4)
    error = math.sqrt(pooled * (1 - pooled) * (1 / own.size + 1 / reference.size))
    return min(float(ndtri(POWER) - ndtri(alpha / 2)) * error, 1.0)


def is_large(gap: float, ratio_is_low: bool) -> bool:
    return gap >= PRACTICAL_GAP or (gap >= SMALLEST_GAP and ratio_is_low)


def under_four_fifths(one: float, other: float) -> bool:
    return bool(min(one, other) < FOUR_FIFTHS * max(one, other))


def auc(event: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> Estimate | None:
    """The chance that a row with the event outscores one without, or None if there are not both kinds.

    References
    ----------
    Hanley and McNeil (1982). The meaning and use of the area under a receiver operating characteristic (ROC) curve.
    Radiology 143(1), for the standard error.
    """
    with_event, without = (Rate.of(side, side, weights) for side in (event, ~event))
    if not with_event.total or not without.total:
        return None
    _, ranks = np.unique(scores, return_inverse=True)
    hits, misses = (np.bincount(ranks, weights * side) for side in (event, ~event))
    outscored = np.cumsum(misses) - misses / 2  # A tie counts as half.
    area = float(hits @ outscored) / (with_event.total * without.total)
    two_hits, two_misses = area / (2 - area), 2 * area**2 / (1 + area)
    spread = (
        area * (1 - area) + (with_event.size - 1) * (two_hits - area**2) + (without.size - 1) * (two_misses - area**2)
    )
    return Estimate(area, math.sqrt(max(spread, 0) / (with_event.size * without.size)), math.inf)
