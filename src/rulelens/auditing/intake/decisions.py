"""Get the decisions to audit: from a column, from a model or from rules, and through a cutoff if there is one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rulelens.auditing.intake.cutoffs import (
    NUMBERED,
    SELECTED,
    CutModel,
    Cutoff,
    ScoreModel,
    class_notes,
    is_side,
    model_scores,
    oriented,
    score_notes,
)
from rulelens.auditing.predictions import Task
from rulelens.errors import InputError, unknown
from rulelens.models.blackbox import BlackBox, is_continuous
from rulelens.rules import RuleList
from rulelens.tables.columns import Value, factorize, plain
from rulelens.tables.spelling import NO_VALUE, find_value, key, unify

NO_RULE = "no rule"
_YES = {"y", "yes", "true"}


@dataclass(frozen=True, eq=False)
class Decisions:
    """An outcome for each row, and how they came about.

    Attributes
    ----------
    possible
        The outcomes that occur, and any others that the model or the rules can give.
    scores
        The amounts, or the scores that a cutoff cut, turned so that higher is more favourable.
    """

    outcomes: np.ndarray
    favorable: tuple[Value, ...]
    possible: list[Value]
    blackbox: BlackBox | None = None
    scores: np.ndarray | None = None
    notes: Sequence[str] = ()
    task: Task = "classification"


def interpret(
    outputs: np.ndarray,
    favorable: Sequence[Value],
    cutoff: Cutoff | None,
    blackbox: BlackBox | None,
    rules: RuleList | None,
    X: pd.DataFrame,
) -> Decisions:
    """Take a column's values, or a black box's `answers`, as scores to cut, as amounts, or as outcomes."""
    if cutoff is not None:
        return _from_scores(outputs, cutoff, blackbox, X)
    if is_side(favorable) and outputs.dtype.kind in "iuf":
        return _from_amounts(outputs.astype(float), key(favorable[0]), blackbox, X)
    return _from_outcomes(outputs, favorable, blackbox, rules)


def _from_amounts(amounts: np.ndarray, side: str, scorer: BlackBox | None, X: pd.DataFrame) -> Decisions:
    if not np.isfinite(amounts).all():
        raise InputError(f"{(~np.isfinite(amounts)).sum():,} of the amounts are infinite, so they have no mean")
    blackbox = None if scorer is None else BlackBox(ScoreModel(scorer), X[scorer.inputs])
    notes = [] if scorer is None else score_notes(scorer)
    return Decisions(amounts, (side,), [], blackbox, oriented(amounts, side == "high"), notes, "regression")


def _from_outcomes(
    outcomes: np.ndarray, favorable: Sequence[Value], blackbox: BlackBox | None, rules: RuleList | None
) -> Decisions:
    """`favorable` is as the user typed it."""
    if is_continuous(outcomes):
        raise InputError(
            "the decisions are scores, not outcomes; set favorable to high or low, with or without a cutoff"
        )
    of_model = blackbox.classes if blackbox else []
    occurring = factorize(outcomes)[1]
    of_rules = [rule.outcome for rule in rules or () if isinstance(rule.outcome, Value)]
    of_rules = [outcome for outcome in of_rules if find_value(outcome, occurring) is None]  # or yes would rival YES
    if blackbox is not None and blackbox.numbers_classes:
        _check_numbered(favorable, of_model)
    possible = list(dict.fromkeys([*occurring, *of_model, *of_rules]))
    wanted = tuple(dict.fromkeys(_as_spelled(typed, possible) for typed in favorable))
    _check_one_yes(wanted, possible)
    return Decisions(outcomes, wanted, possible, blackbox, notes=class_notes(blackbox))


def _from_scores(scores: np.ndarray, cutoff: Cutoff, scorer: BlackBox | None, X: pd.DataFrame) -> Decisions:
    """`scorer` is the model that gave the scores, if one did."""
    blackbox, notes = None, []
    if scorer is not None:
        model = CutModel(scorer, cutoff, scores)
        blackbox = BlackBox(model, X[scorer.inputs])
        notes += model.notes
    notes += cutoff.notes(scores)
    possible: list[Value] = list(CutModel.classes_)
    return Decisions(cutoff.decide(scores), (SELECTED,), possible, blackbox, oriented(scores, cutoff.high), notes)


def answers(blackbox: BlackBox, X: pd.DataFrame, favorable: Sequence[Value], cutoff: Cutoff | None) -> np.ndarray:
    """Its own answers, or a classifier's scores if there is a cutoff, or a side that is none of its classes."""
    wants_probabilities = is_side(favorable) and blackbox.classes and find_value(favorable[0], blackbox.classes) is None
    return model_scores(blackbox, X) if cutoff is not None or wants_probabilities else blackbox.predict(X)


def decider(
    blackbox: BlackBox, favorable: Sequence[Value], cutoff: Cutoff | None
) -> Callable[[pd.DataFrame], np.ndarray]:
    """A function of rows that gives the `answers`, after the cutoff if there is one."""

    def decide(rows: pd.DataFrame) -> np.ndarray:
        outputs = answers(blackbox, rows, favorable, cutoff)
        return outputs if cutoff is None else cutoff.decide(outputs)

    return decide


def check_labels_are_numbered(blackbox: BlackBox | None, labels: pd.Series | None) -> None:
    """With labels 1 and 2, such a model's class 1 stands for the label 2."""
    if blackbox is None or labels is None or not blackbox.numbers_classes:
        return
    for label in factorize(unify(labels, NO_VALUE))[1]:
        if find_value(label, blackbox.classes) is None:
            raise InputError(f"{NUMBERED}, but a label is {label!r}; name the favourable one with --favorable-label")


def as_model(rules: RuleList) -> Callable[[pd.DataFrame], np.ndarray]:
    """A black box must answer for every row, and rules may leave some uncovered."""

    def predict(X: pd.DataFrame) -> np.ndarray:
        return pd.Series(rules.predict(X), dtype=object).fillna(NO_RULE).to_numpy()

    return predict


def _as_spelled(typed: Value, possible: list[Value]) -> Value:
    found = find_value(typed, possible)
    # With a single outcome, the favourable one may simply never have been given.
    if found is None and len(set(possible) - {NO_RULE}) > 1:
        raise unknown("favourable outcome", typed, possible)
    return plain(typed) if found is None else found


def _check_numbered(favorable: Sequence[Value], classes: list[Value]) -> None:
    for typed in favorable:
        if find_value(typed, classes) is None:
            raise InputError(
                f"unknown favourable outcome {typed!r}: {NUMBERED}; give its number, from 0 to {classes[-1]}, as "
                "--favorable, and with --label give its name as --favorable-label"
            )


def _check_one_yes(favorable: tuple[Value, ...], possible: list[Value]) -> None:
    """`Y` beside `Yes` would count as a refusal."""
    others = [value for value in possible if key(value) in _YES and value not in favorable]
    if others and any(key(value) in _YES for value in favorable):
        raise InputError(
            f"the outcome {others[0]!r} seems to mean yes too; give it as favourable as well, or respell it"
        )
