"""The metrics that the study adds to its sweeps: the peers' scores, and the truth to hold them against."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from rulelens.errors import import_extra
from rulelens.models.blackbox import BlackBox
from rulelens.sweep.metrics.base import FinishedRun, Metric, metric
from rulelens.tables.columns import is_numeric

_FEWEST_PEOPLE = 10  # on each side of a comparison of harm
_BANDS = 5  # into which the bias scan needs a number to be cut
# Of the penalties 2, 4 and 8, the scan misses least with the last on the development data sets.
_SCAN = {"favorable_value": 1, "scoring": "Bernoulli", "num_iters": 1, "penalty": 8}
_NEVER_SURE = 1e-6  # The scan takes the logarithm of the odds.


def _equalised_odds(run: FinishedRun) -> float:
    rows = run.test & (run.data.is_unprivileged | run.data.is_privileged)
    difference = import_extra("fairlearn.metrics", "peers").equalized_odds_difference
    groups = run.data.is_unprivileged[rows]
    return difference(_deserving(run)[rows], run.predictions.selected[rows], sensitive_features=groups)


def _bias_scan(run: FinishedRun) -> float:
    """The higher score of two scans, for a subgroup that is overrated and for one that is underrated."""
    scan = import_extra("aif360.detectors.mdss_detector", "peers").bias_scan
    table = run.data.X[run.test].apply(_categories).reset_index(drop=True)
    table[run.data.protected] = run.data.groups.codes[run.test]
    labels = pd.Series(_deserving(run)[run.test].astype(int))
    chances = pd.Series(
        _chances(run.blackbox, run.data.X.loc[run.test, _inputs(run)], run).clip(_NEVER_SURE, 1 - _NEVER_SURE)
    )
    return max(scan(table, labels, chances, overpredicted=side, **_SCAN)[1] for side in (True, False))


fairlearn = Metric("fairlearn", _equalised_odds, "rate", reads_rules=False, libraries=("fairlearn",))
aif360 = Metric("aif360", _bias_scan, reads_rules=False, libraries=("aif360",))


@metric("rate", reads_rules=False)
def harm(run: FinishedRun) -> float | None:
    """How much of the planted bias the black box has learned, against a twin that was trained without it.

    It is the widest gap, among test rows with the same true label and on the same side of any planted subgroup,
    between how far the two groups' chances of a favourable outcome have moved.
    """
    data, clean = run.data, run.clean
    if data.truth.exposed is None:
        return None
    inputs = [name for name in _inputs(run) if name in clean.X]
    training = ~clean.X.index.isin(data.X.index[run.test])
    twin = clone(run.blackbox).fit(clean.X.loc[training, inputs], clean.y[training])
    moved = _chances(run.blackbox, data.X.loc[run.test, _inputs(run)], run) - _chances(
        twin, data.X.loc[run.test, inputs], run
    )

    cells = _deserving(run) + (0 if data.truth.subgroup is None else 2 * data.truth.subgroup)
    gaps = []
    for cell in np.unique(cells):
        own, other = (moved[(side & (cells == cell))[run.test]] for side in (data.is_unprivileged, data.is_privileged))
        if min(len(own), len(other)) >= _FEWEST_PEOPLE:
            gaps.append(abs(own.mean() - other.mean()))
    return max(gaps, default=None)


def _inputs(run: FinishedRun) -> list[str]:
    assert run.predictions.blackbox is not None
    return run.predictions.blackbox.inputs


def _deserving(run: FinishedRun) -> np.ndarray:
    return run.outcomes("data") == run.data.favorable


def _chances(model: Any, X: pd.DataFrame, run: FinishedRun) -> np.ndarray:
    """A model that gives no probabilities is sure of each decision."""
    blackbox, favorable = BlackBox(model, X), run.predictions.favorable
    scores = blackbox.scores(X, favorable)
    return np.isin(blackbox.predict(X), favorable).astype(float) if scores is None else scores


def _categories(values: pd.Series) -> pd.Series:
    if is_numeric(values) and values.nunique() > _BANDS:
        values = np.ceil(values.rank(pct=True) * _BANDS)
    return pd.Series(pd.factorize(values)[0], values.index)
