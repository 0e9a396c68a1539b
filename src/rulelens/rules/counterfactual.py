"""For each row, the smallest change that makes a rule list give another outcome.

Smallest means the fewest columns, and among those the least distance in standard deviations. The answer is exact, but
it speaks of the rules alone: no black box is asked, and one may well not follow. `rulelens.explaining` asks it.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rulelens.rules.conditions import Interval, Members, Rows, Test
from rulelens.rules.regions import Claims, Regions
from rulelens.rules.rule import Rule
from rulelens.rules.thresholds import find_threshold
from rulelens.tables.columns import Column, decimals, find_column, is_duration

Change = dict[str, Any]  # the new value of each column that changes
_Step = tuple[float, int, Any]  # moving one column into an atom: the cost, the atom's bit, and the new value

_IMPOSSIBLE: _Step = (math.inf, 0, None)
# A change costs 1 plus its distance over this scale, so the number of changes outweighs their size.
_DISTANCE_SCALE = 1e6
_FARTHEST = 1e3  # standard deviations; distances are cut off here, to keep them well under that scale
_NUDGE = 1e-3  # as a share of a threshold: how far past it a new value may lie
_LONGEST_THRESHOLD = 15  # characters; a longer one, such as 4.999999999999999, is replaced by a rounder number


def smallest_changes(
    rules: Sequence[Rule], columns: Sequence[Column], X: pd.DataFrame, first: np.ndarray, outcome: Any, fixed: set[str]
) -> list[Change | None]:
    """For each row, the change that gives it `outcome`, or any other outcome if that is None; None if there is none.

    `first` is the rule that decides each row now, and no column in `fixed` changes.
    """
    search = _Search(rules, columns, X, fixed)
    changes: list[Change | None] = []
    for row, index in enumerate(first):
        now = rules[index].outcome if index >= 0 else None
        has_it_already = outcome is not None and now == outcome
        changes.append({} if has_it_already else search.nearest(row, now, outcome))
    return changes


def apply_changes(X: pd.DataFrame, changes: Sequence[Change | None]) -> pd.DataFrame:
    """The table with each row's change made."""
    made = [change or {} for change in changes]
    changed = X.copy(deep=False)
    for name in {name for change in made for name in change}:
        old_values = decimals(X[name]) if X[name].dtype.kind == "f" else X[name].astype(object)
        values = [change.get(name, old) for change, old in zip(made, old_values, strict=True)]
        changed[name] = values
    return changed


