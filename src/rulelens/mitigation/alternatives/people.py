"""The labelled rows, and their division into those that fit, those that choose and those that report."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rulelens.errors import InputError
from rulelens.mitigation.floor import large_enough
from rulelens.tables.groups import Grouping, group_name, intersections

FIT, CHOOSE, REPORT = "fit", "choose", "report"
_TURNS = np.array([FIT, REPORT, FIT, CHOOSE])  # Rows are dealt in this order, so half of them fit.
_FEWEST_COMPARED = 10  # rows of a group, among those that report
_MOST_NAMED = 6  # groups in a note


@dataclass(frozen=True, eq=False)
class People:
    """Rows with their labels, groups and weights.

    Attributes
    ----------
    labels
        Each row's position in `classes`.
    is_favourable
        Whether each of the classes is.
    groupings, crossed
        The groups of each attribute, and of each intersection of attributes.
    """

    X: pd.DataFrame
    labels: np.ndarray
    classes: np.ndarray
    is_favourable: np.ndarray
    groupings: tuple[Grouping, ...]
    weights: np.ndarray
    crossed: tuple[Grouping, ...] = ()

    def __len__(self) -> int:
        return len(self.X)

    def take(self, rows: np.ndarray) -> People:
        return replace(
            self,
            X=self.X.iloc[rows],
            labels=self.labels[rows],
            groupings=tuple(grouping.take(rows) for grouping in self.groupings),
            weights=self.weights[rows],
            crossed=tuple(grouping.take(rows) for grouping in self.crossed),
        )

    @property
    def favoured(self) -> np.ndarray:
        """Whether each row's label is favourable."""
        return self.is_favourable[self.labels]

    def usual_labels(self, selected: np.ndarray) -> np.ndarray:
        """The commonest favourable label where a row is selected, and the commonest other one elsewhere."""
        counts = np.bincount(self.labels, minlength=len(self.classes))
        favourable = np.where(self.is_favourable, counts, -1).argmax()
        unfavourable = np.where(self.is_favourable, -1, counts).argmax()
        return np.where(selected, favourable, unfavourable)

    def resample(self, seed: int) -> np.ndarray:
        """As many positions as rows, each repeated in proportion to its weight, for a learner that takes no weights."""
        rng = np.random.default_rng(seed)
        # Evenly spaced draws keep each row's count within one of its due, which independent draws would not.
        draws = (np.arange(len(self)) + rng.random()) / len(self)
        limits = np.cumsum(self.weights) / self.weights.sum()
        return np.searchsorted(limits[:-1], draws, side="right")


def deal(people: People, seed: int) -> np.ndarray:
    """Each row's part. Every group, and every label within it, is shared out evenly."""
    shuffled = np.random.default_rng(seed).permutation(len(people))
    order = np.lexsort([shuffled, people.labels, *(grouping.codes for grouping in people.groupings)])
    parts = np.empty(len(people), dtype=_TURNS.dtype)
    parts[order] = np.resize(_TURNS, len(people))
    # A model must be fitted on every label, however rare.
    parts[~np.isin(people.labels, people.labels[parts == FIT])] = FIT
    return parts


def comparable(people: People, parts: np.ndarray, min_cell: int) -> tuple[People, np.ndarray, list[str]]:
    """The people with their small groups made unknown, their parts, and notes on what is not compared.

    If only a few of the reporting rows are in no compared group, the total less the groups would give their outcomes.
    So those rows fit instead, which can in turn leave another attribute with too few.
    """
    parts = parts.copy()
    while True:
        reports = parts == REPORT
        groupings = tuple(_without_small(grouping, parts, min_cell) for grouping in people.groupings)
        for grouping in groupings:
            _check_comparable(grouping, min_cell)
        remainders = [reports & (grouping.codes < 0) for grouping in groupings]
        exposed = [rows for rows in remainders if 0 < rows.sum() < min_cell]
        if not exposed:
            break
        parts[exposed[0]] = FIT
    notes = [note for pair in zip(people.groupings, groupings, strict=True) for note in _left_out(*pair)]

    every_crossing = intersections(groupings)
    crossings = [_without_small(grouping, parts, min_cell) for grouping in every_crossing]
    crossed = tuple(grouping for grouping in crossings if len(grouping.labels) > 1)
    pairs = zip(every_crossing, crossings, strict=True)
    if any(len(kept.labels) < len(given.labels) for given, kept in pairs):
        notes.append("Some groups in the attributes' intersections are too small to compare, and may fare worse.")
    return replace(people, groupings=groupings, crossed=crossed), parts, notes


def _check_comparable(grouping: Grouping, min_cell: int) -> None:
    if len(grouping.labels) < 2:
        fewest = len(_TURNS) * max(_FEWEST_COMPARED, min_cell)
        raise InputError(
            f"{grouping.name} needs two groups that are large enough to compare: each with {fewest} "
            "labelled rows, and with 400 of them or 2% of the table"
        )


def _without_small(grouping: Grouping, parts: np.ndarray, min_cell: int) -> Grouping:
    reporting = grouping.take(parts == REPORT)
    fewest = max(_FEWEST_COMPARED, min_cell)
    is_in_every_part = (grouping.take(parts == FIT).sizes > 0) & (grouping.take(parts == CHOOSE).sizes > 0)
    kept = np.flatnonzero(large_enough(reporting) & (reporting.sizes >= fewest) & is_in_every_part)
    new_codes = np.full(len(grouping.labels) + 1, -1)  # The last is for the code -1, an unknown group.
    new_codes[kept] = np.arange(len(kept))
    return Grouping(grouping.columns, tuple(grouping.labels[code] for code in kept), new_codes[grouping.codes])


def _left_out(given: Grouping, kept: Grouping) -> list[str]:
    sizes = zip(given.labels, given.sizes, strict=True)
    names = [f"“{group_name(label)}”" for label, size in sizes if size and label not in kept.labels]
    if not names:
        return []
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED:] = [f"and {len(names) - _MOST_NAMED} more"]
    return [f"In {given.name}, these groups are too small to compare, and no ratio covers them: {', '.join(names)}."]
