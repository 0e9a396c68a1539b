"""ITER (Huysmans, Baesens and Vanthienen, 2006)."""

import heapq
import math
from collections.abc import Iterable
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from rulelens.errors import check_number, check_whole
from rulelens.extractors.base import Extractor
from rulelens.rules import Rule
from rulelens.search.sample import Box, Sample
from rulelens.search.space import Space

# These bound time and memory.
MAX_CELLS = 20_000
_MAX_SYNTHETIC = 20_000
_ROWS_TO_CHOOSE_AXES = 20_000
# The default thresholds.
_CLASS_THRESHOLD = 0.1  # a share of the slab's rows
_SPREAD_DIVISOR = 3  # For a regressor, it is the outputs' standard deviation divided by this.
_LEAST_FREEDOM = 0.5  # keeps a divisor above zero when every row has a cell to itself

Grid = dict[int, np.ndarray]  # axis -> the first rank of each step along it, and then the number of ranks
Block = tuple[slice, ...]  # a box, as a range of steps along each of the grid's axes


class ITER(Extractor):
    """Boxes that grow, a step at a time, into the neighbouring slab whose outputs are most like their own.

    A slab is the layer, one step thick, that lies against one side of a box.

    Parameters
    ----------
    model
        The fitted black box: any object with `predict`, or a function. Without one, give `fit` the decisions.
    step
        How far a side moves at a time, as a share of the feature's distinct values.
    threshold
        A slab that differs more than this starts a new box. By default 0.1 for a classifier, and a third
        of the outputs' standard deviation for a regressor.
    points
        How many boxes to start from.
    features
        How many features the boxes bound.
    min_samples
        A cell with fewer rows is topped up with synthetic ones, if there is a model to label them.
    max_rules
        The longest list allowed, the default rule included. The rules that matter least are removed.
    random_state
        The seed for sampling and tie-breaking.

    Attributes
    ----------
    rules_ : RuleList
        The extracted rules. `Extractor` lists the other fitted attributes.

    References
    ----------
    J. Huysmans, B. Baesens and J. Vanthienen (2006). ITER: An Algorithm for Predictive Regression Rule
    Extraction. DaWaK 2006.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": range(20, 80)})
    >>> print(ITER(lambda rows: rows["age"] >= 62).fit(X))
    1. if age > 61.5 then True
    2. otherwise False
    """

    def __init__(
        self,
        model: Any = None,
        *,
        step: float = 0.1,
        threshold: float | None = None,
        points: int = 1,
        features: int = 3,
        min_samples: int = 5,
        max_rules: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(model, max_rules=max_rules, random_state=random_state)
        self.step = step
        self.threshold = threshold
        self.points = points
        self.features = features
        self.min_samples = min_samples

    def check(self) -> None:
        super().check()
        check_number("step", self.step, 0.001, 0.5)
        check_whole("points", self.points, 1, 100)
        check_whole("features", self.features, 1, 14)
        check_whole("min_samples", self.min_samples, 0, 10_000)
        if self.threshold is not None:
            check_number("threshold", self.threshold, 0)

    def extract(self, space: Space, rng: np.random.Generator) -> list[Rule]:
        grid = self._choose_grid(space)
        shape = _shape(grid)
        n_cells = math.prod(shape)
        if n_cells > MAX_CELLS:
            raise self.too_many(f"{n_cells:,} cells, and the limit is {MAX_CELLS:,}")

        real_counts = np.bincount(_cells(space.data.ranks, grid), minlength=n_cells)
        sample = space.data + self._synthetic(space, grid, real_counts, rng)
        cells = _cells(sample.ranks, grid)
        growth = _Growth(_cell_sums(space, sample.y, cells, shape), space.regression, self._threshold(space))

        random_cells = cells[rng.integers(len(space.data), size=self.points)]
        fullest_first = np.argsort(-real_counts, kind="stable")
        seeds = [np.unravel_index(cell, shape) for cell in [*random_cells, *fullest_first]]
        blocks = growth.cover(seeds, together=self.points)

        occupied = real_counts.reshape(shape) > 0
        return space.tiling(
            (_box(block, grid), space.outcome(growth.centre(block))) for block in blocks if occupied[block].any()
        )

    def _threshold(self, space: Space) -> float:
        if self.threshold is not None:
            return self.threshold
        return space.data.y.std() / _SPREAD_DIVISOR if space.regression else _CLASS_THRESHOLD

    def _choose_grid(self, space: Space) -> Grid:
        """Choose axes one at a time, each the one that best explains the outputs together with those before it."""
        steps = round(1 / self.step)
        edges = [_step_edges(len(axis), steps) for axis in space.axes]
        stride = len(space.data) // _ROWS_TO_CHOOSE_AXES + 1
        sample = space.data[np.arange(0, len(space.data), stride)]
        targets = space.targets(sample.y)
        grid: Grid = {}

        def variance_left(axis: int) -> float:
            cells = _cells(sample.ranks, grid | {axis: edges[axis]})
            return _variance_within(cells, targets)

        while len(grid) < min(self.features, len(edges)):
            unused = [axis for axis in range(len(edges)) if axis not in grid]
            best = min(unused, key=variance_left)
            grid[best] = edges[best]
        return grid

    def _synthetic(self, space: Space, grid: Grid, real_counts: np.ndarray, rng: np.random.Generator) -> Sample:
        """Rows that top up the thin cells. The black box is asked about all at once, not slab by slab."""
        n_cells = len(real_counts)
        wanted = min(self.min_samples, _MAX_SYNTHETIC // n_cells)
        lacking = np.maximum(0, wanted - real_counts)
        cells = np.repeat(np.arange(n_cells), lacking)
        coordinates = np.unravel_index(cells, _shape(grid))
        ranks = space.fill({}, lacking.sum(), rng)
        for (axis, edges), steps in zip(grid.items(), coordinates, strict=True):
            ranks[axis] = rng.integers(edges[steps], edges[steps + 1])
        return space.ask(ranks)


def _step_edges(n_ranks: int, steps: int) -> np.ndarray:
    edges = np.linspace(0, n_ranks, steps + 1).round().astype(int)
    return np.unique(edges)


def _shape(grid: Grid) -> tuple[int, ...]:
    return tuple(len(edges) - 1 for edges in grid.values())


def _cells(ranks: np.ndarray, grid: Grid) -> np.ndarray:
    """Each row's cell, as an index into the flattened grid."""
    cells = np.zeros(ranks.shape[1], dtype=np.int64)
    for axis, edges in grid.items():
        steps = len(edges) - 1
        step_of_rank = np.repeat(np.arange(steps), np.diff(edges))
        cells = cells * steps + step_of_rank[ranks[axis]]
    return cells


def _variance_within(cells: np.ndarray, targets: np.ndarray) -> float:
    """The targets' variance within cells. It is per degree of freedom, or finer grids would always look better."""
    _, cells = np.unique(cells, return_inverse=True)
    sizes = np.bincount(cells)
    between = sum((np.bincount(cells, weights=target) ** 2 / sizes).sum() for target in targets.T)
    within = (targets**2).sum() - between
    return within / max(len(cells) - len(sizes), _LEAST_FREEDOM)


def _cell_sums(space: Space, y: np.ndarray, cells: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The grid with one more dimension, which holds each cell's class counts, or its row count and total output."""
    columns = [np.ones(len(y)), y] if space.regression else space.targets(y).T
    sums = [np.bincount(cells, weights=column, minlength=math.prod(shape)) for column in columns]
    return np.stack(sums, axis=-1).reshape(*shape, -1)


def _box(block: Block, grid: Grid) -> Box:
    box = {}
    for (axis, edges), steps in zip(grid.items(), block, strict=True):
        box[axis] = (int(edges[steps.start]), int(edges[steps.stop]) - 1)
    return box


def _one_cell(coordinates: Iterable[Any]) -> Block:
    return tuple(slice(int(step), int(step) + 1) for step in coordinates)


def _union(block: Block, slab: Block) -> Block:
    return tuple(slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in zip(block, slab, strict=True))


class _Move(NamedTuple):
    """A slab that a block could grow into. Moves sort by their first three fields, with the best first."""

    distance: float
    minus_rows: float
    serial: int
    block_number: int
    block: Block
    slab: Block


class _Growth:
    """Blocks of cells that grow without overlapping. `sums` is as `_cell_sums` gives it."""

    def __init__(self, sums: np.ndarray, regression: bool, threshold: float) -> None:
        self.sums = sums
        self.regression = regression
        self.threshold = threshold
        self.taken = np.zeros(sums.shape[:-1], dtype=bool)
        self.blocks: list[Block] = []
        self._moves: list[_Move] = []  # a heap
        self._serials = count()

    def cover(self, seeds: list[tuple], together: int) -> list[Block]:
        """Grow blocks from the first `together` seeds at once, and then from each later seed that is still free."""
        for started, seed in enumerate(seeds, 1):
            if not self.taken[seed]:
                self._start(_one_cell(seed))
            while self._moves and started >= together:
                self._make(heapq.heappop(self._moves))
        return self.blocks

    def centre(self, block: Block) -> float:
        """The block's majority class, or its mean output."""
        totals = self._sums_in(block).sum(axis=0)
        if self.regression:
            rows, output = totals
            return output / max(rows, 1)
        return int(totals.argmax())

    def _make(self, move: _Move) -> None:
        has_grown_since = move.block is not self.blocks[move.block_number]
        if has_grown_since or self.taken[move.slab].any():
            return
        if move.distance <= self.threshold:
            self.blocks[move.block_number] = _union(move.block, move.slab)
            self._claim(move.block_number)
        else:  # A whole slab may mix outcomes, so the new block starts from its fullest cell.
            self._start(self._fullest_cell(move.slab))

    def _start(self, block: Block) -> None:
        self.blocks.append(block)
        self._claim(len(self.blocks) - 1)

    def _claim(self, number: int) -> None:
        """Mark a block's cells as taken, and queue a move into each free slab around it."""
        block = self.blocks[number]
        self.taken[block] = True
        centre = self.centre(block)
        for axis, side in enumerate(block):
            for step in (side.start - 1, side.stop):
                slab = (*block[:axis], slice(step, step + 1), *block[axis + 1 :])
                if 0 <= step < self.taken.shape[axis] and not self.taken[slab].any():
                    distance, rows = self._distance(slab, centre)
                    heapq.heappush(self._moves, _Move(distance, -rows, next(self._serials), number, block, slab))

    def _distance(self, slab: Block, centre: float) -> tuple[float, float]:
        """The error per row that the slab's cells would add by taking this outcome, and the number of rows."""
        cells = self._sums_in(slab)
        if self.regression:
            counts, outputs = cells.T
            rows = counts.sum()
            added = np.abs(outputs - centre * counts).sum()
        else:
            rows = cells.sum()
            added = (cells.max(axis=1) - cells[:, int(centre)]).sum()
        return added / max(rows, 1), rows

    def _fullest_cell(self, slab: Block) -> Block:
        sums = self.sums[slab]
        counts = sums[..., 0] if self.regression else sums.sum(axis=-1)
        offsets = np.unravel_index(counts.argmax(), counts.shape)
        return _one_cell(side.start + offset for side, offset in zip(slab, offsets, strict=True))

    def _sums_in(self, block: Block) -> np.ndarray:
        """The block's sums, with one row for each cell."""
        return self.sums[block].reshape(-1, self.sums.shape[-1])
