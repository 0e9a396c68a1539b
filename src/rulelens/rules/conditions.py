"""Tests on a row, in the user's own columns and values."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import and_

import numpy as np
import pandas as pd

from rulelens.rules.thresholds import format_duration
from rulelens.tables.columns import MAX_EXACT_INTEGER, Value, decimals, factorize, find_column, to_exact_numbers
from rulelens.tables.spelling import key

_WORTH_RESPELLING = 3  # characters that the other spelling of a bound must save, as 5.0 does over 4.999999999999999


class Rows:
    """A table whose columns are each converted once, however many conditions test them."""

    def __init__(self, X: pd.DataFrame) -> None:
        self._X = X
        self._numbers: dict[str, np.ndarray] = {}
        self._levels: dict[str, tuple[np.ndarray, list[Value]]] = {}

    def __len__(self) -> int:
        return len(self._X)

    def numbers(self, column: str) -> np.ndarray:
        return self.get_comparable_numbers(column).astype(float, copy=False)

    def get_comparable_numbers(self, column: str) -> np.ndarray:
        """Return the numbers as they print: float64, or Python ints if the column's integers exceed its precision."""
        if column not in self._numbers:
            values = self._X[find_column(column, self._X)]
            self._numbers[column] = to_exact_numbers(values) if values.dtype.kind in "iu" else decimals(values)
        return self._numbers[column]

    def levels(self, column: str) -> tuple[np.ndarray, list[Value]]:
        if column not in self._levels:
            self._levels[column] = factorize(self._X[find_column(column, self._X)])
        return self._levels[column]


@dataclass(frozen=True)
class Interval:
    """A test that a number is in a range: `low < x <= high`.

    `x >= 5` is held as `x >` the float just below 5, so that one form serves every comparison.

    Parameters
    ----------
    column : str
        The column to test.
    low, high : float, optional
        The range leaves out `low` and includes `high`. An infinite bound, which is the default, is no bound.
    missing : bool, default False
        Whether a missing value passes the test too.
    is_duration : bool, default False
        Whether to print the bounds with a unit of time. A timedelta column is always compared in seconds.

    Examples
    --------
    >>> from rulelens.rules import Interval
    >>> print(Interval("age", 25, 60))
    25 < age <= 60
    >>> print(Interval.comparing("age", ">=", 18) & Interval("age", high=60))
    18 <= age <= 60
    >>> print(Interval("wait", low=5400, is_duration=True))
    wait > 1.5 hours
    """

    column: str
    low: float = -math.inf
    high: float = math.inf
    missing: bool = False
    is_duration: bool = field(default=False, compare=False, kw_only=True)

    @classmethod
    def comparing(cls, column: str, operator: str, value: float) -> Interval:
        """Make the interval for one comparison, such as `age >= 18`.

        Parameters
        ----------
        column : str
            The column to test.
        operator : {"<", "<=", ">", ">="}
            How the column is compared with the value.
        value : float
            The threshold.

        Returns
        -------
        Interval
            An interval with a bound on one side.
        """
        bound = value if is_large_integer(value) else float(value)
        if operator in ("<", ">="):
            bound = bound - 1 if is_large_integer(bound) else math.nextafter(bound, -math.inf)
        return cls(column, low=bound) if operator[0] == ">" else cls(column, high=bound)

    @property
    def empty(self) -> bool:
        """Whether no number is in the range."""
        return self.low >= self.high

    @property
    def comparisons(self) -> list[tuple[str, float]]:
        """The finite bounds as an operator and a value, each in the shorter of its two spellings."""
        found = []
        for bound, operator, other_operator in [(self.low, ">", ">="), (self.high, "<=", "<")]:
            if not math.isfinite(bound):
                continue
            above = math.nextafter(bound, math.inf)
            saved = len(repr(bound)) - len(repr(above))
            is_shorter = saved >= _WORTH_RESPELLING and not is_large_integer(bound)
            found.append((other_operator, above) if is_shorter else (operator, bound))
        return found

    def holds(self, rows: Rows) -> np.ndarray:
        """Test each row.

        Parameters
        ----------
        rows : Rows
            The table to test.

        Returns
        -------
        ndarray of bool
            Whether each row's number is in the range.
        """
        values = rows.get_comparable_numbers(self.column)
        with np.errstate(invalid="ignore"):  # NumPy warns of a NaN in an object array.
            met = values <= self.high
            if self.low > -math.inf:
                met &= values > self.low
        return met | pd.isna(values) if self.missing else met

    def __and__(self, other: Interval) -> Interval:
        low, high = max(self.low, other.low), min(self.high, other.high)
        if low >= high:
            low, high = math.inf, -math.inf
        return replace(self, low=low, high=high, missing=self.missing and other.missing)

    def __str__(self) -> str:
        format_bound = format_duration if self.is_duration else number
        tests = [(operator, format_bound(value)) for operator, value in self.comparisons]
        if self.empty or not tests:
            return _presence(self.column, not self.empty, self.missing)
        text = f"{self.column} {' '.join(tests[-1])}"
        if len(tests) == 2:
            operator, low = tests[0]
            text = f"{low} {operator.replace('>', '<')} {text}"
        return f"({text} or missing)" if self.missing else text


