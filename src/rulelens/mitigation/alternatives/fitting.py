"""The ways to fit an alternative. Each is a function of its arguments, so any worker can run it."""

import warnings
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import has_fit_parameter

from rulelens.fairness.shapley import shapley_gaps
from rulelens.mitigation.alternatives.measures import selection_rates
from rulelens.mitigation.alternatives.models import Refit, Ruled, View
from rulelens.mitigation.alternatives.people import People
from rulelens.mitigation.fair_rules import FairRules
from rulelens.mitigation.preprocessing import independence_weights
from rulelens.models.declarations import library
from rulelens.models.encoding import needs_codes
from rulelens.tables.columns import at_most
from rulelens.tables.groups import Grouping

_SHAPLEY_QUERIES = 8_000  # made-up rows; they need only find the few largest parts of the gap
_FEWEST_PAIRS = 50  # however many features there are
_WORTH_DROPPING = 0.1  # of the gap
_MOST_RULES = 4  # Twice as many are hardly more accurate under a floor, and take over half as long again.
_RULE_ROWS = 8_000  # So short a list learns little from more.


@dataclass(frozen=True, eq=False)
class Encoded:
    """A Pipeline's steps before the last, fitted for one view, and the rows as they leave them.

    Encoding can take as long as learning, so fits that differ only in their weights and labels share it.
    """

    view: View
    encoder: Pipeline
    learner: Any  # unfitted
    targets: np.ndarray  # what the learner is to call each of the classes
    training: Any
    held_out: Any


def encode(estimator: Any, view: View, training: People, held_out: People, seed: int) -> Encoded:
    """Fit a copy of the steps before the learner, if there are any, on the training rows alone."""
    copy = _unfitted(estimator)
    unseeded = [name for name, value in copy.get_params().items() if name.endswith("random_state") and value is None]
    copy.set_params(**dict.fromkeys(unseeded, seed))
    for part in [copy, *copy.get_params().values()]:
        if library(part) == "lightgbm" and part.n_jobs is None:  # It would take every core, whatever the limit.
            part.set_params(n_jobs=1)
    classes = training.classes
    targets = np.arange(len(classes)) if needs_codes(copy, pd.Series(classes)) else classes

    # A subclass may do more than transform between its steps, as one that resamples does, so it is fitted whole.
    *steps, (name, learner) = copy.steps if type(copy) is Pipeline else [("learner", copy)]
    # A Pipeline asks its last step whether it is fitted, which a user's own transformer may be unable to say.
    unchanged = FunctionTransformer().set_output(transform="default")
    encoder = Pipeline([*steps, (name, unchanged)])
    rows = encoder.fit_transform(view.inputs(training.X), targets[training.labels])
    return Encoded(view, encoder, learner, targets, rows, encoder.transform(view.inputs(held_out.X)))


def refit(encoded: Encoded, people: People, seed: int) -> Refit:
    """Fit a copy of the learner to these labels and weights. If it takes no weights, the rows are resampled by them."""
    learner = _unfitted(encoded.learner)
    rows = deepcopy(encoded.training)  # A learner may write over its input.
    labels = encoded.targets[people.labels]
    options = {}
    if np.ptp(people.weights) > 0:
        keyword = _weight_keyword(learner)
        if keyword is None:
            drawn = people.resample(seed)
            rows = rows.iloc[drawn].reset_index(drop=True) if isinstance(rows, pd.DataFrame) else rows[drawn]
            labels = labels[drawn]
        else:
            options[keyword] = people.weights / people.weights.mean()  # At another mean, a penalty would count less.
    with sklearn.config_context(enable_metadata_routing=False):  # With routing, no keyword may name a step.
        learner.fit(rows, labels, **options)
    return Refit(encoded.view, people.classes, encoded.encoder, learner, encoded.targets.tolist())


def _unfitted(estimator: Any) -> Any:
    """A copy that has learnt nothing. `clone` alone refuses a CatBoost model that has `cat_features`."""
    if isinstance(estimator, Pipeline):
        steps = [(name, _unfitted(step)) for name, step in estimator.steps]
        return type(estimator)(**estimator.get_params(deep=False) | {"steps": steps})
    if library(estimator) == "catboost":
        return type(estimator)(**estimator.get_params())
    return clone(estimator, safe=False)  # A step may be the word "passthrough".


