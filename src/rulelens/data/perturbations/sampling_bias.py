"""Bias in who is recorded, where every label is true."""

from dataclasses import replace

import numpy as np

from rulelens.data.datasets import Dataset
from rulelens.data.drawing import drawn, favoured

_STREAM = 6


def sampling(data: Dataset, seed: int, rate: float) -> Dataset:
    """Leave out a share of the unprivileged rows that have the favourable label.

    Parameters
    ----------
    data : Dataset
    seed : int
    rate : float
        From 0 to 1.

    Returns
    -------
    Dataset
        The rows that remain keep their index.

    Examples
    --------
    >>> from rulelens import load_dataset
    >>> loan = load_dataset("loan")
    >>> len(loan.y) - len(sampling(loan, seed=0, rate=0.5).y)  # of 54 approved women
    27
    """
    if rate == 0:
        return data
    exposed = favoured(data) & data.is_unprivileged
    dropped = drawn(exposed, rate, np.random.default_rng([seed, _STREAM]))
    planted = replace(data, truth=replace(data.truth, exposed=exposed))
    return planted.take(np.delete(np.arange(len(data.y)), dropped))
