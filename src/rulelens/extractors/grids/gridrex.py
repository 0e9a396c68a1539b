"""GridREx (Sabbatini and Calegari, 2022)."""

import numpy as np

from rulelens.extractors.grids.gridex import GridEx
from rulelens.rules import Linear
from rulelens.rules.rule import Outcome
from rulelens.search.axes import Axis, NumericAxis
from rulelens.search.sample import Sample
from rulelens.search.space import Space

_ROWS_PER_TERM = 10  # With fewer rows for each term, a cell's line would fit noise.
_SMALLEST_EFFECT = 1e-3  # of the outputs' spread in the cell; a weaker term is not worth reading
_COLLINEAR = 1e-3  # of the largest singular value; weaker directions would give huge slopes that cancel
# Significant digits that keep a printed line short.
_SLOPE_DIGITS = 4
_CENTRE_DIGITS = 2  # counted from the first digit of the feature's spread


class GridREx(GridEx):
    """GridEx for regressors, with a linear function as each cell's outcome.

    The function uses only the numeric columns that have no missing or infinite values.

    Parameters
    ----------
    model
        The fitted black box: any object with `predict`, or a function. Without one, give `fit` the decisions.
    depth
        How many times cells may be cut.
    splits
        Slices per feature: one number for all, or a list by relevance, such as [3, 2] for the top two.
    threshold
        A cell with a higher mean absolute error is cut again, and cells merge while their error stays within it.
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
    F. Sabbatini and R. Calegari (2022). Symbolic Knowledge Extraction from Opaque Machine Learning Predictors:
    GridREx & PEDRO. KR 2022.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"hours": range(81)})
    >>> def pay(rows):  # Hours over 40 are paid double.
    ...     return 10.0 * rows["hours"] + 10.0 * (rows["hours"] - 40).clip(lower=0)
    >>> print(GridREx(pay, splits=2).fit(X))
    1. if hours <= 39.5 then 200 + 10 * (hours - 20)
    2. otherwise 800 + 20 * (hours - 60)
    """

    tasks = ("regression",)

    def summarise(self, space: Space, sample: Sample) -> tuple[Outcome, float]:
        axes = _term_axes(space, sample)
        if not axes or np.ptp(sample.y) == 0:
            return super().summarise(space, sample)
        x = np.column_stack([space.axes[axis].positions[sample.ranks[axis]] for axis in axes])
        means, spreads = x.mean(axis=0), x.std(axis=0)
        standardised = (x - means) / spreads
        effects, *_ = np.linalg.lstsq(standardised, sample.y - sample.y.mean(), rcond=_COLLINEAR)
        effects[np.abs(effects) < _SMALLEST_EFFECT * sample.y.std()] = 0

        # The base and the error come from the rounded numbers, since those are what the rule will use.
        slopes = [float(f"{slope:.{_SLOPE_DIGITS}g}") for slope in effects / spreads]
        centres = [_round_centre(mean, spread) for mean, spread in zip(means, spreads, strict=True)]
        remainder = sample.y - (x - centres) @ slopes
        base = float(space.outcome(remainder.mean()))
        columns = [space.axes[axis].column for axis in axes]
        terms = tuple(
            (column, slope, centre) for column, slope, centre in zip(columns, slopes, centres, strict=True) if slope
        )
        outcome = Linear(base, terms) if terms else base
        return outcome, space.error(remainder)


def _term_axes(space: Space, sample: Sample) -> list[int]:
    """The axes that get a term in a cell's line. A thin cell gets only the most relevant."""
    usable = [i for i, axis in enumerate(space.axes) if _is_all_finite(axis) and np.ptp(sample.ranks[i]) > 0]
    most = len(sample) // _ROWS_PER_TERM
    if len(usable) <= most:
        return usable
    relevance = space.relevance(sample)
    by_relevance = sorted(usable, key=lambda axis: -relevance[axis])
    return sorted(by_relevance[:most])


def _is_all_finite(axis: Axis) -> bool:
    return isinstance(axis, NumericAxis) and axis.fill is None and bool(np.isfinite(axis.values).all())


def _round_centre(mean: float, spread: float) -> float:
    magnitude = int(np.floor(np.log10(spread)))
    return round(float(mean), _CENTRE_DIGITS - 1 - magnitude)
