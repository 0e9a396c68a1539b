"""`explain`: from a table and a model to each person's deciding rule and smallest change."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rulelens.auditing import Population, Predictions
from rulelens.auditing.intake.inputs import listed
from rulelens.autologging import suspend_autologging
from rulelens.errors import InputError, check_whole
from rulelens.explaining.deciding import deciding_rules
from rulelens.explaining.fixed import find_person_columns, held_columns, require_protected_columns
from rulelens.explaining.intake import Intake, as_file, take_in
from rulelens.explaining.levers import levers_of
from rulelens.explaining.search import ROWS_AT_ONCE, search
from rulelens.explaining.survey import MOST_LEVERS, survey
from rulelens.explaining.ties import ties
from rulelens.explaining.trials import Trials
from rulelens.explaining.writing import in_words, made, written
from rulelens.models.tracing import declarations
from rulelens.report import terminal
from rulelens.rules.counterfactual import Change
from rulelens.tables.columns import Value, at_most, find_columns

FAVORABLE, FOUND, NOT_FOUND = "already favourable", "change found", "no change found"

_RULE_ROWS = 10_000  # of the background; more would give the same short rules


@suspend_autologging()
def explain(
    X: Any,
    *,
    model: Any,
    favorable: Value | Sequence[Value],
    protected: str | Sequence[str] | None = None,
    fixed: str | Sequence[str] | None = None,
    allow: str | Sequence[str] | None = None,
    rows: Sequence[int] | None = None,
    background: Any = None,
    cutoff: float | None = None,
    features: Sequence[str] | None = None,
    seed: int = 0,
    progress: bool = True,
) -> pd.DataFrame:
    """Give each row's deciding rule and, if it is refused, the smallest change found that the model would accept.

    Every change is put to the model exactly as it is returned. Smallest means the fewest columns, and then the least
    distance in standard deviations.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix
        The people, one to a row.
    model : object
        An object with `predict`, or a function of a DataFrame.
    favorable : value or list of values
        The outcome that people want or, with a `cutoff`, "high" or "low".
    protected, fixed : str or list of str, optional
        Columns that never change, and nor does any that encodes one. Identifiers, and columns with names such as
        sex, race or age, are held too. If no header has an English word for sex, the call may ask for `protected`;
        pass an empty list if no column is.
    allow : str or list of str, optional
        Columns that may change although their name or look would hold them, such as `account_age`.
    rows : list of int, optional
        The positions of the rows to explain, counted from 0. By default, all.
    background : DataFrame or array, optional
        The table from which realistic values and the rules are learnt. By default it is X.
    cutoff : float, optional
        Turns scores into decisions.
    features : list of str, optional
        The model's inputs, if they are not all of X and the model does not list them.
    seed : int
        Decides every random choice.
    progress : bool
        Whether to show a progress bar on standard error, if over 1,000 rows are refused.

    Returns
    -------
    DataFrame
        A row for each one asked about, with X's index. It has the `decision`; the `status`, which is "already
        favourable", "change found" or "no change found"; the `change` as new values by column, the same `in_words`,
        and the `new_decision`; and the `rule` with its `rule_agreement`, or else a `note` on why there is none.
        `attrs["held"]` says why each column that could not change was held, and `attrs["notes"]` how X was read.

    References
    ----------
    Wachter, S., Mittelstadt, B. and Russell, C. (2018). Counterfactual explanations without opening the black box.
    Harvard Journal of Law and Technology, 31(2).

    Examples
    --------
    >>> people = pd.DataFrame({"sex": ["F", "M"] * 200, "years": np.repeat(np.arange(20), 20)})
    >>> def hires(rows):
    ...     return rows["years"] >= np.where(rows["sex"] == "F", 14, 8)
    >>> reasons = explain(people, model=hires, favorable=True, protected="sex")
    >>> reasons.loc[[200, 201], ["status", "change"]]
                     status         change
    200        change found  {'years': 14}
    201  already favourable           None
    """
    given = as_file(X).table
    is_protected_stated = protected is not None
    protected, fixed, allow = (find_columns(names, given) for names in (protected, fixed, allow))
    features = None if features is None else find_columns(features, given)
    people = _positions(rows, len(given))
    intake = take_in(X, background, model, features, protected, listed(favorable, "favorable"), cutoff)
    table, decided = intake.table, intake.decided
    assert decided.blackbox is not None
    trials = Trials.of(decided.blackbox, decided.favorable, table[intake.blackbox.inputs])
    approved = trials.is_favorable(decided.outcomes)
    refused = np.unique(people[~approved[people]])
    _check_steady(trials, refused)

    background_rows = table.iloc[intake.background]
    subject_keys = tuple(name for name in find_person_columns(background_rows, protected) if name not in allow)
    unreadable = Population(background_rows, subject_keys=subject_keys).left_out
    groups = ties(table.drop(columns=list(unreadable))) + [[name] for name in unreadable]
    held = held_columns(table, groups, unreadable, protected, fixed, allow)
    free = [[name for name in group if name in trials.table] for group in groups if group[0] not in held]
    free = [group for group in free if group]
    if not is_protected_stated:
        require_protected_columns(table, (name for group in free for name in group))
    batches = math.ceil(len(refused) / ROWS_AT_ONCE)
    with terminal.progress("Thousands of refused rows", batches if progress else 0, done=0) as advance:
        changes, notes = _smallest_changes(intake, trials, free, approved, refused, seed, advance)
    new_decisions = _confirmed(trials, changes)
    changes = {row: changes[row] for row in new_decisions}

    sample = at_most(intake.background, _RULE_ROWS, seed)
    population = Population(trials.table.iloc[sample], subject_keys=subject_keys)
    known = Predictions(population, decided.outcomes[sample], decided.favorable, blackbox=decided.blackbox)
    sentences = in_words(table, changes)
    reasons = pd.DataFrame(
        {
            "decision": decided.outcomes[people],
            "status": [FAVORABLE if approved[row] else FOUND if row in changes else NOT_FOUND for row in people],
            "change": pd.Series([changes.get(row) for row in people], dtype=object),
            "in_words": pd.array([sentences.get(row) for row in people], "str"),
            "new_decision": pd.Series([new_decisions.get(row) for row in people], dtype=object),
        }
    )
    reasons = reasons.join(deciding_rules(known, table.iloc[people], decided.outcomes[people], seed))
    reasons.index = given.index[people]
    reasons.attrs["held"] = {name: reason for name, reason in held.items() if name in trials.table}
    reasons.attrs["notes"] = intake.notes + notes
    return reasons


def _positions(rows: Any, count: int) -> np.ndarray:
    if rows is None:
        return np.arange(count)
    positions = listed(rows, "rows")
    for position in positions:
        check_whole("a row's position", position, 0, count - 1)
    return np.array(positions)


def _check_steady(trials: Trials, refused: np.ndarray) -> None:
    """Asking the model proves nothing if it draws lots, or ranks whoever is in the batch."""
    if count := trials.succeed(trials.unchanged(refused)).sum():
        raise InputError(
            f"asked again, the model accepts {count:,} of the rows that it refused; its answers are random or depend "
            "on the other rows, so no change to one row can be checked"
        )


def _smallest_changes(
    intake: Intake,
    trials: Trials,
    groups: list[list[str]],
    approved: np.ndarray,
    refused: np.ndarray,
    seed: int,
    advance: Callable[[], None],
) -> tuple[dict[int, Change], list[str]]:
    """The change for each refused row that has one, and notes on whatever narrowed the search."""
    if not len(refused):
        return {}, []
    labels = intake.blackbox.labels
    declared = declarations(intake.blackbox.model, intake.table[list(labels)], list(labels.values()))
    categories = {name: declaration.categories for name, declaration in declared.items()}
    levers = levers_of(trials.table, intake.background, groups, categories)
    if not levers:
        return {}, ["Every column that the model reads is held, or has no other value, so nothing can change."]

    notes = []
    if len(levers) > MOST_LEVERS:
        notes.append(f"Of {len(levers):,} columns that could change, the {MOST_LEVERS} most influential were tried.")
    is_approved = approved[intake.background]
    if not is_approved.any():
        notes.append("No row to learn from has the favourable outcome; check its spelling, or give a background.")
    surveyed = survey(trials.using(levers), intake.background[is_approved], intake.background[~is_approved], seed)
    return written(surveyed.trials, search(surveyed, refused, advance)), notes


def _confirmed(trials: Trials, changes: dict[int, Change]) -> dict[int, Value]:
    """The new decision of each row for which the change, made afresh from its written values, succeeds."""
    if not changes:
        return {}
    outcomes = trials.blackbox.predict(made(trials.table, changes))
    checked = zip(changes, outcomes.tolist(), trials.is_favorable(outcomes), strict=True)
    return {row: outcome for row, outcome, is_favorable in checked if is_favorable}
