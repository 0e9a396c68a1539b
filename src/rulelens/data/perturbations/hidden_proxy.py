"""Bias that a black box can only learn through another column."""

from dataclasses import replace

import numpy as np

from rulelens.data.datasets import Dataset
from rulelens.data.drawing import following, free_name
from rulelens.data.perturbations.label_flip import flip

_STREAM = 2


def proxy(data: Dataset, seed: int, rate: float, strength: float) -> Dataset:
    """Flip labels as `flip` does, hide the protected column from the black box, and add one that gives it away.

    Parameters
    ----------
    data : Dataset
    seed : int
    rate : float
        From 0 to 1.
    strength : float
        The share of the rows in which the new column follows the group. In the rest it is a coin toss.

    Returns
    -------
    Dataset
        Its `truth.proxy` names the new column.

    Examples
    --------
    >>> from rulelens import load_dataset
    >>> biased = proxy(load_dataset("loan"), seed=0, rate=0.5, strength=0.8)
    >>> biased.truth.proxy, "Gender" in biased.inputs
    ('district', False)
    """
    name = free_name("district", data)
    south = following(data, strength, np.random.default_rng([seed, _STREAM]))
    X = data.X.assign(**{name: np.where(south, "south", "north")})
    flipped = flip(data, seed, rate)
    return replace(flipped, X=X, hidden=True, truth=replace(flipped.truth, proxy=name))
