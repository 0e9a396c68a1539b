"""HEx (Sabbatini and Calegari, 2024)."""

from collections.abc import Iterator

import numpy as np

from rulelens.extractors.grids.grid import Cell, GridExtractor
from rulelens.rules import Rule
from rulelens.search.space import Space

_GAIN = 0.6  # of the threshold: how much a regressor's cell must improve on its ancestor


class HEx(GridExtractor):
    """A grid whose cells are exceptions to the cells around them.

    It cuts as `GridEx` does, but a cell gets a rule only if it improves on the nearest enclosing cell that has
    one. Inner cells come first in the list.

    Parameters
    ----------
    model
        The fitted black box: any object with `predict`, or a function. Without one, give `fit` the decisions.
    depth
        How many times cells may be cut.
    splits
        Slices per feature: one number for all, or a list by relevance, such as [3, 2] for the top two.
    threshold
        A cell with a higher error is cut again. A regressor's cells merge while their error stays within it,
        and get a rule only if it lowers their error by more than 0.6 of it.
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
    F. Sabbatini and R. Calegari (2024). Hierarchical Knowledge Extraction from Opaque Machine Learning
    Predictors. AIxIA 2024.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": range(20, 80)})
    >>> print(HEx(lambda rows: rows["age"].between(40, 59), splits=3).fit(X))
    1. if 39.5 < age <= 59.5 then True
    2. otherwise False
    """

    def extract(self, space: Space, rng: np.random.Generator) -> list[Rule]:
        least_gain = _GAIN * self.threshold if space.regression else 0

        def rules(cell: Cell, inherited: float | None) -> Iterator[Rule]:
            """`inherited` is the output that the cell's rows get if it has no rule. The root inherits none."""
            y = cell.sample.y
            centre = space.centre(y)
            if inherited is None:
                has_rule = True
            else:
                has_rule = cell.complete and space.error(y, inherited) - space.error(y, centre) > least_gain
            for part in cell.parts:
                yield from rules(part, centre if has_rule else inherited)
            if has_rule:
                yield space.rule(cell.box, space.outcome(centre))

        return list(rules(self.grow(space, rng), None))
