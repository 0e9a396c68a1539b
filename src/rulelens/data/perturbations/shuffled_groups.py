"""A control, in which there is no bias to find."""

from dataclasses import replace

import numpy as np

from rulelens.data.datasets import Dataset

_STREAM = 3


def shuffle(data: Dataset, seed: int) -> Dataset:
    """Deal the protected values out at random, so that they say nothing about anyone.

    Parameters
    ----------
    data : Dataset
    seed : int

    Returns
    -------
    Dataset

    Examples
    --------
    >>> from rulelens import load_dataset
    >>> loan = load_dataset("loan")
    >>> shuffled = shuffle(loan, seed=0)
    >>> shuffled.groups.sizes.tolist(), shuffled.X["Gender"].equals(loan.X["Gender"])
    ([86, 394], False)
    """
    order = np.random.default_rng([seed, _STREAM]).permutation(len(data.y))
    shuffled = data.X[data.protected].array[order]
    return replace(data, X=data.X.assign(**{data.protected: shuffled}))
