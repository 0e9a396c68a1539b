"""REAL: rule extraction as learning (Craven and Shavlik, 1994)."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rulelens.errors import check_whole
from rulelens.extractors.base import Extractor
from rulelens.rules import Rule
from rulelens.search.sample import Box, Sample
from rulelens.search.space import Space

_ROWS = 50_000  # A larger table is sampled, to bound the time.
_SWAP = 0.25  # the share of a synthetic row's values that come from other rows; most stay, so that it is realistic
_CANDIDATES_PER_RULE = 5  # More rules are made than kept, so that there is a choice of those that cover most.
_LEAST_GAIN = 1e-9  # A cut that gains less is only rounding.

RowSet = int  # A set of rows, with one bit for each, so that intersecting two sets is a single fast `&`.
Spans = dict[int, tuple[int, int]]  # axis -> lowest and highest bin


class _Candidate(NamedTuple):
    covered: RowSet
    box: Box
    label: int


class REAL(Extractor):
    """Takes an uncovered row as a rule, and widens it while the black box's answer holds throughout.

    It explains only classifiers. The columns are discretised for the search alone, and the black box is asked
    about real values.

    Parameters
    ----------
    model
        The fitted black box: any object with `predict`, or a function. Without one, give `fit` the decisions.
    bins
        The most intervals, or sets of values, per feature.
    queries
        How many synthetic rows join the real ones in testing a rule, if there is a model to label them.
    max_rules
        The longest list allowed, the default rule included. The rules that cover the most rows are kept.
    random_state
        The seed for sampling and tie-breaking.

    Attributes
    ----------
    rules_ : RuleList
        The extracted rules. `Extractor` lists the other fitted attributes.

    References
    ----------
    M. Craven and J. Shavlik (1994). Using Sampling and Queries to Extract Rules from Trained Neural Networks.
    ICML 1994.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame([(age, debt) for age in range(20, 80) for debt in range(10)], columns=["age", "debt"])
    >>> print(REAL(lambda rows: (rows["age"] > 30) & (rows["debt"] < 5)).fit(X))
    1. if debt <= 4.5 and age > 30.5 then True
    2. otherwise False
    """

    tasks = ("classification",)

    def __init__(
        self,
        model: Any = None,
        *,
        bins: int = 8,
        queries: int = 10_000,
        max_rules: int = 100,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(model, max_rules=max_rules, random_state=random_state)
        self.bins = bins
        self.queries = queries

    def check(self) -> None:
        check_whole("max_rules", self.max_rules, 1, 500)
        check_whole("bins", self.bins, 2, 64)
        check_whole("queries", self.queries, 0, 200_000)

    def extract(self, space: Space, rng: np.random.Generator) -> list[Rule]:
        real = space.data.at_most(_ROWS, rng)
        synthetic = space.ask(space.neighbours(real, self.queries, rng, _SWAP))
        sample = real + synthetic
        pool = _Pool(space, sample, self.bins)
        default = space.centre(space.data.y)
        most_rules = (self.max_rules or 1) - 1  # besides the default

        # Only the real rows, which come first in the pool, need a rule. The most typical are tried first.
        needs_rule = pool.labels[: len(real)] != default
        most_typical_first = np.argsort(-pool.cell_sizes[: len(real)], kind="stable")
        to_cover = _row_set(needs_rule)
        uncovered = to_cover
        candidates: list[_Candidate] = []
        for row in most_typical_first.tolist():
            if len(candidates) == _CANDIDATES_PER_RULE * most_rules:
                break
            if needs_rule[row] and _contains(uncovered, row):
                candidate = pool.widen(row)
                candidates.append(candidate)
                uncovered &= ~candidate.covered

        chosen = _cover(to_cover, candidates, most_rules)
        rules = [space.rule(candidate.box, space.outcome(candidate.label)) for candidate in chosen]
        return [*rules, Rule((), space.outcome(default))]


def _cover(uncovered: RowSet, candidates: list[_Candidate], most: int) -> list[_Candidate]:
    """Choose candidates one at a time, each the one that covers the most rows that are still uncovered."""
    chosen: list[_Candidate] = []
    while candidates and len(chosen) < most:
        best = max(candidates, key=lambda candidate: (candidate.covered & uncovered).bit_count())
        if not best.covered & uncovered:
            break
        uncovered &= ~best.covered
        chosen.append(best)
    return chosen


class _Pool:
    """The discretised rows on which a rule is tested. A cell is the rows that have the same bin on every axis.

    Attributes
    ----------
    labels
        Each row's class. No rule can tell the rows of a cell apart, so all take its majority class.
    cell_sizes
        The number of rows in each row's cell.
    """

    def __init__(self, space: Space, sample: Sample, bins: int) -> None:
        self._edges = [discretise(space, sample, axis, bins) for axis in range(len(space.axes))]
        self._codes = np.zeros(sample.ranks.shape, dtype=np.uint8)
        self._at_least: list[list[RowSet]] = []  # for each axis and bin, the rows in that bin or a higher one
        for axis, edges in enumerate(self._edges):
            self._codes[axis] = np.searchsorted(edges, sample.ranks[axis], side="right") - 1
            self._at_least.append([_row_set(self._codes[axis] >= code) for code in range(len(edges))])

        cells = _cell_numbers(self._codes)
        votes = np.zeros((cells.max() + 1, len(space.classes)), dtype=int)
        np.add.at(votes, (cells, sample.y), 1)
        self.labels = votes.argmax(axis=1)[cells]
        self.cell_sizes = votes.sum(axis=1)[cells]

        self._everyone = _row_set(np.ones(len(sample), dtype=bool))
        self._counterexamples = [_row_set(self.labels != label) for label in range(len(space.classes))]
        self._least_relevant_first = np.argsort(space.relevance(sample), kind="stable").tolist()

    def widen(self, row: int) -> _Candidate:
        """Widen a row's cell as far as it will go without taking in a row of another class."""
        label = self.labels[row]
        counterexamples = self._counterexamples[label]
        spans = self._drop_conditions(self._codes[:, row].tolist(), counterexamples)
        self._stretch(spans, counterexamples)
        box = {}
        for axis, (low, high) in spans.items():
            edges = self._edges[axis]
            box[axis] = (int(edges[low]), int(edges[high + 1]) - 1)
        return _Candidate(self._inside(spans, self._everyone), box, label)

    def _drop_conditions(self, codes: list[int], counterexamples: RowSet) -> Spans:
        """Drop each of a cell's conditions that is not needed, from the least relevant. The rest are returned.

        A condition is needed if a counterexample passes both those kept so far and those still to be tried.
        """
        order = self._least_relevant_first
        passing_untried = {}
        passing = counterexamples
        for axis in reversed(order):
            passing_untried[axis] = passing
            passing &= self._between(axis, codes[axis], codes[axis])

        needed = []
        passing_kept = self._everyone
        for axis in order:
            if passing_untried[axis] & passing_kept:
                needed.append(axis)
                passing_kept &= self._between(axis, codes[axis], codes[axis])
        return {axis: (codes[axis], codes[axis]) for axis in reversed(needed)}  # the most relevant first

    def _stretch(self, spans: Spans, counterexamples: RowSet) -> None:
        """Move the ends of each span outwards, in place, until they would let a counterexample in."""
        for axis, (low, high) in spans.items():
            other_spans = {other: span for other, span in spans.items() if other != axis}
            obstacles = self._inside(other_spans, counterexamples)
            last_bin = len(self._edges[axis]) - 2
            while low > 0 and not obstacles & self._between(axis, low - 1, high):
                low -= 1
            while high < last_bin and not obstacles & self._between(axis, low, high + 1):
                high += 1
            spans[axis] = (low, high)

    def _between(self, axis: int, low: int, high: int) -> RowSet:
        return self._at_least[axis][low] & ~self._at_least[axis][high + 1]

    def _inside(self, spans: Spans, rows: RowSet) -> RowSet:
        for axis, (low, high) in spans.items():
            rows &= self._between(axis, low, high)
        return rows


