"""A short rule list that is as accurate as it can be above a floor on the impact ratio."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rulelens.errors import check_number
from rulelens.extractors import RuleSearch
from rulelens.mitigation.base import Mitigation
from rulelens.mitigation.floor import impact_ratios, lowest_ratio
from rulelens.mitigation.floor_search import FloorSearch
from rulelens.rules import Rule, RuleList
from rulelens.search.bins import Bins
from rulelens.search.listsearch import SEARCH_ROWS, Draft, DraftRule, ListSearch, condition_cost
from rulelens.search.space import MAX_ROWS, Space
from rulelens.tables.groups import Grouping
from rulelens.tables.person_detection import find_subject_keys
from rulelens.tables.readability import is_serial_number

NEARLY_EVERYONE = 0.95  # A list that gives this share of the rows one outcome may deserve a warning.
_NOISE = 4  # True labels are noisier than a model's answers, so a condition must earn this much more.
# Prices move most in the first rounds, so those search afresh. Later rounds only adjust the list, which is quicker.
_SEARCH_ROUNDS = 4
_POLISH_ROUNDS = 8
_FIRST_STEP = 0.4  # how far a price first moves, as a reward per selected row; a right decision is worth 1
# Steps shrink so that the prices settle: sharply when a price turns round, and gently in every round after that.
_SHRINK_ON_TURN = 0.5
_SHRINK_AFTER_TURN = 0.8
_HEADROOM = 0.25  # of the way from the floor to a ratio of 1
_LEAST_SHARE = 1e-9  # keeps a divisor above zero for a group with no rows in the sample


@dataclass(eq=False, repr=False, kw_only=True)
class FairRules(Mitigation):
    """Replaces the black box with a short rule list that never reads the protected column.

    It learns from the labels, by RuleSearch's search with a price on selecting each group. It adjusts the prices,
    and keeps the most accurate list in which every sizeable group is selected at least `min_ratio` times as often
    as the top one. If no price gives such a list, it edits the lists one test at a time until they do. That floor
    holds on the training rows; on new rows the ratio scatters around it.

    Parameters
    ----------
    estimator
        Not used, since the rules take the black box's place.
    protected
        The protected column.
    favorable
        The favourable outcome, which is the label that people want.
    bands
        The edges that cut a numeric protected column into groups. By default a measurement is cut near its quartiles.
    features
        The columns that the model may see, if not all.
    random_state
        The seed for sampling rows.
    min_ratio
        The floor on the impact ratio.
    max_rules
        The longest list allowed, the default rule included.
    max_conditions
        The most conditions in one rule.

    Attributes
    ----------
    rules_ : RuleList
        The rules that decide. `Mitigation` lists the fitted attributes that all repairs have.
    impact_ratio_ : float
        The lowest ratio on the training rows.
    notes_ : list of str
        Says so if meeting the floor took giving nearly everyone the same outcome. It is also raised as a warning.

    Examples
    --------
    >>> X = pd.DataFrame({"sex": ["F"] * 100 + ["M"] * 100, "years": [*range(10)] * 20})
    >>> y = X["years"] >= X["sex"].map({"F": 6, "M": 5})  # Women need a year more than men.
    >>> repaired = FairRules(protected="sex", favorable=True).fit(X, y)
    >>> print(repaired.rules_)
    1. if years > 5.5 then True
    2. otherwise False
    >>> repaired.impact_ratio_
    1.0
    """

    min_ratio: float = 0.8
    max_rules: int = 8
    max_conditions: int = 3

    def check(self) -> None:
        check_number("min_ratio", self.min_ratio, 0, 1)
        RuleSearch(max_rules=self.max_rules, max_conditions=self.max_conditions).check()

    def _fit(self, X: pd.DataFrame, y: pd.Series, groups: Grouping) -> None:
        self.inputs_ = [name for name in self.inputs_ if name != self.protected_]
        rows = np.random.default_rng(self.random_state).permutation(len(X))[:MAX_ROWS]
        inputs = self._inputs(X)
        favoured = (y == self.favorable_).to_numpy()
        serial_numbers = [name for name, values in inputs.items() if is_serial_number(values)]
        identifiers = [*serial_numbers, *find_subject_keys(inputs, [groups])]
        space = Space(inputs.iloc[rows], favoured[rows], regression=False, ignore=identifiers)

        def merit(rules: RuleList) -> tuple[bool, float]:
            selected = rules.predict(inputs) == self.favorable_
            meets_floor = bool(lowest_ratio(groups, selected) >= self.min_ratio)
            correct = (selected == favoured).sum()
            return meets_floor, correct - _condition_cost(len(X)) * rules.n_conditions

        found = self._candidates(space, groups.take(rows)) if space.axes else ()
        select_everyone = (Rule((), self.favorable_),)  # This list meets any floor.
        distinct = [*dict.fromkeys(found), select_everyone]
        candidates = [RuleList(rules, space.columns).simplify() for rules in distinct]
        self.rules_ = max(candidates, key=merit)

        selected = self.predict(X) == self.favorable_
        self.impact_ratio_ = float(lowest_ratio(groups, selected))
        note = self._uniformity_note(selected, favoured)
        if note is not None:
            self.notes_.append(note)
            warnings.warn(note, UserWarning, stacklevel=3)

    def predict(self, X: Any) -> np.ndarray:
        """Decide by the rules.

        Parameters
        ----------
        X
            A table with the columns that the rules test. It need not have the protected column.

        Returns
        -------
        ndarray
            Each row's label.
        """
        return self.rules_.predict(X)

    def _uniformity_note(self, selected: np.ndarray, favoured: np.ndarray) -> str | None:
        """What to tell the user if the list gives everyone, or nearly everyone, the same outcome."""
        share = _majority_share(selected)
        if share == 1:
            return (
                f"No list that tells people apart met the floor of {self.min_ratio} with more accuracy "
                "than giving everyone the same outcome, so this one does that."
            )
        # The labels may be lopsided themselves, so the list must also have halved the rarer outcome.
        halves_the_minority = 1 - share < (1 - _majority_share(favoured)) / 2
        if share >= NEARLY_EVERYONE and halves_the_minority:
            return (
                f"The floor of {self.min_ratio} is met only by giving nearly everyone ({share:.0%}) the same outcome."
            )
        return None

    def _candidates(self, space: Space, groups: Grouping) -> Iterator[tuple[Rule, ...]]:
        """The best list at each of a series of prices and, if none meets the floor, repairs of the nearest."""
        bins = Bins(space)
        outcomes = self._outcomes(np.array([False, True])).tolist()
        reached: dict[tuple[DraftRule, ...], float] = {}
        for draft, rules, ratio in self._priced(bins, groups, outcomes):
            reached[tuple(draft)] = ratio
            yield rules
        if max(reached.values()) >= self.min_ratio:
            return

        unpriced = self._search(bins, np.zeros(len(space.data)), len(space.data))
        floors = [self.min_ratio]
        if len(space.data) == MAX_ROWS:  # A list that just meets the floor on a sample may miss it on the whole table.
            floors.append(self.min_ratio + _HEADROOM * (1 - self.min_ratio))
        searches = [FloorSearch(unpriced, groups, floor, self.max_rules) for floor in floors]
        most_accurate = next(iter(reached))
        nearest = max(reached, key=reached.__getitem__)
        for start in dict.fromkeys([most_accurate, nearest]):
            draft = list(start)
            for search in searches:
                draft = unpriced.arrange(search.repair(draft))
                yield tuple(Rule(tuple(map(bins.condition, premise)), outcomes[choice]) for premise, choice in draft)

    def _priced(self, bins: Bins, groups: Grouping, outcomes: list) -> Iterator[tuple[Draft, tuple[Rule, ...], float]]:
        """Each round's list and its impact ratio: first by full searches on a sample, then by adjustment."""
        space = bins.space
        prices = _Prices(groups.sizes / groups.sizes.sum())
        top = 0  # the group that the others are compared with; the first round, in which prices are zero, finds it
        draft: Draft = []

        for round_number in range(_SEARCH_ROUNDS + _POLISH_ROUNDS):
            bonus = prices.bonuses(top, self.min_ratio)[groups.codes]
            whole = self._search(bins, bonus, len(space.data))
            if round_number < _SEARCH_ROUNDS:
                sampled = whole if len(space.data) <= SEARCH_ROWS else self._search(bins, bonus, SEARCH_ROWS)
                draft = sampled.best(self.max_rules)
            if len(draft) < self.max_rules:
                draft = whole.insert(draft)
            draft = whole.polish(draft)
            rules = tuple(whole.rules(whole.arrange(draft), outcomes))

            selected = RuleList(rules, space.columns).predict(space.X) == self.favorable_
            most_selected, ratios = impact_ratios(groups, selected)
            yield draft, rules, ratios.min()
            if round_number == 0:
                if ratios.min() >= self.min_ratio:
                    return
                top = most_selected
                if not selected.any():  # The list favours no group, so the labels must say which is on top.
                    top, _ = impact_ratios(groups, space.data.y == 1)
            short = (ratios < self.min_ratio) & (ratios <= ratios[top])
            short[top] = False
            prices.adjust(short)

    def _search(self, bins: Bins, bonus: np.ndarray, most_rows: int) -> ListSearch:
        """A search on the first rows of the shuffled table, in which selecting a row also earns its `bonus`."""
        data = bins.space.data
        sample = data[np.arange(min(most_rows, len(data)))]
        accuracy_gain = 2 * sample.y - 1  # 1 for selecting a row whose label is favourable, and -1 for another
        gain = accuracy_gain + bonus[: len(sample)]
        reward = np.array([np.zeros_like(gain), gain], dtype=np.float32)  # for refusing a row, and selecting it
        return ListSearch(bins, sample, reward, self.max_conditions, _condition_cost(len(sample)))


