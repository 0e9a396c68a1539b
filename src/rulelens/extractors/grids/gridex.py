"""GridEx (Sabbatini, Ciatto and Omicini, 2021)."""

import numpy as np

from rulelens.extractors.grids.grid import GridExtractor
from rulelens.rules import Rule
from rulelens.search.space import Space


class GridEx(GridExtractor):
    """One rule for each cell of a grid.

    It cuts the most relevant features into equal slices, cuts again inside the cells that err, and merges
    neighbours that agree.

    Parameters
    ----------
    model
        The fitted black box: any object with `predict`, or a function. Without one, give `fit` the decisions.
    depth
        How many times cells may be cut.
    splits
        Slices per feature: one number for all, or a list by relevance, such as [3, 2] for the top two.
    threshold
        A cell with a higher error is cut again, and a regressor's cells merge while their error stays within it.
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
    F. Sabbatini, G. Ciatto and A. Omicini (2021). GridEx: An Algorithm for Knowledge Extraction from Black-Box
    Regressors. EXTRAAMAS 2021.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": range(20, 80)})
    >>> print(GridEx(lambda rows: rows["age"] >= 60, splits=3).fit(X))
    1. if age > 59.5 then True
    2. otherwise False
    """

    def extract(self, space: Space, rng: np.random.Generator) -> list[Rule]:
        tiles = []
        for cell in self.grow(space, rng).leaves():
            outcome, _ = self.summarise(space, cell.sample)
            tiles.append((cell.box, outcome))
        return space.tiling(tiles)
