"""A rule list that decides only where it can keep a given agreement on new rows.

A search offers lists that decide fewer and fewer rows. Rows that it has not seen pick the one that decides most and
still agrees often enough.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from rulelens.rules import Members, Rule, RuleList
from rulelens.search.abstaining import PenaltySearch
from rulelens.search.nearby import ask_nearby
from rulelens.search.sample import Sample
from rulelens.search.space import Space

HELD_OUT = 0.3  # of the rows
_CONFIDENCE = 0.8  # of a two-sided interval, so the agreement is at least its low end nine times in ten
_FEWEST_FLAWLESS = 20  # held-out rows. A list that is right on all of them is kept, though they can prove little.


@dataclass(eq=False)
class SureSearch:
    """See `RuleSearch` for the parameters."""

    space: Space
    precision: float
    max_rules: int
    max_conditions: int
    m_of_n: bool
    min_samples: int
    rng: np.random.Generator

    def run(self) -> tuple[RuleList, pd.DataFrame]:
        """The list, and each rule's agreement on the held-out rows."""
        space = self.space
        held_out = self.rng.random(len(space.data)) < HELD_OUT
        X, wanted = space.X[held_out], space.outputs[held_out]
        for rules in self._lists(space.data[~held_out]):
            first = rules.match(X)
            is_right = rules.outcomes(first, X) == wanted
            if is_sure(int(is_right.sum()), int((first >= 0).sum()), self.precision):
                return rules, _agreements(len(rules), first, is_right)
        never = Rule((Members(space.columns[0].name, ()),), space.classes[0])
        return RuleList((never,), space.columns), _agreements(1, np.full(0, -1), np.zeros(0, dtype=bool))

    def _lists(self, real: Sample) -> Iterator[RuleList]:
        """The lists to try, in order."""
        space = self.space
        if not space.axes or not len(real):
            yield RuleList(tuple(space.tiling([])), space.columns)
            return
        synthetic = ask_nearby(space, real, max(0, self.min_samples - len(real)), self.rng)
        yield from self._widest_first(real + synthetic)
        if len(synthetic):
            # A model that has learned its training rows by heart is smoother on synthetic rows than on those.
            yield from self._widest_first(real)

    def _widest_first(self, sample: Sample) -> Iterator[RuleList]:
        """The lists that no other beats in both rows decided and agreement, those that give every outcome first."""
        search = PenaltySearch(self.space, sample, self.max_rules, self.max_conditions, self.m_of_n, self.rng)
        candidates = search.candidates(self.precision)
        best: dict[int, float] = {}  # by the number of outcomes that a list gives
        for own in sorted(candidates, key=lambda own: (-own.outcomes, -own.decided, -own.agreement)):
            if own.agreement > best.get(own.outcomes, 0) or own.agreement == 1:
                best[own.outcomes] = own.agreement
                yield own.rules()


def is_sure(right: int, decided: int, precision: float) -> bool:
    """Whether so many right decisions on held-out rows show that the agreement is at least the precision."""
    if right == decided:
        return decided >= _FEWEST_FLAWLESS
    return bool(binomtest(right, decided).proportion_ci(_CONFIDENCE, "wilson").low >= precision)


def _agreements(rules: int, first: np.ndarray, is_right: np.ndarray) -> pd.DataFrame:
    rows = []
    for rule in range(rules):
        decided, right = int((first == rule).sum()), int(is_right[first == rule].sum())
        figures = [np.nan] * 3
        if decided:
            figures = [right / decided, *binomtest(right, decided).proportion_ci(method="wilson")]
        rows.append((decided, *figures))
    return pd.DataFrame(rows, pd.RangeIndex(1, rules + 1, name="rule"), ["rows", "agreement", "low", "high"])
