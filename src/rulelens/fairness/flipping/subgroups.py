"""Where a model treats otherwise identical people differently: short rules, confirmed on other rows."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rulelens.fairness.rates import ALPHA, Range, Rate, fisher, sign_test
from rulelens.rules import Rule
from rulelens.rules.conditions import Interval, Rows
from rulelens.search.subgroups import MOST_SUBGROUPS, scan
from rulelens.tables.columns import Value

# A subgroup raises the flag only if the whole 95% interval of its rate of change is at least PRACTICAL_RATE.
# The rows that change must also be PRACTICAL_SHARE of all the rows, or else NEARLY_ALL of the subgroup.
PRACTICAL_RATE = 0.5
PRACTICAL_SHARE = 0.02
NEARLY_ALL = 0.9
FEWEST_CHANGES = 10  # rows; fewer are too few to find a rule on one half and confirm it on the other

_THIN = 0.05  # of the rows; a band of a number that holds fewer may come from a threshold that has moved slightly
_FEWEST_MEMBERS = 60  # real members whose decision changes, for a search among them alone: about 30 to each half
_SCOPES = 3  # "members", "selected" and "all", which share the chance of a false flag


@dataclass(frozen=True)
class FlipSubgroup:
    """A subgroup in which `group` fares otherwise than an identical member of the reference group.

    Attributes
    ----------
    direction, outcomes
        The group "loses" or "gains" the favourable outcome, or "shifts" from the first of `outcomes` to the second.
    n
        The rows asked about that meet the rule.
    checked, changed, rate
        On rows that had no part in finding the rule: how many were checked, and how many of those changed.
    among
        Which rows were checked: "all"; "selected", those that had the outcome to lose; or "members", those of
        them that really are in the group.
    """

    rule: str
    features: tuple[str, ...]
    n: int
    group: tuple[Value, ...]
    direction: str
    outcomes: tuple[Value, ...]
    among: str
    checked: int
    changed: int
    rate: float
    interval: Range
    flagged: bool
    source: Rule = field(repr=False)


@dataclass(frozen=True, eq=False)
class Change:
    """One way in which rows' outcomes change with the group, as a boolean per row.

    Attributes
    ----------
    exposed
        The rows that had the outcome to lose.
    changed, reverse
        The rows that change this way, and the opposite way. A model that answers at random has as many of each.
    members
        The rows that really are in the group.
    """

    group: tuple[Value, ...]
    direction: str
    exposed: np.ndarray
    changed: np.ndarray
    reverse: np.ndarray
    members: np.ndarray
    outcomes: tuple[Value, ...] = ()


@dataclass(frozen=True, eq=False)
class SubgroupSearch:
    """Searches X for subgroups. `alpha` is the chance of a false flag that is allowed for each change searched."""

    X: pd.DataFrame
    weights: np.ndarray
    alpha: float
    min_cell: int
    rng: np.random.Generator

    def locate(self, change: Change) -> list[FlipSubgroup]:
        """The subgroups in which the change happens, from the first scope of rows that yields any.

        The group's real members are searched first. Other rows may become people who cannot exist, such as a female
        husband, and the black box's answers about those blur the subgroup.
        """
        scopes = ["selected", "all"]
        if (change.changed & change.members).sum() >= _FEWEST_MEMBERS:
            scopes.insert(0, "members")
        for among in scopes:
            found = self._confirmed(change, among)
            if found:
                return found
        return []

    def _confirmed(self, change: Change, among: str) -> list[FlipSubgroup]:
        """Find rules on half of the rows, and keep those that hold up on the other half."""
        everyone = np.ones(len(self.X), dtype=bool)
        people = change.members if among == "members" else everyone
        eligible = people if among == "all" else people & change.exposed
        for_search = self.rng.random(len(self.X)) < 0.5
        searched = for_search & eligible
        unexplained = people & ~for_search  # held-out rows that no subgroup has yet accounted for
        rows = Rows(self.X)
        found = []
        for rule in scan(self.X[searched], change.changed[searched], self.min_cell):
            met = rule.holds(rows)
            checked = unexplained & met & eligible
            changed = checked & change.changed
            reverse = unexplained & met & change.reverse
            inside = Rate.of(changed, checked, self.weights)
            outside = Rate.of(change.changed, unexplained & ~met & eligible, self.weights)
            if not _stands_out(inside, outside):
                continue
            # A black box that answers at random changes as many rows the other way.
            p_value = sign_test(Rate.of(changed, changed | reverse, self.weights), "greater")
            if p_value >= ALPHA:
                continue
            net_hits = max(inside.hits - self.weights[reverse].sum(), 0)
            net = Rate(net_hits, inside.total, inside.squares)
            is_significant = p_value < self.alpha / (_SCOPES * MOST_SUBGROUPS)
            flagged = is_significant and self._matters(net, rule, change, rows)
            assert inside.value is not None and inside.interval is not None
            where = FlipSubgroup(
                rule=rule.premise,
                features=rule.features,
                n=int(met.sum()),
                group=change.group,
                direction=change.direction,
                outcomes=change.outcomes,
                among=among,
                checked=int(checked.sum()),
                changed=int(changed.sum()),
                rate=inside.value,
                interval=inside.interval,
                flagged=flagged,
                source=rule,
            )
            found.append(where)
            unexplained &= ~met
        return found

    def _matters(self, rate: Rate, rule: Rule, change: Change, rows: Rows) -> bool:
        """Whether the change in a subgroup is large enough to raise the flag."""
        assert rate.value is not None and rate.interval is not None
        affected = change.changed & rule.holds(rows)
        if rate.interval[0] < PRACTICAL_RATE:
            return False
        if np.average(affected, weights=self.weights) >= PRACTICAL_SHARE:
            return True
        return rate.value >= NEARLY_ALL and not _is_sliver(rule, affected, change.exposed, rows)


def _stands_out(inside: Rate, outside: Rate) -> bool:
    """Whether significantly more rows change inside a subgroup than outside it."""
    p_value = fisher(inside, outside)
    return p_value is not None and p_value < ALPHA and inside.exact > outside.exact


def _is_sliver(rule: Rule, affected: np.ndarray, exposed: np.ndarray, rows: Rows) -> bool:
    """Whether the affected rows lie in a thin band at a threshold, beyond which neither group gets the outcome.

    The slightest use of an attribute moves some threshold, and so changes every decision in such a band.
    """
    for condition in rule.conditions:
        if not isinstance(condition, Interval):
            continue
        values = rows.numbers(condition.column)
        low, high = values[affected].min(), values[affected].max()
        other_conditions = tuple(other for other in rule.conditions if other is not condition)
        alike = Rule(other_conditions, rule.outcome).holds(rows)
        sides = [exposed[alike & (values < low)], exposed[alike & (values > high)]]
        at_threshold = any(len(side) and side.mean() < 1 - NEARLY_ALL for side in sides)
        in_band = (values >= low) & (values <= high)
        if at_threshold and in_band.mean() < _THIN:
            return True
    return False
