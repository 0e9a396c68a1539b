"""The papers' bias: some of the unprivileged group lose their favourable label."""

from dataclasses import replace

import numpy as np

from rulelens.data.datasets import Dataset
from rulelens.data.drawing import drawn, favoured

_STREAM = 1


def flip(data: Dataset, seed: int, rate: float) -> Dataset:
    """Take the favourable label from a share of the unprivileged rows that have it.

    Parameters
    ----------
    data : Dataset
    seed : int
        For one seed, the rows flipped at a rate include those flipped at any lower rate.
    rate : float
        From 0 to 1.

    Returns
    -------
    Dataset

    References
    ----------
    Sabbatini and Calegari (2024). Unmasking the Shadows: Leveraging Symbolic Knowledge Extraction to Discover Biases
    and Unfairness in Opaque Predictive Models. CEUR Workshop Proceedings 3808.

    Examples
    --------
    >>> from rulelens import load_dataset
    >>> loan = load_dataset("loan")
    >>> int((flip(loan, seed=0, rate=0.5).y != loan.y).sum())  # of 54 approved women
    27
    """
    return flip_among(data, seed, rate, data.is_unprivileged)


def flip_among(data: Dataset, seed: int, rate: float, eligible: np.ndarray) -> Dataset:
    """Give a share of the eligible rows that have the favourable label the commonest other one."""
    if rate == 0:
        return data
    is_favoured = favoured(data)
    exposed = is_favoured & eligible
    y = data.y.copy()
    y.iloc[drawn(exposed, rate, np.random.default_rng([seed, _STREAM]))] = data.y[~is_favoured].mode().iloc[0]
    return replace(data, y=y, truth=replace(data.truth, exposed=exposed))
