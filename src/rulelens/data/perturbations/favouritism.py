"""Bias in favour of the privileged group, which takes nothing from anyone else."""

from dataclasses import replace

import numpy as np

from rulelens.data.datasets import Dataset
from rulelens.data.drawing import drawn, favoured

_STREAM = 4


def favour(data: Dataset, seed: int, rate: float) -> Dataset:
    """Give the favourable label to a share of the privileged rows that lack it.

    Parameters
    ----------
    data : Dataset
    seed : int
    rate : float
        From 0 to 1.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> from rulelens import load_dataset
    >>> loan = load_dataset("loan")
    >>> int((favour(loan, seed=0, rate=0.5).y != loan.y).sum())  # of 116 refused men
    58
    """
    if rate == 0:
        return data
    exposed = ~favoured(data) & data.is_privileged
    y = data.y.copy()
    y.iloc[drawn(exposed, rate, np.random.default_rng([seed, _STREAM]))] = data.favorable
    return replace(data, y=y, truth=replace(data.truth, exposed=exposed))
