"""Turn a column into an axis of whole-number ranks, and ranks back into a condition on the column."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rulelens.rules.conditions import Interval, Members, Test
from rulelens.rules.thresholds import find_threshold
from rulelens.tables.columns import Column, Value, is_duration, is_numeric, to_exact_numbers
from rulelens.tables.readability import shared_levels, unreadable

_LARGEST_SQUARABLE = 1e150  # The square of a larger number may overflow, so it is left out of a column's spread.
_SHORT_SET = 2  # A set of this many values is named outright, even if "not in" would name fewer.
_MOST_CROSSTAB_VALUES = 1_000  # A column with more is not worth a table of values by classes.


@dataclass(frozen=True, eq=False)
class Axis:
    """The distinct values of a column in order. `examples` holds, for each rank, a row that has it."""

    column: str
    examples: np.ndarray

    def __len__(self) -> int:
        return len(self.examples)

    @property
    def positions(self) -> np.ndarray:
        """Where each rank lies on the number line."""
        return np.arange(len(self), dtype=float)

    def condition(self, allowed: np.ndarray) -> Test:
        """The test that passes just these ranks."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class NumericAxis(Axis):
    """A column of numbers. Missing values share the median's rank, `fill`, and a `MissingAxis` tells them apart.

    `exact_values` has the value at each rank, in the column's own precision.
    """

    exact_values: np.ndarray
    fill: int | None
    is_duration: bool

    @cached_property
    def values(self) -> np.ndarray:
        """The value at each rank, as float64."""
        return self.exact_values.astype(float, copy=False)

    @property
    def positions(self) -> np.ndarray:
        finite = self.values[np.isfinite(self.values)]
        return np.clip(self.values, finite[0], finite[-1]) if len(finite) > 1 else super().positions

    def condition(self, allowed: np.ndarray) -> Interval:
        first, last = np.flatnonzero(allowed)[[0, -1]]
        low, high = -math.inf, math.inf
        if first > 0:
            low = self._threshold_above(first - 1)
        if last < len(self) - 1:
            high = self._threshold_above(last)
        missing_passes = self.fill is not None and bool(allowed[self.fill])
        return Interval(self.column, low, high, missing_passes, is_duration=self.is_duration)

    def _threshold_above(self, rank: int) -> float:
        below, above = self.exact_values[rank : rank + 2]
        return find_threshold(below, above, self.is_duration)


@dataclass(frozen=True, eq=False)
class MissingAxis(Axis):
    """Whether a numeric column has a value: rank 0 where it has, and rank 1 where it is missing."""

    def condition(self, allowed: np.ndarray) -> Interval:
        numbers_pass, missing_passes = allowed.tolist()
        if numbers_pass:
            return Interval(self.column, -math.inf, math.inf, missing_passes)
        return Interval(self.column, math.inf, -math.inf, missing_passes)  # No number lies in this interval.


@dataclass(frozen=True, eq=False)
class NominalAxis(Axis):
    """Values in order of their outcomes, so that a slice is a set of values with similar outcomes.

    Attributes
    ----------
    levels
        The value at each rank. It is None at the ranks `missing` and `rare`.
    missing, rare
        The ranks, if any, of a missing value and of all the values too rare to be named.
    """

    levels: tuple[Value | None, ...]
    missing: int | None
    rare: int | None

    def condition(self, allowed: np.ndarray) -> Members:
        inside: list[Value] = []
        outside: list[Value] = []
        for level, passes in zip(self.levels, allowed.tolist(), strict=True):
            if level is not None:
                side = inside if passes else outside
                side.append(level)
        if self.rare is None:
            negated = len(inside) > max(_SHORT_SET, len(outside)) or not outside
        else:  # Only the side without the rare values can be listed.
            negated = bool(allowed[self.rare])
        listed = outside if negated else inside
        listed.sort(key=lambda value: (isinstance(value, str), value))  # Numbers and text cannot be compared.
        missing_passes = self.missing is not None and bool(allowed[self.missing])
        return Members(self.column, tuple(listed), negated, missing_passes)


Encoded = tuple[Column, list[tuple[Axis, np.ndarray]]]  # a column's description, and its axes with each row's rank