def _weight_keyword(estimator: Any) -> str | None:
    """The argument of `fit` that takes weights to the learner, if it takes any."""
    if isinstance(estimator, GridSearchCV | RandomizedSearchCV):
        return _weight_keyword(estimator.estimator)
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        keyword = _weight_keyword(last)
        return None if keyword is None else f"{name}__{keyword}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def reweighed(people: People) -> People:
    """The people with Kamiran and Calders's weights, for one attribute after another."""
    weights = people.weights
    for grouping in people.groupings:
        weights = weights * independence_weights(grouping, people.favoured.astype(int), 2, weights)
    return replace(people, weights=weights)


def shortfalls(people: People, selected: np.ndarray) -> list[np.ndarray]:
    """For each attribute, how far each group's selection rate is below everyone's."""
    overall = np.average(selected, weights=people.weights)
    return [overall - selection_rates(grouping, selected, people.weights) for grouping in people.groupings]


def pushed(people: People, shortfalls: list[np.ndarray], strength: float) -> People:
    """The people with weights that reward selecting the groups that fall short, and charge for selecting the others.

    A right decision is worth 1, and the largest reward or charge is `strength`. Where that outweighs being right,
    the label changes sides.

    References
    ----------
    Agarwal, Beygelzimer, Dudík, Langford and Wallach (2018). A reductions approach to fair classification. ICML.
    """
    pairs = zip(people.groupings, shortfalls, strict=True)
    push = np.sum([np.append(own, 0)[grouping.codes] for grouping, own in pairs], axis=0)  # An unknown group gets 0.
    gain = np.where(people.favoured, 1, -1) + strength * push / (np.abs(push).max() or 1)
    changes_sides = (gain > 0) != people.favoured
    labels = np.where(changes_sides, people.usual_labels(gain > 0), people.labels)
    return replace(people, labels=labels, weights=people.weights * np.abs(gain))


def drivers(model: Refit, people: People, grouping: Grouping, selected: np.ndarray, seed: int) -> list[str]:
    """The features that make much of the gap between the least and the most selected group, the largest first."""
    names = model.view.read
    rates = selection_rates(grouping, selected, people.weights)
    if not np.ptp(rates):
        return []
    rng = np.random.default_rng(seed)
    pairs = max(_SHAPLEY_QUERIES // (len(names) + 1), _FEWEST_PAIRS)

    def drawn(group: Any) -> np.ndarray:
        weights = people.weights * (grouping.codes == group)
        return rng.choice(len(people), pairs, p=weights / weights.sum())

    def ask(lenders: np.ndarray) -> np.ndarray:
        rows = pd.DataFrame({name: people.X[name].array.take(own) for name, own in zip(names, lenders.T, strict=True)})
        rows = rows.astype(people.X.dtypes[names])
        # Scores move with every feature, so they find the drivers from fewer rows than decisions do.
        if model.has_scores:
            return model.scores(model.encode(rows)) @ people.is_favourable
        return people.is_favourable[model.decide(rows)]

    parts = shapley_gaps(ask, len(names), drawn(rates.argmin()), drawn(rates.argmax()), None, rng)
    against = pd.Series([-part.value for part in parts], names).sort_values(ascending=False, kind="stable")
    least = _WORTH_DROPPING * against.clip(lower=0).sum()
    large = against.index[against > least].tolist()
    # Where there is hardly a gap, the largest parts are noise. The very largest is tried all the same.
    sure = {name for name, part in zip(names, parts, strict=True) if part.interval and part.interval[1] < 0}
    return large[:1] + [name for name in large[1:] if name in sure]


def fair_rules(view: View, people: People, attribute: int, floor: float, seed: int) -> Ruled:
    """A short list of rules with a floor on one attribute's impact ratio."""
    people = people.take(at_most(people.resample(seed), _RULE_ROWS, seed))
    grouping = people.groupings[attribute]
    groups = pd.Series(grouping.codes).astype("category").cat.rename_categories("group {}".format)
    table = people.X[view.read].reset_index(drop=True).assign(**{grouping.name: groups.where(grouping.codes >= 0)})
    labels = people.classes[people.usual_labels(people.favoured)]
    (favourable,) = people.classes[people.usual_labels(np.array([True]))].tolist()
    learner = FairRules(
        protected=grouping.name, favorable=favourable, min_ratio=floor, max_rules=_MOST_RULES, random_state=seed
    )
    # FairRules warns of a list that treats nearly everyone alike, which the table marks.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        learner.fit(table, labels)
    return Ruled(view, people.classes, learner.rules_)