class _Search:
    """Finds the nearest point that a wanted rule decides.

    It starts from the nearest point inside each such rule. If an earlier, unwanted rule takes that point,
    it branches on the ways to break that rule, and abandons a branch that is already too far.
    """

    def __init__(self, rules: Sequence[Rule], columns: Sequence[Column], X: pd.DataFrame, fixed: set[str]) -> None:
        self.regions = Regions(rules, columns)
        self.rows = Rows(X)
        self.names = {name: find_column(name, X) for name in self.regions.atoms}
        self.durations = {name for name in self.names.values() if is_duration(X[name])}
        self.fixed = fixed
        self.spreads = {column.name: column.spread for column in columns}
        self.boxes = [(box, rule.outcome) for rule in rules for box in self.regions.boxes(rule.conditions)]
        self.met = {bit: atom.holds(self.rows) for atoms in self.regions.atoms.values() for bit, atom in atoms.items()}
        self._moves: dict[tuple[int, Any], tuple[float, Any]] = {}

    def nearest(self, row: int, now: Any, wanted: Any) -> Change | None:
        """The smallest change that gives the row the `wanted` outcome or, if that is None, any but that of `now`."""
        options = [self._steps(name, row) for name in self.regions.atoms]
        claims: Claims
        if wanted is None:
            claims = [(box, outcome != now) for box, outcome in self.boxes]
        else:
            claims = [(box, outcome == wanted) for box, outcome in self.boxes]
        best_cost = math.inf
        best_steps: list[_Step] = []
        stack = [(box, index) for index, (box, allowed) in enumerate(claims) if allowed]
        stack.reverse()  # so that the first rule is tried first
        while stack:
            box, index = stack.pop()
            steps = [_cheapest_into(box, column_steps) for column_steps in options]
            cost = sum(step_cost for step_cost, _, _ in steps)
            if cost >= best_cost:
                continue
            point = sum(bit for _, bit, _ in steps)
            deciding_box, allowed = next(claim for claim in claims[: index + 1] if claim[0] & point == point)
            if allowed:
                best_cost = cost
                best_steps = steps
            else:
                stack += [(part, index) for part in self.regions.outside(box, deciding_box)]
        if best_cost == math.inf:
            return None
        by_column = zip(self.names.values(), best_steps, strict=True)
        return {name: value for name, (step_cost, _, value) in by_column if step_cost}

    def _steps(self, name: str, row: int) -> list[_Step]:
        """The atoms that a row's column can move to, cheapest first. Staying where it is costs nothing."""
        steps: list[_Step] = []
        for bit, atom in self.regions.atoms[name].items():
            if self.met[bit][row]:
                steps.append((0.0, bit, None))
                continue
            # Neither "missing" nor "any other value" is a value to suggest.
            has_value = not atom.missing and not getattr(atom, "negated", False)
            if has_value and self.names[name] not in self.fixed:
                distance, value = self._move(atom, bit, row)
                if self.names[name] in self.durations:
                    value = pd.Timedelta(seconds=value)
                steps.append((1 + distance / _DISTANCE_SCALE, bit, value))
        return sorted(steps, key=lambda step: step[0])

    def _move(self, atom: Test, bit: int, row: int) -> tuple[float, Any]:
        """The distance into an atom, and the new value. A change of category, or from a missing value, counts as 1."""
        if isinstance(atom, Members):
            return 1, atom.values[0]
        values = self.rows.numbers(atom.column)
        is_above = values[row] > atom.high  # False for a missing value
        upward = not is_above and atom.low > -math.inf
        if (bit, upward) not in self._moves:
            spread = self.spreads.get(atom.column) or _of_finite(np.std, values)
            self._moves[bit, upward] = spread, _entry(atom, values, upward)
        spread, new_value = self._moves[bit, upward]
        distance = abs(new_value - values[row]) / (spread or abs(new_value) or 1)
        if math.isnan(distance):
            return 1, new_value
        return min(distance, _FARTHEST), new_value


def _cheapest_into(box: int, steps: list[_Step]) -> _Step:
    for step in steps:
        _, bit, _ = step
        if bit & box:
            return step
    return _IMPOSSIBLE


def _of_finite(statistic: Callable[[np.ndarray], Any], values: np.ndarray) -> float:
    """A statistic of the finite values, or 0 if there are none."""
    finite = values[np.isfinite(values)]
    return float(statistic(finite)) if len(finite) else 0


def _entry(atom: Interval, values: np.ndarray, upward: bool) -> float:
    """The first value inside an interval, coming from one side. It is a whole number if the column's values are."""
    edge = atom.low if upward else atom.high
    if math.isinf(edge):  # Any number will do, in place of a missing one.
        return _of_finite(np.median, values)
    whole = math.floor(edge) + 1 if upward else math.floor(edge)
    all_whole = np.all(np.isnan(values) | (values == np.round(values)))
    if all_whole and atom.low < whole <= atom.high:
        return whole
    nudge = _NUDGE * (abs(edge) or 1)
    if upward:
        value = find_threshold(float(edge), min(edge + nudge, atom.high))
    elif len(repr(edge)) > _LONGEST_THRESHOLD:
        value = find_threshold(float(max(edge - nudge, atom.low)), edge)
    else:
        value = edge
    return value if atom.low < value else atom.high
