"""Bias where the protected attribute crosses a second one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rulelens.data.datasets import Dataset
from rulelens.data.drawing import free_name
from rulelens.data.perturbations.label_flip import flip_among
from rulelens.data.perturbations.subgroup_flip import meeting
from rulelens.errors import InputError

_STREAM = 9


def intersection(
    data: Dataset, seed: int, rate: float, other: Mapping[str, Any] | None = None, opposite: bool = False
) -> Dataset:
    """Flip labels as `flip` does, among the unprivileged who are also in a group of a second attribute.

    Parameters
    ----------
    data : Dataset
    seed : int
    rate : float
        From 0 to 1.
    other : dict, optional
        That group, such as `{"race": "Black"}`. By default a column `origin` is added, in which a random half are
        "abroad".
    opposite : bool
        Also flip among the privileged who are not in that group, so that each attribute alone shows less or nothing.

    Returns
    -------
    Dataset
        Its `truth.subgroup` marks the members of the second group.

    Examples
    --------
    >>> from rulelens import load_dataset
    >>> loan = load_dataset("loan")
    >>> biased = intersection(loan, seed=0, rate=1, other={"Education": "Not Graduate"})
    >>> loan.X[biased.y != loan.y].value_counts(["Gender", "Education"]).index.tolist()
    [('Female', 'Not Graduate')]
    """
    if other is None:
        name = free_name("origin", data)
        is_abroad = np.random.default_rng([seed, _STREAM]).random(len(data.y)) < 0.5
        data = replace(data, X=data.X.assign(**{name: np.where(is_abroad, "abroad", "home")}))
        other = {name: "abroad"}
    if not isinstance(other, Mapping) or len(other) != 1:
        raise InputError("name one column and its group with perturbation.other, such as '{race: Black}'")
    inside, features = meeting(data, other)
    if data.protected in features:
        raise InputError(f"perturbation.other must name another column than the protected one, {data.protected!r}")
    eligible = inside & data.is_unprivileged
    if opposite:
        eligible |= ~inside & data.is_privileged
    flipped = flip_among(data, seed, rate, eligible)
    return replace(flipped, truth=replace(flipped.truth, subgroup=inside, features=features))
