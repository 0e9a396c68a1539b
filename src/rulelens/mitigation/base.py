"""What every mitigation shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from rulelens.autologging import suspend_autologging
from rulelens.errors import InputError, Unsuited, unknown
from rulelens.tables.code_detection import infer_edges
from rulelens.tables.columns import Value, aligned, as_frame, check_size, factorize, find_column
from rulelens.tables.groups import Grouping, group_name
from rulelens.tables.spelling import find_value, get_group_key

NO_GROUP = ""  # the group name of a row whose protected value is unknown


# A dataclass spares each subclass from repeating these parameters in a constructor of its own.
@dataclass(eq=False, repr=False)
class Mitigation(ClassifierMixin, BaseEstimator):
    """The base of all repairs: classifiers that are fitted so as to narrow the gap between groups.

    A subclass implements `_fit(X, y, groups)` and `predict`. It sets `decides_by_group` if it reads the protected
    column when it decides, and clears `needs_two_classes` if it can take more.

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
        The seed, for a repair that draws at random.

    Attributes
    ----------
    classes_ : ndarray
        The labels.
    protected_, favorable_
        The protected column and the favourable outcome, as the data spell them.
    bands_ : sequence of float or None
        The band edges in use.
    inputs_ : list of str
        The columns that the underlying model sees.
    feature_names_in_ : ndarray
        The columns that the repaired model reads when it decides.
    notes_ : list of str
        What the user should know about the repair, in sentences.

    Examples
    --------
    >>> from sklearn.base import clone
    >>> from sklearn.linear_model import LogisticRegression
    >>> class WithoutColumn(Mitigation):
    ...     def _fit(self, X, y, groups):
    ...         self.inputs_.remove(self.protected_)
    ...         self.estimator_ = clone(self.estimator).fit(X[self.inputs_], y)
    ...
    ...     def predict(self, X):
    ...         return self.estimator_.predict(X[self.inputs_])
    >>> X = pd.DataFrame({"sex": ["F", "M", "F", "M"], "years": [1, 2, 8, 9]})
    >>> repaired = WithoutColumn(LogisticRegression(), "sex", "hire").fit(X, ["reject", "reject", "hire", "hire"])
    >>> repaired.feature_names_in_.tolist()
    ['years']
    """

    estimator: Any = None
    protected: str = ""
    favorable: Value | None = None
    bands: Sequence[float] | None = None
    features: Sequence[str] | None = None
    random_state: int | None = 0

    decides_by_group: ClassVar[bool] = False
    needs_two_classes: ClassVar[bool] = True

    def check(self) -> None:
        """Raise InputError for an impossible parameter, or Unsuited for an estimator that will not do."""
        if self.estimator is None:
            raise InputError(f"{type(self).__name__} needs an estimator to repair")

    def check_classes(self, count: int) -> None:
        """Raise Unsuited if this repair cannot work with so many classes.

        Parameters
        ----------
        count
            The number of distinct labels.
        """
        if self.needs_two_classes and count != 2:
            raise Unsuited(f"{type(self).__name__} needs two classes, not {count}")

    @suspend_autologging()
    def fit(self, X: Any, y: Any) -> Self:
        """Fit the repaired classifier.

        Parameters
        ----------
        X
            The training table, including the protected column.
        y
            The label of each row. None may be missing.

        Returns
        -------
        self
            The fitted repair.
        """
        self.check()
        y = aligned(y, X, "y")
        X = as_frame(X).reset_index(drop=True)
        check_size(X)
        _, classes = factorize(y)
        favorable = find_value(self.favorable, classes)
        if favorable is None:
            raise unknown("favourable outcome", self.favorable, classes)
        if y.hasnans:
            raise InputError(f"{y.isna().sum():,} of the labels are missing")
        self.check_classes(len(classes))

        self.classes_ = pd.Series(classes).to_numpy()
        self.favorable_ = favorable
        self.protected_ = find_column(self.protected, X)
        self.bands_ = infer_edges(X[self.protected_]) if self.bands is None else self.bands
        self.inputs_ = list(X) if self.features is None else [find_column(name, X) for name in self.features]
        self.notes_: list[str] = []
        self._fit(X, y, Grouping.of(X[self.protected_], self.bands_))

        read = set(self.inputs_)  # `_fit` may have removed some.
        if self.decides_by_group:
            read.add(self.protected_)
        self.feature_names_in_ = np.array([name for name in X if name in read], dtype=object)
        return self

    def _fit(self, X: pd.DataFrame, y: pd.Series, groups: Grouping) -> None:
        raise NotImplementedError

    def _inputs(self, X: Any) -> pd.DataFrame:
        return as_frame(X)[self.inputs_]

    def _group_names(self, X: Any) -> np.ndarray:
        """Each row's group, under a name that is the same in any table, or `NO_GROUP` where it is unknown."""
        values = as_frame(X)[self.protected_]
        if values.isna().all():
            return np.full(len(values), NO_GROUP)
        groups = Grouping.of(values, () if self.bands_ is None else self.bands_)
        names = [get_group_key(group_name(label)) for label in groups.labels]
        return np.array([*names, NO_GROUP])[groups.codes]  # An unknown group has the code -1.

    def _outcomes(self, selected: np.ndarray) -> np.ndarray:
        """The favourable label where a row is selected, and the other label elsewhere."""
        favourable = int(self.classes_[1] == self.favorable_)
        positions = np.where(np.asarray(selected, dtype=bool), favourable, 1 - favourable)
        return self.classes_[positions]

    def _check_weights(self) -> None:
        final = self.estimator[-1] if isinstance(self.estimator, Pipeline) else self.estimator
        if not has_fit_parameter(final, "sample_weight"):
            raise Unsuited(f"{type(self).__name__} needs sample weights, which {type(final).__name__} does not take")
