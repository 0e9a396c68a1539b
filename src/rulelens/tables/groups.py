"""Sort rows into groups by one protected column or several."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd

from rulelens.errors import InputError, unknown
from rulelens.tables.columns import Value, decimals, factorize, is_numeric, round_quantiles
from rulelens.tables.spelling import find_value, get_group_key, key, natural_order, unify

MAX_GROUPS = 200
MAX_CROSSED = 500  # groups in an intersection
MAX_CODES = 12  # A numeric column with no more values than this is never banded.
_MOST_WORDS = 6  # among a measurement's numbers, as in "under 18" and "64+"; more make it a column of codes
_QUARTILES = [0.25, 0.5, 0.75]
_LEEWAY = 0.03  # of the rows, by which a band's edge may miss its quartile so as to be a round number
_CURRENCY_OR_THOUSANDS = r"[$€£¥]|,([0-9]{3})\b"  # Replaced by its group, this turns $1,200 into 1200.

# The rate of a smaller group is too noisy for the others to be compared with it.
_SIZEABLE_ROWS = 10
_SIZEABLE_SHARE = 0.02  # of the rows whose group is known

# Answers that name no group. `None` and `NA` are not among them: they can mean no religion, or Native American.
UNKNOWN = (
    *("unknown", "not known", "n/a", "#n/a", "?", "missing", "null", "nan", "no answer", "no response"),
    *("declined", "declined to state", "decline to state", "declined to answer", "decline to answer", "refused"),
    *("decline to self-identify", "prefer not to say", "prefer not to answer", "not stated", "not given"),
    *("not specified", "unspecified", "not disclosed", "undisclosed", "not provided", "not reported", "not recorded"),
)

Bands = Mapping[str, Sequence[float]]


@dataclass(frozen=True, eq=False)
class Grouping:
    """Each row's group.

    Attributes
    ----------
    columns
        The protected columns that define the groups.
    labels
        Each group's values, one per column.
    codes
        Each row's position in `labels`, or -1 if its group is unknown.
    """

    columns: tuple[str, ...]
    labels: tuple[tuple[Value, ...], ...]
    codes: np.ndarray

    @classmethod
    def of(cls, values: pd.Series, edges: Sequence[float] | None = None, unknown: Sequence[Any] = UNKNOWN) -> Grouping:
        """Groups by bands that end at `edges` or, if that is empty, by value. None stands for `default_edges`."""
        name = str(values.name)
        if edges is None:
            edges = default_edges(values, unknown)
        values = unify(values, unknown, get_group_key)
        if edges is None or np.size(edges) == 0:
            codes, levels = _in_natural_order(*factorize(values))
            levels = [int(level) if isinstance(level, float) and level.is_integer() else level for level in levels]
        else:
            codes, levels = _bands(values, np.unique(edges).tolist())
        if not levels:
            raise InputError(f"protected column {name!r} names no group: it is empty, or unknown throughout")
        if len(levels) > MAX_GROUPS:
            raise InputError(f"{name} has {len(levels):,} groups; the limit is {MAX_GROUPS}")
        return cls((name,), tuple((level,) for level in levels), codes)

    def cross(self, other: Grouping) -> Grouping:
        """The intersection of two groupings, with a group for each combination that occurs."""
        known = (self.codes >= 0) & (other.codes >= 0)
        width = len(other.labels)
        pair_codes = self.codes * width + other.codes
        found, pairs = pd.factorize(pair_codes[known], sort=True)
        codes = np.full(len(known), -1)
        codes[known] = found
        labels = tuple(self.labels[pair // width] + other.labels[pair % width] for pair in pairs)
        return Grouping(self.columns + other.columns, labels, codes)

    @property
    def name(self) -> str:
        return " × ".join(self.columns)

    def find(self, *values: Any) -> int:
        """The code of the group that the user named."""
        levels_by_column = zip(*self.labels, strict=True)
        label = tuple(map(_find_level, values, levels_by_column, self.columns, strict=True))
        if label in self.labels:
            return self.labels.index(label)
        raise unknown(f"{self.name} group", group_name(values), map(group_name, self.labels))

    def take(self, rows: np.ndarray) -> Grouping:
        return Grouping(self.columns, self.labels, self.codes[rows])

    def tally(self, cells: np.ndarray, width: int, weights: np.ndarray | None = None) -> np.ndarray:
        """A groups-by-`width` table of the (weighted) number of rows in each cell."""
        # Rows of unknown group are counted in an extra first row, which is then dropped.
        positions = (self.codes + 1) * width + cells
        flat = np.bincount(positions, weights, minlength=(len(self.labels) + 1) * width)
        return flat.reshape(-1, width)[1:]

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.labels) + 1)[1:]

    @property
    def sizeable(self) -> np.ndarray:
        """Which groups may stand as the reference: 10 rows and 2% of the table, or half the largest group."""
        sizes = self.sizes
        enough = max(_SIZEABLE_ROWS, _SIZEABLE_SHARE * sizes.sum())
        return sizes >= min(enough, sizes.max() / 2)


def intersections(attributes: Sequence[Grouping]) -> list[Grouping]:
    """Every combination of two or more attributes, the smaller first, unless it has no groups or too many."""
    crossed: dict[tuple[Grouping, ...], Grouping] = {(attribute,): attribute for attribute in attributes}
    for size in range(2, len(attributes) + 1):
        for chosen in combinations(attributes, size):
            if chosen[:-1] in crossed:
                grouping = crossed[chosen[:-1]].cross(chosen[-1])
                if 0 < len(grouping.labels) <= MAX_CROSSED:
                    crossed[chosen] = grouping
    return list(crossed.values())[len(attributes) :]


def unknown_words(values: pd.Series, unknown: Sequence[Any]) -> list[Any]:
    """Those of the words for an unknown group that the column holds, as it spells them."""
    words = set(map(key, unknown))
    spellings = {key(value): value for value in values.dropna().unique().tolist()}
    return [value for word, value in spellings.items() if word in words]


def default_edges(values: pd.Series, unknown: Sequence[Any] = UNKNOWN) -> list[float] | None:
    """Round numbers near a measurement's quartiles, or None if the column is not a measurement.

    A value that a quarter of the rows share gets a band to itself.
    """
    if not is_numeric(values):
        distinct = pd.Series(values.dropna().unique(), dtype=object)
        words = np.isnan(parse_measurements(distinct)).sum()
        if len(distinct) <= MAX_CODES or not 0 < words <= _MOST_WORDS + len(unknown_words(distinct, unknown)):
            return None
    measured = parse_measurements(unify(values, unknown))
    finite = measured[np.isfinite(measured)]
    distinct, counts = np.unique(finite, return_counts=True)
    if len(distinct) <= MAX_CODES:
        return None
    is_crowded = counts >= counts.sum() / 4
    quartiles = np.quantile(finite, _QUARTILES, method="lower")
    edges = np.where(np.isin(quartiles, distinct[is_crowded]), quartiles, round_quantiles(finite, _QUARTILES, _LEEWAY))
    below_crowded = distinct[:-1][is_crowded[1:]]
    edges = np.union1d(edges, below_crowded)
    # Two round numbers can fall between the same two values, which would leave a band empty.
    passed, first = np.unique(np.searchsorted(distinct, edges, side="right"), return_index=True)
    return edges[first][passed < len(distinct)].tolist()


def edges_of(names: Iterable[Value]) -> list[float]:
    """The edges of the bands that have these names; none if they are not bands."""
    found = (re.fullmatch(r"(?:up|over \S+) to (-?\d[\d.e+-]*)", str(name)) for name in names)
    return [float(match[1]) for match in found if match]


def group_name(label: Sequence[Any]) -> str:
    return ", ".join(map(str, label))


def _find_level(value: Any, levels: Sequence[Value], column: str) -> Value | None:
    """Return the level that `value` names. YAML and Hydra parse an unquoted 1.10 or 01 as a number."""
    if isinstance(value, int | float) and value not in levels:
        distinct = pd.Series(levels, dtype=object).drop_duplicates()
        spellings = distinct[pd.to_numeric(distinct, errors="coerce") == value].tolist()
        if len(spellings) > 1:
            raise InputError(f"{value} could be any of the {column} groups {spellings}; give it as quoted text")
        return spellings[0] if spellings else find_value(value, levels)
    return find_value(value, levels)


def _in_natural_order(codes: np.ndarray, levels: list[Value]) -> tuple[np.ndarray, list[Value]]:
    order = sorted(range(len(levels)), key=lambda code: natural_order(levels[code]))
    return np.append(np.argsort(order), -1)[codes], [levels[code] for code in order]


def parse_measurements(values: pd.Series) -> np.ndarray:
    """Return the numbers in a column, with NaN for its words."""
    if is_numeric(values):
        return decimals(values)
    bare = values.astype("str").str.replace(_CURRENCY_OR_THOUSANDS, r"\1", regex=True)
    return decimals(pd.to_numeric(bare, errors="coerce"))


def _bands(values: pd.Series, edges: list[float]) -> tuple[np.ndarray, list[Value]]:
    """Each row's band, and the bands' names. A word among the numbers, such as "64+", is a group of its own."""
    if not np.all(np.isfinite(edges)):
        raise InputError("every edge of a band must be a finite number")
    measured = parse_measurements(values)
    not_number = np.isnan(measured)
    if not_number.all() and values.notna().any():
        raise InputError(f"column {values.name!r} must hold numbers")
    texts = [f"{edge:.15g}" for edge in edges]
    middle_names = [f"over {low} to {high}" for low, high in pairwise(texts)]
    names = [f"up to {texts[0]}", *middle_names, f"over {texts[-1]}"]
    word_codes, words = factorize(values.where(not_number))
    word_codes = np.where(word_codes < 0, -1, word_codes + len(names))
    codes = np.where(not_number, word_codes, np.searchsorted(edges, measured))
    return codes, [*names, *words]
