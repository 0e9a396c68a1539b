"""Edit a rule list, one test at a time, until it meets a floor on the impact ratio."""

from collections.abc import Iterator

import numpy as np

from rulelens.mitigation.floor import large_enough
from rulelens.search.beam import price
from rulelens.search.bins import WIDTH, Bins, Literal
from rulelens.search.listsearch import Draft, DraftRule, ListSearch
from rulelens.tables.groups import Grouping

# What a shortfall of 1 in a ratio costs, in accuracy. The cost starts low, so that the cheapest repairs come first.
_PENALTIES = (0.1, 0.3, 1, 3, 10)
_MOST_EDITS = 6  # at each penalty, which bounds the time
_LEAST_GAIN = 0.01  # of a row; less may be only rounding
_MARGIN = 0.01  # over the floor, or the last of a shortfall would be too small to be worth a row


class FloorSearch:
    """A search that judges each edit by the impact ratios that it leads to.

    A price on each group rewards overshooting as much as closing the gap, so as prices move, the best list can jump
    from one side of the floor's window to the other. This search can stop inside it.

    Parameters
    ----------
    search
        Has the rows, and rewards accuracy alone. Its choice 1 selects a row, and 0 refuses it.
    groups
        Those rows' groups.
    """

    def __init__(self, search: ListSearch, groups: Grouping, min_ratio: float, max_rules: int) -> None:
        self.search = search
        self.target = min(min_ratio + _MARGIN, 1)
        self.max_rules = max_rules
        self.codes = search.bins.codes(search.sample.ranks)
        judged = np.flatnonzero(large_enough(groups) & (groups.sizes > 0))
        self.sizes = groups.sizes[judged]
        # Rows of one group and label are of one kind, so only the counts of each kind matter.
        pairs = np.column_stack([search.reward[1], groups.codes])
        kinds, self.kinds = np.unique(pairs, axis=0, return_inverse=True)
        # Selecting a row adds to the right decisions, in the first column, and to its group's count.
        self.effects = np.column_stack([kinds[:, 0], kinds[:, 1:] == judged])
        self.tests = _simple_tests(search.bins)

    def repair(self, draft: Draft) -> Draft:
        """The list after its edits. It may still fall short."""
        for penalty in _PENALTIES:
            for _ in range(_MOST_EDITS):
                value = self._values(self._totals(draft), penalty) - self._price(draft)
                edits = (self._best_test(*opening, penalty) for opening in self._openings(draft))
                best_value, best = max(edits, key=lambda edit: edit[0], default=(value, draft))
                if best_value <= value + _LEAST_GAIN:
                    break
                draft = best
            if not self._shortfall(self._totals(draft)):
                break
        return draft

    def _openings(self, draft: Draft) -> Iterator[tuple[Draft, int, DraftRule, Literal | None]]:
        """Each place for one more test: the other rules, the rule's position, its stem, and the test that it lost."""
        for position, (premise, choice) in enumerate(draft[:-1]):
            others = draft[:position] + draft[position + 1 :]
            for i, lost in enumerate(premise):
                yield others, position, DraftRule(premise[:i] + premise[i + 1 :], choice), lost
            if len(premise) < self.search.max_conditions:
                yield others, position, DraftRule(premise, choice), None
        if len(draft) < self.max_rules:
            yield draft, 0, DraftRule((), 0), None
            yield draft, 0, DraftRule((), 1), None

    def _best_test(
        self, others: Draft, position: int, stem: DraftRule, lost: Literal | None, penalty: float
    ) -> tuple[float, Draft]:
        """The value of the best list that completes the stem with one test, and that list."""
        bins = self.search.bins
        selected = self.search.choices(others)
        is_reached = self.search.match(others) >= position
        rows = np.flatnonzero(is_reached & self.search.holds(stem.premise) & (selected != stem.choice))
        sign = 1 if stem.choice else -1
        by_bin = sign * self._counts(rows) @ self.effects

        tests = list(self.tests)
        if lost is not None and bins.nominal[lost.axis]:
            tests[lost.axis] = np.vstack([tests[lost.axis], _one_value_apart(lost.allowed, bins.sizes[lost.axis])])
        changes = np.vstack([own @ sums for own, sums in zip(tests, by_bin, strict=True)])
        values = self._values(self._totals(others) + changes, penalty)

        best = int(values.argmax())
        axis = int(np.repeat(np.arange(len(tests)), [len(own) for own in tests])[best])
        literal = Literal(axis, np.vstack(tests)[best].tobytes())
        draft = [*others[:position], DraftRule((*stem.premise, literal), stem.choice), *others[position:]]
        return values[best] - self._price(draft), draft

    def _counts(self, rows: np.ndarray) -> np.ndarray:
        """How many of these rows are in each bin and of each kind, shaped (axes, bins, kinds)."""
        cells = WIDTH * len(self.effects)
        starts = WIDTH * self.kinds[rows]
        counts = np.array([np.bincount(starts + codes[rows], minlength=cells) for codes in self.codes])
        return counts.reshape(len(self.codes), -1, WIDTH).swapaxes(1, 2)

    def _totals(self, draft: Draft) -> np.ndarray:
        return np.bincount(self.kinds, weights=self.search.choices(draft)) @ self.effects

    def _values(self, totals: np.ndarray, penalty: float) -> np.ndarray:
        return totals[..., 0] - penalty * len(self.kinds) * self._shortfall(totals)

    def _shortfall(self, totals: np.ndarray) -> np.ndarray:
        """How far the groups' ratios are below the floor, in all. If nobody is selected, each ratio counts as 0."""
        rates = totals[..., 1:] / self.sizes
        top = rates.max(axis=-1, keepdims=True)
        ratios = np.divide(rates, top, out=np.zeros_like(rates), where=top > 0)
        return np.maximum(self.target - ratios, 0).sum(axis=-1)

    def _price(self, draft: Draft) -> float:
        return sum(price(self.search.bins, rule.premise, self.search.cost) for rule in draft)


def _simple_tests(bins: Bins) -> list[np.ndarray]:
    """For each axis, which bins pass each test: either side of a cut, or one value, or all but one."""
    positions = np.arange(WIDTH)
    tests = []
    for is_nominal, size in zip(bins.nominal, bins.sizes, strict=True):
        if is_nominal:
            tests.append(np.vstack([_one_value_apart(positions < end, size) for end in (0, size)]))
        else:
            below = positions <= np.arange(size - 1)[:, None]
            tests.append(np.vstack([below, ~below]))
    return tests


def _one_value_apart(allowed: np.ndarray, size: int | np.integer) -> np.ndarray:
    """The sets with one value more or less than this one, but for those of none and of all."""
    sets = allowed ^ np.eye(size, WIDTH, dtype=bool)
    counts = sets.sum(axis=1)
    return sets[(counts > 0) & (counts < size)]
