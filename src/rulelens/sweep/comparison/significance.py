"""Friedman's test of all the methods, and Wilcoxon's signed-rank test of each pair with Holm's correction.

References
----------
Demšar, J. (2006). Statistical comparisons of classifiers over multiple data sets. JMLR, 7.

Benavoli, A., Corani, G. and Mangili, F. (2016). Should we really use post-hoc tests based on mean-ranks? JMLR, 17.
"""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from rulelens.fairness.rates import ALPHA

MOST_TESTED = 30  # methods, which make 435 pairs
_MOST_EXACT = 50  # differences, as in SciPy; with more, the normal approximation is good
_DIGITS = 12  # Beyond these, two means differ only by the order in which they were summed.


@dataclass(frozen=True)
class Friedman:
    """The statistic corrected for ties, and Iman and Davenport's form of it. What is undefined is NaN."""

    chi_squared: float = math.nan
    p: float = math.nan
    f: float = math.nan
    f_p: float = math.nan


@dataclass(frozen=True, eq=False)
class Significance:
    """What the tests found.

    Attributes
    ----------
    ranks
        Each method's `mean` and `mean_rank`, by its name and with the best first.
    friedman
        None for two methods, where Wilcoxon's test says it all.
    pairs
        A row for each `method` and each `rival` that ranks after it, among the best `MOST_TESTED`.
    """

    blocks: int
    ranks: pd.DataFrame
    friedman: Friedman | None
    pairs: pd.DataFrame

    @property
    def blocks_needed(self) -> int:
        """With fewer, not even a method that wins every block would differ from another."""
        # Of the 2^n ways for n blocks to fall, two are so extreme. Holm multiplies that chance by the number of pairs.
        return math.floor(math.log2(2 * math.comb(len(self.ranks), 2) / ALPHA)) + 1

    @property
    def all_tie(self) -> bool:
        return bool((self.pairs["ties"] == self.blocks).all() and self.ranks["mean_rank"].nunique() == 1)


def significance(values: pd.DataFrame, lowest_first: bool) -> Significance:
    """`values` has two or more blocks as rows, two or more methods as columns, and no gaps."""
    decimals = _DIGITS - math.ceil(math.log10(values.abs().max(axis=None) or 1))
    scores = (-values if lowest_first else values).round(decimals)
    mean_ranks = scores.rank(axis=1, ascending=False).mean()
    best_first = pd.DataFrame({"rank": mean_ranks, "loss": -scores.mean()}).sort_values(["rank", "loss"]).index
    ranks = pd.DataFrame({"mean": values.mean(), "mean_rank": mean_ranks}).loc[best_first]
    overall = friedman(scores.to_numpy()) if len(ranks) > 2 else None

    rows = []
    for method, rival in combinations(best_first[:MOST_TESTED], 2):
        lead = (scores[method].to_numpy() - scores[rival].to_numpy()).round(decimals)
        tally = {"wins": (lead > 0).sum(), "ties": (lead == 0).sum(), "losses": (lead < 0).sum()}
        rows.append({"method": method, "rival": rival, **tally, "p": wilcoxon(lead)})
    pairs = pd.DataFrame(rows)
    # The best were picked by these same values, so the pairs that were not tested must count too.
    pairs["p_holm"] = holm(pairs["p"].to_numpy(), family=math.comb(len(ranks), 2))
    pairs["differ"] = (pairs["p_holm"] < ALPHA) & (overall is None or overall.p < ALPHA)
    return Significance(len(values), ranks, overall, pairs)


def friedman(scores: np.ndarray) -> Friedman:
    blocks, methods = scores.shape
    if (scores == scores[:, :1]).all():
        return Friedman()
    chi_squared, p = stats.friedmanchisquare(*scores.T)
    highest = blocks * (methods - 1)
    if math.isclose(chi_squared, highest):  # Every block gives the same order, and F would divide by zero.
        return Friedman(chi_squared, p)
    f = (blocks - 1) * chi_squared / (highest - chi_squared)
    return Friedman(chi_squared, p, f, stats.f.sf(f, methods - 1, (methods - 1) * (blocks - 1)))


def wilcoxon(differences: np.ndarray) -> float:
    """The two-sided p-value, or NaN if every difference is zero. Zeros are ranked, and count for neither side."""
    sizes = np.abs(differences)
    if not sizes.any():
        return math.nan
    has_ties = not sizes.all() or len(np.unique(sizes)) < len(sizes)
    if has_ties and np.count_nonzero(sizes) <= _MOST_EXACT:
        return _exact_with_ties(differences)
    return float(stats.wilcoxon(differences, zero_method="pratt").pvalue)


def _exact_with_ties(differences: np.ndarray) -> float:
    """With ties, SciPy either takes seconds to try every choice of signs, or approximates and is too bold."""
    ranks = (2 * stats.rankdata(np.abs(differences))).astype(int)  # doubled, since tied ranks may end in a half
    chances = np.ones(1)  # of each sum of the positive ranks
    for rank in ranks[differences != 0]:
        nothing = np.zeros(rank)
        chances = (np.append(chances, nothing) + np.append(nothing, chances)) / 2
    smaller_sum = min(ranks[differences > 0].sum(), ranks[differences < 0].sum())
    return min(1.0, 2 * chances[: smaller_sum + 1].sum())


def holm(p_values: np.ndarray, family: int) -> np.ndarray:
    """Adjusted p-values for some of a family of tests. The others, and the undefined ones, count as p = 1."""
    order = np.argsort(p_values)  # NaN goes last, and stays NaN.
    remaining = family - np.arange(len(order))
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * remaining).clip(max=1)
    return adjusted