def encode(values: pd.Series, y: np.ndarray, n_classes: int, min_cell: int) -> Encoded:
    """Describe a column and rank its rows. Nominal values are ordered by their rows' outputs, `y`."""
    name = str(values.name)
    if is_numeric(values):
        exact_values = to_exact_numbers(values)
        if not pd.isna(exact_values).all():
            return _encode_numeric(name, exact_values, is_duration(values))
    if unreadable(values):
        return Column(name, "unused"), []
    return _encode_nominal(name, values, _merit(values, y, n_classes), min_cell)


def _encode_numeric(name: str, exact_values: np.ndarray, is_duration: bool) -> Encoded:
    values = exact_values.astype(float, copy=False)
    moderate = values[np.abs(values) < _LARGEST_SQUARABLE]
    spread = float(f"{moderate.std():.3g}") if len(moderate) else 0
    absent = np.isnan(values)
    column = Column(name, "numeric", missing=bool(absent.any()), spread=spread)

    ranks, distinct = pd.factorize(exact_values, sort=True)
    examples = _examples(ranks, len(distinct))
    distinct = exact_values[examples]  # factorize widens float16.
    if not column.missing:
        return column, [(NumericAxis(name, examples, distinct, None, is_duration), ranks)]
    median = int(np.median(ranks[~absent]))
    filled_ranks = np.where(absent, median, ranks)
    missing_ranks = absent.astype(int)
    return column, [
        (NumericAxis(name, examples, distinct, median, is_duration), filled_ranks),
        (MissingAxis(name, _examples(missing_ranks, 2)), missing_ranks),
    ]


def _encode_nominal(name: str, values: pd.Series, merit: np.ndarray, min_cell: int) -> Encoded:
    codes, levels = shared_levels(values, min_cell)
    # After the named values come the rare ones together, and then the missing.
    rare_code, missing_code = len(levels), len(levels) + 1
    codes = np.where(codes < 0, missing_code, codes)
    indices, present_codes = pd.factorize(codes, sort=True)

    mean_merit = np.bincount(indices, weights=merit) / np.bincount(indices)
    order = np.argsort(mean_merit, kind="stable")
    ranks = np.argsort(order)[indices]
    rank_of_code = {code: rank for rank, code in enumerate(present_codes[order].tolist())}
    rare, missing = rank_of_code.get(rare_code), rank_of_code.get(missing_code)

    ranked_levels = tuple(levels[code] if code < rare_code else None for code in rank_of_code)
    axis = NominalAxis(name, _examples(ranks, len(order)), ranked_levels, missing, rare)
    all_levels = tuple(levels) if rare is None else ()  # A full list would have to name the rare values.
    return Column(name, "nominal", all_levels, missing is not None), [(axis, ranks)]


def _merit(values: pd.Series, y: np.ndarray, n_classes: int) -> np.ndarray:
    """A number for each row, whose mean puts a nominal column's values in order.

    Amounts and two classes have an order already. More classes are placed along the direction in which the
    values' class shares differ most.
    """
    if n_classes <= 2 or values.dtype.kind in "iufmM":  # The kinds are numbers, durations and dates.
        return y
    texts = values.astype(str)
    if texts.nunique() > _MOST_CROSSTAB_VALUES:
        return y
    counts = pd.crosstab(texts.fillna("").to_numpy(), y).to_numpy()  # values by classes
    sizes = counts.sum(axis=1, keepdims=True)
    overall_shares = counts.sum(axis=0) / len(y)
    deviations = (counts / sizes - overall_shares) * np.sqrt(sizes)
    _, _, directions = np.linalg.svd(deviations, full_matrices=False)
    direction = directions[0]
    sign = np.sign(direction[np.abs(direction).argmax()])  # The SVD's own sign is arbitrary.
    return (direction * sign)[y]


def _examples(ranks: np.ndarray, size: int) -> np.ndarray:
    """For each rank, the last row that has it."""
    examples = np.zeros(size + 1, dtype=int)  # The spare place at the end takes the missing values' rank, -1.
    examples[ranks] = np.arange(len(ranks))
    return examples[:size]
