"""Columns that say one thing between them, and so must change together or not at all."""

import hashlib
import re
from collections import defaultdict

import numpy as np
import pandas as pd

from rulelens.tables.columns import factorize, is_numeric

_EVIDENCE = 10  # rows off a column's commonest value; with fewer, two columns may agree by chance
_ROWS_PER_VALUE = 4  # on average; any two columns whose values never repeat would seem to determine each other


def ties(X: pd.DataFrame) -> list[list[str]]:
    """Every column in exactly one group. Most are alone; the rest are dummies, or the same fact in two forms."""
    dummies = _dummies(X)
    alone = X.columns.difference([name for group in dummies for name in group], sort=False)
    groups: dict[bytes | str, list[str]] = defaultdict(list)
    for names in [*([name] for name in alone), *dummies]:
        groups[_pattern(X[names]) or names[0]] += names
    return list(groups.values())


def _pattern(part: pd.DataFrame) -> bytes | None:
    """What columns share if they determine each other, as a degree and its code do, or an income and its logarithm.

    It is None where the rows are too few to tell.
    """
    codes = part.groupby(list(part), sort=False, dropna=False).ngroup().to_numpy()
    counts = np.bincount(codes)
    if len(codes) - counts.max() < _EVIDENCE:
        return None
    if len(counts) * _ROWS_PER_VALUE > len(codes):
        if part.shape[1] > 1 or not is_numeric(part.iloc[:, 0]):
            return None
        codes = factorize(part.iloc[:, 0])[0]  # Amounts must rise together.
    return hashlib.sha256(codes.tobytes()).digest()


def _dummies(X: pd.DataFrame) -> list[list[str]]:
    """Columns of 0 and 1 that begin alike, such as job_clerk and job_nurse, and of which nobody has two."""
    by_prefix: dict[str, list[list[str]]] = defaultdict(list)
    taken: dict[str, np.ndarray] = {}  # by a group's first column, the rows that have one of its dummies
    for name, values in X.items():
        if not _is_dummy(values):
            continue
        ones = (values == 1).to_numpy(dtype=bool, na_value=False)
        groups = by_prefix[_prefix(name)]
        home = next((group for group in reversed(groups) if not (taken[group[0]] & ones).any()), None)
        if home is None:
            groups.append([name])
            taken[name] = ones
        else:
            home.append(name)
            taken[home[0]] = taken[home[0]] | ones
    return [group for groups in by_prefix.values() for group in groups if len(group) > 1]


def _is_dummy(values: pd.Series) -> bool:
    return values.dtype.kind in "biuf" and values.nunique() == 2 and set(values.dropna().unique()) == {0, 1}


def _prefix(name: str) -> str:
    """It is "job" for job_clerk, job=clerk and onehot__job_clerk, and empty for a name of one word."""
    first, *rest = re.split(r"[_=]", name.rpartition("__")[2])
    return first if rest else ""
