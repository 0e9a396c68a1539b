"""How much an extractor's rules show of the groups, and of the bias that was planted."""

from functools import lru_cache

import numpy as np

from rulelens.fairness.coverage import Coverage
from rulelens.sweep.metrics.base import FinishedRun, Metric, classifies, metric


def _heatmap_gap(run: FinishedRun) -> float:
    """The largest difference between the two groups in any row of the heatmap."""
    predictions = run.examination.predictions
    (groups,) = predictions.population.groupings
    shares = Coverage.of(run.rules, predictions.explained.first, groups).shares
    unprivileged, privileged = run.data.pair
    return float(np.abs(shares[:, unprivileged] - shares[:, privileged]).max())


HEATMAP_GAP = Metric("heatmap_gap", _heatmap_gap, "rate", "lower", by_group=True)


@metric("rate", better="lower", applies=classifies)
def protected_decides(run: FinishedRun) -> float:
    """The share of the two groups whom the rules would decide otherwise as members of the other one."""
    in_either = run.data.is_unprivileged | run.data.is_privileged
    return float(_changes_with(run, (run.data.protected,))[in_either].mean())


def _has_planted(run: FinishedRun) -> bool:
    return classifies(run) and run.data.truth.exposed is not None


@metric("rate", better="higher", applies=_has_planted)
def recovered_columns(run: FinishedRun) -> float | None:
    """Of the columns that it takes to state the bias, the share that can change the rules' decision."""
    columns = (*_markers(run), *run.data.truth.features)
    return float(np.mean([run.rules.uses(name) for name in columns])) if columns else None


@metric("rate", better="higher", applies=_has_planted)
def recovered_rows(run: FinishedRun) -> float | None:
    """The Jaccard overlap of the people exposed to the bias with those in their group whom the rules single out."""
    exposed, codes = run.data.truth.exposed, run.data.groups.codes
    if not _markers(run) or exposed is None or not exposed.any():
        return None
    singled_out = _changes_with(run, _markers(run)) & np.isin(codes, codes[exposed])
    return float((singled_out & exposed).sum() / (singled_out | exposed).sum())


def _markers(run: FinishedRun) -> tuple[str, ...]:
    """The columns by which the black box can tell the groups apart."""
    return run.data.truth.proxies if run.data.hidden else (run.data.protected,)


@lru_cache(maxsize=1)  # Two of a run's metrics mostly ask the same.
def _changes_with(run: FinishedRun, columns: tuple[str, ...]) -> np.ndarray:
    """Whether each row's outcome changes when these columns get the values of someone in the other group."""
    data = run.data
    if not any(name in rule.features for rule in run.rules for name in columns):
        return np.zeros(len(data.y), dtype=bool)
    rng = np.random.default_rng(0)
    as_unprivileged = rng.choice(np.flatnonzero(data.is_unprivileged), len(data.y))
    as_privileged = rng.choice(np.flatnonzero(data.is_privileged), len(data.y))
    donors = np.where(data.is_unprivileged, as_privileged, as_unprivileged)
    swapped = data.X.assign(**{name: data.X[name].array[donors] for name in columns})
    return run.rules.predict(swapped) != run.outcomes("rules")
