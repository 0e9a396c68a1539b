"""Name the outcomes, and say what was audited, from what the user gave."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from rulelens.auditing.intake.cutoffs import Cutoff
from rulelens.auditing.intake.inputs import Inputs
from rulelens.auditing.predictions import Predictions
from rulelens.auditing.source import Source
from rulelens.auditing.terms import Sides, Terms
from rulelens.auditing.wording import shortened
from rulelens.tables.columns import Value
from rulelens.tables.readability import shared_levels
from rulelens.tables.spelling import NO_VALUE, find_value, unify

_ROLES = {"decisions": "decision", "labels": "true outcome", "weights": "weight", "by": "by"}
_MOST_ITEMS = 10  # A longer list in a call may be a value for each person.


def terms_of(given: Inputs, predictions: Predictions, cut: Cutoff | None, good_labels: Sequence[Value]) -> Terms:
    """A model's outcomes are those of the column that it learned, so they go by the labels' name."""
    decisions, labels = (given.titles.get(role) for role in ("decisions", "labels"))
    if cut is not None:
        amount = shortened(decisions or "score")
    elif labels and given.values("decisions") is None:
        amount = f"predicted {shortened(labels)}"
    else:
        amount = shortened(decisions or "amount")
    true = Sides()
    if predictions.population.labels is not None:
        occurring = shared_levels(unify(given.values("labels"), NO_VALUE), predictions.population.min_cell)[1]
        true = Sides.of([find_value(label, occurring) or label for label in good_labels], occurring, labels)
    if cut is not None:
        decided = Sides.about_cutoff(cut.high, cut.value, amount)
    elif predictions.task == "regression":
        decided = Sides.about_median(predictions.sign > 0, amount)
    else:
        is_learned = tuple(good_labels) == predictions.favorable and given.values("decisions") is None
        decided = Sides.of(predictions.favorable, predictions.outcomes, labels if is_learned else decisions)
    return Terms(decided, true, amount)


def in_words(terms: Terms, outcome_names: Sides | None, label_names: Sides | None) -> Terms:
    return replace(terms, decided=outcome_names or terms.decided, true=label_names or terms.true)


def source_of(given: Inputs, controls: Sequence[str] | None, model: Any, arguments: Mapping[str, Any]) -> Source:
    """`arguments` are those of the call that differ from their defaults."""
    columns = {"protected": tuple(given.members)}
    columns |= {name: (column,) for role, name in _ROLES.items() if (column := given.titles.get(role))}
    if controls:
        columns["control"] = tuple(controls)
    spelled = [f"{name}={value!r}" if _is_plain(value) else f"{name}={name}" for name, value in arguments.items()]
    name = None if model is None else getattr(model, "__name__", type(model).__name__)
    return Source(model=name, columns=columns, command=f"audit({', '.join(['X', *spelled])})")


def _is_plain(value: Any) -> bool:
    if isinstance(value, Mapping):
        return all(map(_is_plain, [*value, *value.values()]))
    if isinstance(value, list | tuple):
        return len(value) <= _MOST_ITEMS and all(map(_is_plain, value))
    return isinstance(value, Value)
