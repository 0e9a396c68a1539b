"""For a regressor, the two groups' mean outcomes and the gap between them, which take the place of DI."""

import math
from functools import partial

import numpy as np

from rulelens.sweep.metrics.base import SOURCES, FinishedRun, Metric, Source

_SIDES = ("unprivileged", "privileged")  # in the order of `Dataset.pair`


def _mean(run: FinishedRun, source: Source, side: int, test_only: bool = False) -> float:
    members = run.data.groups.codes == run.data.pair[side]
    if test_only:
        members &= run.test
    return float(np.mean(run.outcomes(source)[members].astype(float))) if members.any() else math.nan


def _gap(run: FinishedRun, source: Source, test_only: bool) -> float:
    return _mean(run, source, 0, test_only) - _mean(run, source, 1, test_only)


def _regresses(run: FinishedRun) -> bool:
    return run.is_regression


MEANS = [
    Metric(f"mean_{name}_{source}", partial(_mean, source=source, side=side), applies=_regresses, by_group=True)
    for source in SOURCES
    for side, name in enumerate(_SIDES)
]
GAPS = [
    Metric(
        f"mean_gap_{source}{suffix}",
        partial(_gap, source=source, test_only=test_only),
        applies=_regresses,
        by_group=True,
    )
    for source in SOURCES
    for suffix, test_only in [("", False), ("_test", True)]
]
