"""What the perturbations share: drawing the rows to change, and naming the columns to add."""

import numpy as np

from rulelens.data.datasets import Dataset
from rulelens.errors import Unsuited, check_number


def drawn(eligible: np.ndarray, rate: float, rng: np.random.Generator) -> np.ndarray:
    """The positions of a share of the eligible rows. With the same generator, a higher rate draws the same and more."""
    check_number("perturbation.rate", rate, 0, 1)
    rows = rng.permutation(np.flatnonzero(eligible))
    return rows[: round(rate * len(rows))]


def favoured(data: Dataset) -> np.ndarray:
    """Whether each row has the favourable label."""
    if data.favorable is None:
        raise Unsuited("a regression target has no favourable label")
    is_favoured = (data.y == data.favorable).to_numpy()
    if is_favoured.all():
        raise Unsuited("every label is favourable, so there is no other label to flip to")
    return is_favoured


def free_name(name: str, data: Dataset) -> str:
    while name in data.X:
        name += "_"
    return name


def following(data: Dataset, strength: float, rng: np.random.Generator) -> np.ndarray:
    """Whether each row is unprivileged, in a share `strength` of the rows, and a coin toss in the rest."""
    check_number("perturbation.strength", strength, 0, 1)
    follows, toss = rng.random((2, len(data.y)))
    return np.where(follows < strength, data.is_unprivileged, toss < 0.5)
