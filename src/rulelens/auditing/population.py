"""The people under audit, apart from anything that a model says about them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from rulelens.fairness.flipping.encodings import encodings
from rulelens.fairness.rates import Rate
from rulelens.tables.groups import Grouping
from rulelens.tables.periods import Periods
from rulelens.tables.readability import MANY_VALUES, MIN_CELL, RARE_VALUES, SUBJECT_KEY, is_serial_number, unreadable


@dataclass(frozen=True, eq=False)
class Population:
    """A table of people, with what is known of them. Every array has one entry for each row.

    Parameters
    ----------
    X : DataFrame
        The features and the protected columns, without decisions, labels or weights.
    groupings : tuple of Grouping
        The attributes to audit: each protected column, and then their intersections. There may be none.
    crossed : tuple of Grouping
        Every combination of the protected columns, for the heatmap.
    references : mapping
        The code of the group to compare with, by an attribute's columns, where the user has named one.
    labels : array, optional
        The true outcomes: 1 is favourable, 0 is not, and 2 is unknown.
    amounts : array, optional
        In place of labels, the true amounts that a regressor estimates, with NaN where one is unknown.
    controls : tuple of str, optional
        The columns in which people must be alike to be compared. By default, every feature.
    weights : array, optional
        Sampling weights.
    test : array of bool, optional
        The rows that are kept from the extractor, so that fidelity can be measured on them.
    min_cell : int
        The fewest people whose outcomes may be written down.
    periods : Periods, optional
        The periods or segments along which the measures are shown.
    subject_keys : tuple of str
        Columns that could name the person whom a row is about. They are features, but no rule lists their values.

    Examples
    --------
    >>> people = Population(pd.DataFrame({"age": [20, 30, 40, 50]}), weights=np.array([1.0, 1, 1, 5]))
    >>> people.rate(people.X["age"] > 45).value
    0.625
    """

    X: pd.DataFrame
    groupings: tuple[Grouping, ...] = ()
    crossed: tuple[Grouping, ...] = ()
    references: Mapping[tuple[str, ...], int] = field(default_factory=dict)
    labels: np.ndarray | None = None
    amounts: np.ndarray | None = None
    controls: tuple[str, ...] | None = None
    weights: np.ndarray | None = None
    test: np.ndarray | None = None
    min_cell: int = MIN_CELL
    periods: Periods | None = None
    subject_keys: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.X)

    def rate(self, event: np.ndarray, among: np.ndarray | None = None) -> Rate:
        """The share of people who meet an event, weighted if there are weights.

        Parameters
        ----------
        event : array of bool
        among : array of bool, optional
            The people to count. By default, everyone.

        Returns
        -------
        Rate
            Its `value` and 95% `interval` are None if nobody is counted.
        """
        counted = np.ones(len(self), dtype=bool) if among is None else np.asarray(among, dtype=bool)
        return Rate.of(np.asarray(event, dtype=bool), counted, self.row_weights)

    @cached_property
    def row_weights(self) -> np.ndarray:
        """The weights, or 1 for everyone if there are none."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def features(self) -> list[str]:
        """The columns that may say something of a person: all but names, identifiers and free text."""
        # Too many values for a rule, as postcodes have, does not stop a column from mattering.
        return [name for name in self.X if self.left_out.get(name) in (None, RARE_VALUES, MANY_VALUES, SUBJECT_KEY)]

    @property
    def held_out(self) -> np.ndarray:
        """Whether each row is kept from the extractor."""
        return np.zeros(len(self), dtype=bool) if self.test is None else self.test

    @property
    def protected(self) -> tuple[Grouping, ...]:
        """The groupings by a single column."""
        return tuple(grouping for grouping in self.groupings if len(grouping.columns) == 1)

    @cached_property
    def encodings(self) -> dict[str, list[str]]:
        """For each protected column, itself and the columns that it determines, such as its dummies."""
        return {grouping.name: encodings(self.X, grouping) for grouping in self.protected}

    @cached_property
    def left_out(self) -> dict[str, str]:
        """The columns that no extracted rule may test, with the reason."""
        reasons = {}
        for name, values in self.X.items():
            reason = "identifiers" if is_serial_number(values) else unreadable(values)
            if reason or name in self.subject_keys:
                reasons[name] = reason or SUBJECT_KEY
        return reasons
