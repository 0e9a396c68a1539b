"""`alternatives`: from a user's estimator and labels to models that discriminate less."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from rulelens.auditing.intake.inputs import Inputs, listed
from rulelens.autologging import suspend_autologging
from rulelens.errors import InputError, check_number, check_whole
from rulelens.errors import unknown as unknown_name
from rulelens.fairness.flipping.encodings import encodings
from rulelens.fairness.groups import UNLABELLED
from rulelens.mitigation.alternatives.candidates import METHODS, Workshop
from rulelens.mitigation.alternatives.choice import choose
from rulelens.mitigation.alternatives.conclusion import conclusion
from rulelens.mitigation.alternatives.models import View
from rulelens.mitigation.alternatives.people import CHOOSE, FIT, REPORT, People, comparable, deal
from rulelens.mitigation.alternatives.result import Alternatives, NoAlternative
from rulelens.models.blackbox import BlackBox, is_continuous
from rulelens.models.declarations import declared_names
from rulelens.report import terminal
from rulelens.tables.columns import Value, aligned, as_frame, factorize, find_column, letters
from rulelens.tables.groups import UNKNOWN, Bands, Grouping
from rulelens.tables.readability import MIN_CELL
from rulelens.tables.spelling import find_value, unify

_MOST_CLASSES = 50  # With more, the labels are amounts or identifiers.
_LARGEST_SEED = 2**31 - 1  # that every learner takes


@suspend_autologging()
def alternatives(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    protected: Any,
    favorable: Value | Sequence[Value],
    tolerance: float = 0.01,
    methods: Sequence[str] = METHODS,
    weights: Any = None,
    bands: Bands | None = None,
    categorical: str | Sequence[str] | None = None,
    unknown: Sequence[Any] = UNKNOWN,
    min_cell: int = MIN_CELL,
    features: Sequence[str] | None = None,
    seed: int = 0,
    n_jobs: int = 1,
    progress: bool = True,
) -> Alternatives:
    """Look for a model that is about as accurate as yours, and selects the groups more evenly.

    Half of the rows fit the original and its alternatives, a quarter choose among them, and a quarter report.
    No alternative reads the protected attribute when it decides.

    Parameters
    ----------
    estimator : classifier
        A scikit-learn classifier or Pipeline, or one with the same interface, fitted or not. Only copies are fitted.
    X : DataFrame or array
        The people, one to a row.
    y : str, Series or array
        The true labels: a column's name, a Series (matched by index) or an array. Rows with none are left out.
    protected : str, list of str, Series, DataFrame, dict or array
        Names of columns of X, or the values themselves. With several, the lowest of their impact ratios counts.
    favorable : value or list of values
        The label that people want.
    tolerance : float
        The accuracy that an alternative may lose and still be about as accurate. 0.01 is one percentage point.
    methods : list of str
        Which of "drop", "reweigh", "cutoff", "steer" and "rules" to try. The last two use proxies on purpose.
    weights : str, Series or array, optional
        Sampling weights, for the fits and for every figure.
    bands : dict, optional
        Upper edges by numeric column, such as `{"age": [25, 60]}`.
    categorical : str or list of str, optional
        Protected columns whose numbers are group codes, and not amounts.
    unknown : list of str
        The protected values that name no group, in place of the usual "Unknown", "Declined to state" and so on.
    min_cell : int
        The fewest people whose outcomes a figure may tell.
    features : list of str, optional
        The estimator's inputs, if they are not all of X and the estimator does not list them.
    seed : int
        Decides the division of the rows, and every `random_state` of the estimator that is None.
    n_jobs : int
        How many fits run at once, or -1 for one on each core. It does not change the result.
    progress : bool
        Whether to show a progress bar on standard error.

    Returns
    -------
    Alternatives
        Its `table` has a row for each model, and `best` is false if no alternative is better.

    References
    ----------
    Black, Koepke, Kim, Barocas and Hsu (2024). Less discriminatory algorithms. Georgetown Law Journal 113(1).

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame({"male": rng.integers(2, size=4000), "skill": rng.normal(size=4000)})
    >>> hired = X["skill"] + 0.4 * X["male"] + rng.normal(size=4000) > 1
    >>> found = alternatives(LogisticRegression(), X, hired, protected="male", favorable=True, tolerance=0.02)
    >>> found.table["name"].tolist()[:2]
    ['original', 'without male']
    >>> found.best.model.predict(pd.DataFrame({"skill": [-1.0, 2.0]})).tolist()
    [False, True]
    """
    _check_estimator(estimator)
    check_number("tolerance", tolerance, 0, 1)
    check_whole("min_cell", min_cell, 1)
    check_whole("seed", seed, 0, _LARGEST_SEED)
    if n_jobs != -1:
        check_whole("n_jobs", n_jobs, 1)
    methods = [methods] if isinstance(methods, str) else list(methods)
    for method in methods:
        if method not in METHODS:
            raise unknown_name("method", method, METHODS)
    if y is None:
        raise InputError("alternatives are fitted on the true labels, so give those as y")

    given = Inputs(X, protected, features, estimator, categorical, labels=y, weights=weights)
    for name in set(given.categorical) - set(given.members):
        raise unknown_name("protected column", name, given.members)
    groupings = given.attributes(bands or {}, [unknown] if isinstance(unknown, str) else unknown)
    if not groupings:
        raise InputError("name a protected column")
    view = _view(estimator, X, given.features)
    hidden = _hidden(given.table, groupings)

    labels = aligned(as_frame(X)[find_column(y, view.columns)] if isinstance(y, str) else y, X, "y")
    people, used = _people(given, labels, listed(favorable, "favorable"), groupings)
    people, parts, notes = comparable(people, deal(people, seed), min_cell)
    fitting, choosing, reporting = (np.flatnonzero(parts == part) for part in (FIT, CHOOSE, REPORT))
    held_out = people.take(np.concatenate([choosing, reporting]))

    workshop = Workshop(
        estimator=estimator,
        view=view,
        hidden=hidden,
        training=people.take(fitting),
        held_out=held_out,
        choosing=len(choosing),
        methods=methods,
        seed=seed,
        n_jobs=n_jobs,
        progress=_bar if progress else _no_bar,
    )
    choice = choose(workshop.candidates(), held_out, len(choosing), tolerance, seed)
    text = conclusion(choice, tolerance)
    all_parts = np.full(len(given.table), "", dtype=parts.dtype)
    all_parts[used] = parts
    return Alternatives(
        tried=choice.tried,
        best=choice.best or NoAlternative(text),
        conclusion=text,
        tolerance=float(tolerance),
        protected=tuple(grouping.name for grouping in groupings),
        hidden=tuple(hidden),
        notes=(*given.notes, *notes, *workshop.notes),
        parts=all_parts,
    )


def _check_estimator(estimator: Any) -> None:
    name = type(estimator).__name__
    is_estimator = all(hasattr(estimator, method) for method in ("fit", "predict", "get_params"))
    if not is_estimator or isinstance(estimator, type):
        raise InputError(f"alternatives refit the model, so it must be a scikit-learn classifier, not a {name}")
    learner = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    if isinstance(learner, RegressorMixin):
        raise InputError(f"alternatives are for classifiers, and this {name} is a regressor")
    if isinstance(learner, FrozenEstimator):
        raise InputError("alternatives refit the model, so it must not be frozen")


def _view(estimator: Any, X: Any, features: Sequence[str]) -> View:
    """What the original is shown: the columns that it was fitted on, if it has been, or else the features."""
    columns = tuple(as_frame(X))
    as_array = not hasattr(X, "columns")
    if declared_names(estimator) or getattr(estimator, "n_features_in_", None):
        return View(columns, BlackBox(estimator, X, features).labels, as_array)
    own_names = dict(zip(columns, X.columns if isinstance(X, pd.DataFrame) else columns, strict=True))
    return View(columns, {name: own_names[name] for name in features}, as_array)


def _hidden(table: pd.DataFrame, groupings: Sequence[Grouping]) -> list[str]:
    """The protected columns, and those that say the same under another name."""
    names = []
    for grouping in groupings:
        names += encodings(table, grouping)
        # The dummy of a rare or unknown value has too few rows to be told by its values alone.
        namesakes = [name for name in table if letters(name).startswith(letters(grouping.name))]
        is_known = grouping.codes >= 0
        for name in namesakes:
            values_by_group = table[name][is_known].groupby(grouping.codes[is_known]).nunique(dropna=False)
            if values_by_group.max() <= 1:
                names.append(name)
    return list(dict.fromkeys(names))


def _people(
    given: Inputs, written: pd.Series, favorable: Sequence[Value], groupings: Sequence[Grouping]
) -> tuple[People, np.ndarray]:
    """The people who have a label and some weight, and their positions in the table."""
    labels = unify(written)
    _, levels = factorize(labels)
    if is_continuous(labels) or len(levels) > _MOST_CLASSES:
        raise InputError(f"the labels must be classes, but they are amounts or have over {_MOST_CLASSES} values")
    for value in favorable:
        if find_value(value, levels) is None:
            raise unknown_name("favourable label", value, levels)
    is_labelled = np.asarray(given.labels(favorable, [])) != UNLABELLED
    if labels[is_labelled].hasnans:
        raise InputError("every label is favourable or empty; if an empty one is a refusal, write that in")
    weights = given.weights()
    weights = np.ones(len(labels)) if weights is None else weights
    for is_left_out, reason in [(~is_labelled, "no label"), (is_labelled & (weights == 0), "a weight of 0")]:
        if is_left_out.any():
            given.notes.append(f"{is_left_out.sum():,} rows have {reason} and are left out.")

    used = np.flatnonzero(is_labelled & (weights > 0))
    codes, classes = factorize(labels.iloc[used])
    is_favourable = np.array([find_value(label, favorable) is not None for label in classes], dtype=bool)
    if is_favourable.all() or not is_favourable.any():
        raise InputError("the labels must have both a favourable and an unfavourable value")
    spellings = written.iloc[used].groupby(codes).agg(lambda own: own.mode().iloc[0])
    people = People(
        X=given.table.iloc[used],
        labels=codes,
        classes=pd.Series(spellings.tolist()).to_numpy(),
        is_favourable=is_favourable,
        groupings=tuple(grouping.take(used) for grouping in groupings),
        weights=weights[used],
    )
    return people, used


def _bar(label: str, steps: int) -> AbstractContextManager[Callable[[], None]]:
    return terminal.progress(label, steps, done=0)


def _no_bar(label: str, steps: int) -> AbstractContextManager[Callable[[], None]]:
    return nullcontext(lambda: None)
