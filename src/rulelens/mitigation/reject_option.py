"""Reject-option classification (Kamiran, Karim and Zhang, 2012)."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import clone

from rulelens.errors import Unsuited, check_number
from rulelens.mitigation.base import NO_GROUP, Mitigation
from rulelens.mitigation.floor import lowest_ratio
from rulelens.tables.groups import Grouping

_CUTOFF = 0.5  # the probability above which the estimator would select a row
_MARGINS = np.linspace(0, 0.5, 201)  # from changing no decision to deciding by group alone, in steps of 0.0025


@dataclass(eq=False, repr=False, kw_only=True)
class RejectOption(Mitigation):
    """Where the estimator is unsure, select the deprived groups and refuse the others.

    The estimator must give probabilities. This repair reads the protected column when it decides, so two people
    who differ only in their group may get different decisions.

    Parameters
    ----------
    estimator
        The classifier to repair. A copy is fitted, and the original is left alone.
    protected
        The protected column.
    favorable
        The favourable outcome, which is the label that people want.
    bands
        The edges that cut a numeric protected column into groups. By default a measurement is cut near its quartiles.
    features
        The columns that the model may see, if not all.
    random_state
        Not used, since this repair draws nothing at random.
    min_ratio
        The impact ratio to reach on the training rows.

    Attributes
    ----------
    estimator_
        The fitted copy of the estimator. `Mitigation` lists the fitted attributes that all repairs have.
    deprived_ : list of str
        The groups that the estimator selects less often than average.
    margin_ : float
        A probability within this of one half counts as unsure. It is the smallest margin that reaches
        `min_ratio` or, if none does, the one that comes closest.

    References
    ----------
    Kamiran, F., Karim, A. and Zhang, X. (2012). Decision Theory for Discrimination-Aware Classification. ICDM 2012.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> X = pd.DataFrame({"male": [0] * 100 + [1] * 100, "years": [*range(10)] * 20})
    >>> y = X["years"] + 4 * X["male"] >= 7  # 30% of women are hired, and 70% of men.
    >>> repaired = RejectOption(LogisticRegression(), "male", True, min_ratio=0.8).fit(X, y)
    >>> rates = pd.Series(repaired.predict(X)).groupby(X["male"]).mean()
    >>> rates.tolist()
    [0.5, 0.5]
    """

    min_ratio: float = 0.8

    decides_by_group: ClassVar[bool] = True

    def check(self) -> None:
        super().check()
        check_number("min_ratio", self.min_ratio, 0, 1)
        if not hasattr(self.estimator, "predict_proba"):
            raise Unsuited("RejectOption needs a black box that gives probabilities")

    def _fit(self, X: pd.DataFrame, y: pd.Series, groups: Grouping) -> None:
        self.estimator_ = clone(self.estimator).fit(self._inputs(X), y)
        scores = self._scores(X)
        names = self._group_names(X)
        selected = scores > _CUTOFF
        rates = pd.Series(selected).groupby(names).mean().drop(NO_GROUP, errors="ignore")
        self.deprived_ = rates.index[rates < selected.mean()].tolist()

        directions = self._directions(names)
        ratios = np.array([lowest_ratio(groups, _decide(scores, directions, margin)) for margin in _MARGINS])
        # With the ratios capped at the floor, the first maximum is the smallest margin that does as well as any.
        capped = np.minimum(ratios, self.min_ratio)
        self.margin_ = float(_MARGINS[capped.argmax()])
        if ratios.max() < self.min_ratio:
            self.notes_.append(
                f"The floor of {self.min_ratio} cannot be met; the best impact ratio is {ratios.max():.2f}."
            )

    def predict(self, X: Any) -> np.ndarray:
        """Decide by the estimator where it is sure, and by group where it is not.

        Parameters
        ----------
        X
            A table with the columns in `feature_names_in_`.

        Returns
        -------
        ndarray
            Each row's label.
        """
        scores = self._scores(X)
        directions = self._directions(self._group_names(X))
        return self._outcomes(_decide(scores, directions, self.margin_))

    def _scores(self, X: Any) -> np.ndarray:
        """Each row's probability of the favourable outcome."""
        probabilities = self.estimator_.predict_proba(self._inputs(X))
        favourable = list(self.estimator_.classes_).index(self.favorable_)
        return probabilities[:, favourable]

    def _directions(self, names: np.ndarray) -> np.ndarray:
        """Which way each row's score moves: 1 in a deprived group, -1 in another, and 0 if the group is unknown."""
        directions = np.where(np.isin(names, self.deprived_), 1, -1)
        directions[names == NO_GROUP] = 0
        return directions


def _decide(scores: np.ndarray, directions: np.ndarray, margin: float) -> np.ndarray:
    return scores + directions * margin > _CUTOFF