def _condition_cost(rows: int) -> float:
    return _NOISE * condition_cost(rows)


def _majority_share(selected: np.ndarray) -> float:
    return max(selected.mean(), 1 - selected.mean())


class _Prices:
    """One price per group, raised while the group falls short and lowered once it does not, in shrinking steps.

    The prices are the Lagrange multipliers of "this group's rate >= min_ratio * the top group's rate".
    """

    def __init__(self, shares: np.ndarray) -> None:
        self.shares = shares  # each group's share of the rows
        self.values = np.zeros(len(shares))
        self.steps = np.full(len(shares), _FIRST_STEP)
        self.rising = np.ones(len(shares), dtype=bool)
        self.has_turned = np.zeros(len(shares), dtype=bool)

    def bonuses(self, top: int, min_ratio: float) -> np.ndarray:
        """The extra reward for selecting one row of each group, and then a zero for the unknown group, code -1."""
        per_group = self.values.copy()
        per_group[top] -= min_ratio * self.values.sum()
        per_row = per_group / np.maximum(self.shares, _LEAST_SHARE)
        return np.append(per_row, 0)

    def adjust(self, short: np.ndarray) -> None:
        """Move each price one step: up for the groups that are `short` of the floor, and down for the others."""
        turning = (short != self.rising) & (self.values > 0)
        self.steps[turning] *= _SHRINK_ON_TURN
        self.steps[self.has_turned & ~turning] *= _SHRINK_AFTER_TURN
        self.has_turned |= turning
        directions = np.where(short, 1, -1)
        self.values = np.maximum(self.values + directions * self.steps * self.shares, 0)
        self.rising = short
