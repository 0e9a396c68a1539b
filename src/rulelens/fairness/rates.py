"""Shares with 95% intervals, and ratios and differences of them. Undefined figures are None."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy import stats

Z = 1.959963984540054  # the normal distribution's 97.5th percentile, for two-sided 95% intervals
ALPHA = 0.05  # the chance of a false flag that is allowed, by convention
_EXACT_DIGITS = 11  # significant digits, well short of a float's 15, since the last few hold the error of summing

Range = tuple[float, float | None]  # None: no upper limit


@dataclass(frozen=True)
class Rate:
    """A share of rows, weighted or not, such as a group's selection rate.

    Parameters
    ----------
    hits : float
        The number of rows that count towards the share, or the sum of their weights.
    total : float
        The number of all the rows, or the sum of their weights.
    squares : float, optional
        The sum of the squared weights of all the rows, if they are weighted.

    References
    ----------
    Wilson, E. B. (1927). Probable inference, the law of succession, and statistical inference. Journal of the
    American Statistical Association, 22(158).

    Kish, L. (1965). Survey Sampling. Wiley.

    Examples
    --------
    >>> from rulelens.fairness.rates import Rate
    >>> rate = Rate(30, 100)
    >>> rate.value
    0.3
    >>> [round(limit, 3) for limit in rate.interval]
    [0.219, 0.396]
    """

    hits: float
    total: float
    squares: float | None = None

    @classmethod
    def of(cls, hit: np.ndarray, among: np.ndarray, weights: np.ndarray) -> Rate:
        """Count a rate from rows.

        Parameters
        ----------
        hit : ndarray of bool
            Whether each row counts towards the share, as by getting the favourable outcome.
        among : ndarray of bool
            Whether each row is counted at all, as by being in the group.
        weights : ndarray of float
            Each row's weight; all ones if the rows are not weighted.

        Returns
        -------
        Rate
            The weighted share of hits in the rows that are counted.
        """
        counted = weights[among]
        return cls(
            hits=float(weights[hit & among].sum()), total=float(counted.sum()), squares=float(np.sum(counted**2))
        )

    @classmethod
    def behind(cls, value: float, interval: tuple[float, float]) -> Rate:
        """Recover a rate, with its effective size, from the two figures that a report keeps.

        Parameters
        ----------
        value : float
        interval : tuple of float
            Its Wilson interval.

        Returns
        -------
        Rate
        """
        low, high = interval
        if value < 0.5:  # The limits of a share near 0 say little, but those of its complement do.
            rest = cls.behind(1 - value, (1 - high, 1 - low))
            return cls(rest.total - rest.hits, rest.total)
        size = Z**2 / (
            value**2 / (low * high) - 1
        )  # The limits are the roots of a quadratic, so their product is simple.
        return cls(value * size, size)

    def __add__(self, other: Rate) -> Rate:
        squares = (self.squares or self.total) + (other.squares or other.total)
        return Rate(self.hits + other.hits, self.total + other.total, squares)

    @property
    def value(self) -> float | None:
        """The share, or None if there are no rows."""
        return float(self.hits / self.total) if self.total else None

    @property
    def exact(self) -> Fraction:
        """The share as a fraction, to compare with a threshold. There must be some rows."""
        # Rounded to shed the error of summing weights, so that exactly four fifths is never just under.
        return Fraction(f"{self.hits:.{_EXACT_DIGITS}g}") / Fraction(f"{self.total:.{_EXACT_DIGITS}g}")

    @property
    def size(self) -> float:
        """Kish's effective size: how many unweighted rows would be as informative."""
        return float(self.total**2 / self.squares if self.squares else self.total)

    @property
    def interval(self) -> tuple[float, float] | None:
        """Wilson's 95% score interval, or None if there are no rows."""
        p = self.value
        if p is None:
            return None
        k = Z**2 / self.size
        centre = (p + k / 2) / (1 + k)
        half_width = math.sqrt(max(k * p * (1 - p), 0) + k**2 / 4) / (1 + k)
        low = 0.0 if p <= 0 else centre - half_width
        high = 1.0 if p >= 1 else centre + half_width
        return low, high


