"""The black box's other group measures on the test rows, each as the unprivileged group's less the privileged's."""

from collections.abc import Callable
from functools import partial

from rulelens.fairness.groups import Counts
from rulelens.fairness.rates import Rate
from rulelens.sweep.metrics.base import FinishedRun, Metric, classifies
from rulelens.tables.readability import MIN_CELL

_RATES = {"parity_difference": Counts.selection, "equal_opportunity": Counts.tpr, "predictive_parity": Counts.ppv}


def _gap(run: FinishedRun, rate: Callable[[Counts, int], Rate]) -> float | None:
    test, predictions = run.test, run.predictions
    assert predictions.population.labels is not None
    counts = Counts(run.data.groups.take(test), predictions.selected[test], predictions.population.labels[test])
    own, other = (rate(counts, group) for group in run.data.pair)
    if min(own.total, other.total) < MIN_CELL:  # A rate among so few would tell their outcomes.
        return None
    return own.hits / own.total - other.hits / other.total


def _equalised_odds(run: FinishedRun) -> float | None:
    """The larger in size of the gaps in true- and false-positive rates."""
    among_deserving, among_others = _gap(run, Counts.tpr), _gap(run, Counts.fpr)
    if among_deserving is None or among_others is None:
        return None
    return max(abs(among_deserving), abs(among_others))


METRICS = [
    *(Metric(name, partial(_gap, rate=rate), applies=classifies, reads_rules=False) for name, rate in _RATES.items()),
    Metric("equalised_odds", _equalised_odds, "rate", "lower", classifies, reads_rules=False),
]