def discretise(space: Space, sample: Sample, axis: int, bins: int) -> np.ndarray:
    """The edges of up to `bins` runs of ranks, each cut made where it removes the most variance of the outputs."""
    size = len(space.axes[axis])
    if size <= bins:
        return np.arange(size + 1)
    # Column r of `below` holds the number of rows below rank r, and then the sums of their targets.
    shifted = sample.ranks[axis] + 1
    counts = np.bincount(shifted, minlength=size + 1)
    totals = [np.bincount(shifted, weights=target, minlength=size + 1) for target in space.targets(sample.y).T]
    below = np.cumsum([counts, *totals], axis=1)

    def explained(sums: np.ndarray) -> np.ndarray:
        return (sums[1:] ** 2).sum(axis=0) / np.maximum(sums[0], 1)

    def best_cut(start: int, stop: int) -> tuple[float, int]:
        whole = below[:, [stop]] - below[:, [start]]
        left = below[:, start:stop] - below[:, [start]]
        gain = explained(left) + explained(whole - left) - explained(whole)
        return float(gain.max()), start + int(gain.argmax())

    edges = [0, size]
    while len(edges) <= bins:
        gain, edge = max(best_cut(start, stop) for start, stop in pairwise(edges))
        if gain <= _LEAST_GAIN:
            break
        edges = sorted([*edges, edge])
    return np.array(edges)


def _cell_numbers(codes: np.ndarray) -> np.ndarray:
    """Number the rows so that those with the same bins get the same number."""
    # Viewing a row's bins as one string of bytes is faster than `np.unique(axis=...)`.
    keys = np.ascontiguousarray(codes.T).view(f"V{len(codes)}").ravel()
    _, numbers = np.unique(keys, return_inverse=True)
    return numbers


def _row_set(flags: np.ndarray) -> RowSet:
    packed = np.packbits(flags, bitorder="little")
    return int.from_bytes(packed.tobytes(), "little")


def _contains(rows: RowSet, row: int) -> bool:
    return bool((rows >> row) & 1)