@dataclass(frozen=True)
class Members:
    """A test that a value is one of a set.

    Parameters
    ----------
    column : str
        The column to test.
    values : tuple
        The values that pass the test.
    negated : bool, default False
        Whether every other value passes instead.
    missing : bool, default False
        Whether a missing value passes, which does not depend on `negated`.

    Examples
    --------
    >>> from rulelens.rules import Members
    >>> print(Members("housing", ("own", "rent")))
    housing in {own, rent}
    >>> print(Members("housing", ("own",), negated=True, missing=True))
    (housing != own or missing)
    """

    column: str
    values: tuple[Value, ...]
    negated: bool = False
    missing: bool = False

    def admits(self, value: Value) -> bool:
        """Test one value.

        Parameters
        ----------
        value : str, bool, int or float
            A value that is not missing.

        Returns
        -------
        bool
            Whether it passes the test.
        """
        return (value in self.values) != self.negated

    def holds(self, rows: Rows) -> np.ndarray:
        """Test each row.

        Parameters
        ----------
        rows : Rows
            The table to test.

        Returns
        -------
        ndarray of bool
            Whether each row's value passes the test.
        """
        codes, levels = rows.levels(self.column)
        values = set(self.values)
        # Imported rules may quote their numbers, or a table may hold its numbers as text.
        for is_text in {isinstance(value, str) for value in self.values}:
            keys = {key(value) for value in self.values if isinstance(value, str) == is_text}
            values |= {level for level in levels if isinstance(level, str) != is_text and key(level) in keys}
        passes = [(level in values) != self.negated for level in levels]
        return np.array([*passes, self.missing])[codes]  # A missing value's code of -1 picks the last entry.

    def __and__(self, other: Members) -> Members:
        negated = self.negated and other.negated
        named = dict.fromkeys(self.values + other.values)
        values = tuple(value for value in named if negated or (self.admits(value) and other.admits(value)))
        return Members(self.column, values, negated, self.missing and other.missing)

    def __str__(self) -> str:
        if not self.values:
            return _presence(self.column, self.negated, self.missing)
        if len(self.values) == 1:
            operator = "!=" if self.negated else "="
            text = f"{self.column} {operator} {word(self.values[0])}"
        else:
            operator = "not in" if self.negated else "in"
            listed = ", ".join(map(word, self.values))
            text = f"{self.column} {operator} {{{listed}}}"
        return f"({text} or missing)" if self.missing else text


Test = Interval | Members


@dataclass(frozen=True)
class AtLeast:
    """An m-of-n condition: at least `m` of the tests hold.

    Parameters
    ----------
    m : int
        How many of the tests must hold.
    tests : tuple of Interval or Members
        The tests to count.

    Examples
    --------
    >>> from rulelens.rules import AtLeast, Interval, Members
    >>> tests = (Interval("income", low=3000), Interval("debt", high=500), Members("housing", ("own",)))
    >>> print(AtLeast(2, tests))
    at least 2 of [income > 3000; debt <= 500; housing = own]
    """

    m: int
    tests: tuple[Test, ...]

    def holds(self, rows: Rows) -> np.ndarray:
        """Test each row.

        Parameters
        ----------
        rows : Rows
            The table to test.

        Returns
        -------
        ndarray of bool
            Whether each row passes at least `m` of the tests.
        """
        return np.sum([test.holds(rows) for test in self.tests], axis=0) >= self.m

    def __str__(self) -> str:
        return f"at least {self.m} of [{'; '.join(map(str, self.tests))}]"


Condition = Test | AtLeast


def tests_of(conditions: Iterable[Condition]) -> list[Test]:
    """Every single test in the conditions, including those inside an m-of-n condition."""
    tests: list[Test] = []
    for condition in conditions:
        if isinstance(condition, AtLeast):
            tests += condition.tests
        else:
            tests.append(condition)
    return tests


def merge(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    """The same conjunction with one condition per column: `x <= 9 and x <= 4` is `x <= 4`."""
    alike: dict[object, list] = {}
    for condition in conditions:
        kind = condition if isinstance(condition, AtLeast) else (condition.column, type(condition))
        alike.setdefault(kind, []).append(condition)
    merged = [same[0] if isinstance(same[0], AtLeast) else reduce(and_, same) for same in alike.values()]
    return tuple(merged)


def is_large_integer(value: float) -> bool:
    """Return whether `value` is an int that conversion to float64 could round."""
    return isinstance(value, int) and abs(value) >= MAX_EXACT_INTEGER


def number(value: float) -> str:
    """A number as it reads in a rule: 5 and not 5.0."""
    return str(value) if is_large_integer(value) else repr(float(value)).removesuffix(".0")


def word(value: Value) -> str:
    """A value as it reads in a rule; quoted only where it could be misread."""
    if not isinstance(value, str):
        return number(value) if isinstance(value, float) else str(value)
    has_punctuation = any(mark in value for mark in ",{}")
    unclear = not value or value != value.strip() or not value.isprintable() or has_punctuation
    return repr(value) if unclear else value


def _presence(column: str, any_value: bool, missing: bool) -> str:
    """The text of a test that asks at most whether there is a value."""
    if any_value == missing:
        return "always" if missing else "never"
    return f"{column} is missing" if missing else f"{column} is not missing"
