"""Scan a table for the subgroup whose residuals are furthest from zero."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rulelens.rules import Rule, RuleList
from rulelens.search.beam import Beam, Premise, price
from rulelens.search.bins import Bins
from rulelens.search.listsearch import DraftRule, ListSearch
from rulelens.search.space import Space

_MOST_CONDITIONS = 3  # in one subgroup's rule, so that it is quick to read
_COST = 4.0  # of a condition, in log-likelihood: a little under what the best of many useless ones gains by chance
_CLEAR = 6.0  # standard errors. The search starts from the effects that would be this clear
_FIRST_SHARES = (0.04, 0.3)  # in subgroups of these shares of the table.
_MOST_ROUNDS = 4  # of estimating the effect and searching again, which seldom needs more than two


@dataclass(frozen=True, eq=False)
class Residuals:
    """For each row, an `excess` whose mean is 0 if nothing is wrong, and the `variance` that it then has.

    A row with no variance has no say.
    """

    excess: np.ndarray
    variance: np.ndarray

    def among(self, rows: np.ndarray) -> Residuals:
        return Residuals(self.excess * rows, self.variance * rows)

    def effect(self, rows: np.ndarray) -> float:
        """The size of the effect that best explains these rows."""
        variance = self.variance @ rows
        return float(self.excess @ rows / variance) if variance > 0 else 0.0

    def score(self, rows: np.ndarray) -> float:
        """The log-likelihood that a positive effect in these rows gains: (Σ excess)² / 2 Σ variance."""
        return max(self.effect(rows), 0) * float(self.excess @ rows) / 2

    def gains(self, effect: float) -> tuple[np.ndarray, np.ndarray]:
        """What each row adds to the log-likelihood of this effect, and the part of that which is a loss."""
        losses = -(effect**2) * self.variance / 2
        return effect * self.excess + losses, losses


class Scanner:
    """Finds the short conjunction with the highest score, less a cost for each condition.

    For a given effect the score is a sum over rows, which the beam search maximises. The scan alternates between
    that search and a new estimate of the effect. It finds something in any noise, so the caller must confirm what it
    finds on other rows.

    References
    ----------
    Zhang and Neill (2016). Identifying significant predictive bias in classifiers. arXiv:1611.08292.
    """

    def __init__(self, X: pd.DataFrame, min_cell: int, ignore: Sequence[str] = ()) -> None:
        # The outputs would only order each column's values, and must not bring in what the other rows know.
        self.space = Space(X, np.zeros(len(X)), regression=True, ignore=ignore, min_cell=min_cell)
        self.bins = Bins(self.space)
        self.codes = self.bins.codes(self.space.data.ranks).reshape(-1, len(X))

    def find(self, residuals: Residuals) -> Premise:
        """The best premise found, which is empty if none pays for its conditions."""
        information = residuals.variance.sum()
        if not self.space.axes or information <= 0:
            return ()
        found: list[Premise] = [()]
        for share in _FIRST_SHARES:
            premise = self._search(residuals, _CLEAR / np.sqrt(share * information), None)
            if premise not in found:
                found.append(self.improve(premise, residuals))
        return max(found, key=lambda premise: self._value(premise, residuals))

    def improve(self, premise: Premise, residuals: Residuals) -> Premise:
        """Drop, replace or add conditions while that helps."""
        for _ in range(_MOST_ROUNDS):
            effect = residuals.effect(self.covered(premise))
            if not premise or effect <= 0:
                return ()
            before, premise = premise, self._search(residuals, effect, premise)
            if premise == before:
                break
        return premise

    def covered(self, premise: Premise) -> np.ndarray:
        rows = np.ones(self.codes.shape[1], dtype=bool)
        for literal in premise:
            rows &= literal.allowed.take(self.codes[literal.axis])
        return rows

    def columns(self, premise: Premise) -> list[str]:
        """The column of each condition."""
        return [self.space.axes[literal.axis].column for literal in premise]

    def rule(self, premise: Premise, residuals: Residuals) -> Rule:
        """The premise in the table's own terms, with each threshold moved from a bin's edge to its best place."""
        gain, _ = residuals.gains(residuals.effect(self.covered(premise)))
        reward = np.array([np.zeros_like(gain), gain], dtype=np.float32)  # for leaving a row out, and taking it in
        search = ListSearch(self.bins, self.space.data, reward, _MOST_CONDITIONS, _COST)
        rules = search.rules([DraftRule(premise, 1), DraftRule((), 0)], [False, True])
        return RuleList(tuple(rules), self.space.columns).simplify()[0]

    def _search(self, residuals: Residuals, effect: float, start: Premise | None) -> Premise:
        # To forgive part of these losses is to look for a smaller effect, as a partial premise has.
        gain, losses = residuals.gains(effect)
        return Beam(self.bins, self.codes, gain, _COST, losses).search(_MOST_CONDITIONS, start)[1]

    def _value(self, premise: Premise, residuals: Residuals) -> float:
        return residuals.score(self.covered(premise)) - price(self.bins, premise, _COST)
