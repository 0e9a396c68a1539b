"""Compare people who have about the same score."""

import math

import numpy as np

LEAST_VARIANCE = 0.01  # of a label, so that people whose labels all agree do not look certain
_ROWS_PER_BAND, _FEWEST_BANDS, _MOST_BANDS = 100, 5, 100
_WIDE_BANDS = 10


def score_bands(scores: np.ndarray) -> np.ndarray:
    """The number of each score's band. They are narrow enough that little difference in score is left within one."""
    count = int(np.clip(len(scores) // _ROWS_PER_BAND, _FEWEST_BANDS, _MOST_BANDS))
    edges = np.unique(scores)
    if len(edges) > count:
        edges = np.quantile(scores, np.arange(1, count) / count, method="lower")
    return np.unique(np.searchsorted(edges, scores), return_inverse=True)[1]


def wide_bands(scores: np.ndarray, fewest: int) -> np.ndarray:
    """The same for at most ten bands of at least `fewest` people, or for one band of them all."""
    _, positions, counts = np.unique(scores, return_inverse=True, return_counts=True)
    wanted = max(fewest, math.ceil(len(scores) / _WIDE_BANDS))
    passed = counts.cumsum()
    ends, start = [], 0
    while (end := int(np.searchsorted(passed, start + wanted))) < len(passed) and len(scores) - passed[end] >= fewest:
        ends.append(end)
        start = int(passed[end])
    return np.searchsorted(ends, positions)


def are_probabilities(scores: np.ndarray) -> bool:
    return bool(scores.min() >= 0 and scores.max() <= 1)
