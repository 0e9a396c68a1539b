"""A control in which the groups differ, but only in their features."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from rulelens.data.datasets import Dataset
from rulelens.errors import check_number
from rulelens.tables.columns import is_numeric

_STREAM = 10
_FEATURES = 3  # that the groups follow


def correlated(data: Dataset, seed: int, strength: float = 0.6) -> Dataset:
    """Deal the protected values out again, by chance and by three features that the seed picks.

    The labels have no say. So among people with the same features a group says exactly nothing about the label,
    although the groups' selection rates can differ.

    Parameters
    ----------
    data : Dataset
    seed : int
    strength : float
        The correlation of those features' sum with the score by which the values are dealt.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> from rulelens import load_dataset
    >>> loan = load_dataset("loan")
    >>> correlated(loan, seed=0).groups.sizes.tolist()
    [86, 394]
    """
    check_number("perturbation.strength", strength, 0, 1)
    rng = np.random.default_rng([seed, _STREAM])
    varying = [name for name in data.X if name != data.protected and data.X[name].nunique() > 1]
    total = np.zeros(len(data.y))
    for position in rng.permutation(len(varying))[:_FEATURES]:
        total += _normal_scores(data.X[varying[position]], rng)
    chance = rng.standard_normal(len(total))
    score = strength * total / (total.std() or 1) + np.sqrt(1 - strength**2) * chance

    # The unprivileged values come first, and go to the lowest scores.
    donors = rng.permutation(len(score))
    donors = donors[np.argsort(~data.is_unprivileged[donors], kind="stable")]
    places = score.argsort().argsort()
    return replace(data, X=data.X.assign(**{data.protected: data.X[data.protected].array[donors[places]]}))


def _normal_scores(values: pd.Series, rng: np.random.Generator) -> np.ndarray:
    """A number runs up or down at random, and categories are put in a random order."""
    if not is_numeric(values):
        codes, levels = pd.factorize(values, use_na_sentinel=False)
        values = pd.Series(rng.permutation(len(levels))[codes])
    ranks = values.rank(na_option="bottom").to_numpy(dtype=float)
    return rng.choice([-1, 1]) * ndtri(ranks / (len(ranks) + 1))
