"""Fairlearn's two demographic-parity methods. Both decide at random in close cases, from `random_state`."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from rulelens.errors import InputError, check_number, import_extra
from rulelens.mitigation.base import NO_GROUP, Mitigation
from rulelens.tables.columns import as_frame
from rulelens.tables.groups import Grouping

_SEED_LIMIT = 2**32  # Fairlearn seeds NumPy's RandomState, which takes only seeds below this.


def _dense(inputs: Any) -> Any:
    return inputs.toarray() if issparse(inputs) else inputs


class _Fairlearn(Mitigation):
    libraries: ClassVar[tuple[str, ...]] = ("fairlearn",)  # whose version is part of a run's identity

    def check(self) -> None:
        super().check()
        import_extra("fairlearn", "fairlearn")

    def _prepare(self, X: pd.DataFrame, y: pd.Series) -> tuple[Any, Any, np.ndarray]:
        """The estimator's final step, that step's inputs, and the labels as 1 for favourable and 0 otherwise.

        A Pipeline's earlier steps are fitted once here, not on each of Fairlearn's refits.
        """
        model = clone(self.estimator)
        if isinstance(model, Pipeline) and len(model) > 1:
            self.encoder_, final = model[:-1], model[-1]
        else:
            self.encoder_, final = FunctionTransformer(), model
        class_weight = getattr(final, "class_weight", None)
        if isinstance(class_weight, dict):  # Its keys must follow the labels, which become 0 and 1.
            recoded = {int(label == self.favorable_): weight for label, weight in class_weight.items()}
            final.set_params(class_weight=recoded)
        inputs = _dense(self.encoder_.fit_transform(self._inputs(X), y))
        labels = (y == self.favorable_).to_numpy(dtype=int)
        return final, inputs, labels

    def _encoded(self, X: Any) -> Any:
        return _dense(self.encoder_.transform(self._inputs(X)))

    def _seed(self, X: Any) -> int | None:
        """A seed that depends on the table, since with a fixed one every row asked about alone gets the same draw.

        The protected column has no part in it, so that changing only that column changes no draw.
        """
        without_protected = as_frame(X).assign(**{self.protected_: 0})
        row_hashes = pd.util.hash_pandas_object(without_protected)
        if self.random_state is None:
            return None
        return (int(row_hashes.sum()) + self.random_state) % _SEED_LIMIT


class ThresholdOptimizer(_Fairlearn):
    """A threshold on the estimator's score for each group, chosen so that selection rates are equal.

    It needs Fairlearn. This repair reads the protected column when it decides, so two people who differ only in
    their group may get different decisions.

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
        The seed for close cases, which is combined with the rows asked about. Use None to serve one row at a time.

    Attributes
    ----------
    estimator_
        Fairlearn's fitted optimiser. `Mitigation` lists the fitted attributes that all repairs have.
    encoder_
        The fitted steps of a Pipeline before its last, or else a step that changes nothing.
    groups_ : ndarray
        The groups that have a threshold. Rows in any other get the estimator's own decision.

    References
    ----------
    Hardt, M., Price, E. and Srebro, N. (2016). Equality of Opportunity in Supervised Learning. NIPS 2016.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> X = pd.DataFrame({"male": [0] * 100 + [1] * 100, "years": [*range(10)] * 20})
    >>> y = X["years"] + 4 * X["male"] >= 7  # 30% of women are hired, and 70% of men.
    >>> repaired = ThresholdOptimizer(LogisticRegression(), "male", True).fit(X, y)
    >>> rates = pd.Series(repaired.predict(X)).groupby(X["male"]).mean()
    >>> bool(rates.min() / rates.max() > 0.8)
    True
    """

    decides_by_group: ClassVar[bool] = True

    def _fit(self, X: pd.DataFrame, y: pd.Series, groups: Grouping) -> None:
        from fairlearn import postprocessing

        final, inputs, labels = self._prepare(X, y)
        names = self._group_names(X)
        # A threshold needs both labels in the group. Other groups, and unknown ones, keep the plain decision.
        with_both_labels = np.intersect1d(names[labels == 1], names[labels == 0])
        self.groups_ = np.setdiff1d(with_both_labels, [NO_GROUP])
        usable = np.isin(names, self.groups_)
        if not usable.any():
            raise InputError(f"no group of {self.protected_!r} has both labels, so none can be given a threshold")
        self.estimator_ = postprocessing.ThresholdOptimizer(
            estimator=final.fit(inputs, labels), constraints="demographic_parity", prefit=True
        )
        self.estimator_.fit(inputs[usable], labels[usable], sensitive_features=names[usable])

    def predict(self, X: Any) -> np.ndarray:
        """Decide by each group's threshold, and at random in close cases.

        Parameters
        ----------
        X
            A table with the columns in `feature_names_in_`.

        Returns
        -------
        ndarray
            Each row's label.
        """
        inputs = self._encoded(X)
        names = self._group_names(X)
        selected = self.estimator_.predict(inputs, sensitive_features=names, random_state=self._seed(X))
        # Fairlearn refuses everyone from a group that it has not seen; such rows get the plain decision.
        unseen = ~np.isin(names, self.groups_)
        if unseen.any():
            plain_decisions = self.estimator_.estimator_.predict(inputs)
            selected = np.where(unseen, plain_decisions, selected)
        return self._outcomes(selected)


@dataclass(eq=False, repr=False, kw_only=True)
class ExponentiatedGradient(_Fairlearn):
    """A random mixture of reweighted fits, in which every group is selected about as often as average.

    It needs Fairlearn. The estimator, or the last step of a Pipeline, must take sample weights.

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
        The seed for close cases, which is combined with the rows asked about. Use None to serve one row at a time.
    difference
        How far a group's selection rate may lie from the overall rate on the training rows.

    Attributes
    ----------
    estimator_
        Fairlearn's fitted mixture. `Mitigation` lists the fitted attributes that all repairs have.
    encoder_
        The fitted steps of a Pipeline before its last, or else a step that changes nothing.

    References
    ----------
    A. Agarwal, A. Beygelzimer, M. Dudík, J. Langford and H. Wallach (2018). A Reductions Approach to Fair
    Classification. ICML 2018.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X = pd.DataFrame({"male": [0] * 100 + [1] * 100, "years": [*range(10)] * 20})
    >>> y = X["years"] + 4 * X["male"] >= 7  # 30% of women are hired, and 70% of men.
    >>> repaired = ExponentiatedGradient(DecisionTreeClassifier(random_state=0), "male", True).fit(X, y)
    >>> rates = pd.Series(repaired.predict(X)).groupby(X["male"]).mean()
    >>> bool(rates.min() / rates.max() > 0.7)
    True
    """

    difference: float = 0.01

    def check(self) -> None:
        super().check()
        check_number("difference", self.difference, 0, 1)
        self._check_weights()

    def _fit(self, X: pd.DataFrame, y: pd.Series, groups: Grouping) -> None:
        from fairlearn import reductions

        final, inputs, labels = self._prepare(X, y)
        parity = reductions.DemographicParity(difference_bound=self.difference)
        self.estimator_ = reductions.ExponentiatedGradient(final, parity)
        self.estimator_.fit(inputs, labels, sensitive_features=self._group_names(X))

    def predict(self, X: Any) -> np.ndarray:
        """Decide each row by one of the fits, drawn at random from the mixture.

        Parameters
        ----------
        X
            A table with the columns in `feature_names_in_`.

        Returns
        -------
        ndarray
            Each row's label.
        """
        selected = self.estimator_.predict(self._encoded(X), random_state=self._seed(X))
        return self._outcomes(selected)
