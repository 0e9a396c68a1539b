"""How far scores move with the group, up or down. Moves in opposite directions cancel out in a mean.

Asking a model has no sampling error, so the slightest move is significant. But a model that is trained with a
meaningless attribute fits about one standard error of noise in the gap between the groups. So that is the scale by
which the moves are judged.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from rulelens.fairness.adjustment import means_in_strata
from rulelens.fairness.flipping.flips import Answers, Flips
from rulelens.fairness.gaps import PRACTICAL_GAP

_SUREST = 0.01  # A probability counts as no nearer than this to 0 or 1, where its variance would vanish.
_BANDS = 10


def with_movement(
    flips: Flips, own: Answers, usual: Answers, sizes: np.ndarray, weights: np.ndarray, alpha: float
) -> Flips:
    """The comparison with its `evidence` and `score_movement`, flagged if that is large. `sizes` are the groups'."""
    if own.scores is None or usual.scores is None:
        moves = own.selected.astype(float) - usual.selected
        chances = np.full(len(moves), np.mean([own.selected, usual.selected]))
        return replace(flips, evidence=_standard_errors(moves, chances, sizes, weights))

    moves, chances = own.scores - usual.scores, (own.scores + usual.scores) / 2
    # Nearest neighbours, say, move each score at random for any change of input. Only what like scores share counts.
    shared = means_in_strata(_bands(chances), moves, weights)
    size = float(np.average(np.abs(shared), weights=weights))
    is_beyond_noise = _standard_errors(shared, chances, sizes, weights) > -ndtri(alpha / 2)
    return replace(
        flips,
        score_movement=size,
        evidence=_standard_errors(moves, chances, sizes, weights),
        flagged=bool(flips.flagged or (size >= PRACTICAL_GAP and is_beyond_noise)),
    )


def _bands(chances: np.ndarray) -> np.ndarray:
    edges = np.quantile(chances, np.arange(1, _BANDS) / _BANDS)
    return np.unique(np.searchsorted(edges, chances), return_inverse=True)[1]


def _standard_errors(moves: np.ndarray, chances: np.ndarray, sizes: np.ndarray, weights: np.ndarray) -> float:
    """The moves' root mean square, each set against a gap between groups of these sizes that all have its chance."""
    chances = chances.clip(_SUREST, 1 - _SUREST)
    variances = chances * (1 - chances) * np.sum(1 / sizes)
    return math.sqrt(np.average(moves**2 / variances, weights=weights))
