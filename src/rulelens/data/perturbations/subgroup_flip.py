"""Bias in one corner of the unprivileged group, which the group's overall rate may hide."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rulelens.data.datasets import Dataset
from rulelens.data.drawing import favoured
from rulelens.data.perturbations.label_flip import flip_among
from rulelens.errors import InputError, Unsuited, unknown
from rulelens.tables.columns import Value, factorize, find_column, is_numeric, numbers
from rulelens.tables.spelling import as_typed, find_value

_STREAM = 11
_BOUNDS = ["above", "up_to"]
_CONDITIONS, _TRIES = 2, 200  # of a random subgroup
_LEAST_SHARE, _MOST_SHARE = 0.2, 0.5  # of the rows that could be flipped, which it must hold


def subgroup(data: Dataset, seed: int, rate: float, where: Mapping[str, Any] | None = None) -> Dataset:
    """Flip labels as `flip` does, but only inside a subgroup.

    Parameters
    ----------
    data : Dataset
    seed : int
    rate : float
        From 0 to 1.
    where : dict, optional
        For each column a value, a list of values, or bounds such as `{"above": 40, "up_to": 60}`. By default
        the seed picks two conditions, which a fifth to a half of the group's favoured rows meet.

    Returns
    -------
    Dataset
        Its `truth.subgroup` marks the rows of every group that meet `where`.

    Examples
    --------
    >>> from rulelens import load_dataset
    >>> biased = subgroup(load_dataset("loan"), seed=0, rate=1, where={"Married": "No"})
    >>> set(biased.y[biased.truth.subgroup & biased.is_unprivileged])
    {'N'}
    """
    if where is None:
        where = _at_random(data, np.random.default_rng([seed, _STREAM]))
    if not isinstance(where, Mapping) or not where:
        raise InputError("name the subgroup with perturbation.where, such as '{Married: No}'")
    inside, features = meeting(data, where)
    eligible = inside & data.is_unprivileged
    if not eligible.any():
        raise InputError(f"no row of the group {data.unprivileged!r} meets perturbation.where")
    flipped = flip_among(data, seed, rate, eligible)
    return replace(flipped, truth=replace(flipped.truth, subgroup=inside, features=features))


def meeting(data: Dataset, where: Mapping[str, Any]) -> tuple[np.ndarray, tuple[str, ...]]:
    """Whether each row meets the conditions, and their columns as the table spells them."""
    features = tuple(find_column(name, data.X) for name in where)
    inside = np.ones(len(data.y), dtype=bool)
    for name, wanted in zip(features, where.values(), strict=True):
        values = data.X[name]
        inside &= _within(values, wanted) if isinstance(wanted, Mapping) else _among(values, wanted, name)
    return inside, features


def _at_random(data: Dataset, rng: np.random.Generator) -> dict[str, Any]:
    exposed = data.is_unprivileged & favoured(data)
    names = [name for name in data.X if name != data.protected and data.X[name].nunique() > 1]
    for _ in range(_TRIES if exposed.any() else 0):
        chosen = [names[position] for position in rng.permutation(len(names))[:_CONDITIONS]]
        where = {name: _half(data.X[name], rng) for name in chosen}
        if _LEAST_SHARE <= meeting(data, where)[0][exposed].mean() <= _MOST_SHARE:
            return where
    raise Unsuited("no subgroup of a useful size was found at random; name one with perturbation.where")


def _half(values: pd.Series, rng: np.random.Generator) -> dict[str, float] | list[Value]:
    if is_numeric(values):
        return {_BOUNDS[rng.integers(len(_BOUNDS))]: float(values.median())}
    levels = factorize(values)[1]
    return [levels[position] for position in rng.permutation(len(levels))[: len(levels) // 2]]


def _within(values: pd.Series, bounds: Mapping[str, float]) -> np.ndarray:
    if stray := bounds.keys() - _BOUNDS:
        raise unknown("bound", min(stray), _BOUNDS)
    amounts = numbers(values)
    return (amounts > bounds.get("above", -np.inf)) & (amounts <= bounds.get("up_to", np.inf))


def _among(values: pd.Series, wanted: Any, name: str) -> np.ndarray:
    levels = factorize(values)[1]
    typed = wanted if isinstance(wanted, list) else [wanted]
    found = [find_value(as_typed(value, levels), levels) for value in typed]
    if None in found:
        raise unknown(f"{name} value", typed[found.index(None)], levels)
    return values.isin(found).to_numpy()
