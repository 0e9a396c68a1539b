"""Share out the gap between two groups among the features that make it."""

from collections.abc import Callable

import numpy as np

from rulelens.fairness.gaps import Estimate

_ROUNDING = 1e-9  # Totals that differ by less than this share of themselves are all the same.
_CELLS_PER_BATCH = 2_000_000  # rows times features, which bounds the memory of one question to the model

# From the row that lends each feature its value, shaped (questions, features), to the model's answers.
Ask = Callable[[np.ndarray], np.ndarray]


def shapley_gaps(
    ask: Ask, features: int, members: np.ndarray, references: np.ndarray, whole: float | None, rng: np.random.Generator
) -> list[Estimate]:
    """Each feature's Shapley value in the gap between a group and the reference.

    `members` and `references` are rows drawn at random from each, and are paired. Each reference row takes on its
    partner's values one feature at a time, in a random order, and a feature's value is its mean step. If the `whole`
    gap is known, the values are made to sum to it, which also removes the noise that they share with it.

    References
    ----------
    Štrumbelj and Kononenko (2014). Explaining prediction models and individual predictions with feature
    contributions. Knowledge and Information Systems 41(3).
    """
    pairs = len(members)
    turns = rng.permuted(np.tile(np.arange(features), (pairs, 1)), axis=1)  # when each feature changes
    answers = np.empty((features + 1, pairs))
    steps_per_batch = max(1, _CELLS_PER_BATCH // (pairs * features))
    for first in range(0, features + 1, steps_per_batch):
        changed = np.arange(first, min(first + steps_per_batch, features + 1))
        lenders = np.where(turns < changed[:, None, None], members[:, None], references[:, None])
        answers[changed] = ask(lenders.reshape(-1, features)).reshape(len(changed), pairs)
    steps = np.take_along_axis(np.diff(answers, axis=0).T, turns, axis=1)

    if whole is not None:
        totals = steps.sum(axis=1)
        steps = steps - np.outer(totals - whole, _parts_of(totals, steps))
    return [Estimate.of_mean(own, np.ones(pairs)) for own in steps.T]


def _parts_of(totals: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """How far each feature's step moves with the pair's total. The parts sum to 1."""
    centred = totals - totals.mean()
    if np.ptp(totals) > _ROUNDING * np.abs(totals).max():
        return centred @ steps / (centred @ centred)
    sizes = np.abs(steps).sum(axis=0)
    return sizes / sizes.sum() if sizes.any() else np.full(steps.shape[1], 1 / steps.shape[1])
