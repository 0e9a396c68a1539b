"""Features that give a protected attribute away."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from rulelens.tables.columns import is_numeric, numbers
from rulelens.tables.groups import Grouping

STRONG = 0.3  # Cohen's medium effect
_BINS = 16  # of equal size, into which a measurement is cut
_FEW_VALUES = 64  # With no more distinct values than this, each is a category, even if it is a number.
_BEYOND_CHANCE = 0.001  # a p-value; with few rows to each value, chance alone can give a medium strength
_ROWS = 200_000  # A larger table is sampled, to bound the time.


@dataclass(frozen=True)
class Proxy:
    """`strength` is Cramér's V with Bergsma's correction: 0 says nothing of the group, and 1 gives it away."""

    feature: str
    strength: float


def rank_proxies(X: pd.DataFrame, grouping: Grouping, weights: np.ndarray | None = None) -> tuple[Proxy, ...]:
    """Every column but the attribute's own, strongest first."""
    rows = np.flatnonzero(grouping.codes >= 0)
    if len(rows) > _ROWS:
        rows = np.random.default_rng(0).choice(rows, _ROWS, replace=False)
    known = grouping.take(rows)
    if weights is not None:  # scaled to sum to the number of unweighted rows that would be as informative
        weights = weights[rows]
        weights = weights * weights.sum() / (np.sum(weights**2) or 1)
    columns = X.columns.difference(grouping.columns, sort=False)
    found = [Proxy(name, _strength(X[name].iloc[rows], known, weights)) for name in columns]
    return tuple(sorted(found, key=lambda proxy: -proxy.strength))


def _strength(values: pd.Series, grouping: Grouping, weights: np.ndarray | None) -> float:
    """One feature's strength. Many numbers may be a measurement or codes, such as postcodes, so both are tried."""
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    if len(distinct) <= _FEW_VALUES:
        return _cramers_v(grouping.tally(codes, len(distinct), weights))[0]
    strength = 0.0
    if len(distinct) <= len(values) / 2:
        as_codes, p_value = _cramers_v(grouping.tally(codes, len(distinct), weights))
        strength = as_codes if p_value < _BEYOND_CHANCE else 0.0
    if is_numeric(values):
        measured = numbers(values)
        edges = np.unique(np.nanquantile(measured, np.arange(1, _BINS) / _BINS, method="lower"))
        bins = np.where(np.isnan(measured), _BINS, np.searchsorted(edges, measured))  # Missing is a bin of its own.
        strength = max(strength, _cramers_v(grouping.tally(bins, _BINS + 1, weights))[0])
    return strength


def _cramers_v(table: np.ndarray) -> tuple[float, float]:
    """Cramér's V of a table of counts, corrected for bias, and the p-value of the chi-squared test.

    References
    ----------
    Bergsma, W. (2013). A bias-correction for Cramér's V and Tschuprow's T. Journal of the Korean Statistical
    Society, 42(3).
    """
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    n = table.sum()
    rows, columns = table.shape
    if min(rows, columns) < 2 or n <= 1:
        return 0.0, 1.0
    phi2 = (table**2 / np.outer(table.sum(axis=1), table.sum(axis=0))).sum() - 1
    freedom = (rows - 1) * (columns - 1)
    corrected_phi2 = phi2 - freedom / (n - 1)
    largest_phi2 = min(k - 1 - (k - 1) ** 2 / (n - 1) for k in table.shape)
    strength = np.sqrt(np.clip(corrected_phi2 / largest_phi2, 0, 1)) if largest_phi2 > 0 else 0.0
    return float(strength), float(chdtrc(freedom, n * phi2))
