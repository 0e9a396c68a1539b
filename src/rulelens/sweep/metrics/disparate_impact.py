"""Disparate impact: the unprivileged group's selection rate over the privileged group's."""

import math
from functools import partial

from rulelens.fairness.groups import Counts
from rulelens.sweep.metrics.base import SOURCES, FinishedRun, Metric, Source, classifies


def _ratio(run: FinishedRun, source: Source, test_only: bool) -> float:
    """The checks get their ratios from `Counts` too."""
    if source == "rules" and run.predictions.explained.abstains:
        return math.nan  # The undecided are neither selected nor refused.
    groups, outcomes = run.data.groups, run.outcomes(source)
    if test_only:
        groups, outcomes = groups.take(run.test), outcomes[run.test]
    return Counts(groups, outcomes == run.data.favorable).disparate_impact(*run.data.pair)


METRICS = [
    Metric(
        f"di_{source}{suffix}",
        partial(_ratio, source=source, test_only=test_only),
        better="higher",
        applies=classifies,
        by_group=True,
        reads_rules=source == "rules",
    )
    for suffix, test_only in [("", False), ("_test", True)]
    for source in SOURCES
]
