"""Predict one column from others with boosted trees, so that what they leave unexplained can be examined."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from threadpoolctl import ThreadpoolController

from rulelens.tables.columns import is_numeric, numbers

_MOST_DUMMIES = 20  # A column with more categories is replaced by each category's mean target.
_PRIOR_ROWS = 0.1  # The overall mean counts as this many rows of each category; the models shrink it further.
_ENCODER_FOLDS = 5  # in which those means are worked out, so that no row's own target is in its feature
_FARTHEST = 10  # standard deviations, at which an outlier is held
_KNOTS = (-0.5, 0.5)  # standard deviations, at which a number's line may bend
_LINEAR_STEPS = 30
_FOLDS = 2  # More would learn a little better, at several times the cost.
_FEW_ROWS = 1_000  # With fewer, a tenth of them is too few to say when to stop adding trees.
_VALIDATION = 10  # One row in this many says when to stop.
_WORTH_A_TREE = 0.004  # of the target's variance: what the last few trees must save together, or no more are added
_THREADED_ROWS = 20_000  # With fewer, threads cost more than they save.
# Larger steps and so fewer trees than usual: the residuals need a good fit, but not the best.
_ON_MANY_ROWS = {"learning_rate": 0.25, "max_iter": 100, "n_iter_no_change": 4, "early_stopping": True}
_ON_FEW_ROWS = {
    "learning_rate": 0.35,
    "max_iter": 12,
    "max_leaf_nodes": 6,
    "min_samples_leaf": 8,
    "early_stopping": False,
}

Predictor = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Features:
    """A table as numbers, with a code for each category, the commonest first, and NaN for a missing value."""

    names: tuple[str, ...]
    matrix: np.ndarray
    categorical: np.ndarray

    @classmethod
    def of(cls, X: pd.DataFrame) -> Features:
        matrix = np.empty(X.shape, order="F")
        categorical = np.zeros(X.shape[1], dtype=bool)
        for position, (_, values) in enumerate(X.items()):
            matrix[:, position], categorical[position] = _as_numbers(values)
        return cls(tuple(X.columns), matrix, categorical)

    @property
    def categories(self) -> np.ndarray:
        """How many each column has, which is 0 for a number."""
        return np.where(self.categorical, np.fmax.reduce(self.matrix, initial=-1) + 1, 0)

    def select(self, names: Sequence[str]) -> Features:
        positions = [self.names.index(name) for name in names]
        return Features(tuple(names), self.matrix[:, positions], self.categorical[positions])

    def take(self, rows: np.ndarray) -> Features:
        return Features(self.names, self.matrix[rows], self.categorical)


def _as_numbers(values: pd.Series) -> tuple[np.ndarray, bool]:
    """The column's numbers, and whether they are codes with no order."""
    if is_numeric(values):
        return np.clip(numbers(values), -np.finfo(np.float32).max, np.finfo(np.float32).max), False
    if values.dtype.kind in "mM":
        return values.rank().to_numpy(dtype=float), False
    codes, levels = pd.factorize(values)
    commonest_first = np.argsort(-np.bincount(codes[codes >= 0], minlength=len(levels)), kind="stable")
    renumbered = np.append(np.argsort(commonest_first), np.nan)  # The last is for the code -1, a missing value.
    return renumbered[codes], len(levels) > 2  # Two values are in order whichever way round.


def fit(features: Features, target: np.ndarray, weights: np.ndarray, seed: int) -> Predictor:
    """A function from a matrix of features to the expected target, which is a probability if that is boolean.

    Trees alone follow a sum of many features poorly, and real scorecards are such sums. So a linear model comes
    first, and its score is one more feature for the trees.
    """
    is_checking = np.zeros(len(target), dtype=bool)
    if len(target) >= _FEW_ROWS:
        is_checking[::_VALIDATION] = True
    learning = ~is_checking
    varying = _varying(features.matrix[learning])
    if not varying.any() or np.ptp(target[learning].astype(float)) == 0:
        mean = np.average(target, weights=weights) if len(target) else 0.0
        return lambda matrix: np.full(len(matrix), mean)

    X, weights = features.matrix[:, varying], weights / weights.mean()
    has_many = features.categories[varying] > _MOST_DUMMIES
    categorical = features.categorical[varying] & ~has_many
    # Neither dummies nor trees learn categories of a few rows each, such as job titles.
    means = {}
    for column in np.flatnonzero(has_many):
        X[:, column], means[column] = _category_means(X[:, column], target)
    threads = None if len(target) >= _THREADED_ROWS else 1
    with _thread_pools().limit(limits=threads), sklearn.config_context(skip_parameter_validation=True):
        score = _fit_linear(X[learning], categorical, target[learning], weights[learning])
        scored = np.column_stack([X, score(X)])
        trees = _fit_trees(scored, np.append(categorical, False), target, weights, is_checking, seed)

    def predict(matrix: np.ndarray) -> np.ndarray:
        own = matrix[:, varying]
        for column, mean_of in means.items():
            own[:, column] = mean_of(own[:, column])
        with _thread_pools().limit(limits=threads):
            scored = np.column_stack([own, score(own)])
            return trees.predict_proba(scored)[:, 1] if target.dtype == bool else trees.predict(scored)

    return predict


