"""Rows as points on a grid of ranks, and boxes on that grid."""

from dataclasses import dataclass

import numpy as np

Box = dict[int, tuple[int, int]]  # axis -> lowest and highest rank; an absent axis is unbounded


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows as ranks, with the black box's output for each.

    Index a sample with a boolean mask or an array of positions to select rows, and join two with `+`.

    Attributes
    ----------
    ranks
        Whole numbers, shaped (axes, rows), so that `ranks[axis]` holds every row's rank on one axis.
    y
        The outputs: positions in `Space.classes`, or amounts for a regressor.

    Examples
    --------
    >>> sample = Sample(ranks=np.array([[0, 1, 2, 3], [1, 0, 1, 0]]), y=np.array([0, 0, 1, 1]))
    >>> inside = sample.inside({0: (1, 3), 1: (0, 0)})
    >>> inside.tolist()
    [False, True, False, True]
    >>> sample[inside].y.tolist()
    [0, 1]
    """

    ranks: np.ndarray
    y: np.ndarray

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: np.ndarray) -> Sample:
        positions = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Sample(self.ranks.take(positions, axis=1), self.y[positions])

    def __add__(self, other: Sample) -> Sample:
        return Sample(np.hstack([self.ranks, other.ranks]), np.concatenate([self.y, other.y]))

    def at_most(self, size: int, rng: np.random.Generator) -> Sample:
        """Limit the number of rows.

        Parameters
        ----------
        size
            The most rows to keep.
        rng
            Chooses them, without replacement.

        Returns
        -------
        Sample
            This sample if it is small enough, or else `size` of its rows.
        """
        if len(self) <= size:
            return self
        return self[rng.choice(len(self), size, replace=False)]

    def inside(self, box: Box) -> np.ndarray:
        """Find the rows inside a box.

        Parameters
        ----------
        box
            The lowest and highest rank, both included, on each axis that it bounds.

        Returns
        -------
        ndarray of bool
            One flag for each row.
        """
        met = np.ones(len(self), dtype=bool)
        for axis, (low, high) in box.items():
            met &= (self.ranks[axis] >= low) & (self.ranks[axis] <= high)
        return met


def draw_seed(rng: np.random.Generator) -> int:
    """A seed that fits a signed 32-bit integer, for scikit-learn, which does not take a Generator."""
    return int(rng.integers(2**31))
