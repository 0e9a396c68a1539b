"""Columns that are a protected attribute under another name, and must change with it."""

import re

import numpy as np
import pandas as pd

from rulelens.tables.columns import is_numeric, numbers
from rulelens.tables.groups import MAX_CODES, Grouping

_EVIDENCE = 8  # rows off a column's commonest value; with fewer, it may follow the groups by chance
_SLIPS = 0.01  # the share of those rows that may be at odds with their group, as after a typing error
_GLANCE = 2_000  # rows that are looked at first, to rule most columns out quickly


def encodings(X: pd.DataFrame, attribute: Grouping) -> list[str]:
    """The attribute's own column, and those that it determines: dummies, codes, bands, or the log of an age."""
    (name,) = attribute.columns
    rows = np.flatnonzero(attribute.codes >= 0)
    measured = numbers(X[name]) if is_numeric(X[name]) and X[name].nunique() > MAX_CODES else None

    def is_determined(values: pd.Series, rows: np.ndarray, glancing: bool) -> bool:
        """A glance at the first rows is lenient, since a column that passes it is checked again on all of them."""
        try:
            codes = pd.factorize(values.array.take(rows), use_na_sentinel=False)[0]
        except TypeError:  # lists or records
            return False
        uncommon = len(codes) - np.bincount(codes).max()
        if uncommon < _EVIDENCE:
            return glancing
        slips = int(_SLIPS * (len(codes) if glancing else uncommon))
        has_few_values = codes.max() < len(attribute.labels) + slips
        if has_few_values and _at_odds(codes, attribute.codes[rows]) <= slips:
            return True
        return measured is not None and _follows(values.iloc[rows], codes, measured[rows])

    candidates = [column for column in X if column != name]
    if len(rows) > _GLANCE:
        candidates = [column for column in candidates if is_determined(X[column], rows[:_GLANCE], glancing=True)]
    found = [column for column in candidates if is_determined(X[column], rows, glancing=False)]
    return list(dict.fromkeys([name, *found, *_other_dummies(X, name)]))


def _at_odds(codes: np.ndarray, groups: np.ndarray) -> int:
    """The number of rows whose code is not the commonest in their group."""
    width = codes.max() + 1
    counts = np.bincount(groups * width + codes, minlength=(groups.max() + 1) * width).reshape(-1, width)
    return int(len(codes) - counts.max(axis=1).sum())


def _follows(values: pd.Series, codes: np.ndarray, measured: np.ndarray) -> bool:
    """Whether the values are bands of a measurement, or rise or fall with it.

    To be some function of it is not enough: if the measurement never repeats, every column is.
    """
    order = np.argsort(measured, kind="stable")
    changes = np.diff(codes[order]) != 0
    ties = np.diff(measured[order]) == 0
    if (changes & ties).any():  # The same measurement has two values.
        return False
    if changes.sum() <= min(codes.max() + 1, MAX_CODES):  # bands, or a dummy for one
        return True
    ordered = values.iloc[order]
    return is_numeric(values) and (ordered.is_monotonic_increasing or ordered.is_monotonic_decreasing)


def _other_dummies(X: pd.DataFrame, name: str) -> list[str]:
    """If the column is one dummy of several, such as race_Black, the rest: a person has only one of them."""

    def is_dummy(column: str) -> bool:
        values = X[column]
        if values.dtype.kind not in "biuf":
            return False
        return bool(values.head(_GLANCE).isin([0, 1]).all() and values.isin([0, 1]).all())

    def prefix(column: str) -> str:
        """What the dummies of one column share: "race" for race_Black, race=Black and onehot__race_Black."""
        without_step = column.rpartition("__")[2]
        return re.split(r"[_=]", without_step)[0]

    if not is_dummy(name):
        return []
    own = X[name].to_numpy(dtype=bool)
    dummies = [column for column in X if column != name and is_dummy(column)]
    rivals = [column for column in dummies if not (X[column].to_numpy(dtype=bool) & own).any()]
    everyone_has_one = (X[[name, *rivals]].sum(axis=1) == 1).all()
    if everyone_has_one:
        return rivals
    return [column for column in rivals if prefix(column) == prefix(name)]
