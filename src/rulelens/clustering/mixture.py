"""Stand-in outcomes for a table that has none: each row's component in a Gaussian mixture."""

import warnings

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import OneHotEncoder, scale

from rulelens.search.axes import NumericAxis
from rulelens.search.sample import draw_seed
from rulelens.search.space import Space
from rulelens.tables.columns import at_most

_ROWS = 2_000  # The mixture is fitted on this many, and then labels them all.
_MOST_CATEGORIES = 10  # The rarer values of a column share one indicator.
_STARTS = 3  # One start can split a cluster and join two others.
_LEAST_VARIANCE = 1e-2  # in standard units; without it a component would shrink onto one value of a column


def components_of(table: pd.DataFrame, most: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's component, in the mixture of 1 to `most` components that has the best BIC."""
    space = Space(table, np.zeros(len(table), dtype=int), regression=False)
    if not space.axes:
        return space.data.y
    points = _points(space)
    drawn = points[at_most(np.arange(len(points)), _ROWS, rng)]
    settings = {"covariance_type": "diag", "reg_covar": _LEAST_VARIANCE, "n_init": _STARTS}
    sizes = range(1, min(most, len(drawn)) + 1)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixtures = [GaussianMixture(size, random_state=draw_seed(rng), **settings).fit(drawn) for size in sizes]
    return min(mixtures, key=lambda mixture: mixture.bic(drawn)).predict(points)


def _points(space: Space) -> np.ndarray:
    """The rows as standard scores for numbers, and indicators for everything else."""
    columns = []
    for axis, ranks in zip(space.axes, space.data.ranks, strict=True):
        if isinstance(axis, NumericAxis):
            positions = axis.positions[ranks]
            columns.append(scale((positions - positions.min()) / np.ptp(positions)))
        else:
            encoder = OneHotEncoder(drop="if_binary", max_categories=_MOST_CATEGORIES, sparse_output=False)
            columns.append(encoder.fit_transform(ranks[:, None]))
    return np.column_stack(columns)
