"""CReEPy over the CREAM and ExACT clusterings (Sabbatini and Calegari, 2023)."""

from typing import Any

import numpy as np

from rulelens.errors import check_number, unknown
from rulelens.extractors.base import Extractor
from rulelens.rules import Rule
from rulelens.search.clustering import check_settings, nested_regions
from rulelens.search.space import Space

_CLUSTERINGS = ("cream", "exact")


class CReEPy(Extractor):
    """Nested boxes around clusters of rows with similar outputs.

    Parameters
    ----------
    model
        The fitted black box: any object with `predict`, or a function. Without one, give `fit` the decisions.
    clustering
        "cream" keeps the box with the lowest error, and looks for more both inside and outside it. "exact" keeps
        the box with the most rows, and looks for more only inside it.
    depth
        How deep boxes may nest.
    components
        The most Gaussian components to try.
    threshold
        A region with no more error than this is left whole.
    relevance
        Features less relevant than this, where the top one has 1, stay out of the clusters and the rules.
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
    F. Sabbatini and R. Calegari (2023). Unveiling Opaque Predictors via Explainable Clustering: The CReEPy
    Algorithm. BEWARE 2023.

    F. Sabbatini and R. Calegari (2023). Explainable Clustering with CREAM. KR 2023.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame([(age, debt) for age in range(20, 80) for debt in range(10)], columns=["age", "debt"])
    >>> extractor = CReEPy(lambda rows: rows["age"] > 50).fit(X)
    >>> extractor.score(X), len(extractor.rules_)
    (1.0, 2)
    """

    def __init__(
        self,
        model: Any = None,
        *,
        clustering: str = "cream",
        depth: int = 3,
        components: int = 2,
        threshold: float = 0.01,
        relevance: float = 0.2,
        max_rules: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(model, max_rules=max_rules, random_state=random_state)
        self.clustering = clustering
        self.depth = depth
        self.components = components
        self.threshold = threshold
        self.relevance = relevance

    def check(self) -> None:
        super().check()
        if str(self.clustering).lower() not in _CLUSTERINGS:
            raise unknown("clustering", self.clustering, _CLUSTERINGS)
        check_settings(self.depth, self.components, self.threshold)
        check_number("relevance", self.relevance, 0, 1)

    def extract(self, space: Space, rng: np.random.Generator) -> list[Rule]:
        regions = nested_regions(
            space,
            rng,
            cream=self.clustering.lower() == "cream",
            depth=self.depth,
            components=self.components,
            threshold=self.threshold,
            relevance=self.relevance,
        )
        return [Rule(conditions, space.outcome(centre)) for conditions, centre in regions]