def _category_means(codes: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, Predictor]:
    """The mean target of each row's category, from other rows than itself, and a function that gives new rows theirs.

    scikit-learn's TargetEncoder does the same, but its versions share no way to seed it.
    """

    def learn(rows: np.ndarray) -> Predictor:
        totals = pd.Series(target[rows], dtype=float).groupby(codes[rows], dropna=False).agg(["sum", "size"])
        means = (totals["sum"] + _PRIOR_ROWS * target.mean()) / (totals["size"] + _PRIOR_ROWS)
        return lambda new: means.reindex(new, fill_value=target.mean()).to_numpy()

    folds, own = np.arange(len(codes)) % _ENCODER_FOLDS, np.empty(len(codes))
    for fold in range(_ENCODER_FOLDS):
        own[folds == fold] = learn(folds != fold)(codes[folds == fold])
    return own, learn(folds >= 0)


def _fit_linear(X: np.ndarray, categorical: np.ndarray, target: np.ndarray, weights: np.ndarray) -> Predictor:
    """Logistic or ridge regression, on a bent line for each number and a dummy for each category."""
    amounts = np.ma.masked_invalid(X[:, ~categorical])
    centres, spreads = amounts.mean(axis=0).filled(0), amounts.std(axis=0).filled(0)
    spreads[spreads == 0] = 1
    categories = [np.arange(np.nanmax(codes) + 1) for codes in X[:, categorical].T]

    def design(matrix: np.ndarray) -> np.ndarray:
        standardised = np.nan_to_num((matrix[:, ~categorical] - centres) / spreads).clip(-_FARTHEST, _FARTHEST)
        dummies = [codes[:, None] == own for codes, own in zip(matrix[:, categorical].T, categories, strict=True)]
        bends = [np.maximum(standardised - knot, 0) for knot in _KNOTS]
        return np.concatenate([standardised, *bends, *dummies], axis=1, dtype=np.float32)

    model = LogisticRegression(max_iter=_LINEAR_STEPS) if target.dtype == bool else Ridge()
    # The trees make up for a fit that has not converged, or is ill-conditioned.
    with (
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        warnings.catch_warnings(action="ignore", category=RuntimeWarning),
    ):
        model.fit(design(X), target, sample_weight=weights)
    return lambda matrix: design(matrix) @ model.coef_.ravel()


def _fit_trees(
    X: np.ndarray, categorical: np.ndarray, target: np.ndarray, weights: np.ndarray, is_checking: np.ndarray, seed: int
) -> Any:
    has_many_rows, learning = is_checking.any(), ~is_checking
    data = {"sample_weight": weights[learning]}
    if has_many_rows:
        data |= {"X_val": X[is_checking], "y_val": target[is_checking], "sample_weight_val": weights[is_checking]}
    if np.ptp(weights) == 0:  # The library is quicker without them.
        data = {name: values for name, values in data.items() if "weight" not in name}
    model = (HistGradientBoostingClassifier if target.dtype == bool else HistGradientBoostingRegressor)(
        # On few rows a set of categories could not be told from chance, and plain codes are far quicker.
        categorical_features=categorical if has_many_rows and categorical.any() else None,
        l2_regularization=1.0,
        tol=_WORTH_A_TREE * target.var(),
        max_features=0.7,  # so that some splits try the columns that only matter together
        random_state=seed,
        **(_ON_MANY_ROWS if has_many_rows else _ON_FEW_ROWS),
    )
    return model.fit(X[learning], target[learning], **data)


def out_of_fold(features: Features, target: np.ndarray, weights: np.ndarray, seed: int) -> np.ndarray:
    """The expected target for each row, from trees that did not learn from that row."""
    order = np.random.default_rng(seed).permutation(len(target))
    expected = np.empty(len(target))
    for fold in range(_FOLDS):
        held = order[fold::_FOLDS]
        rest = np.delete(order, np.s_[fold::_FOLDS])
        expected[held] = fit(features.take(rest), target[rest], weights[rest], seed)(features.matrix[held])
    return expected


def _varying(matrix: np.ndarray) -> np.ndarray:
    """Whether each column has two values, of which one may be that it is missing."""
    missing = np.isnan(matrix)
    differs = np.fmax.reduce(matrix, initial=-np.inf) > np.fmin.reduce(matrix, initial=np.inf)
    return differs | (missing.any(axis=0) & ~missing.all(axis=0))


_thread_pools = cache(ThreadpoolController)
