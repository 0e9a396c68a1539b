"""Accuracy on the test rows or, for a regressor, R²: against the labels as given, and as they were before."""

from functools import partial

from rulelens.rules.fidelity import agreement
from rulelens.sweep.metrics.base import FinishedRun, Metric, Source

_MODELS: tuple[Source, ...] = ("blackbox", "rules")


def _accuracy(run: FinishedRun, source: Source, unperturbed: bool) -> float | None:
    labels = run.true_labels if unperturbed else run.outcomes("data")
    if labels is None:
        return None
    return agreement(run.outcomes(source)[run.test], labels[run.test], run.is_regression)


METRICS = [
    Metric(f"accuracy_{source}{suffix}", partial(_accuracy, source=source, unperturbed=unperturbed), "rate", "higher")
    for suffix, unperturbed in [("", False), ("_true", True)]
    for source in _MODELS
]
