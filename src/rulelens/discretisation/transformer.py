"""Supervised discretisation as a scikit-learn transformer."""

from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from rulelens.discretisation.cuts import edges
from rulelens.errors import InputError, check_whole, unknown
from rulelens.models.blackbox import is_continuous
from rulelens.rules.conditions import number
from rulelens.search.space import MAX_CLASSES
from rulelens.tables.columns import decimals, factorize, is_numeric, numbers
from rulelens.tables.readability import MIN_CELL
from rulelens.tables.validation import checked_outcomes, checked_table

_ENCODINGS = ("names", "ordinal")


class Discretiser(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Cut each numeric column into the intervals that tell most about an outcome.

    A cut is made only where it shortens the description of the outcomes, so the number of intervals comes from the
    data. Other columns pass unchanged, and a missing value stays missing.

    Parameters
    ----------
    encode : {"names", "ordinal"}
        Whether an interval is given by its name, in an ordered categorical column, or by its number, counted from 0.
    max_bins : int or None
        The most intervals for a column. The cuts that save most are made first.
    min_rows : int
        The fewest rows in an interval. With 1, and no `max_bins`, classes are cut just as Fayyad and Irani do.

    Attributes
    ----------
    edges_ : dict
        The edges of each numeric column, in order. A value on an edge is in the interval below it.
    intervals_ : dict
        The names of each numeric column's intervals. A column with no edge has the one interval "any".

    References
    ----------
    U. M. Fayyad and K. B. Irani (1993). Multi-Interval Discretization of Continuous-Valued Attributes for
    Classification Learning. IJCAI 1993.

    Examples
    --------
    >>> X = pd.DataFrame({"age": range(90)})
    >>> discretiser = Discretiser().fit(X, X["age"].between(18, 65))
    >>> discretiser.intervals_
    {'age': ['up to 17.5', 'over 17.5 up to 65.5', 'over 65.5']}
    >>> discretiser.transform(pd.DataFrame({"age": [17.5, 80, None]}))["age"].tolist()
    ['up to 17.5', 'over 65.5', nan]
    """

    def __init__(self, *, encode: str = "names", max_bins: int | None = 10, min_rows: int = MIN_CELL) -> None:
        self.encode = encode
        self.max_bins = max_bins
        self.min_rows = min_rows

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find each numeric column's edges.

        Parameters
        ----------
        X
            The table, as a DataFrame or an array.
        y
            A class or an amount for each row. Integers are classes.

        Returns
        -------
        self
            The fitted transformer.
        """
        if self.encode not in _ENCODINGS:
            raise unknown("encoding", self.encode, _ENCODINGS)
        check_whole("max_bins", self.max_bins, 2, optional=True)
        check_whole("min_rows", self.min_rows, 1)
        if y is None:
            raise InputError("Discretiser requires y to be passed, but the target y is None")  # scikit-learn's words
        table = checked_table(self, X, reset=True)
        outcomes = checked_outcomes(y, X, len(table))
        regression = is_continuous(outcomes)
        # On their ranks, a few extreme amounts cannot decide the cuts.
        targets = pd.Series(numbers(outcomes)).rank().to_numpy() if regression else _class_numbers(outcomes)
        self.edges_ = {
            name: edges(decimals(values), targets, regression, self.max_bins, self.min_rows)
            for name, values in table.items()
            if is_numeric(values)
        }
        self.intervals_ = {name: _names(found) for name, found in self.edges_.items()}
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        """Replace each number by its interval. The outer intervals have no end, so every number has one.

        Parameters
        ----------
        X
            A table with the columns that `fit` was given.

        Returns
        -------
        DataFrame
            The same rows and columns. An array's columns are called x0, x1 and so on.
        """
        check_is_fitted(self, "edges_")
        table = checked_table(self, X, reset=False)
        for name, found in self.edges_.items():
            values = decimals(table[name])
            missing, codes = np.isnan(values), np.searchsorted(found, values)
            if self.encode == "ordinal":
                table[name] = np.where(missing, np.nan, codes)
            else:
                codes[missing] = -1
                table[name] = pd.Categorical.from_codes(codes, self.intervals_[name], ordered=True)
        return table

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def _class_numbers(outcomes: pd.Series) -> np.ndarray:
    codes, classes = factorize(outcomes)
    if len(classes) > MAX_CLASSES:
        raise InputError(f"there are {len(classes):,} classes and the limit is {MAX_CLASSES}; give amounts as floats")
    return codes


def _names(found: list[float]) -> list[str]:
    if not found:
        return ["any"]
    texts = [number(edge) for edge in found]
    between = [f"over {low} up to {high}" for low, high in pairwise(texts)]
    return [f"up to {texts[0]}", *between, f"over {texts[-1]}"]