def difference(a: Rate, b: Rate) -> tuple[float | None, Range | None]:
    """The difference a − b, with Newcombe's 95% interval.

    Parameters
    ----------
    a, b : Rate
        Rates of separate rows, such as a group's and the reference group's.

    Returns
    -------
    value : float or None
        The difference, or None if either rate has no rows.
    interval : tuple of float, or None
        Its lower and upper limits.

    References
    ----------
    Newcombe, R. G. (1998). Interval estimation for the difference between independent proportions: comparison of
    eleven methods. Statistics in Medicine, 17(8).

    Examples
    --------
    >>> from rulelens.fairness.rates import Rate, difference
    >>> gap, (low, high) = difference(Rate(30, 100), Rate(50, 100))
    >>> print(f"{gap:.2f}, from {low:.2f} to {high:.2f}")
    -0.20, from -0.33 to -0.06
    """
    if a.value is None or b.value is None or a.interval is None or b.interval is None:
        return None, None
    gap = a.value - b.value
    down = math.hypot(a.value - a.interval[0], b.interval[1] - b.value)
    up = math.hypot(a.interval[1] - a.value, b.value - b.interval[0])
    return gap, (gap - down, gap + up)


def ratio(a: Rate, b: Rate) -> tuple[float | None, Range | None]:
    """The ratio a / b, with a 95% interval that is recovered from the two Wilson intervals.

    Parameters
    ----------
    a, b : Rate
        Rates of separate rows. With a group's selection rate and the reference group's, this is the impact ratio.

    Returns
    -------
    value : float or None
        The ratio, or None if either rate has no rows or `b` is zero.
    interval : tuple of float, or None
        Its lower and upper limits.

    References
    ----------
    Donner, A. and Zou, G. Y. (2012). Closed-form confidence intervals for functions of the normal mean and standard
    deviation. Statistical Methods in Medical Research, 21(4).

    Examples
    --------
    >>> from rulelens.fairness.rates import Rate, ratio
    >>> value, (low, high) = ratio(Rate(30, 100), Rate(50, 100))
    >>> print(f"{value:.2f}, from {low:.2f} to {high:.2f}")
    0.60, from 0.42 to 0.85
    >>> ratio(Rate(30, 100), Rate(0, 100))
    (None, None)
    """
    if a.value is None or not b.value or a.interval is None or b.interval is None:
        return None, None
    product = a.value * b.value
    # Each limit of the ratio is a root of a quadratic, in which the rates' own limits appear in this form.
    a_low, a_high = (limit * (2 * a.value - limit) for limit in a.interval)
    b_low, b_high = (limit * (2 * b.value - limit) for limit in b.interval)
    low_root = math.sqrt(max(product**2 - a_low * b_high, 0))
    high_root = math.sqrt(max(product**2 - a_high * b_low, 0))
    low = a_low / (product + low_root) if a.value else 0.0
    high = (product + high_root) / b_low
    return float(a.exact / b.exact), (low, high)


def fisher(a: Rate, b: Rate) -> float | None:
    """Fisher's exact test of whether two rates are the same.

    Parameters
    ----------
    a, b : Rate
        Rates of separate rows. A weighted rate counts as its effective size, rounded to whole rows.

    Returns
    -------
    float or None
        The two-sided p-value, or None if either rate has no rows.

    References
    ----------
    Fisher, R. A. (1935). The logic of inductive inference. Journal of the Royal Statistical Society, 98(1).

    Examples
    --------
    >>> from rulelens.fairness.rates import Rate, fisher
    >>> round(fisher(Rate(30, 100), Rate(50, 100)), 3)
    0.006
    """
    if a.value is None or b.value is None:
        return None
    a_hits = round(a.value * a.size)
    b_hits = round(b.value * b.size)
    table = [[a_hits, round(a.size) - a_hits], [b_hits, round(b.size) - b_hits]]
    return float(stats.fisher_exact(table).pvalue)


def sign_test(rate: Rate, alternative: str = "two-sided") -> float:
    """The sign test's p-value for hits and misses being equally likely. With "greater", it looks only for more hits.

    References
    ----------
    Dixon, W. J. and Mood, A. M. (1946). The statistical sign test. Journal of the American Statistical Association,
    41(236).
    """
    if rate.value is None:
        return 1.0
    size = round(rate.size)
    hits = round(rate.value * size)
    misses = size - hits
    greater, less = stats.binom.sf([hits - 1, misses - 1], size, 0.5)  # the chances of at least so many of each
    return float(greater if alternative == "greater" else min(1, 2 * min(greater, less)))
