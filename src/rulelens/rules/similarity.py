"""How alike two rule lists are on some rows: in what they decide, and in how their rules divide the rows."""

import math
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd

from rulelens.errors import InputError
from rulelens.rules.conditions import Rows
from rulelens.rules.rule import Linear, Outcome, Rule
from rulelens.tables.spelling import key


@dataclass(frozen=True)
class Similarity:
    """What `RuleList.similarity` finds. Both figures run from 0 to 1, and are NaN if neither list decides a row.

    Attributes
    ----------
    behaviour : float
        The share of rows with the same outcome, among those that either list decides. For amounts it is Lin's
        concordance (or 0, if that is negative) on the rows that both decide, times the share that both decide.
    structure : float
        The mean overlap of a rule with its partner in the other list, whatever their outcomes. The overlap is the
        rows that both rules account for over those that either does, and is 0 for a rule that is left unpaired.
    undecided_by_one : int
        The rows that only one list decides, which count as disagreements.
    undecided_by_both : int
        The rows that neither decides, which count in neither figure.
    regression : bool
        Whether the outcomes were taken as amounts.

    References
    ----------
    Lin, L. I. (1989). A concordance correlation coefficient to evaluate reproducibility. Biometrics, 45(1).

    Examples
    --------
    >>> from rulelens import RuleList
    >>> rules = RuleList.from_prolog("loan(Age, no) :- Age < 18.")
    >>> rules.similarity(rules, [[17], [40]])
    Similarity(behaviour=1.0, structure=1.0, undecided_by_one=0, undecided_by_both=1, regression=False)
    """

    behaviour: float
    structure: float
    undecided_by_one: int
    undecided_by_both: int
    regression: bool


class _List(Protocol):
    """What is needed of `RuleList`, which imports this module."""

    @property
    def rules(self) -> tuple[Rule, ...]: ...
    def table(self, X: Any) -> pd.DataFrame: ...
    def match(self, X: Any) -> np.ndarray: ...
    def outcomes(self, first: np.ndarray, X: Any) -> np.ndarray: ...
    def simplify(self) -> Self: ...


def compare(one: _List, other: _List, X: Any, regression: bool | None) -> Similarity:
    outcomes = [rule.outcome for rule in one.rules + other.rules]
    if regression is None:
        regression = any(map(_is_amount, outcomes))
    if regression and any(isinstance(outcome, str) for outcome in outcomes):
        raise InputError("rules that give classes cannot be compared as amounts")
    if not regression and any(isinstance(outcome, Linear) for outcome in outcomes):
        raise InputError("rules with linear outcomes cannot be compared as classes")

    first, other_first = one.match(X), other.match(X)
    both = (first >= 0) & (other_first >= 0)
    either = (first >= 0) | (other_first >= 0)
    n_both, n_either = int(both.sum()), int(either.sum())
    if n_either == 0:
        return Similarity(math.nan, math.nan, 0, len(first), regression)

    if regression:
        amounts, other_amounts = one.outcomes(first, X)[both], other.outcomes(other_first, X)[both]
        agreeing = n_both * _concordance(amounts.astype(float), other_amounts.astype(float))
    else:
        agreeing = int(np.sum(_classes(one)[first[both]] == _classes(other)[other_first[both]]))
    # Simplifying sees through needless rules, but its result depends on their order. So both forms are tried.
    structure = max(_overlap(one, other, X), _overlap(one.simplify(), other.simplify(), X))
    return Similarity(agreeing / n_either, structure, n_either - n_both, len(first) - n_either, regression)


def _is_amount(outcome: Outcome) -> bool:
    return isinstance(outcome, Linear) or (isinstance(outcome, float) and not outcome.is_integer())


def _classes(rules: _List) -> np.ndarray:
    """Each rule's outcome without its spelling, since a list that was read from a file may have '1' for 1."""
    return np.array([key(rule.outcome) for rule in rules.rules], dtype=object)


def _concordance(one: np.ndarray, other: np.ndarray) -> float:
    """Lin's coefficient, from 0 up: 1 less the mean squared difference over what it would be with shuffled rows."""
    if np.array_equal(one, other):
        return 1.0
    if not (np.isfinite(one).all() and np.isfinite(other).all()):
        return math.nan
    if_unrelated = one.var() + other.var() + (one.mean() - other.mean()) ** 2
    return max(0.0, float(1 - np.mean((one - other) ** 2) / if_unrelated))


def _overlap(one: _List, other: _List, X: Any) -> float:
    """Pair the rules one to one for the highest total of Jaccard indices, and give the mean over all the rules."""
    from scipy.optimize import linear_sum_assignment  # slow to load, and nothing else here needs it

    sets, other_sets = _row_sets(one, X), _row_sets(other, X)
    if len(sets) == 0 or len(other_sets) == 0:
        return 0.0
    jaccard = np.array([_count(rows & other_sets) / _count(rows | other_sets) for rows in sets])
    pairs = linear_sum_assignment(jaccard, maximize=True)
    return 2 * math.fsum(jaccard[pairs]) / (len(sets) + len(other_sets))


def _row_sets(rules: _List, X: Any) -> np.ndarray:
    """For each rule that accounts for some rows, those rows as packed bits.

    A rule accounts for the rows that meet it and get its outcome, even from an earlier rule. An order that changes no
    decision therefore changes no set.
    """
    rows, first = Rows(rules.table(X)), rules.match(X)
    sets = []
    for rule in rules.rules:
        same_outcome = [rival.outcome == rule.outcome for rival in rules.rules]
        gets_outcome = np.array([*same_outcome, False])[first]  # An undecided row's -1 picks the last entry.
        accounted = rule.holds(rows) & gets_outcome
        if accounted.any():
            sets.append(np.packbits(accounted))
    return np.array(sets)


def _count(sets: np.ndarray) -> np.ndarray:
    return np.bitwise_count(sets).sum(axis=1)
