"""Bias that a black box can only learn from two columns together."""

from dataclasses import replace

import numpy as np

from rulelens.data.datasets import Dataset
from rulelens.data.drawing import following, free_name
from rulelens.data.perturbations.label_flip import flip

_STREAM = 8


def joint_proxy(data: Dataset, seed: int, rate: float, strength: float = 0.8) -> Dataset:
    """Flip labels as `flip` does, hide the protected column, and add two that give it away only together.

    Each of the two is a coin toss in every group.

    Parameters
    ----------
    data : Dataset
    seed : int
    rate : float
        From 0 to 1.
    strength : float
        The share of the rows in which the pair follows the group.

    Returns
    -------
    Dataset
        Its `truth.joint_proxy` names the new columns.

    Examples
    --------
    >>> from rulelens import load_dataset
    >>> loan = load_dataset("loan")
    >>> biased = joint_proxy(loan, seed=0, rate=0.5)
    >>> biased.truth.joint_proxy, "Gender" in biased.inputs
    (('branch', 'shift'), False)
    """
    rng = np.random.default_rng([seed, _STREAM])
    is_marked = following(data, strength, rng)
    is_east = rng.random(len(data.y)) < 0.5
    pair = {
        free_name("branch", data): np.where(is_east, "east", "west"),
        free_name("shift", data): np.where(is_east == is_marked, "night", "day"),
    }
    flipped = flip(data, seed, rate)
    return replace(flipped, X=data.X.assign(**pair), hidden=True, truth=replace(flipped.truth, joint_proxy=tuple(pair)))
