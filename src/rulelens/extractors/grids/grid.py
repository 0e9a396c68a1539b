"""The recursive grid under GridEx, GridREx and HEx."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np

from rulelens.errors import InputError, check_number, check_whole
from rulelens.extractors.base import Extractor
from rulelens.rules.rule import Outcome
from rulelens.search.sample import Box, Sample
from rulelens.search.space import Space

# Settings that need more than these are refused, to bound time and memory.
MAX_CELLS = 10_000
MAX_SYNTHETIC = 1_000_000

_Cuts = list[tuple[int, np.ndarray]]  # each axis to cut, with the lowest rank of every slice after the first


@dataclass
class Cell:
    """A box and its rows. The grid is cut one axis at a time, so `parts` are slices along a single axis."""

    box: Box
    sample: Sample
    parts: list[Cell] = field(default_factory=list)
    complete: bool = False  # True for a cell of the grid, and False for a slice that other axes then cut

    def leaves(self) -> Iterator[Cell]:
        if not self.parts:
            yield self
        for part in self.parts:
            yield from part.leaves()


class GridExtractor(Extractor):
    """Cuts features into equal slices, cuts again inside the cells that err, and merges similar neighbours.

    `GridEx` describes the parameters.
    """

    def __init__(
        self,
        model: Any = None,
        *,
        depth: int = 2,
        splits: int | Sequence[int] = (3, 2),
        threshold: float = 0.1,
        min_samples: int = 0,
        max_rules: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(model, max_rules=max_rules, random_state=random_state)
        self.depth = depth
        self.splits = splits
        self.threshold = threshold
        self.min_samples = min_samples

    def check(self) -> None:
        super().check()
        check_whole("depth", self.depth, 1, 20)
        check_number("threshold", self.threshold, 0)
        check_whole("min_samples", self.min_samples, 0, 10_000)
        splits = np.ravel(np.array(self.splits, dtype=object)).tolist()
        for slices in splits:
            check_whole("splits", slices, 1, 1_000)
        if max(splits, default=1) == 1:
            raise InputError("splits must cut at least one feature in two")

    def summarise(self, space: Space, sample: Sample) -> tuple[Outcome, float]:
        """Find the outcome for one cell.

        Parameters
        ----------
        space, sample
            The whole table, and the rows in the cell.

        Returns
        -------
        outcome
            What the cell's rule would say.
        error : float
            The share of the cell's rows that it gets wrong, or its mean absolute error.
        """
        centre = space.centre(sample.y)
        return space.outcome(centre), space.error(sample.y, centre)

    def grow(self, space: Space, rng: np.random.Generator) -> Cell:
        """Cut the grid to its full depth, and merge similar neighbours.

        Parameters
        ----------
        space, rng
            As for `extract`.

        Returns
        -------
        Cell
            The cell that holds everything, with the others nested in its `parts`.
        """
        root = Cell({}, space.data, complete=True)
        to_cut = [root]
        cells_made = count(1)
        for _ in range(self.depth):
            new_cells: list[Cell] = []
            for cell in to_cut:
                self._cut(space, cell, self._plan_cuts(space, cell.sample), cells_made)
                if cell.parts:
                    new_cells += cell.leaves()
            self._top_up(space, new_cells, rng)
            to_cut = [cell for cell in new_cells if self._error(space, cell.sample) > self.threshold]
        self._merge(space, root)
        return root

    def _error(self, space: Space, sample: Sample) -> float:
        _, error = self.summarise(space, sample)
        return error

    def _plan_cuts(self, space: Space, sample: Sample) -> _Cuts:
        """Equal slices between the sample's extremes, with the most relevant axis first."""
        by_relevance = np.argsort(-space.relevance(sample), kind="stable").tolist()
        splits = np.ravel(self.splits).tolist()
        if np.ndim(self.splits) == 0:  # One number stands for every axis.
            splits *= len(by_relevance)
        cuts = []
        for axis, slices in zip(by_relevance, splits, strict=False):
            positions, ranks = space.axes[axis].positions, sample.ranks[axis]
            edges = np.linspace(positions[ranks.min()], positions[ranks.max()], slices + 1)
            starts = np.unique(np.searchsorted(positions, edges[1:-1]))
            cuts.append((axis, starts))
        return cuts

    def _cut(self, space: Space, cell: Cell, cuts: _Cuts, cells_made: Iterator[int]) -> None:
        """Slice a cell along the first axis that separates its rows, and each slice along the axes after that.

        Only occupied slices are made. Each reaches to the next, so an empty one joins its neighbour.
        """
        if np.ptp(cell.sample.y) == 0:
            cell.complete = True
            return
        for position, (axis, starts) in enumerate(cuts):
            slice_of_row = np.searchsorted(starts, cell.sample.ranks[axis], side="right")
            occupied = np.flatnonzero(np.bincount(slice_of_row))
            if len(occupied) == 1:
                continue
            low, high = space.ends(cell.box, axis)
            edges = [low, *starts[occupied[1:] - 1].tolist(), high + 1]
            for i, index in enumerate(occupied):
                if next(cells_made) > MAX_CELLS:
                    raise self.too_many(f"over {MAX_CELLS:,} cells")
                box = cell.box | {axis: (edges[i], edges[i + 1] - 1)}
                part = Cell(box, cell.sample[slice_of_row == index])
                cell.parts.append(part)
                self._cut(space, part, cuts[position + 1 :], cells_made)
            return
        cell.complete = True

    def _top_up(self, space: Space, cells: list[Cell], rng: np.random.Generator) -> None:
        """Add synthetic rows to the cells with under `min_samples`, asking the black box only once."""
        thin = [cell for cell in cells if len(cell.sample) < self.min_samples]
        if not thin or space.blackbox is None:
            return
        if len(thin) * self.min_samples > MAX_SYNTHETIC:
            raise self.too_many(f"over {MAX_SYNTHETIC:,} synthetic rows")
        ranks = [space.fill(cell.box, self.min_samples - len(cell.sample), rng) for cell in thin]
        synthetic = space.ask(np.hstack(ranks))
        for cell in thin:
            cell.sample += synthetic[synthetic.inside(cell.box)]

    def _merge(self, space: Space, cell: Cell) -> None:
        """Join neighbouring parts that are alike, from the innermost outwards."""
        merged: list[Cell] = []
        for part in cell.parts:
            self._merge(space, part)
            if merged and self._can_join(space, merged[-1], part):
                merged[-1] = _join(merged[-1], part)
            else:
                merged.append(part)
        if len(merged) == 1 and not merged[0].parts:  # All the parts were alike, so the cut is undone.
            cell.sample = merged[0].sample
            cell.complete = True
            cell.parts = []
        else:
            cell.parts = merged

    def _can_join(self, space: Space, lower: Cell, upper: Cell) -> bool:
        if lower.parts or upper.parts:
            return False
        if space.regression:
            return self._error(space, lower.sample + upper.sample) <= self.threshold
        return space.centre(lower.sample.y) == space.centre(upper.sample.y)


def _join(lower: Cell, upper: Cell) -> Cell:
    box = {}
    for axis, (_, high) in upper.box.items():
        low, _ = lower.box[axis]
        box[axis] = (low, high)
    return Cell(box, lower.sample + upper.sample, complete=True)
