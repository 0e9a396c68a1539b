"""The learners that RuleSearch is compared with, each held to a number of tests or of rules."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from rulelens.errors import import_extra
from rulelens.rules import Interval, RuleList
from rulelens.rules.conditions import tests_of
from rulelens.tables.columns import is_numeric

Unit = Literal["tests", "rules"]

_GROWN_LEAVES = 128  # of the tree that is then pruned
_RIPPER_CUTS = 15  # for each column
_RIPPER_COLUMNS = 20  # It gets the columns that the grown tree relies on most, since it is slow on many.
_RIPPER_RULES = 10  # Its rules are long, so these use up the tests that it is allowed.


def count_tests(rules: RuleList) -> int:
    """Each test counts, inside an m-of-n too, and an interval with two ends counts twice."""
    tests = tests_of(condition for rule in rules for condition in rule.conditions)
    intervals = [test for test in tests if isinstance(test, Interval)]
    return len(tests) + sum(-math.inf < test.low < test.high < math.inf for test in intervals)


def encoded(X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Both tables as numbers, on which one cut can test a value, a set of values, or whether a number is missing."""
    both = pd.concat([X, new], ignore_index=True)
    parts = []
    for name, values in both.items():
        if is_numeric(values):
            parts.append(values.fillna(X[name].median()))
            if values.hasnans:
                parts.append(values.isna())
            continue
        codes = pd.Series(pd.factorize(values)[0])
        rates = pd.Series(y).groupby(codes[: len(X)]).mean()
        parts.append(codes.map(rates).fillna(y.mean()))
        if len(rates) > 2:
            parts.append(pd.get_dummies(codes))
    table = np.column_stack(parts).astype(np.float32)
    return table[: len(X)], table[len(X) :]


@dataclass(eq=False)
class Peers:
    """Learners of the yes-or-no answers `y` for the rows `X`. Each gives its answers for the rows `new`."""

    X: np.ndarray
    y: np.ndarray
    new: np.ndarray
    seed: int

    def __post_init__(self) -> None:
        self._by_splits: dict[int, dict[str, np.ndarray]] = {}

    def answers(self, size: int, unit: Unit) -> dict[str, np.ndarray]:
        """A tree with as many leaves as there are rules has one split less. A list's default is one of its rules."""
        splits = max(1, size if unit == "tests" else size - 1)
        if splits not in self._by_splits:
            self._by_splits[splits] = {
                "tree": self._tree(splits + 1).predict(self.new),
                "pruned tree": self.pruned_tree(splits),
                "FIGS": self._figs(splits),
            }
        return {**self._by_splits[splits], "RIPPER": self.ripper(size, unit)}

    def _tree(self, leaves: int) -> DecisionTreeClassifier:
        return DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=self.seed).fit(self.X, self.y)

    @cached_property
    def _grown(self) -> DecisionTreeClassifier:
        return self._tree(_GROWN_LEAVES)

    def pruned_tree(self, splits: int) -> np.ndarray:
        """The answers of the grown tree's top part that errs least with so many splits."""
        tree = self._grown.tree_
        counts = tree.value[:, 0] * tree.n_node_samples[:, None]
        errors = np.round(counts.sum(axis=1) - counts.max(axis=1))

        def prunings(node: int) -> dict[int, tuple[float, list[int]]]:
            """For each number of splits below this node, the fewest errors and the leaves that make them."""
            best = {0: (errors[node], [node])}
            if tree.children_left[node] < 0:
                return best
            left, right = prunings(tree.children_left[node]), prunings(tree.children_right[node])
            for on_left, on_right in product(left, right):
                used = on_left + on_right + 1
                if used <= splits:
                    joined = (left[on_left][0] + right[on_right][0], left[on_left][1] + right[on_right][1])
                    best[used] = min(best.get(used, joined), joined)
            return best

        _, leaves = min(prunings(0).values(), key=lambda pruning: (pruning[0], len(pruning[1])))
        reached = self._grown.decision_path(self.new)[:, leaves].toarray().argmax(axis=1)
        return self._grown.classes_[counts[leaves].argmax(axis=1)][reached]

    def _figs(self, splits: int) -> np.ndarray:
        # Its classifier fits this same regression once for each of the two classes.
        figs = import_extra("imodels", "bench").FIGSRegressor(max_rules=splits, random_state=self.seed)
        return figs.fit(self.X, self.y.astype(float)).predict(self.new).ravel() > 0.5

    def ripper(self, size: int, unit: Unit) -> np.ndarray:
        """The answers of RIPPER's first rules. The rule that crosses a limit on tests is kept whole."""
        rarer, rules, cuts = self._ripper
        covered = np.zeros(len(self.new), dtype=bool)
        used = 0 if unit == "tests" else 1
        for rule in rules:
            if used >= size:
                break
            covered |= np.all([cuts[test.feature] == test.val for test in rule.conds], axis=0)
            used += len(rule.conds) if unit == "tests" else 1
        return np.where(covered, rarer, not rarer)

    @cached_property
    def _ripper(self) -> tuple[bool, list[Any], pd.DataFrame]:
        """The rarer answer, RIPPER's rules for it, and the new rows' side of each cut that the rules may test."""
        shares = np.linspace(0, 1, _RIPPER_CUTS + 2)[1:-1]
        known, new = {}, {}
        for column in np.argsort(-self._grown.feature_importances_, kind="stable")[:_RIPPER_COLUMNS]:
            values = self.X[:, column]
            # A column that is mostly one value, such as a capital gain, needs cuts among its other values too.
            by_rows = np.quantile(values, shares, method="lower")
            by_values = np.quantile(np.unique(values), shares[1::2], method="lower")
            for cut in np.union1d(by_rows, by_values):
                name = f"{column} > {cut}"
                known[name], new[name] = values > cut, self.new[:, column] > cut
        rarer = bool(self.y.mean() < 0.5)
        learner = import_extra("wittgenstein", "bench").RIPPER(max_rules=_RIPPER_RULES, random_state=self.seed)
        learner.fit(pd.DataFrame(known), self.y == rarer, pos_class=True)
        return rarer, list(learner.ruleset_), pd.DataFrame(new)
