"""Changes as the user gets them: plain values by column, and words."""

from typing import Any

import numpy as np
import pandas as pd

from rulelens.explaining.trials import Changes, Trials
from rulelens.rules.conditions import word
from rulelens.rules.counterfactual import Change
from rulelens.tables.columns import decimals, plain


def written(trials: Trials, changes: Changes) -> dict[int, Change]:
    """By row, the new value of each column that differs, in the table's order."""
    changed = trials.changed(changes)
    found: dict[int, Change] = {row: {} for row in changes.rows.tolist()}
    lever_of = {name: index for index, lever in enumerate(trials.levers) for name in lever.columns}
    for name in filter(lever_of.__contains__, trials.table):
        moved = np.flatnonzero(changes.moved[:, lever_of[name]])
        rows = changes.rows[moved]
        before, after = _values(trials.table[name].iloc[rows]), _values(changed[name].iloc[moved])
        for row, old, new in zip(rows.tolist(), before, after, strict=True):
            if pd.isna(old) or old != new:  # Most of a set of dummies stay as they are.
                found[row][name] = new
    return found


def made(table: pd.DataFrame, changes: dict[int, Change]) -> pd.DataFrame:
    """The rows that have a change, with its values written in."""
    changed = table.iloc[list(changes)].copy()
    for name, new in _by_column(dict(enumerate(changes.values()))).items():
        changed.iloc[list(new), changed.columns.get_loc(name)] = pd.array(list(new.values()), table[name].dtype)
    return changed


def in_words(table: pd.DataFrame, changes: dict[int, Change]) -> dict[int, str]:
    """Such as "hours from 20 to 35; housing from rent to own"."""
    phrases = {}
    for name, new in _by_column(changes).items():
        before = _values(table[name].iloc[list(new)])
        for (row, value), old in zip(new.items(), before, strict=True):
            phrases[row, name] = f"{name} from {'blank' if pd.isna(old) else word(plain(old))} to {word(plain(value))}"
    return {row: "; ".join(phrases[row, name] for name in change) for row, change in changes.items()}


def _by_column(changes: dict[int, Change]) -> dict[str, dict[int, Any]]:
    columns: dict[str, dict[int, Any]] = {}
    for row, change in changes.items():
        for name, value in change.items():
            columns.setdefault(name, {})[row] = value
    return columns


def _values(values: pd.Series) -> list[Any]:
    """As they print: a float32 0.7 is not 0.69999999."""
    return (decimals(values) if values.dtype.kind == "f" else values).tolist()
