"""Extract the rules that describe a set of predictions."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from rulelens.auditing.examination import Examination
from rulelens.auditing.predictions import Predictions
from rulelens.extractors import RuleSearch
from rulelens.rules import Rule, RuleList
from rulelens.search.space import MAX_ROWS
from rulelens.tables.columns import at_most

_MOST_RULES = 8  # about as many as a reader takes in
_FIDELITY_TOLERANCE = 0.005  # A shorter list is preferred if it is within this of the most faithful.
_LEAST_PRECISION, _MOST_PRECISION = 0.9, 0.995
_FEWER_ERRORS = 3  # times, than the total list makes
_LEAST_DECIDED = 0.2  # of the people. A list that speaks of fewer says less than a rough one about everyone.


def explained(examination: Examination, extractor: Any, total: bool) -> Examination:
    """With the extractor's rules or, by default, the shortest faithful list. If none is faithful, with sure rules."""
    predictions, seed = examination.predictions, examination.seed
    X, min_cell = predictions.population.X, predictions.population.min_cell

    def by(extractor: Any) -> Examination:
        rules = extract_rules(extractor, predictions, seed, min_cell)
        return examination.explained_by(without_personal_rules(rules, X, min_cell))

    if extractor is not None:
        return by(extractor)
    whole = by(RuleSearch(max_rules=_MOST_RULES, tolerance=_FIDELITY_TOLERANCE, random_state=seed))
    rough: Any = whole.result("fidelity").published
    if total or predictions.task == "regression" or rough.is_faithful or not rough.held_out:
        return whole
    # With undefined fidelity there is no precision to aim at. With one rule, the features tell nothing.
    if rough.fidelity is None or rough.baseline is None or len(whole.predictions.explained.rules) == 1:
        return whole
    errors = 1 - max(rough.fidelity, rough.baseline)
    precision = float(np.clip(1 - errors / _FEWER_ERRORS, _LEAST_PRECISION, _MOST_PRECISION))
    sure = by(RuleSearch(max_rules=_MOST_RULES, precision=precision, random_state=seed))
    found: Any = sure.result("fidelity").published
    gives_two_outcomes = len({rule.outcome for rule in sure.predictions.explained.rules}) > 1
    return sure if gives_two_outcomes and found.is_faithful and found.coverage >= _LEAST_DECIDED else whole


def extract_rules(extractor: Any, predictions: Predictions, seed: int, min_cell: int | None = None) -> RuleList:
    """Fit a copy of the extractor on the rows that are not held out, whose decisions are already known."""
    population, blackbox = predictions.population, predictions.blackbox
    rows = at_most(np.flatnonzero(~population.held_out), MAX_ROWS, seed)
    X, decisions = population.X.iloc[rows], predictions.decisions[rows]

    if blackbox is not None and _reads_an_attribute_twice(predictions, blackbox.inputs):
        # Made-up rows mix values from real ones, and would be both sex_F and sex_M. Real rows must do then.
        X = X[blackbox.inputs]
        blackbox = None

    options: dict[str, Any] = {}
    if ignore := [name for name in population.left_out if name in X]:
        options["ignore"] = ignore
    # An extractor of the user's may have a `fit` of its own.
    if min_cell and has_fit_parameter(extractor, "min_cell"):
        options["min_cell"] = min_cell
    if predictions.task == "regression" and has_fit_parameter(extractor, "regression"):
        options["regression"] = True
    if has_fit_parameter(extractor, "answers"):
        options["answers"] = decisions
    return clone(extractor).set_params(model=blackbox).fit(X, decisions, **options).rules_


def _reads_an_attribute_twice(predictions: Predictions, inputs: list[str]) -> bool:
    return any(len(set(columns) & set(inputs)) > 1 for columns in predictions.population.encodings.values())


def without_personal_rules(rules: RuleList, X: pd.DataFrame, min_cell: int) -> RuleList:
    """Drop each rule that decides only a few people, as it would tell their outcomes."""
    is_total = not rules[-1].conditions
    while len(rules) > 1:
        decided = np.bincount(rules.match(X) + 1, minlength=len(rules) + 1)[1:]
        personal = np.flatnonzero((decided > 0) & (decided < min_cell))
        if not len(personal):
            break
        *exceptions, last = (rule for index, rule in enumerate(rules) if index != personal[0])
        # If the default was dropped, the rule before it takes its place.
        rules = RuleList((*exceptions, Rule((), last.outcome) if is_total else last), rules.columns).simplify()
    return rules
