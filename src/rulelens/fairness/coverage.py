"""Which rule decides for whom: the table behind the heatmap."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from rulelens.fairness.rates import Range, Rate, difference
from rulelens.rules import RuleList
from rulelens.tables.columns import Value
from rulelens.tables.groups import Grouping, group_name

_SMALLEST_GAP = 0.01  # Parts of a gap that is smaller than this are mostly noise, and can be huge.


@dataclass(frozen=True)
class RuleShare:
    """One rule and one group.

    Attributes
    ----------
    share
        Of the group, those for whom this rule is the first to match.
    gap
        That share less the reference group's.
    share_of_gap
        This rule's part of the difference in favourable outcomes that the rules make between the two groups.
    """

    n: int | None = None
    share: float | None = None
    gap: float | None = None
    gap_interval: Range | None = None
    share_of_gap: float | None = None


@dataclass(frozen=True, eq=False)
class Coverage:
    """Tables of rules by groups. They have one more row than there are rules if some people match none.

    A `withheld` group has only its size.
    """

    rules: RuleList
    columns: tuple[str, ...]
    groups: tuple[str, ...]
    sizes: np.ndarray
    counts: np.ndarray
    weights: np.ndarray
    squares: np.ndarray
    weighted: bool = False
    withheld: frozenset[int] = frozenset()

    @classmethod
    def of(cls, rules: RuleList, first: np.ndarray, grouping: Grouping, weights: np.ndarray | None = None) -> Coverage:
        """From each row's deciding rule, as `RuleList.match` gives it."""
        height = len(rules) + 1 if (first < 0).any() else len(rules)
        rows = np.where(first < 0, len(rules), first)
        counts = grouping.tally(rows, height).T
        return cls(
            rules=rules,
            columns=grouping.columns,
            groups=tuple(map(group_name, grouping.labels)),
            sizes=counts.sum(axis=0),
            counts=counts,
            weights=counts if weights is None else grouping.tally(rows, height, weights).T,
            squares=counts if weights is None else grouping.tally(rows, height, weights**2).T,
            weighted=weights is not None,
        )

    def without(self, groups: Collection[int]) -> Coverage:
        kept = ~np.isin(np.arange(len(self.groups)), list(groups))
        tables = {name: getattr(self, name) * kept for name in ("counts", "weights", "squares")}
        return replace(self, **tables, withheld=frozenset(np.flatnonzero(~kept).tolist()))

    @property
    def shares(self) -> np.ndarray:
        """Each column sums to 1, or is NaN for an empty group."""
        totals = self.weights.sum(axis=0)
        return self.weights / np.where(totals > 0, totals, np.nan)

    def parts(self, reference: int, favorable: Collection[Value]) -> np.ndarray:
        """What each rule adds to a group's gap in selection, by catching more or fewer of those who reach it.

        A rule that catches the same share of both groups adds nothing, and the parts sum to the gap.
        """
        shares = np.nan_to_num(self.shares)
        reaching = shares[::-1].cumsum(axis=0)[::-1]
        caught = shares / np.where(reaching > 0, reaching, 1)
        # Where none of the reference gets so far, there is no difference to speak of.
        usually_caught = np.where(reaching[:, [reference]] > 0, caught[:, [reference]], caught)
        selects = [*(rule.outcome in favorable for rule in self.rules), False]
        parts = np.zeros_like(shares)
        selected_later = np.zeros(len(self.groups))  # of those who pass a rule, at the reference group's rates
        for rule in reversed(range(len(shares))):
            parts[rule] = reaching[rule] * (caught[rule] - usually_caught[rule]) * (selects[rule] - selected_later)
            selected_later = usually_caught[rule] * selects[rule] + (1 - usually_caught[rule]) * selected_later
        return parts

    def rule_shares(self, reference: int, favorable: Collection[Value]) -> list[tuple[RuleShare, ...]]:
        """For each rule, its share of each group."""
        totals, squares = self.weights.sum(axis=0), self.squares.sum(axis=0)
        parts = self.parts(reference, favorable)
        gaps = parts.sum(axis=0)

        def rate(rule: int, group: int) -> Rate:
            return Rate(self.weights[rule, group], totals[group], squares[group])

        def share(rule: int, group: int) -> RuleShare:
            own = rate(rule, group)
            gap, interval = (None, None) if group == reference else difference(own, rate(rule, reference))
            part = float(parts[rule, group] / gaps[group]) if abs(gaps[group]) >= _SMALLEST_GAP else None
            return RuleShare(int(self.counts[rule, group]), own.value, gap, interval, part)

        return [tuple(share(rule, group) for group in range(len(self.groups))) for rule in range(len(self.counts))]
