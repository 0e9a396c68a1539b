"""Trepan (Craven and Shavlik, 1996)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from rulelens.errors import check_whole
from rulelens.extractors.base import Extractor
from rulelens.rules import AtLeast, Condition, Rule
from rulelens.search.bins import Bins, Histograms, Literal, cut
from rulelens.search.sample import Sample
from rulelens.search.space import Space

_IMPROVEMENT = 1.05  # A longer m-of-n test must gain this much more to be worth reading.
_SWAP = 0.5  # the share of a synthetic row's values that come from the node's other rows
_OVERDRAW = 3  # This many times the synthetic rows needed are drawn, since some will not reach the node.
_LEAST_GAIN = 1e-9  # A split that gains less is only rounding.


@dataclass(frozen=True)
class _Split:
    """An m-of-n test: a row passes if it meets at least `m` of the literals."""

    m: int
    literals: tuple[Literal, ...]

    def votes(self, codes: np.ndarray) -> np.ndarray:
        """How many of the literals each row meets."""
        return np.sum([literal.allowed[codes[literal.axis]] for literal in self.literals], axis=0)

    def passes(self, codes: np.ndarray) -> np.ndarray:
        return self.votes(codes) >= self.m

    def conditions(self, bins: Bins) -> tuple[Condition, ...]:
        tests = tuple(bins.condition(literal) for literal in self.literals)
        return tests if self.m == len(tests) else (AtLeast(self.m, tests),)


@dataclass(eq=False)
class _Node:
    sample: Sample
    reach: float  # the estimated share of all rows that come to this node
    path: tuple[tuple[_Split, bool], ...] = ()  # each split above, and whether this node's rows pass it
    children: tuple[_Node, ...] = ()  # the rows that pass, then those that fail

    def divide(self, split: _Split, sample: Sample, passed: np.ndarray) -> None:
        """Give the node two children, which share out the sample by whether its rows passed the split."""
        passing = _Node(sample[passed], self.reach * np.mean(passed), (*self.path, (split, True)))
        failing = _Node(sample[~passed], self.reach * np.mean(~passed), (*self.path, (split, False)))
        self.children = (passing, failing)

    def rule(self, bins: Bins) -> Rule:
        # The rules for rows that pass a split come first in the list, so no rule need say that a row failed it.
        conditions: list[Condition] = []
        for split, passed in self.path:
            if passed:
                conditions += split.conditions(bins)
        centre = bins.space.centre(self.sample.y)
        return Rule(tuple(conditions), bins.space.outcome(centre))

    def leaves(self) -> Iterator[_Node]:
        if not self.children:
            yield self
        for child in self.children:
            yield from child.leaves()


class Trepan(Extractor):
    """A tree with m-of-n tests, grown first where it errs most.

    A row passes an m-of-n test if it meets at least m of the test's n conditions.

    Parameters
    ----------
    model
        The fitted black box: any object with `predict`, or a function. Without one, give `fit` the decisions.
    max_rules
        The most leaves.
    depth
        The most splits on the way to a leaf.
    max_tests
        The largest n in an m-of-n test.
    min_samples
        A node with fewer rows is topped up with synthetic ones, if there is a model to label them.
    random_state
        The seed for sampling and tie-breaking.

    Attributes
    ----------
    rules_ : RuleList
        The extracted rules. `Extractor` lists the other fitted attributes.

    References
    ----------
    M. Craven and J. Shavlik (1996). Extracting Tree-Structured Representations of Trained Networks. Advances in
    Neural Information Processing Systems 8.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame([(age, debt) for age in range(20, 80) for debt in range(10)], columns=["age", "debt"])
    >>> print(Trepan(lambda rows: (rows["age"] > 30) & (rows["debt"] < 5)).fit(X))
    1. if debt <= 4.5 and age > 30.5 then True
    2. otherwise False
    """

    def __init__(
        self,
        model: Any = None,
        *,
        max_rules: int = 8,
        depth: int = 4,
        max_tests: int = 3,
        min_samples: int = 1_000,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(model, max_rules=max_rules, random_state=random_state)
        self.depth = depth
        self.max_tests = max_tests
        self.min_samples = min_samples

    def check(self) -> None:
        check_whole("max_rules", self.max_rules, 1, 100)
        check_whole("depth", self.depth, 1, 8)
        check_whole("max_tests", self.max_tests, 1, 5)
        check_whole("min_samples", self.min_samples, 0, 100_000)

    def extract(self, space: Space, rng: np.random.Generator) -> list[Rule]:
        bins = Bins(space)
        root = _Node(space.data, reach=1.0)
        waiting = [root]
        n_leaves = 1
        while waiting and n_leaves < (self.max_rules or 1):
            node = max(waiting, key=lambda node: node.reach * space.error(node.sample.y))
            waiting.remove(node)
            if np.ptp(node.sample.y) == 0:
                continue
            sample = node.sample + self._synthetic(bins, node, rng)
            codes = bins.codes(sample.ranks)
            split = self._best_split(Histograms(codes), space.targets(sample.y))
            if split is None:
                continue
            node.divide(split, sample, split.passes(codes))
            waiting += [child for child in node.children if len(child.path) < self.depth]
            n_leaves += 1
        return [leaf.rule(bins) for leaf in root.leaves()]

    def _synthetic(self, bins: Bins, node: _Node, rng: np.random.Generator) -> Sample:
        """Rows mixed from the node's own, less those that would not reach it."""
        lacking = max(0, self.min_samples - len(node.sample))
        ranks = bins.space.neighbours(node.sample, _OVERDRAW * lacking, rng, _SWAP)
        for split, passed in node.path:
            on_path = split.passes(bins.codes(ranks)) == passed
            ranks = ranks[:, on_path]
        return bins.space.ask(ranks[:, :lacking])

    def _best_split(self, histograms: Histograms, targets: np.ndarray) -> _Split | None:
        """Start from the best single test, and add one test at a time while that pays."""
        weights = np.column_stack([np.ones(len(targets)), targets - targets.mean(axis=0)])
        no_votes = np.zeros(len(targets), dtype=int)
        gain, split = _add_test(histograms, weights, no_votes, _Split(1, ()))
        if gain <= _LEAST_GAIN:
            return None
        while len(split.literals) < self.max_tests:
            votes = split.votes(histograms.codes)
            looser = _add_test(histograms, weights, votes, split)
            stricter = _add_test(histograms, weights, votes, _Split(split.m + 1, split.literals))
            longer_gain, longer = max(looser, stricter, key=lambda option: option[0])
            if longer_gain < gain * _IMPROVEMENT:
                break
            gain, split = longer_gain, longer
        if split.m == 1 and len(split.literals) > 1:  # "None of these" reads better than "at least 1 of".
            opposites = tuple(literal.opposite() for literal in split.literals)
            return _Split(len(opposites), opposites)
        return split


def _add_test(histograms: Histograms, weights: np.ndarray, votes: np.ndarray, split: _Split) -> tuple[float, _Split]:
    """Add the test that removes the most variance, and return that gain with the longer split.

    Each row of `weights` is a 1, which counts the row, and then its centred targets.
    """
    # The new test decides only the rows that are one vote short.
    undecided = votes == split.m - 1
    below = histograms(weights * undecided[:, None]).cumsum(axis=1, dtype=float)
    above = below[:, -1:] - below
    added = np.stack([below, above])  # side, axis, bin, weight
    passing = added + weights[votes >= split.m].sum(axis=0)

    rows, totals = passing[..., 0], passing[..., 1:]
    gain = (totals**2).sum(axis=-1) / np.maximum(rows * (len(weights) - rows), 1)
    leaves_a_side_empty = (added[..., 0] == 0).any(axis=0)
    gain[:, leaves_a_side_empty] = 0
    side, axis, last = np.unravel_index(gain.argmax(), gain.shape)
    literal = cut(int(axis), int(last), above=bool(side))
    return float(gain.max()), _Split(split.m, (*split.literals, literal))
