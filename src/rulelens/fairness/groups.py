"""Every group measure, derived from one table of counts."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from rulelens.fairness.rates import ALPHA, Range, Rate, difference, fisher, ratio
from rulelens.tables.columns import Value
from rulelens.tables.groups import Grouping, group_name

FOUR_FIFTHS = Fraction(4, 5)  # the impact ratio under which the US four-fifths rule sees adverse impact
SMALL = 30  # rows; by the usual rule of thumb, a smaller group is too small to judge
_FEWEST_AHEAD = 10  # rows; a smaller group never flags the reference, however far ahead it is

UNLABELLED = 2  # In an array of labels: 0 is unfavourable, 1 favourable, and this unknown.
_DECISIONS = 2  # unfavourable and favourable
_LABELS = 3  # those two, and unknown

_Estimate = tuple[float | None, Range | None]  # a figure and its interval


@dataclass(frozen=True)
class Group:
    """One group's measures. Ratios and differences are against the reference; None is undefined.

    `flagged` needs an impact ratio under four fifths and a difference that is significant even when
    allowing for every comparison in the audit. A `withheld` group has no outcomes but a `rounded_rate`, and
    that only if it is large.
    """

    group: tuple[Value, ...]
    n: int
    selected: int | None
    selection_rate: float | None
    selection_rate_interval: Range | None
    impact_ratio: float | None
    impact_ratio_interval: Range | None
    parity_difference: float | None
    parity_difference_interval: Range | None
    below_four_fifths: bool | None
    p_value: float | None
    too_small: bool
    flagged: bool
    undefined: str | None
    tpr: float | None
    tpr_interval: Range | None
    fpr: float | None
    fpr_interval: Range | None
    ppv: float | None
    ppv_interval: Range | None
    equal_opportunity: float | None
    equal_opportunity_interval: Range | None
    equalised_odds: float | None
    equalised_odds_interval: Range | None
    predictive_parity: float | None
    predictive_parity_interval: Range | None
    withheld: bool = False
    rounded_rate: float | None = None

    @property
    def name(self) -> str:
        return group_name(self.group)


class Counts:
    """Rows by group, decision (favourable or not) and label.

    Attributes
    ----------
    rows, weights, squares
        The number of rows, the sum of their weights, and the sum of their squared weights, each indexed as
        `[group, decision, label]`.

    References
    ----------
    Hardt, M., Price, E. and Srebro, N. (2016). Equality of opportunity in supervised learning. Advances in Neural
    Information Processing Systems 29.
    """

    def __init__(
        self,
        grouping: Grouping,
        selected: np.ndarray,
        labels: np.ndarray | None = None,
        weights: np.ndarray | None = None,
    ) -> None:
        cells = selected * _LABELS + (UNLABELLED if labels is None else labels)

        def tally(values: np.ndarray | None) -> np.ndarray:
            return grouping.tally(cells, _DECISIONS * _LABELS, values).reshape(-1, _DECISIONS, _LABELS)

        self.grouping = grouping
        self.rows = tally(None)
        self.weights = self.rows if weights is None else tally(weights)
        self.squares = self.rows if weights is None else tally(weights**2)

    def selection(self, group: int) -> Rate:
        """The share of the group that gets the favourable outcome."""
        return self._rate(group, np.s_[1, :], np.s_[:, :])

    def tpr(self, group: int) -> Rate:
        """The true-positive rate: the share selected among those whose label is favourable."""
        return self._rate(group, np.s_[1, 1], np.s_[:, 1])

    def fnr(self, group: int) -> Rate:
        """The false-negative rate: the share not selected among those whose label is favourable."""
        return self._rate(group, np.s_[0, 1], np.s_[:, 1])

    def base_rate(self, group: int) -> Rate:
        """The share with a favourable label among those who have a label."""
        return self._rate(group, np.s_[:, 1], np.s_[:, :2])

    def fpr(self, group: int) -> Rate:
        """The false-positive rate: the share selected among those whose label is unfavourable."""
        return self._rate(group, np.s_[1, 0], np.s_[:, 0])

    def ppv(self, group: int) -> Rate:
        """The precision: the share with a favourable label among those who are selected and have a label."""
        return self._rate(group, np.s_[1, 1], np.s_[1, :2])

    def _rate(self, group: int, hits: Any, among: Any) -> Rate:
        weights = self.weights[group]
        return Rate(float(weights[hits].sum()), float(weights[among].sum()), float(self.squares[group][among].sum()))

    def disparate_impact(self, group: int, reference: int) -> float:
        """One group's selection rate over another's; NaN if that is undefined."""
        value = ratio(self.selection(group), self.selection(reference))[0]
        return math.nan if value is None else value

    def most_selected(self) -> int:
        """The sizeable group with the highest selection rate; of equals, the largest.

        A group that is too small to judge is passed over, unless all of them are.
        """
        sizeable = np.flatnonzero(self.grouping.sizeable).tolist()
        candidates = [group for group in sizeable if self.selection(group).size >= SMALL] or sizeable
        return max(candidates, key=lambda group: (self.selection(group).value or 0, self.rows[group].sum()))

    def measures(self, reference: int, alpha: float = ALPHA, named: bool = True) -> tuple[Group, ...]:
        """Every group's measures. `alpha` is the chance of any false flag, which the comparisons share (Bonferroni).

        Unless the reference was `named` beforehand, it is the best of many, and any pair might have been compared.
        """
        groups = np.count_nonzero(self.grouping.sizes)
        comparisons = max(groups - 1 if named else math.comb(groups, 2), 1)
        alpha /= comparisons
        found = [self._measure(group, reference, alpha) for group in range(len(self.rows))]
        # A group may be far ahead of a named reference, or one chosen for its size, which flags the reference.
        # A group that is too small to judge counts for this only if there is no other to compare.
        rivals = [group for group in found if not group.too_small and group is not found[reference]]
        if not rivals:
            rivals = [group for group in found if group.n >= _FEWEST_AHEAD]
        if any(_is_significantly_ahead(group, alpha) for group in rivals):
            found[reference] = replace(found[reference], flagged=True)
        return tuple(found)

    def _measure(self, group: int, reference: int, alpha: float) -> Group:
        own, base = self.selection(group), self.selection(reference)

        def alone(rate: Rate) -> _Estimate:
            return rate.value, rate.interval

        def versus(compare: Callable[[Rate, Rate], _Estimate], rate: Callable[[int], Rate]) -> _Estimate:
            value, interval = compare(rate(group), rate(reference))
            return value, None if group == reference else interval

        impact_ratio, impact_interval = versus(ratio, self.selection)
        below = None if impact_ratio is None else own.exact < FOUR_FIFTHS * base.exact
        p_value = None if group == reference else fisher(own, base)
        tpr_gap = versus(difference, self.tpr)
        fpr_gap = versus(difference, self.fpr)
        measures = {
            "selection_rate": alone(own),
            "impact_ratio": (impact_ratio, impact_interval),
            "parity_difference": versus(difference, self.selection),
            "tpr": alone(self.tpr(group)),
            "fpr": alone(self.fpr(group)),
            "ppv": alone(self.ppv(group)),
            "equal_opportunity": tpr_gap,
            "equalised_odds": _larger(tpr_gap, fpr_gap),
            "predictive_parity": versus(difference, self.ppv),
        }
        figures: dict[str, Any] = {}
        for name, (value, interval) in measures.items():
            figures[name] = value
            figures[f"{name}_interval"] = interval
        return Group(
            group=self.grouping.labels[group],
            n=int(self.rows[group].sum()),
            selected=int(self.rows[group, 1].sum()),
            below_four_fifths=below,
            p_value=p_value,
            too_small=own.size < SMALL,
            flagged=bool(below and p_value is not None and p_value < alpha),
            undefined=self._why_undefined(group, reference),
            **figures,
        )

    def _why_undefined(self, group: int, reference: int) -> str | None:
        """Why the group has no impact ratio, if it has none."""
        if not self.rows[group].any():
            return "the group has no rows"
        if not self.selection(group).total:
            return "the group's weights are all zero"
        if not self.selection(reference).hits:
            name = group_name(self.grouping.labels[reference])
            return f"the reference group, {name}, has 0 of {self.rows[reference].sum():,} selected"
        return None


def _is_significantly_ahead(group: Group, alpha: float) -> bool:
    """Whether the reference is under four fifths of this group's rate, even at the low end of the ratio's interval."""
    if group.p_value is None or group.p_value >= alpha:
        return False
    if group.impact_ratio_interval is None:  # Nobody in the reference group is selected.
        return True
    return group.impact_ratio_interval[0] > 1 / FOUR_FIFTHS


def _larger(*gaps: tuple[Any, Any]) -> _Estimate:
    """The larger of two gaps in size, with the range that their intervals allow it."""
    if any(value is None for value, _ in gaps):
        return None, None
    size = max(abs(value) for value, _ in gaps)
    intervals = [interval for _, interval in gaps]
    if intervals[0] is None:
        return size, None
    # The size of a gap is at least its interval's distance from zero, and at most that of the interval's far end.
    at_least = max(max(low, -high, 0) for low, high in intervals)
    at_most = max(max(high, -low) for low, high in intervals)
    return size, (at_least, at_most)
