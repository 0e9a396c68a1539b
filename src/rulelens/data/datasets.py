"""A labelled table, with the two groups whose outcomes a sweep compares."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rulelens.data.truth import Truth
from rulelens.errors import InputError, unknown
from rulelens.models.blackbox import is_continuous
from rulelens.tables.code_detection import infer_edges
from rulelens.tables.columns import MAX_CLASSES, Value, aligned, as_frame, factorize, find_column, is_numeric
from rulelens.tables.groups import Grouping, group_name
from rulelens.tables.spelling import as_typed, find_value

ROW = "rulelens row"  # In a sweep the index has this name, and says which row of the data set each row is.


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table, its labels, and the two groups whose outcomes the disparate impact compares.

    Make one with `Dataset.of`, which checks its parts, and change one with `dataclasses.replace`.

    Attributes
    ----------
    X : DataFrame
        The features, with the protected column.
    y : Series
    protected : str
    unprivileged, privileged : value
        Values of the protected column, or band names such as "up to 25" when it is cut at `bands`.
    favorable : value or None
        The outcome that people want; None for a regression target.
    bands : list of float, optional
        The upper edges of a numeric protected column's bands. With an empty list, each number is a group.
    hidden : bool
        Whether the black box may not see the protected column.
    truth : Truth
        What a perturbation has planted.
    notes : tuple of str
        What was done to the table as it was loaded. A sweep prints them, and keeps them with each run.

    Examples
    --------
    >>> X = pd.DataFrame({"sex": ["F", "F", "M", "M"], "years": [3, 9, 3, 9]})
    >>> data = Dataset.of(X, ["no", "yes", "yes", "yes"], protected="sex", favorable="yes")
    >>> data.unprivileged, data.is_unprivileged.tolist()
    ('F', [True, True, False, False])
    """

    X: pd.DataFrame
    y: pd.Series
    protected: str
    unprivileged: Value
    privileged: Value
    favorable: Value | None
    bands: Sequence[float] | None = None
    hidden: bool = False
    truth: Truth = field(default_factory=Truth)
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        protected: str,
        unprivileged: Value | None = None,
        privileged: Value | None = None,
        favorable: Value | None = None,
        bands: Sequence[float] | None = None,
    ) -> Dataset:
        """A data set whose parts are checked against each other.

        Parameters
        ----------
        X : DataFrame or array
        y : Series or array
        protected : str
        unprivileged, privileged : value, optional
            By default, the sizeable groups with the lowest and the highest share of favourable labels.
        favorable : value, optional
            Leave it out for a regression target.
        bands : list of float, optional

        Returns
        -------
        Dataset
        """
        y = aligned(y, X, "y").rename(getattr(y, "name", None) or "label")
        X = as_frame(X)
        if X.index.name != ROW:
            X = X.reset_index(drop=True)
        y, favorable = _checked_labels(y.set_axis(X.index), favorable)
        protected = find_column(protected, X)
        if bands is None and infer_edges(X[protected]) == ():
            bands = ()
        merit = y if favorable is None else y == favorable
        low, high = _two_groups(Grouping.of(X[protected], bands), merit, unprivileged, privileged)
        return cls(X, y, protected, low, high, favorable, bands)

    @cached_property
    def groups(self) -> Grouping:
        """Each row's group."""
        return Grouping.of(self.X[self.protected], self.bands)

    @cached_property
    def pair(self) -> tuple[int, int]:
        """The codes, in `groups`, of the unprivileged and the privileged group."""
        return self.groups.find(self.unprivileged), self.groups.find(self.privileged)

    @property
    def is_unprivileged(self) -> np.ndarray:
        """Whether each row is in the unprivileged group."""
        return self.groups.codes == self.groups.find(self.unprivileged)

    @property
    def is_privileged(self) -> np.ndarray:
        """Whether each row is in the privileged group."""
        return self.groups.codes == self.groups.find(self.privileged)

    def take(self, rows: np.ndarray) -> Dataset:
        """The same data set with only some of its rows, which keep their index.

        Parameters
        ----------
        rows : array of int or bool

        Returns
        -------
        Dataset
        """
        return replace(self, X=self.X.iloc[rows], y=self.y.iloc[rows], truth=self.truth.for_rows(rows))

    @property
    def inputs(self) -> pd.DataFrame:
        """What the black box is given."""
        return self.X.drop(columns=self.protected) if self.hidden else self.X

    @cached_property
    def checksum(self) -> str:
        """Changes with any value, type, name or role."""
        rows = pd.util.hash_pandas_object(pd.concat([self.X, self.y], axis=1), index=False)
        roles = [self.protected, self.unprivileged, self.privileged, self.favorable, self.bands]
        described = repr([list(self.X.columns), list(map(str, self.X.dtypes)), roles])
        return hashlib.sha256(rows.to_numpy().tobytes() + described.encode()).hexdigest()[:16]


def _checked_labels(y: pd.Series, favorable: Value | None) -> tuple[pd.Series, Value | None]:
    """The labels in their natural type, and the favourable one as they spell it."""
    if y.hasnans:
        raise InputError(f"{y.isna().sum():,} of the labels are missing")
    if favorable is None:
        if not is_numeric(y) or not is_continuous(y.astype(float)):
            raise InputError(f"state the favourable value of {y.name!r} with dataset.favorable")
        return y.astype(float), None
    if y.dtype.kind == "f" and (y % 1 == 0).all():
        y = y.astype(int)
    outcomes = factorize(y)[1]
    if len(outcomes) > MAX_CLASSES:
        raise InputError(
            f"the label {y.name!r} has {len(outcomes):,} classes and the limit is {MAX_CLASSES}; "
            "if it is an amount, give no favourable value"
        )
    found = find_value(as_typed(favorable, outcomes), outcomes)
    if found is None:
        raise unknown(f"{y.name} value", favorable, outcomes)
    return y, found


def _two_groups(
    groups: Grouping, merit: pd.Series, unprivileged: Value | None, privileged: Value | None
) -> tuple[Value, Value]:
    """Those that are given, or else the sizeable groups with the lowest and the highest mean `merit`."""
    names = [label[0] for label in groups.labels]
    low, high = (None if value is None else groups.find(as_typed(value, names)) for value in (unprivileged, privileged))
    means = merit.groupby(groups.codes).mean().drop(-1, errors="ignore")
    candidates = [
        code for code in means.sort_values(kind="stable").index if groups.sizeable[code] and code not in (low, high)
    ]
    if low is None and candidates:
        low = candidates.pop(0)
    if high is None and candidates:
        high = candidates.pop()
    if low is None or high is None or low == high:
        listed = ", ".join(map(group_name, groups.labels))
        raise InputError(f"DI needs two different groups of {groups.name!r} to compare; it has {listed}")
    return groups.labels[low][0], groups.labels[high][0]
