"""The gap that remains between two groups among people who are alike in some controls.

Both the outcome and the group are predicted from the controls, and what is left of the one is regressed on what is
left of the other. An error in either prediction then matters only as far as the other errs in the same place.

References
----------
Chernozhukov and others (2018). Double/debiased machine learning for treatment and structural parameters.
The Econometrics Journal 21(1).
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from rulelens.fairness.gaps import Estimate
from rulelens.fairness.groups import SMALL
from rulelens.fairness.learning import Features, out_of_fold

_ROWS_PER_STRATUM = 10  # on average. With as many, people are compared with others who are exactly like them.
# Each group needs trees of its own. So after the first few, only groups with enough members to learn from get them.
_ALWAYS_MODELLED, _MOST_MODELLED, _WORTH_MODELLING = 3, 12, 250
_COUNTERPART_ODDS = 0.1  # People like someone must be at least this common in the other group, relative to their own.
_LEAST_OVERLAP = 0.05  # With fewer counterparts, a gap would rest on the errors of the predictions.
# Trees may leave unexplained a share of a gap that the controls explain: this over the root of the rows, and one
# over the rows to each category. It is about what they leave in simulations of curved effects, and of many small jobs.
_UNLEARNED = 5
_NEVER = 1e-6  # as a probability, so that nothing is divided by 0


@dataclass(frozen=True, eq=False)
class Membership:
    """Each row's chance of being in each group, given its controls.

    Attributes
    ----------
    chances, cells
        A table with a line for each cell of rows that are alike, and the cell of each row.
    columns, shares
        For each group, its column in that table and its share of it. The small groups share one column.
    """

    chances: np.ndarray
    cells: np.ndarray
    columns: np.ndarray
    shares: np.ndarray

    def of(self, group: int) -> np.ndarray:
        return self.chances[self.cells, self.columns[group]] * self.shares[group]


def membership_in_strata(strata: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> Membership:
    groups = codes.max() + 1
    totals = np.bincount(strata * groups + codes, weights, (strata.max() + 1) * groups).reshape(-1, groups)
    return Membership(totals / totals.sum(axis=1, keepdims=True), strata, np.arange(groups), np.ones(groups))


def learn_membership(features: Features, codes: np.ndarray, weights: np.ndarray, seed: int) -> Membership:
    """The largest group's chance, and that of the small groups, is what the others leave."""
    sizes, totals = np.bincount(codes), np.bincount(codes, weights)
    after_the_largest = np.argsort(-sizes, kind="stable")[1:].tolist()
    modelled = [group for group in after_the_largest[:_ALWAYS_MODELLED] if sizes[group] >= SMALL]
    modelled += [
        group for group in after_the_largest[_ALWAYS_MODELLED:_MOST_MODELLED] if sizes[group] >= _WORTH_MODELLING
    ]
    chances = [out_of_fold(features, codes == group, weights, seed) for group in modelled]
    rest = np.maximum(1 - np.sum(chances, axis=0), _NEVER) * np.ones(len(codes))

    columns = np.full(len(sizes), len(modelled))
    columns[modelled] = np.arange(len(modelled))
    shares = totals / np.bincount(columns, totals)[columns]
    return Membership(np.column_stack([*chances, rest]), np.arange(len(codes)), columns, shares)


def exact_strata(features: Features) -> np.ndarray | None:
    """A number for each combination of values, if there are few enough of those."""
    strata = np.zeros(len(features.matrix), dtype=int)
    for column in features.matrix.T:
        values = np.unique(column, return_inverse=True)[1]
        strata = np.unique(strata * (values.max() + 1) + values, return_inverse=True)[1]
        if (strata.max() + 1) * _ROWS_PER_STRATUM > len(strata):
            return None
    return strata


def means_in_strata(strata: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row, the mean of its stratum."""
    return (np.bincount(strata, weights * values) / np.bincount(strata, weights))[strata]


@dataclass(frozen=True, eq=False)
class Adjustment:
    """Rows of known group, with what their controls lead one to expect of their outcomes and their groups.

    `fitted` is how many means were fitted on these very rows, each of which takes a degree of freedom.
    `categories` is how many the trees had to learn instead.
    """

    codes: np.ndarray
    weights: np.ndarray
    outcome: np.ndarray
    expected: np.ndarray
    membership: Membership
    fitted: int = 0
    categories: int = 0

    @classmethod
    def in_strata(cls, strata: np.ndarray, codes: np.ndarray, weights: np.ndarray, outcome: np.ndarray) -> Adjustment:
        expected = means_in_strata(strata, outcome, weights)
        return cls(codes, weights, outcome, expected, membership_in_strata(strata, codes, weights), strata.max() + 1)

    def take(self, rows: np.ndarray) -> Adjustment:
        """Some of the rows, with what was learned from all of them."""
        arrays = {name: getattr(self, name)[rows] for name in ("codes", "weights", "outcome", "expected")}
        membership = replace(self.membership, cells=self.membership.cells[rows])
        return replace(self, **arrays, membership=membership, fitted=self.fitted * len(rows) // len(self.codes))

    def overlap(self, group: int, reference: int) -> float:
        """The share of a group that has counterparts in the reference group."""
        members, totals = self.codes == group, np.bincount(self.codes, self.weights)
        # By Bayes's rule, how common such controls are in each group.
        in_own, in_reference = (self.membership.of(code)[members] / totals[code] for code in (group, reference))
        return float(np.average(in_reference >= _COUNTERPART_ODDS * in_own, weights=self.weights[members]))

    def gap(self, group: int, reference: int) -> Estimate | None:
        """The group's outcome less the reference's, among people who are alike; None if too few are."""
        sizes = np.bincount(self.codes, minlength=max(group, reference) + 1)
        if min(sizes[group], sizes[reference]) < SMALL or self.overlap(group, reference) < _LEAST_OVERLAP:
            return None
        pair = np.flatnonzero((self.codes == group) | (self.codes == reference))
        own, other = (self.membership.of(code)[pair] for code in (group, reference))
        unexpected_group = (self.codes[pair] == group) - own / np.maximum(own + other, _NEVER)
        estimate = slope(self.outcome[pair] - self.expected[pair], unexpected_group, self.weights[pair])
        if estimate is None:
            return None
        error = estimate.error * math.sqrt(len(self.codes) / (len(self.codes) - self.fitted))
        return Estimate(estimate.value, error, int(min(sizes[group], sizes[reference])) - 1)

    def doubt(self, group: int, reference: int, gap: float) -> float:
        """How much of a `gap` may be only what the trees failed to learn. Exact strata leave no such doubt.

        What they miss has the sign of what they did explain, and shrinks as they get more rows.
        """
        if self.fitted:
            return 0.0
        own, usual = (
            np.average(self.outcome, weights=self.weights * (self.codes == code)) for code in (group, reference)
        )
        explained = own - usual - gap
        rows = len(self.codes)
        return float(explained * min(_UNLEARNED / math.sqrt(rows) + self.categories / rows, 1))


def slope(y: np.ndarray, x: np.ndarray, weights: np.ndarray) -> Estimate | None:
    """Of y on x, through the origin. Its error is the larger of the sandwich and the classical one.

    The sandwich allows for unequal variances, but is too small where a few rows happen to agree.
    """
    leverage = weights * x
    information = float(leverage @ x)
    if information <= _NEVER * weights.sum():
        return None
    value = float(leverage @ y) / information
    squares = (y - value * x) ** 2
    variance = max(leverage**2 @ squares, leverage @ leverage * np.average(squares, weights=weights * np.abs(x)))
    return Estimate(value, math.sqrt(variance) / information, len(y) - 1)
