"""Synthetic rows that stay close to the real ones, by mixing each row with the rows most like it."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from rulelens.search.sample import Sample
from rulelens.search.space import Space

_NEIGHBOURS = 20
_FROM_NEIGHBOURS = 0.45  # the share of a synthetic row's values that come from its row's neighbours
# Neighbours share a column and its proxy alike, so only values from any row can show which of them the model reads.
_FROM_ANYONE = 0.05
_MOST_ROWS = 4_000  # that are mixed, since finding their neighbours takes quadratic time
_GRID = 100  # Coordinates are whole numbers of this many to the unit, so that distances are exact on any machine.


def ask_nearby(space: Space, real: Sample, count: int, rng: np.random.Generator) -> Sample:
    """Have the black box label `count` synthetic rows near the `real` ones. Without a model there are none."""
    if space.blackbox is None or count == 0 or len(real) < 2:
        return real[np.arange(0)]
    real = real.at_most(_MOST_ROWS, rng)
    neighbours = _neighbours(space, real)
    shape = (len(space.axes), count)
    base_rows = rng.integers(len(real), size=count)
    near_rows = neighbours[base_rows, rng.integers(neighbours.shape[1], size=shape)]
    any_rows = rng.integers(len(real), size=shape)
    draw = rng.random(shape)
    sources = np.select([draw < _FROM_ANYONE, draw < _FROM_ANYONE + _FROM_NEIGHBOURS], [any_rows, near_rows], base_rows)
    return space.ask(np.take_along_axis(real.ranks, sources, axis=1))


def _neighbours(space: Space, rows: Sample) -> np.ndarray:
    """Each row's nearest others. An axis counts for more, the more it tells of the black box's answers."""
    spreads = rows.ranks.std(axis=1)
    scales = np.sqrt(space.relevance(rows)) / np.where(spreads > 0, spreads, 1)
    points = np.round(_GRID * scales * rows.ranks.T)
    finder = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(rows) - 1), algorithm="ball_tree")
    return finder.fit(points).kneighbors(return_distance=False)
