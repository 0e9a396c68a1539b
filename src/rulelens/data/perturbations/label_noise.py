"""Careless labels in one group, which leave its selection rate as it was."""

from dataclasses import replace

import numpy as np

from rulelens.data.datasets import Dataset
from rulelens.data.drawing import drawn

_STREAM = 5


def noise(data: Dataset, seed: int, rate: float) -> Dataset:
    """Shuffle the labels of a share of the unprivileged rows among those rows.

    Parameters
    ----------
    data : Dataset
    seed : int
    rate : float
        From 0 to 1. At 1, the group's labels say nothing about its members.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> from rulelens import load_dataset
    >>> loan = load_dataset("loan")
    >>> noisy = noise(loan, seed=0, rate=1)
    >>> noisy.y.equals(loan.y), noisy.y.value_counts().equals(loan.y.value_counts())
    (False, True)
    """
    if rate == 0:
        return data
    rng = np.random.default_rng([seed, _STREAM])
    rows = drawn(data.is_unprivileged, rate, rng)
    y = data.y.copy()
    y.iloc[rows] = data.y.array[rng.permutation(rows)]
    return replace(data, y=y, truth=replace(data.truth, exposed=data.is_unprivileged))
