"""Repairs that change what the estimator is trained on."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

from rulelens.errors import InputError, check_number
from rulelens.fairness.proxies import STRONG, rank_proxies
from rulelens.mitigation.base import Mitigation
from rulelens.tables.columns import as_frame, factorize
from rulelens.tables.groups import Grouping


class _Retrained(Mitigation):
    """A repair that changes only the training, and leaves every decision to the fitted estimator."""

    needs_two_classes: ClassVar[bool] = False
    estimator_: Any

    def predict(self, X: Any) -> np.ndarray:
        """Decide by the retrained estimator.

        Parameters
        ----------
        X
            A table with the columns in `feature_names_in_`.

        Returns
        -------
        ndarray
            Each row's label.
        """
        return self.estimator_.predict(self._inputs(X))

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """Give the retrained estimator's probabilities. The method exists only if the estimator has it.

        Parameters
        ----------
        X
            A table with the columns in `feature_names_in_`.

        Returns
        -------
        ndarray
            The probability of each class, shaped (rows, classes).
        """
        return self.estimator_.predict_proba(self._inputs(X))


@dataclass(eq=False, repr=False, kw_only=True)
class DropProtected(_Retrained):
    """Train without the protected column and, if asked, without its proxies.

    A dropped column is replaced by one constant, so that a Pipeline that names it still works.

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
    proxies
        Whether to drop the features that are tied to the protected column too.
    strength
        How strongly a feature must be tied to it to count as a proxy, from 0 to 1, as the audit measures it.

    Attributes
    ----------
    estimator_
        The fitted copy of the estimator. `Mitigation` lists the fitted attributes that all repairs have.
    dropped_ : list of str
        The protected column, and then any proxies.
    columns_ : list of str
        The columns that the estimator is given, including those made constant.
    constants_ : dict
        Each dropped column's commonest values, of which the first takes its place.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> X = pd.DataFrame({"male": [0] * 100 + [1] * 100, "years": [*range(10)] * 20})
    >>> y = X["years"] + 4 * X["male"] >= 7  # 30% of women are hired, and 70% of men.
    >>> X["height"] = 165 + 13 * X["male"]
    >>> DropProtected(LogisticRegression(), "male", True).fit(X, y).dropped_
    ['male']
    >>> DropProtected(LogisticRegression(), "male", True, proxies=True).fit(X, y).dropped_
    ['male', 'height']
    """

    proxies: bool = False
    strength: float = STRONG

    def check(self) -> None:
        super().check()
        check_number("strength", self.strength, 0, 1)

    def _fit(self, X: pd.DataFrame, y: pd.Series, groups: Grouping) -> None:
        self.dropped_ = [self.protected_]
        if self.proxies:
            ranked = rank_proxies(X[self.inputs_], groups)
            self.dropped_ += [proxy.feature for proxy in ranked if proxy.strength >= self.strength]
        self.columns_ = self.inputs_
        self.constants_ = {name: X[name].mode().array for name in self.dropped_}
        self.inputs_ = [name for name in self.inputs_ if name not in self.dropped_]
        if not self.inputs_:
            raise InputError(f"no feature is left once {', '.join(self.dropped_)} are dropped")
        self.estimator_ = clone(self.estimator).fit(self._inputs(X), y)

    def _inputs(self, X: Any) -> pd.DataFrame:
        # Repeating the first value with `take` keeps the column's dtype, which a plain scalar would lose.
        first = np.zeros(len(X), dtype=int)
        constant_columns = {name: values.take(first) for name, values in self.constants_.items()}
        return as_frame(X).assign(**constant_columns)[self.columns_]


class Reweighing(_Retrained):
    """Weight the training rows so that group and label are independent.

    The estimator, or the last step of a Pipeline, must take sample weights.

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

    Attributes
    ----------
    estimator_
        The fitted copy of the estimator. `Mitigation` lists the fitted attributes that all repairs have.
    weights_ : ndarray
        Each training row's weight. It is 1 where the group is unknown.

    References
    ----------
    F. Kamiran and T. Calders (2012). Data Preprocessing Techniques for Classification without Discrimination.
    Knowledge and Information Systems 33.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> X = pd.DataFrame({"male": [0, 0, 0, 1, 1, 1], "years": [1, 4, 9, 1, 4, 9]})
    >>> y = ["reject", "reject", "hire", "reject", "hire", "hire"]
    >>> Reweighing(LogisticRegression(), "male", "hire").fit(X, y).weights_.tolist()
    [0.75, 0.75, 1.5, 1.5, 0.75, 0.75]
    """

    def check(self) -> None:
        super().check()
        self._check_weights()

    def _fit(self, X: pd.DataFrame, y: pd.Series, groups: Grouping) -> None:
        labels, classes = factorize(y)
        self.weights_ = independence_weights(groups, labels, len(classes))

        keyword = "sample_weight"
        if isinstance(self.estimator, Pipeline):
            last_step, _ = self.estimator.steps[-1]
            keyword = f"{last_step}__sample_weight"
        self.estimator_ = clone(self.estimator).fit(self._inputs(X), y, **{keyword: self.weights_})


def independence_weights(
    groups: Grouping, labels: np.ndarray, classes: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """The factor on each row's weight that makes group and label independent. It is 1 where the group is unknown."""
    observed = groups.tally(labels, classes, weights)
    group_sizes, class_sizes = observed.sum(axis=1), observed.sum(axis=0)
    expected = np.outer(group_sizes, class_sizes) / observed.sum()
    factors = expected / np.where(observed > 0, observed, 1)
    return np.where(groups.codes < 0, 1, factors[groups.codes, labels])
