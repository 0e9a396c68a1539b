"""Where to cut a column: wherever a cut saves more in describing the outcomes than it takes to describe the cut."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from rulelens.rules.thresholds import find_threshold

_TIE = 1e-9  # Savings within this share of the best differ only by rounding.
_LEAST_SHARE_LEFT = 1e-12  # of the squared error; it keeps the saving of a perfect cut finite

# From the sums for each distinct value, what each cut between two of them saves and costs, in nats.
Criterion = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class _Cut(NamedTuple):
    """A cut of the distinct values from `start` up to `stop`, just before `at`."""

    saving: float
    start: int
    at: int
    stop: int


def edges(values: np.ndarray, y: np.ndarray, regression: bool, max_bins: int | None, min_rows: int) -> list[float]:
    """The edges between a column's intervals, in order. `y` holds the classes' numbers, or the amounts' ranks."""
    present = ~np.isnan(values)
    distinct, positions, rows = np.unique(values[present], return_inverse=True, return_counts=True)
    if len(distinct) < 2:
        return []
    criterion: Criterion
    if regression:
        criterion, sums = _amount_criterion, _amount_sums(positions, y[present])
    else:
        criterion, sums = _class_criterion, _class_counts(positions, y[present])

    made: list[int] = []
    waiting = _best_cut(criterion, sums, rows, 0, len(distinct), min_rows)
    while waiting and (max_bins is None or len(made) + 1 < max_bins):
        cut = max(waiting)
        waiting.remove(cut)
        made.append(cut.at)
        waiting += _best_cut(criterion, sums, rows, cut.start, cut.at, min_rows)
        waiting += _best_cut(criterion, sums, rows, cut.at, cut.stop, min_rows)
    return [find_threshold(*distinct[at - 1 : at + 1].tolist()) for at in sorted(made)]


def _best_cut(
    criterion: Criterion, sums: np.ndarray, rows: np.ndarray, start: int, stop: int, min_rows: int
) -> list[_Cut]:
    """The lowest of the cuts that save most, if it is worth its cost; or else nothing."""
    below, above, _ = _sides(rows[start:stop])
    allowed = np.flatnonzero(np.minimum(below, above) >= min_rows)
    if len(allowed) == 0:
        return []
    savings, costs = criterion(sums[start:stop])
    best = allowed[np.argmax(savings[allowed] >= savings[allowed].max() * (1 - _TIE))]
    if savings[best] <= costs[best]:
        return []
    return [_Cut(savings[best], start, start + int(best) + 1, stop)]


def _sides(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The totals below each cut, above each cut, and over all."""
    running = sums.cumsum(axis=0)
    return running[:-1], running[-1] - running[:-1], running[-1]


def _class_counts(positions: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each distinct value, its rows in each class."""
    counts = np.zeros((positions.max() + 1, y.max() + 1))
    np.add.at(counts, (positions, y), 1)
    return counts


def _class_criterion(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fayyad and Irani's test, multiplied through by the number of rows."""
    below, above, whole = _sides(counts)
    length_below, table_below = _code_lengths(below)
    length_above, table_above = _code_lengths(above)
    length, table = _code_lengths(whole)
    place = np.log(whole.sum() - 1)
    classes_on_each_side = np.log(3.0 ** np.count_nonzero(whole) - 2)
    return length - length_below - length_above, place + classes_on_each_side + table_below + table_above - table


def _code_lengths(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The length of the rows' classes in the best code, and of that code's table: the entropy per row and per class."""
    rows = counts.sum(axis=-1)
    length = xlogy(rows, rows) - xlogy(counts, counts).sum(axis=-1)
    return length, np.count_nonzero(counts, axis=-1) * length / rows


def _amount_sums(positions: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each distinct value, the number of its rows, their mean, and their squared error about it."""
    rows = np.bincount(positions)
    means = np.bincount(positions, weights=y) / rows
    return np.column_stack([rows, means, np.bincount(positions, weights=(y - means[positions]) ** 2)])


def _amount_criterion(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same test with a normal code. The cut's place costs as before, and the second mean as in the BIC."""
    rows, means, errors_within = sums.T
    rows_below, rows_above, n = _sides(rows)
    offsets = means - np.average(means, weights=rows)
    error = errors_within.sum() + rows @ offsets**2
    costs = np.full(len(rows_below), np.log(n - 1) + np.log(n) / 2)
    if error == 0:
        return np.zeros_like(costs), costs
    offset_below, _, _ = _sides(rows * offsets)
    explained = offset_below**2 * n / (rows_below * rows_above)
    share_left = np.maximum(1 - explained / error, _LEAST_SHARE_LEFT)
    return -n / 2 * np.log(share_left), costs
