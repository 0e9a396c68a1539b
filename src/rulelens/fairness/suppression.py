"""Choose the groups whose outcomes are withheld, so that those of a few people cannot be read off or worked out.

An atom is a combination of values of all the protected attributes, so each cell of each table is a set of atoms.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from rulelens.tables.groups import Grouping

Columns = tuple[str, ...]

_EVERYONE: Columns = ()  # the table with no columns, whose one cell holds everyone


@dataclass(frozen=True)
class Withheld:
    """For each table, by its columns, the codes of the groups to withhold; -1 is the people of unknown group.

    `total` is whether the outcomes of everyone together must be withheld too.
    """

    groups: dict[Columns, set[int]]
    total: bool = False


@dataclass(frozen=True, eq=False)
class _Table:
    """Everyone, divided into cells by some of the attributes.

    Attributes
    ----------
    of_atom
        The cell that each atom is in.
    sizes, groups, costs
        For each cell: its number of people, its group (-1 if a value is unknown), and the loss from withholding it.
    """

    of_atom: np.ndarray
    sizes: np.ndarray
    groups: np.ndarray
    costs: np.ndarray


def withhold(tables: Sequence[Grouping], references: Mapping[Columns, int], min_cell: int) -> Withheld:
    """Groups under `min_cell`, and the fewest others that keep them from being found by subtraction.

    `tables` are the single attributes and then their combinations, the smaller first.
    """
    if not any(((table.sizes > 0) & (table.sizes < min_cell)).any() for table in tables):
        return Withheld({table.columns: set() for table in tables})
    cells, atom_sizes = _cells(tables, references)
    published = [columns for columns in cells if columns != _EVERYONE]

    def loss(hidden: dict[Columns, np.ndarray]) -> float:
        return sum(cells[columns].costs[hidden[columns]].sum() for columns in published)

    showing_total = _protect(cells, atom_sizes, min_cell, hide_total=False)
    hiding_total = _protect(cells, atom_sizes, min_cell, hide_total=True)
    hidden = min(showing_total, hiding_total, key=loss)
    groups = {columns: set(cells[columns].groups[hidden[columns]].tolist()) for columns in published}
    return Withheld(groups, bool(hidden[_EVERYONE][0]))


def _cells(tables: Sequence[Grouping], references: Mapping[Columns, int]) -> tuple[dict[Columns, _Table], np.ndarray]:
    """Each table's cells, with one more table for everyone together, and the number of people in each atom."""
    singles = {table.columns[0]: table for table in tables if len(table.columns) == 1}

    def cell_of(rows: np.ndarray | slice, columns: Sequence[str]) -> np.ndarray:
        shape = [len(singles[name].labels) + 1 for name in columns]
        return np.ravel_multi_index([singles[name].codes[rows] + 1 for name in columns], shape)

    atom_of_row = cell_of(slice(None), list(singles))
    _, atom_rows, atom_sizes = np.unique(atom_of_row, return_index=True, return_counts=True)
    people = atom_sizes.sum(keepdims=True)
    in_one_cell = np.zeros(len(atom_rows), dtype=int)
    cells = {_EVERYONE: _Table(in_one_cell, sizes=people, groups=np.array([-1]), costs=np.array([np.inf]))}
    for table in tables:
        _, first_atoms, of_atom = np.unique(cell_of(atom_rows, table.columns), return_index=True, return_inverse=True)
        sizes = np.bincount(of_atom, atom_sizes)
        groups = table.codes[atom_rows[first_atoms]]
        # People of unknown group are the least loss. The reference is the greatest, as every ratio goes with it.
        costs = np.where(groups < 0, 0, sizes)
        costs[groups == references.get(table.columns)] += people
        if len(table.columns) == 1:
            costs *= people  # Any single attribute's group outweighs an intersection's.
        cells[table.columns] = _Table(of_atom, sizes, groups, costs)
    return cells, atom_sizes


def _protect(
    cells: dict[Columns, _Table], atom_sizes: np.ndarray, min_cell: int, hide_total: bool
) -> dict[Columns, np.ndarray]:
    """Which cells of each table to hide: the small ones, and then others until no subtraction gives them away."""
    hidden = {columns: (table.groups >= 0) & (table.sizes < min_cell) for columns, table in cells.items()}
    hidden[_EVERYONE][0] = hide_total

    def hidden_atoms(columns: Columns) -> np.ndarray:
        return hidden[columns][cells[columns].of_atom]

    def hide_cheapest(tables: list[Columns], inside: np.ndarray) -> None:
        """Of the cells that are still shown and hold atoms `inside`, hide the one whose loss is least."""
        options = []
        for columns in tables:
            table = cells[columns]
            shown = np.unique(table.of_atom[inside & ~hidden_atoms(columns)])
            options += [(table.costs[cell], len(columns), columns, cell) for cell in shown]
        *_, columns, cell = min(options)
        hidden[columns][cell] = True

    def unsafe_margins(coarse: Columns, fine: Columns) -> list[np.ndarray]:
        """The atoms of each margin in which subtracting one table from the other gives away a few people's outcomes.

        A margin is a cell of the table for the attributes that the two share.
        """
        shared = tuple(name for name in coarse if name in fine)
        margin = cells[shared].of_atom
        hidden_in_one = hidden_atoms(coarse) != hidden_atoms(fine)
        people = np.bincount(margin, np.where(hidden_in_one, atom_sizes, 0))
        unsafe = (people > 0) & (people < min_cell)
        if shared == coarse:
            parent_of = np.zeros(len(hidden[fine]), dtype=int)
            parent_of[cells[fine].of_atom] = margin
            # A margin is the sum of its finer cells, so if only one figure in that sum is hidden, the rest give it.
            hidden_figures = np.bincount(parent_of, hidden[fine]) + hidden[coarse]
            unsafe |= hidden_figures == 1
        return [margin == cell for cell in np.flatnonzero(unsafe)]

    # The narrowest margins come first, since what they withhold often serves the wider ones too.
    pairs = sorted(combinations(cells, 2), key=lambda pair: -len(set(pair[0]) & set(pair[1])))
    settled = False
    while not settled:
        settled = True
        for coarse, fine in pairs:
            for inside in unsafe_margins(coarse, fine):
                hide_cheapest([coarse, fine], inside)
                settled = False
    return hidden
