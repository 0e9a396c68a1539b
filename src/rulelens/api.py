"""`audit`: from what the user brings to a finished report."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from rulelens import remedies
from rulelens.auditing import Population, Predictions
from rulelens.auditing.assembly import assemble
from rulelens.auditing.checking import Check
from rulelens.auditing.examination import Examination, with_built_in
from rulelens.auditing.extraction import explained
from rulelens.auditing.intake.baseline import Baseline
from rulelens.auditing.intake.cutoffs import Cutoff
from rulelens.auditing.intake.decisions import answers, as_model, check_labels_are_numbered, decider, interpret
from rulelens.auditing.intake.inputs import Inputs, listed
from rulelens.auditing.intake.naming import in_words, source_of, terms_of
from rulelens.auditing.terms import Sides
from rulelens.autologging import suspend_autologging
from rulelens.errors import InputError, check_whole
from rulelens.mitigation.alternatives.result import Alternatives
from rulelens.models.blackbox import BlackBox
from rulelens.models.matching import match_inputs
from rulelens.report.alternatives import as_check
from rulelens.report.audit import Report
from rulelens.report.terminal import step_printer
from rulelens.rules import RuleList
from rulelens.rules.binding import bind
from rulelens.tables.columns import Value, is_numeric
from rulelens.tables.groups import UNKNOWN, Bands, edges_of, intersections
from rulelens.tables.person_detection import find_subject_keys
from rulelens.tables.readability import MIN_CELL
from rulelens.tables.reading import TableFile
from rulelens.tables.spelling import get_group_key, unify

_HELD_OUT = 0.25  # of the rows, on which the rules' fidelity is measured
_FEWEST_TO_HOLD_OUT = 80  # rows; a quarter of fewer would measure little, and leave the extractor too few
_LARGE_TABLE = 2_000_000  # cells, from which an audit takes long enough to need a sign of life
_WORTH_SHARING_OUT = 50_000  # rows; with fewer, the fits take less time than starting workers does


@suspend_autologging()
def audit(
    X: Any,
    *,
    protected: Any = None,
    favorable: Value | Sequence[Value],
    model: Any = None,
    decisions: Any = None,
    rules: RuleList | None = None,
    labels: Any = None,
    weights: Any = None,
    cutoff: float | None = None,
    favorable_label: Value | Sequence[Value] | None = None,
    control: Sequence[str] | None = None,
    reference: Mapping[str, Any] | None = None,
    bands: Bands | None = None,
    categorical: str | Sequence[str] | None = None,
    unknown: Sequence[Any] = UNKNOWN,
    min_cell: int = MIN_CELL,
    by: Any = None,
    baseline: Any = None,
    alternatives: bool | Alternatives = False,
    outcome_names: Sequence[str] | None = None,
    label_names: Sequence[str] | None = None,
    features: Sequence[str] | None = None,
    extractor: Any = None,
    total_rules: bool = False,
    checks: Sequence[Check] = (),
    seed: int = 0,
    progress: bool = True,
) -> Report:
    """Audit a model, a column of decisions, or a rule list.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix
        The people, one to a row. It may be pandas or Polars, and the model is given the same kind.
    protected : str, list of str, Series, DataFrame, dict or array, optional
        Names of columns of X, or the values themselves. Without any, the audit needs labels, and looks for the
        subgroups in which the model errs.
    favorable : value or list of values
        The outcome that people want. For scores or amounts, "high" or "low": the side that is
        better and, with a `cutoff`, is selected, ties included.
    model : object, optional
        An object with `predict`, or a function of a DataFrame.
    decisions, labels, weights : str, Series or array, optional
        A column's name, a Series (matched by index) or an array. Decisions may be scores or amounts, and the labels
        of amounts may be the true amounts.
    rules : RuleList, optional
        Audited as they are or, beside a model or decisions, used in place of extracted rules.
    cutoff : float, optional
        Turns scores into decisions.
    favorable_label : value or list of values, optional
        The favourable true label, where the labels are not in the same words as the decisions.
    control : list of str, optional
        The columns in which people must be alike to be compared like for like. By default, every feature.
    reference : dict, optional
        The group to compare with, by column. By default it is the sizeable group selected most often.
    bands : dict, optional
        Upper edges by numeric column, such as `{"age": [25, 60]}`.
    categorical : str or list of str, optional
        Columns whose numbers are codes, and not amounts. Each value of a protected one is a group, and rules list the
        values in place of thresholds. The model still gets the column as it is.
    unknown : list of str
        The protected values that name no group, in place of the usual "Unknown", "Declined to state" and so on.
    min_cell : int
        The fewest people whose outcomes are written down. The result's own attributes hold every figure.
    by : str, Series or array, optional
        Dates, periods or segments, along which the gaps are shown.
    baseline : str, Path, dict or Report, optional
        An earlier report.json, or its content, to compare with. Its bands are used again, unless you give others.
    alternatives : bool or Alternatives
        Whether to refit the model in search of a less discriminatory one, which needs labels. Or give what
        `rulelens.alternatives` returned, to have it in the report.
    outcome_names, label_names : pair of str, optional
        What the report calls the favourable decision and the other, such as `("low risk", "high risk")`, and the
        same for the true labels.
    features : list of str, optional
        The model's inputs, if they are not all of X and the model does not list them.
    extractor : Extractor, optional
        By default RuleSearch, with the shortest list that is about as faithful as any. If even that is too
        unfaithful, it is a list that decides only where it is sure.
    total_rules : bool
        Whether the default list must decide everyone, however unfaithfully.
    checks : list of checks
        Your own, to run beside the built-in ones; see `rulelens.auditing.check`.
    seed : int
        Decides every random choice, so that the same call gives the same report.
    progress : bool
        Whether the audit of a large table says on standard error how far it has got.

    Returns
    -------
    Report

    References
    ----------
    The four-fifths rule is from the US Uniform Guidelines on Employee Selection Procedures (1978), 29 CFR 1607.4(D).

    Examples
    --------
    >>> people = pd.DataFrame({"sex": ["F", "M"] * 200, "years": np.repeat(np.arange(20), 20)})
    >>> def hires(rows):
    ...     return rows["years"] >= np.where(rows["sex"] == "F", 14, 8)
    >>> result = audit(people, model=hires, protected="sex", favorable=True)
    >>> result.flagged
    True
    >>> result.attributes[0].groups[0].impact_ratio
    0.5
    """
    arguments = _changed(locals())
    if (model is None and decisions is None and rules is None) or (model is not None and decisions is not None):
        raise InputError("give one of a model, decisions or rules")
    check_whole("min_cell", min_cell, 1)
    checks = [checks] if isinstance(checks, Check) else checks
    with_built_in(checks)  # A slip in these is refused before any work is done.
    own_words = [None if names is None else Sides.named(names) for names in (outcome_names, label_names)]
    earlier = None if baseline is None else Baseline.read(baseline)

    file = X if isinstance(X, TableFile) else None
    if file is not None:
        numeric = [name for name in (decisions, labels, weights, *(bands or ())) if isinstance(name, str)]
        X = file.to_frame(categorical, numeric)
    roles = {"decisions": decisions, "labels": labels, "weights": weights, "by": by}
    given = Inputs(X, protected, features, model, categorical, **roles)
    favorable = listed(favorable, "favorable")
    cut = None if cutoff is None else Cutoff.of(cutoff, favorable)
    # This comes first, as it leaves out the rows that have no decision.
    recorded = None if decisions is None else given.decisions(favorable, as_scores=cut is not None)

    unknown = [unknown] if isinstance(unknown, str) else unknown
    singles = given.attributes(bands or {}, unknown, {} if earlier is None else earlier.edges)
    if not singles and labels is None:
        raise InputError("name a protected column, or give the true labels so that errors can be sought without one")
    crossed = intersections(singles)
    groupings = [*singles, *given.audited_intersections(singles, crossed)]
    references, controls = given.references(groupings, reference or {}), given.controls(control)

    periods = given.periods()

    blackbox: BlackBox | None
    if model is not None:
        blackbox = BlackBox(model, X, given.features)
        table = _for_model(blackbox, given, file, favorable, cut)
    else:  # With no model to keep their spellings for, the rules speak of each group in one spelling.
        table = given.table.assign(**{name: unify(given.table[name], get_key=get_group_key) for name in given.members})
        blackbox = (
            None if rules is None or recorded is not None else BlackBox(as_model(bind(rules, table)), X, given.features)
        )
    model_inputs = table
    table = _cast_to_categories(table, given.categorical, None if model is None else blackbox)
    outputs = recorded if blackbox is None else answers(blackbox, table, favorable, cut)
    assert outputs is not None
    decided = interpret(outputs, favorable, cut, blackbox, rules, table)
    given.notes += decided.notes
    if earlier is not None:
        earlier.check(decided.task, decided.favorable, singles)

    true_amounts = given.amounts() if decided.task == "regression" and favorable_label is None else None
    if favorable_label is None:
        check_labels_are_numbered(blackbox, given.values("labels"))
    good_labels = decided.favorable if favorable_label is None else listed(favorable_label, "favorable_label")
    population = Population(
        X=table,
        groupings=tuple(groupings),
        crossed=tuple(crossed),
        references=references,
        labels=given.labels(good_labels, decided.possible) if true_amounts is None else None,
        amounts=true_amounts,
        controls=controls,
        weights=given.weights(),
        test=_held_out(len(table), seed) if rules is None else None,
        min_cell=min_cell,
        periods=periods,
        subject_keys=tuple(name for name in find_subject_keys(table, singles) if name not in given.categorical),
    )
    predictions = Predictions(
        population,
        decided.outcomes,
        decided.favorable,
        decided.task,
        decided.blackbox,
        decided.scores,
        stated_scores=None if decided.scores is None else outputs.astype(float),
        cutoff=None if cut is None else cut.value,
    )
    predictions = replace(predictions, given_terms=in_words(terms_of(given, predictions, cut, good_labels), *own_words))

    if alternatives is True:
        options = {"unknown": unknown, "min_cell": min_cell, "seed": seed, "progress": progress}
        alternatives = _alternatives(model, model_inputs, given, predictions, good_labels, options)
    if alternatives:
        checks = [*checks, as_check(alternatives)]

    announce = step_printer() if progress and table.size >= _LARGE_TABLE else None
    examination = Examination(predictions, tuple(checks), seed, announce=announce, baseline=earlier)
    if rules is None:
        if announce:
            announce("extracting rules")
        examination = explained(examination, extractor, total_rules)
    else:
        examination = examination.explained_by(bind(rules, table, predictions.classes, min_cell), extracted=False)
    source = source_of(given, controls, model, arguments)
    return Report(**vars(assemble(examination, given.notes, source=source)))


def _changed(arguments: dict[str, Any]) -> dict[str, Any]:
    """The keyword arguments of a call to `audit` that are not left at their defaults."""
    keywords = [parameter for parameter in signature(audit).parameters.values() if parameter.name != "X"]
    return {item.name: arguments[item.name] for item in keywords if arguments[item.name] is not item.default}


def _alternatives(
    model: Any,
    X: pd.DataFrame,
    given: Inputs,
    predictions: Predictions,
    favorable: Sequence[Value],
    options: dict[str, Any],
) -> Alternatives:
    """Of the same table, in the spellings that the model knows, and with the same groups."""
    population, labels = predictions.population, given.values("labels")
    if model is None or labels is None:
        raise InputError("alternatives refit the model on the true labels, so give a model and labels")
    if predictions.stated_scores is not None:
        raise InputError(
            "alternatives start from a classifier's own decisions, so give a favourable class and no cutoff"
        )
    edges = {own.name: edges_of(label for (label,) in own.labels) for own in population.protected}
    return remedies.alternatives(
        model,
        X,
        labels.to_numpy(),
        protected=given.members.set_axis(population.X.index),
        favorable=favorable,
        weights=population.weights,
        bands=edges,
        features=given.features,
        n_jobs=-1 if len(population) >= _WORTH_SHARING_OUT else 1,
        **options,
    )


def _for_model(
    blackbox: BlackBox, given: Inputs, file: TableFile | None, favorable: Sequence[Value], cut: Cutoff | None
) -> pd.DataFrame:
    """The table in the spellings and types that the model knows."""
    decide = decider(blackbox, favorable, cut)
    # `match_inputs` chooses between the numbers and the text of the model's columns itself.
    table = given.table if file is None else given.table.assign(**file.table[blackbox.inputs])
    table, notes = match_inputs(blackbox, table, file.written if file else None, list(given.members), decide)
    given.notes += notes
    return table


def _cast_to_categories(table: pd.DataFrame, names: Sequence[str], blackbox: BlackBox | None) -> pd.DataFrame:
    """Return `table` with the numeric columns among `names` as categories, which `blackbox` casts back."""
    dtypes = {name: values.dtype for name, values in table.items() if name in names and is_numeric(values)}
    if blackbox is not None:
        blackbox.dtypes = {name: dtype for name, dtype in dtypes.items() if name in blackbox.inputs}
    return table.astype(dict.fromkeys(dtypes, "category")) if dtypes else table


def _held_out(rows: int, seed: int) -> np.ndarray | None:
    if rows < _FEWEST_TO_HOLD_OUT:
        return None
    test = np.zeros(rows, dtype=bool)
    shuffled = np.random.default_rng(seed).permutation(rows)
    test[shuffled[: round(_HELD_OUT * rows)]] = True
    return test
