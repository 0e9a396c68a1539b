"""Make one table of the people to explain and the background, in the spellings and types that the model knows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rulelens.auditing.intake.cutoffs import Cutoff
from rulelens.auditing.intake.decisions import Decisions, answers, decider, interpret
from rulelens.errors import InputError
from rulelens.explaining.levers import SMALL_TABLE
from rulelens.models.blackbox import BlackBox
from rulelens.models.matching import match_inputs
from rulelens.tables.columns import Value, as_frame, check_size, find_column, is_numeric
from rulelens.tables.reading import TableFile

_FEWEST_ROWS = 10  # to learn values and rules from


@dataclass(frozen=True, eq=False)
class Intake:
    """The rows, and what the model decides for them as they are.

    Attributes
    ----------
    table
        The rows of X, and after them those of the background, if one was given.
    background
        The positions of the rows to learn from.
    blackbox
        The user's model. The one in `decided` has the cutoff too.
    """

    table: pd.DataFrame
    background: np.ndarray
    blackbox: BlackBox
    decided: Decisions
    notes: list[str]


def as_file(X: Any) -> TableFile:
    if isinstance(X, TableFile):
        return X
    table = as_frame(X)
    check_size(table)
    return TableFile(table, notes=tuple(table.attrs.get("notes", ())))


def take_in(
    X: Any,
    background: Any,
    model: Any,
    features: Sequence[str] | None,
    protected: Sequence[str],
    favorable: Sequence[Value],
    cutoff: float | None,
) -> Intake:
    file = as_file(X)
    cut = None if cutoff is None else Cutoff.of(cutoff, favorable)
    blackbox = BlackBox(model, X.table if isinstance(X, TableFile) else X, features)
    first_known = 0
    if background is not None:
        first_known = len(file.table)
        file = _joined(file, as_file(background), [*blackbox.inputs, *protected])
        blackbox.infer_input_format(file.table)  # The rows of X alone may be too few to show it.
    known = np.arange(first_known, len(file.table))
    if len(known) < _FEWEST_ROWS:
        raise InputError(
            f"realistic values and rules cannot be learnt from under {_FEWEST_ROWS} rows; "
            "give a larger table with the same columns as the background (--background, or background=)"
        )

    decide = decider(blackbox, favorable, cut)
    table, respellings = match_inputs(blackbox, file.table, file.written, protected, decide)
    decided = interpret(answers(blackbox, table, favorable, cut), favorable, cut, blackbox, None, table)
    if decided.task == "regression":
        raise InputError("the model gives scores or amounts, so nobody is refused until you give a cutoff")
    notes = [*file.notes, *respellings, *decided.notes]
    if len(known) < SMALL_TABLE:
        notes.append(
            f"The values and rules are learnt from only {len(known)} rows; a larger background would be surer."
        )
    return Intake(table, known, blackbox, decided, notes)


def _joined(file: TableFile, background: TableFile, needed: Sequence[str]) -> TableFile:
    """The file's rows and then the background's, under the file's names for the columns."""
    names = {}
    for name in file.table:
        try:
            names[find_column(name, background.table)] = name
        except InputError:
            if name in needed:
                raise InputError(f"the background lacks the column {name!r}") from None
    known = background.table[list(names)].rename(columns=names)
    own = file.table.assign(**{name: _like(file, known[name]) for name in needed})
    table = pd.concat([own, known])
    written = None
    if file.written is not None and background.written is not None:
        table = table.reset_index(drop=True)
        written = pd.concat([file.written, background.written[list(names)].rename(columns=names)], ignore_index=True)
    return TableFile(table, written, (*file.notes, *(f"In the background: {note}" for note in background.notes)))


def _like(file: TableFile, known: pd.Series) -> pd.Series:
    """The file's column as the background has it. A few rows may not show that 1 and 2 are codes beside "3+"."""
    values = file.table[known.name]
    if values.isna().all() and known.dtype.kind not in "biu":
        return values.astype(known.dtype)
    if values.isna().all() or known.isna().all() or is_numeric(values) == is_numeric(known):
        return values
    if is_numeric(values) and file.written is not None:
        return file.written[known.name].str.strip().where(values.notna())
    raise InputError(f"column {known.name!r} holds numbers in only one of the table and the background")
