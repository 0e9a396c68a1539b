"""Changes to people's rows, many at a time: how large they are, and what the black box says to them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rulelens.explaining.levers import Lever
from rulelens.models.blackbox import BlackBox
from rulelens.tables.columns import Value, factorize
from rulelens.tables.spelling import find_value

_BATCH_CELLS = 1_000_000  # in one call to the black box, to bound the memory that its encoding takes
_DISTANCE_DECIMALS = 9  # Distances are rounded so that ties stay ties.


@dataclass(frozen=True, eq=False)
class Changes:
    """Each change is for one of the table's `rows`, and has a new position for each lever, or NaN to leave it."""

    rows: np.ndarray
    positions: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: Any) -> Changes:
        return Changes(self.rows[which], self.positions[which])

    def __add__(self, other: Changes) -> Changes:
        return Changes(np.concatenate([self.rows, other.rows]), np.concatenate([self.positions, other.positions]))

    @property
    def moved(self) -> np.ndarray:
        return ~np.isnan(self.positions)

    @property
    def sizes(self) -> np.ndarray:
        """The number of levers that each change moves."""
        return self.moved.sum(axis=1)

    def best(self, most: int, *keys: np.ndarray) -> Changes:
        """For each row, the changes with the lowest keys, of which the first counts most. Ties keep their order."""
        ordered = self[np.lexsort((*reversed(keys), self.rows))]
        rank = np.arange(len(ordered)) - np.searchsorted(ordered.rows, ordered.rows)
        return ordered[rank < most]

    def repeats(self, by: np.ndarray) -> np.ndarray:
        """For each change, how many earlier ones of its row are the same in `by`, which has a column per lever."""
        keys = pd.DataFrame(by).assign(row=self.rows)
        return keys.groupby(list(keys), sort=False, dropna=False).cumcount().to_numpy()

    def distinct(self) -> Changes:
        return self[self.repeats(self.positions) == 0]


@dataclass(frozen=True, eq=False)
class Trials:
    """Puts changed rows of a table to the black box."""

    blackbox: BlackBox
    favorable: tuple[Value, ...]
    table: pd.DataFrame
    has_scores: bool
    levers: Sequence[Lever] = ()

    @classmethod
    def of(cls, blackbox: BlackBox, favorable: tuple[Value, ...], table: pd.DataFrame) -> Trials:
        return cls(blackbox, favorable, table, has_scores=blackbox.scores(table.head(1), favorable) is not None)

    def using(self, levers: Sequence[Lever]) -> Trials:
        return replace(self, levers=levers)

    def unchanged(self, rows: np.ndarray) -> Changes:
        return Changes(rows, np.full((len(rows), len(self.levers)), np.nan))

    def own(self, rows: np.ndarray) -> np.ndarray:
        """Where these rows are now on each lever."""
        return np.column_stack([lever.positions[rows] for lever in self.levers])

    def changes(self, rows: np.ndarray, positions: np.ndarray) -> Changes:
        """Changes to these positions. A lever that is there already does not count as moved."""
        return Changes(rows, np.where(positions == self.own(rows), np.nan, positions))

    def steps(self, changes: Changes) -> np.ndarray:
        """How far each lever moves, in standard deviations. A new category, or a blank filled in, counts as 1."""
        spreads = np.array([lever.spread for lever in self.levers], dtype=float)
        steps = np.abs(changes.positions - self.own(changes.rows)) / spreads
        return np.where(changes.moved, np.nan_to_num(steps, nan=1), 0)

    def distances(self, changes: Changes) -> np.ndarray:
        return self.steps(changes).sum(axis=1).round(_DISTANCE_DECIMALS)

    def changed(self, changes: Changes) -> pd.DataFrame:
        """The rows with their changes made."""
        rows = self.table.take(changes.rows)
        for lever, positions in zip(self.levers, changes.positions.T, strict=True):
            if not np.isnan(positions).all():
                for name, cells in lever.cells(changes.rows, positions).items():
                    rows[name] = pd.Series(cells, rows.index, dtype=self.table[name].dtype, copy=False)
        return rows

    def is_favorable(self, outcomes: np.ndarray) -> np.ndarray:
        # The favourable outcome is still as the user typed it, if the model gave it to nobody in the table.
        codes, levels = factorize(outcomes)
        return np.array([find_value(level, self.favorable) is not None for level in levels], dtype=bool)[codes]

    def succeed(self, changes: Changes) -> np.ndarray:
        """Whether each change gets a favourable outcome. Only this decides; scores merely guide the search."""
        return self._ask(changes, lambda rows: self.is_favorable(self.blackbox.predict(rows))).astype(bool)

    def scores(self, changes: Changes) -> np.ndarray:
        """The probability of a favourable outcome after each change, or 0 if the black box gives none."""
        if not self.has_scores:
            return np.zeros(len(changes))
        return self._ask(changes, lambda rows: self.blackbox.scores(rows, self.favorable))

    def _ask(self, changes: Changes, question: Callable[[pd.DataFrame], Any]) -> np.ndarray:
        size = _BATCH_CELLS // self.table.shape[1]
        answers = np.zeros(len(changes))
        for start in range(0, len(changes), size):
            batch = slice(start, start + size)
            answers[batch] = question(self.changed(changes[batch]))
        return answers
