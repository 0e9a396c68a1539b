"""ExACT and CREAM (Sabbatini and Calegari, 2023) as scikit-learn clusterers."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from rulelens.autologging import suspend_autologging
from rulelens.clustering.mixture import components_of
from rulelens.models.blackbox import is_continuous
from rulelens.rules import Rule, RuleList
from rulelens.search.clustering import check_settings, nested_regions
from rulelens.search.space import MAX_ROWS, Space
from rulelens.tables.columns import at_most
from rulelens.tables.validation import checked_outcomes, checked_table

_LEAST_WORTH = 0.05  # Without this, a box bounds nearly every column, most of them for the sake of a few rows.


class _BoxClusterer(ClusterMixin, BaseEstimator):
    _cream: ClassVar[bool]

    def __init__(
        self, *, depth: int = 3, components: int = 5, threshold: float = 0.05, random_state: int | None = 0
    ) -> None:
        self.depth = depth
        self.components = components
        self.threshold = threshold
        self.random_state = random_state

    @suspend_autologging()
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the clusters, and the rules that define them.

        Parameters
        ----------
        X
            The table, as a DataFrame or an array. One with over 200,000 rows is sampled. Columns of names,
            identifiers, free text or dates are not used.
        y
            A class or an amount for each row, which the rows of a cluster should share. Integers are classes.
            Without it, the components of a Gaussian mixture serve as the classes.

        Returns
        -------
        self
            The fitted clusterer.
        """
        check_settings(self.depth, self.components, self.threshold)
        table = checked_table(self, X, reset=True)
        rng = np.random.default_rng(self.random_state)
        rows = at_most(np.arange(len(table)), MAX_ROWS, rng)
        drawn = table.iloc[rows]
        if y is None:
            outputs = components_of(drawn, self.components, rng)
        else:
            outputs = checked_outcomes(y, X, len(table)).to_numpy()[rows]
        space = Space(drawn, outputs, is_continuous(outputs))
        regions = nested_regions(
            space,
            rng,
            cream=self._cream,
            depth=self.depth,
            components=self.components,
            threshold=self.threshold,
            least_worth=_LEAST_WORTH,
        )

        outcomes = [space.outcome(centre) for _, centre in regions]
        # Boxes that hold the same component are one cluster. With y, each is its own, as a class can have several.
        groups = outcomes if y is None else list(range(len(regions)))
        labels = {group: label for label, group in enumerate(dict.fromkeys(groups))}
        rules = [Rule(conditions, labels[group]) for (conditions, _), group in zip(regions, groups, strict=True)]
        self.rules_ = RuleList(tuple(rules), space.columns).simplify()
        self.labels_ = self.rules_.predict(table)
        self.n_clusters_ = len(labels)
        self.outcomes_ = None if y is None else outcomes
        return self

    def fit_predict(self, X: Any, y: Any = None) -> np.ndarray:
        """Find the clusters, and give each row's.

        Parameters
        ----------
        X, y
            As for `fit`. Unlike scikit-learn's own clusterers, these use `y`.

        Returns
        -------
        ndarray of int
            The same as `labels_`.
        """
        return self.fit(X, y).labels_

    def predict(self, X: Any) -> np.ndarray:
        """Give each row its cluster, by the rules.

        Parameters
        ----------
        X
            A table with the columns that `fit` was given.

        Returns
        -------
        ndarray of int
            Each row's cluster, counted from 0.
        """
        check_is_fitted(self, "rules_")
        return self.rules_.predict(checked_table(self, X, reset=False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def __str__(self) -> str:
        return str(self.rules_) if hasattr(self, "rules_") else repr(self)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not hasattr(self, "rules_"):
            return super()._repr_mimebundle_(**options)
        return {"text/plain": str(self), "text/html": self.rules_._repr_html_()}


class CREAM(_BoxClusterer):
    """Clusters as boxes. Each step keeps the box with the lowest error, and looks for more inside and outside it.

    Parameters
    ----------
    depth
        How deep boxes may nest. CREAM finds at most 2 ** `depth` clusters, and ExACT at most `depth` + 1.
    components
        The most Gaussian components to try. Without `y`, it is also the most clusters.
    threshold
        A region with no more error than this is left whole. The error is the share of its rows outside its commonest
        class, or the mean absolute error of its amounts.
    random_state
        The seed for sampling and for the mixtures.

    Attributes
    ----------
    rules_ : RuleList
        The rules, whose outcomes are the clusters' numbers. Printing the clusterer shows them.
    labels_ : ndarray of int
        The cluster that the rules give to each row of `fit`.
    n_clusters_ : int
        The number of clusters.
    outcomes_ : list or None
        Each cluster's commonest class or mean amount, if `y` was given.

    References
    ----------
    F. Sabbatini and R. Calegari (2023). Explainable Clustering with CREAM. KR 2023.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": [*range(20, 30), *range(60, 70)] * 3})
    >>> print(CREAM().fit(X))
    1. if age ... 40 then 0
    2. otherwise 1
    """

    _cream = True


class ExACT(_BoxClusterer):
    """Clusters as boxes within boxes. Each step keeps the box with the most rows, and looks for more only inside it.

    Parameters
    ----------
    depth, components, threshold, random_state
        As for `CREAM`.

    Attributes
    ----------
    rules_, labels_, n_clusters_, outcomes_
        As for `CREAM`.

    References
    ----------
    F. Sabbatini and R. Calegari (2023). ExACT Explainable Clustering: Unravelling the Intricacies of Cluster
    Formation. KoDis 2023.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": range(20, 80)})
    >>> clusterer = ExACT().fit(X, np.where(X["age"] > 65, "retired", "working"))
    >>> print(clusterer)
    1. if age <= 65.5 then 0
    2. otherwise 1
    >>> clusterer.outcomes_
    ['working', 'retired']
    """

    _cream = False
