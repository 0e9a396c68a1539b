"""Put an estimator behind the encoding that it needs, so that it takes a table's raw columns."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.metaestimators import available_if

from rulelens.errors import unknown
from rulelens.models.declarations import library
from rulelens.tables.columns import factorize, is_numeric, numbers

ENCODINGS = ("ordinal", "standard", "onehot", "kernel", "raw")
_MOST_DUMMIES = 50  # per column; rarer values share the all-zero code
_KERNEL_FEATURES = 200  # More would follow the kernel more closely, and take longer.


def with_encoding(estimator: Any, encoding: str) -> Any:
    """The estimator in a pipeline behind one of these encodings:

    ordinal
        Text as codes, and numbers as they are.
    standard
        The same, with every column standardised.
    onehot
        A column per value of a text column, and standardised numbers.
    kernel
        The same, mapped to 200 features that approximate an RBF kernel.
    raw
        The table as it is.
    """
    if encoding not in ENCODINGS:
        raise unknown("blackbox.encoding", encoding, ENCODINGS)
    if encoding == "raw":
        return estimator
    steps: list[tuple[str, Any]] = [("encode", Encoder(onehot=encoding in ("onehot", "kernel")))]
    if encoding == "standard":
        steps.append(("scale", StandardScaler()))
    if encoding == "kernel":
        steps.append(("kernel", Nystroem(n_components=_KERNEL_FEATURES)))
    return Pipeline([*steps, ("model", estimator)])


def needs_codes(estimator: Any, y: pd.Series) -> bool:
    """Whether the estimator must be trained on 0, 1, ... in place of the labels.

    XGBoost takes no other labels, and class weights may be given by those numbers.
    """
    params = estimator.get_params()  # which include those of the estimators inside it
    weights = [value for name, value in params.items() if name.endswith("class_weight") and isinstance(value, dict)]
    by_code = any(type(label) is int for own in weights for label in own) and not is_numeric(y)
    return by_code or any(library(part) == "xgboost" for part in (estimator, *params.values()))


class CodedLabels(ClassifierMixin, BaseEstimator):
    """Trains a classifier on the labels' positions in sorted order, and answers in the labels."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        options = {} if sample_weight is None else {"sample_weight": sample_weight}
        self.estimator_ = clone(self.estimator).fit(X, codes, **options)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.estimator_.predict(X)]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        return self.estimator_.predict_proba(X)


class Encoder(TransformerMixin, BaseEstimator):
    """A table as numbers. A missing number is its column's median; a missing or unseen text has code -1.

    A ColumnTransformer would do the same, but on a small table it takes as long as the forest behind it.
    """

    def __init__(self, onehot: bool = False) -> None:
        self.onehot = onehot

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.feature_names_in_ = np.array(X.columns, dtype=object)
        self.scales_: dict[str, tuple[float, float, float]] = {}
        self.codes_: dict[str, dict[Any, int]] = {}
        for name, values in X.items():
            amounts = numbers(values) if is_numeric(values) else np.empty(0)
            if len(finite := amounts[np.isfinite(amounts)]):  # An infinite mean would turn the whole column into NaN.
                self.scales_[name] = np.median(finite), finite.mean(), finite.std() or 1
                continue
            codes, levels = factorize(values)
            commonest = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")
            kept = sorted(commonest[:_MOST_DUMMIES] if self.onehot else commonest)
            self.codes_[name] = {levels[level]: code for code, level in enumerate(kept)}
        return self

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        return np.column_stack([self._encode(name, X[name]) for name in self.feature_names_in_])

    def _encode(self, name: str, values: pd.Series) -> np.ndarray:
        if name in self.scales_:
            median, mean, spread = self.scales_[name]
            raw = numbers(values)
            filled = np.where(np.isnan(raw), median, raw)
            return (filled - mean) / spread if self.onehot else filled
        known = self.codes_[name]
        positions, levels = factorize(values)
        level_codes = [known.get(level, -1) for level in levels]
        codes = np.array([*level_codes, -1], dtype=float)[positions]  # A missing value picks the last entry.
        return codes[:, None] == np.arange(len(known)) if self.onehot else codes
