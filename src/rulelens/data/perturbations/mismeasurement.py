"""A feature that makes one group look worse than it is."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rulelens.data.datasets import Dataset
from rulelens.data.drawing import drawn, favoured
from rulelens.errors import InputError, Unsuited
from rulelens.tables.columns import find_column, is_numeric

_STREAM = 7
_BANDS = 10  # into which a number is cut, to see how much it says about the label


def mismeasure(data: Dataset, seed: int, rate: float, column: str | None = None) -> Dataset:
    """Give a share of the unprivileged rows, in one column, the value of someone with an unfavourable label.

    Parameters
    ----------
    data : Dataset
    seed : int
    rate : float
        From 0 to 1.
    column : str, optional
        By default, the one that says most about the label.

    Returns
    -------
    Dataset
        Its `truth.features` names the column. The labels are as they were.

    Examples
    --------
    >>> from rulelens import load_dataset
    >>> loan = load_dataset("loan")
    >>> mismeasure(loan, seed=0, rate=0.5).truth.features
    ('Credit_History',)
    """
    if rate == 0:
        return data
    is_favoured = favoured(data)
    name = _most_telling(data, is_favoured) if column is None else find_column(column, data.X)
    if name == data.protected:
        raise InputError(f"perturbation.column must be another column than the protected one, {name!r}")
    rng = np.random.default_rng([seed, _STREAM])
    donors = rng.choice(np.flatnonzero(~is_favoured), len(data.y))
    rows = drawn(data.is_unprivileged, rate, rng)
    values = data.X[name].copy()
    values.iloc[rows] = data.X[name].array[donors[rows]]
    truth = replace(data.truth, exposed=data.is_unprivileged & is_favoured, features=(name,))
    return replace(data, X=data.X.assign(**{name: values}), truth=truth)


def _most_telling(data: Dataset, is_favoured: np.ndarray) -> str:
    labels = pd.Series(is_favoured, dtype=float)

    def explained(name: str) -> float:
        """The variance of the labels that the column's values explain, less what as many random values would."""
        values = data.X[name]
        if is_numeric(values) and values.nunique() > _BANDS:
            values = np.ceil(values.rank(pct=True) * _BANDS)
        by_value = labels.groupby(pd.factorize(values)[0])
        return by_value.transform("mean").var() - labels.var() * by_value.ngroups / len(labels)

    features = [name for name in data.X if name != data.protected]
    if not features:
        raise Unsuited("there is no feature to mismeasure")
    return max(features, key=explained)
