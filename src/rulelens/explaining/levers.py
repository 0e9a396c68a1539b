"""What a person could change, and to what.

A lever is a column, or several that move together. The search sees each of its values as a number, its position.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rulelens.tables.columns import decimals, is_numeric, split_header
from rulelens.tables.groups import MAX_CODES, UNKNOWN
from rulelens.tables.readability import MIN_CELL
from rulelens.tables.spelling import NO_VALUE, key

SMALL_TABLE = 50  # rows; in a smaller one every value is rare
_SPREAD_DIGITS = 3  # An amount is suggested to this many significant digits of its column's spread.
_MOST_CATEGORIES = 100  # the commonest of one column
_CODE_WORDS = {"id", "code", "zip", "zipcode", "postcode"}  # Numbers under such a header are not amounts.
_NO_ANSWER = {*UNKNOWN, *NO_VALUE, ""}


class Amount:
    """A measurement, which can take any round number between the least and the greatest in the background.

    Attributes
    ----------
    positions
        Each row's value, or NaN if it has none.
    spread
        The standard deviation, which is the unit of distance.
    """

    def __init__(self, values: pd.Series, background: np.ndarray) -> None:
        self.values = values
        self.columns = [str(values.name)]
        self.positions = _finite(values)
        known = self.positions[background]
        known = known[~np.isnan(known)]
        self.distinct = np.unique(known)
        self.spread: float | None = float(known.std())
        # One outlier can inflate the standard deviation, and the steps must stay fine enough for everyone else.
        middle_half = np.ptp(np.quantile(known, [0.25, 0.75])) or math.inf
        first_digit = math.floor(math.log10(min(known.std(), middle_half)))
        finest = _SPREAD_DIGITS - 1 - first_digit
        exact = (places for places in range(min(0, -first_digit), finest) if self._is_round(places))
        self.places = next(exact, finest)

    def _is_round(self, places: int) -> bool:
        return np.array_equal(self.distinct.round(places), self.distinct)

    def probes(self, most: int) -> np.ndarray:
        """Positions that span the column, from its least value to its greatest."""
        inner = self.snap(np.quantile(self.distinct, np.linspace(0, 1, most)[1:-1]))
        return np.union1d(inner, self.distinct[[0, -1]])

    def snap(self, positions: np.ndarray) -> np.ndarray:
        """The nearest positions that may be suggested."""
        return positions.round(self.places).clip(self.distinct[0], self.distinct[-1])

    def cells(self, rows: np.ndarray, positions: np.ndarray) -> dict[str, Any]:
        """The columns for these rows, in their own dtypes, moved wherever the position is not NaN."""
        cells = self.values.array.take(rows)
        moved = ~np.isnan(positions)
        cells[moved] = pd.Series(positions[moved]).astype(self.values.dtype).array
        return {self.columns[0]: cells}


class Choice:
    """Columns that can take only what some row of the background holds in them.

    Attributes
    ----------
    positions
        Each row's value in the column `scale`. With no such column, it is a code for the row's values.
    spread
        The standard deviation of `scale`, or None if the options have no order.
    options
        The positions that may be suggested: in order, or else the commonest first.
    """

    def __init__(self, table: pd.DataFrame, background: np.ndarray, usable: np.ndarray, scale: str | None) -> None:
        self.table = table
        self.columns = list(table)
        if scale is None:
            self.positions = table.groupby(self.columns, sort=False, dropna=False).ngroup().to_numpy(dtype=float)
        else:
            self.positions = _finite(table[scale])
        rows = background[usable[background] & ~np.isnan(self.positions[background])]
        self._sorted, first, counts = np.unique(self.positions[rows], return_index=True, return_counts=True)
        self._holders = rows[first]
        self.spread = float(self.positions[rows].std()) if scale and len(counts) > 1 else None
        self.options = self._sorted
        if self.spread is None:
            # A value that only a few rows hold may be a slip, or may name a person.
            shared = np.count_nonzero(counts >= (MIN_CELL if len(background) >= SMALL_TABLE else 1))
            self.options = self._sorted[np.argsort(-counts, kind="stable")[: min(shared, _MOST_CATEGORIES)]]

    def probes(self, most: int) -> np.ndarray:
        if self.spread is None or len(self.options) <= max(most, MAX_CODES):
            return self.options
        return np.unique(np.quantile(self.options, np.linspace(0, 1, most), method="nearest"))

    def snap(self, positions: np.ndarray) -> np.ndarray:
        if self.spread is None:
            return np.where(np.isin(positions, self.options), positions, np.nan)
        middles = (self.options[:-1] + self.options[1:]) / 2
        return np.where(np.isnan(positions), np.nan, self.options[np.searchsorted(middles, positions)])

    def cells(self, rows: np.ndarray, positions: np.ndarray) -> dict[str, Any]:
        moved = ~np.isnan(positions)
        sources = rows.copy()
        sources[moved] = self._holders[np.searchsorted(self._sorted, positions[moved])]
        return {name: values.array.take(sources) for name, values in self.table.items()}


Lever = Amount | Choice


def levers_of(
    table: pd.DataFrame,
    background: np.ndarray,
    groups: Sequence[Sequence[str]],
    categories: Mapping[str, Collection[Any]],
) -> list[Lever]:
    """A lever for each group of columns that has a value to suggest.

    `background` has the rows to learn the values from, and `categories` the values that the model lists, by column.
    """
    levers: list[Lever] = []
    for group in groups:
        part = table[list(group)]
        scale = next((name for name in group if _is_scale(part[name].iloc[background])), None)
        is_free = len(group) == 1 and scale is not None and not categories.get(scale)
        if is_free and _is_measurement(part[scale].iloc[background]):
            levers.append(Amount(part[scale], background))
            continue
        usable = np.logical_and.reduce([_is_answer(part[name], categories.get(name, ())) for name in group])
        choice = Choice(part, background, usable, scale)
        if len(choice.options) and len(np.unique(choice.positions)) > 1:
            levers.append(choice)
    return levers


def _is_scale(values: pd.Series) -> bool:
    is_code = bool(split_header(str(values.name)) & _CODE_WORDS)
    return is_numeric(values) and values.nunique() > 2 and not is_code


def _is_measurement(values: pd.Series) -> bool:
    """A few numbers, such as terms of 12, 36 or 60 months, may be the only ones there are."""
    return values.dtype.kind in "iuf" and pd.Series(_finite(values)).nunique() > MAX_CODES


def _is_answer(values: pd.Series, categories: Collection[Any]) -> np.ndarray:
    """Which cells could be suggested: not a blank, a word such as "unknown", or a value new to the model."""
    distinct = values.dropna().unique()
    answers = [value for value in distinct if key(value) not in _NO_ANSWER and (not categories or value in categories)]
    return values.isin(answers).to_numpy()


def _finite(values: pd.Series) -> np.ndarray:
    numbers = decimals(values)
    return np.where(np.isfinite(numbers), numbers, np.nan)
