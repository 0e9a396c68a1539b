"""CART (Breiman, Friedman, Olshen and Stone, 1984)."""

from typing import Any

import numpy as np
import sklearn
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from rulelens.errors import check_whole
from rulelens.extractors.base import MAX_RULES, Extractor
from rulelens.rules import Rule
from rulelens.search.sample import Box, draw_seed
from rulelens.search.space import Space

_DEFAULT_LEAVES = 8  # A tree with no limit at all would be too large to read.


class CART(Extractor):
    """A decision tree fitted to the black box's answers, whose leaves are the rules.

    Parameters
    ----------
    model
        The fitted black box: any object with `predict`, or a function. Without one, give `fit` the decisions.
    depth
        The most tests on the way to a leaf.
    max_rules
        The most leaves. With neither limit given, it is 8.
    random_state
        The seed for sampling and tie-breaking.

    Attributes
    ----------
    rules_ : RuleList
        The extracted rules. `Extractor` lists the other fitted attributes.

    References
    ----------
    L. Breiman, J. Friedman, R. Olshen and C. Stone (1984). Classification and Regression Trees. Wadsworth.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame([(age, debt) for age in range(20, 80) for debt in range(10)], columns=["age", "debt"])
    >>> print(CART(lambda rows: (rows["age"] > 30) & (rows["debt"] < 5)).fit(X))
    1. if debt > 4.5 then False
    2. if age > 30.5 then True
    3. otherwise False
    """

    def __init__(
        self, model: Any = None, *, depth: int | None = None, max_rules: int | None = None, random_state: int | None = 0
    ) -> None:
        super().__init__(model, max_rules=max_rules, random_state=random_state)
        self.depth = depth

    def check(self) -> None:
        super().check()
        check_whole("depth", self.depth, 1, 100, optional=True)

    def extract(self, space: Space, rng: np.random.Generator) -> list[Rule]:
        default_leaves = _DEFAULT_LEAVES if self.depth is None else MAX_RULES
        leaves = self.max_rules or default_leaves
        if leaves == 1:
            return space.tiling([])
        learner = DecisionTreeRegressor if space.regression else DecisionTreeClassifier
        model = learner(max_depth=self.depth, max_leaf_nodes=leaves, random_state=draw_seed(rng))
        # Ranks are exact in the tree's float32, which large or close values are not.
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            model.fit(space.data.ranks.T.astype(np.float32), space.data.y)
        if model.get_n_leaves() >= MAX_RULES:
            raise self.too_many(f"over {MAX_RULES:,} rules")
        return _tree_rules(model.tree_, space)


def _tree_rules(tree: Any, space: Space) -> list[Rule]:
    """The leaves of a fitted scikit-learn tree, in an order that simplifies to a short list."""
    default = space.outcome(space.centre(space.data.y))
    left_to_default: set[Rule] = set()

    def branch(node: int, box: Box) -> list[Rule]:
        is_leaf = tree.children_left[node] < 0
        if is_leaf:
            value = tree.value[node, 0]
            centre = value[0] if space.regression else value.argmax()
            return [space.rule(box, space.outcome(centre))]
        axis, cut = int(tree.feature[node]), int(tree.threshold[node])
        low, high = space.ends(box, axis)
        left = branch(tree.children_left[node], box | {axis: (low, cut)})
        right = branch(tree.children_right[node], box | {axis: (cut + 1, high)})

        # The side with fewer rules goes first. In a tie, a side that ends in the default outcome goes last.
        first, last = sorted([left, right], key=lambda side: (len(side), side[-1].outcome == default))
        outcomes = {rule.outcome for rule in first + last}
        if len(outcomes) == 1:
            return [space.rule(box, first[0].outcome)]
        # A single leaf is worth its rule, since later rules then need not exclude its rows.
        if len(first) > 1:
            left_to_default.update(rule for rule in first if rule.outcome == default)
        return first + last

    leaves = branch(0, {})
    rules = [rule for rule in leaves if rule not in left_to_default]
    return [*rules, Rule((), default)]
