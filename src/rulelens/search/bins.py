"""Axes cut into a few bins, so that every possible test can be scored from one histogram."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from rulelens.rules.conditions import Test
from rulelens.search.axes import NominalAxis
from rulelens.search.space import Space

WIDTH = 64  # the most bins on one axis; every histogram is this wide, so that all fit in one array


@dataclass(frozen=True)
class Literal:
    """A test on one axis. `flags` says which bins pass, as bytes so that a literal can be hashed.

    A literal with a `quorum` is a voter: it is enough that so many of its premise's voters pass. They all have
    the same quorum, and form one m-of-n condition.
    """

    axis: int
    flags: bytes
    quorum: int = 0

    @property
    def allowed(self) -> np.ndarray:
        return np.frombuffer(self.flags, dtype=bool)

    def opposite(self) -> Literal:
        return Literal(self.axis, (~self.allowed).tobytes())


def meeting(premise: Sequence[Literal], passed: Sequence[np.ndarray], everyone: np.ndarray) -> np.ndarray:
    """Which of `everyone` meet a premise, given the rows that pass each of its literals."""
    met = everyone.copy()
    votes, quorum = [], 0
    for literal, rows in zip(premise, passed, strict=True):
        if literal.quorum:
            votes.append(rows.view(np.uint8))
            quorum = literal.quorum
        else:
            met &= rows
    if votes:
        met &= sum(votes) >= quorum
    return met


def hinging(premise: Sequence[Literal], passed: Sequence[np.ndarray], everyone: np.ndarray, i: int) -> np.ndarray:
    """The rows that meet a premise if they pass its literal `i`, and only then."""
    before, after = passed[:i], passed[i + 1 :]
    if_passed = meeting(premise, [*before, everyone, *after], everyone)
    if_failed = meeting(premise, [*before, ~everyone, *after], everyone)
    return if_passed & ~if_failed


class Bins:
    """The bins of a space's axes.

    Attributes
    ----------
    of_rank
        For each axis, the bin of each rank.
    nominal, sizes
        For each axis, whether it is nominal, and how many bins it has.
    """

    def __init__(self, space: Space) -> None:
        self.space = space
        self.of_rank = [_bin_ranks(ranks, len(axis)) for axis, ranks in zip(space.axes, space.data.ranks, strict=True)]
        self.nominal = np.array([isinstance(axis, NominalAxis) for axis in space.axes])
        self.sizes = np.array([int(bins[-1]) + 1 for bins in self.of_rank])

    def codes(self, ranks: np.ndarray) -> np.ndarray:
        """Turn ranks, axes by rows, into bins."""
        return np.array([bins[on_axis] for bins, on_axis in zip(self.of_rank, ranks, strict=True)])

    def allowed_ranks(self, literal: Literal) -> np.ndarray:
        return literal.allowed[self.of_rank[literal.axis]]

    def condition(self, literal: Literal) -> Test:
        return self.space.axes[literal.axis].condition(self.allowed_ranks(literal))


def _bin_ranks(ranks: np.ndarray, size: int) -> np.ndarray:
    """The bin of each of an axis's `size` ranks, given the ranks of the table's rows."""
    if size <= WIDTH:
        return np.arange(size, dtype=np.uint8)
    # Half the cuts share out the rows evenly, and half the distinct values, so that thin tails get cuts too.
    half = WIDTH // 2
    shares = np.arange(1, half) / half
    rows_up_to = np.cumsum(np.bincount(ranks))
    by_rows = np.searchsorted(rows_up_to, shares * len(ranks)) + 1
    staggered = shares - 1 / WIDTH  # If every row had its own value, the two sets of cuts would otherwise coincide.
    by_values = np.floor(staggered * size)
    starts = np.union1d(by_rows, by_values)
    return np.searchsorted(starts, np.arange(size), side="right").astype(np.uint8)


class Histograms:
    """Sums weights over the rows in each bin of each axis. `codes` holds the rows' bins, axes by rows."""

    def __init__(self, codes: np.ndarray) -> None:
        self.codes = codes
        # Each row of the table is a column of the matrix, with a 1 at its bin on each axis.
        n_axes, n_rows = codes.shape
        offsets = WIDTH * np.arange(n_axes, dtype=np.int32)
        places = (codes + offsets[:, None]).T.ravel()
        column_starts = np.arange(0, len(places) + 1, n_axes, dtype=np.int32)
        ones = np.ones(len(places), np.float32)
        self._matrix = sparse.csc_array((ones, places, column_starts), shape=(n_axes * WIDTH, n_rows))

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        """Sum each column of `weights`, shaped (rows, k), into an array shaped (axes, bins, k)."""
        sums = self._matrix @ weights.astype(np.float32, copy=False)
        return sums.reshape(len(self.codes), WIDTH, -1)

    def holds(self, literal: Literal) -> np.ndarray:
        return literal.allowed.take(self.codes[literal.axis])


def cut(axis: int, last: int, above: bool) -> Literal:
    """The test that passes the bins up to `last`, or those above it."""
    bins = np.arange(WIDTH)
    allowed = bins > last if above else bins <= last
    return Literal(axis, allowed.tobytes())
