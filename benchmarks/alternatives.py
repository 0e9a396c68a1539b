"""The front of `alternatives` beside Fairlearn's exponentiated gradient, with the attribute hidden from both."""

import time
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

from rulelens import alternatives, load_dataset

TABLES = ("adult", "bank", "credit")
FLOORS = (0.7, 0.8, 0.9)
SEED = 0
_SHARES = np.linspace(0, 1, 101)
_SLACK = 0.001  # Fairlearn's default of 0.01 is a third of the selection rate on Bank, and would void the floor.


class _Weighted(Pipeline):
    """Fairlearn gives the same keyword to its own constant classifier, which fails on one that names a step."""

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: np.ndarray) -> Pipeline:
        return super().fit(X, y, model__sample_weight=sample_weight)


def _pipelines() -> dict[str, Pipeline]:
    def behind(encoder: Any, model: Any) -> Pipeline:
        text = make_column_selector(dtype_exclude="number")
        return Pipeline(
            [("encode", make_column_transformer((encoder, text), remainder=StandardScaler())), ("model", model)]
        )

    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    return {
        "logistic": behind(OneHotEncoder(handle_unknown="ignore"), LogisticRegression(max_iter=1000)),
        "boosting": behind(codes, HistGradientBoostingClassifier(max_iter=50, early_stopping=False, random_state=0)),
    }


def against_fairlearn(scratch: Path) -> Iterator[dict]:
    for table in TABLES:
        data = load_dataset(table)
        X = data.X.drop(columns=data.protected)
        y = (data.y == data.favorable).to_numpy(dtype=int)
        group = (data.X[data.protected] == data.unprivileged).to_numpy()
        for name, pipeline in _pipelines().items():
            for row in _compare(pipeline, X, y, group):
                yield {"table": table, "model": name} | row


def _compare(pipeline: Pipeline, X: pd.DataFrame, y: np.ndarray, group: np.ndarray) -> Iterator[dict]:
    found, our_cpu, our_wall = _timed(
        alternatives, pipeline, X, y, protected=group, favorable=1, seed=SEED, progress=False
    )
    chooses, reports = found.parts == "choose", found.parts == "report"

    def measured(chances: np.ndarray, rows: np.ndarray) -> tuple[float, float]:
        """The expected accuracy and impact ratio, from each row's chance of being selected."""
        rates = pd.Series(chances[rows]).groupby(group[rows]).mean()
        return np.where(y == 1, chances, 1 - chances)[rows].mean(), rates.min() / rates.max()

    ours = [alternative.model.predict(X) for alternative in found.tried if not alternative.lopsided]
    original = measured(ours[0], reports)
    low_share = np.mean(group == pd.Series(ours[0]).groupby(group).mean().idxmin())
    runs = {}
    for floor in FLOORS:
        constraint = DemographicParity(ratio_bound=_bound(floor, low_share), ratio_bound_slack=_SLACK)
        reduction = ExponentiatedGradient(_Weighted(pipeline.steps), constraint)
        _, cpu, wall = _timed(reduction.fit, X[~reports], y[~reports], sensitive_features=group[~reports])
        mixture = reduction.weights_[reduction.weights_ > 0]
        chances = sum(weight * reduction.predictors_[index].predict(X) for index, weight in mixture.items())
        runs[floor] = chances, cpu, wall

    our_points = [measured(decisions, reports) for decisions in ours]
    # Fairlearn's models are random mixtures, so a mixture of two runs is one of them too, and can land on the floor.
    neighbours = pairwise(chances for chances, _, _ in runs.values())
    their_points = [measured(low + share * (high - low), reports) for low, high in neighbours for share in _SHARES]
    their_cpu = sum(cpu for _, cpu, _ in runs.values())
    for floor, (chances, cpu, wall) in runs.items():
        # The pick is made on the choosing rows, so that ours gains nothing from having many models to show.
        reaching = [decisions for decisions in ours if measured(decisions, chooses)[1] >= floor]
        pick = max(reaching, key=lambda decisions: measured(decisions, chooses)[0], default=None)
        yield {
            "floor": floor,
            "original": _point(original),
            "our front": _point(_best_reaching(our_points, floor)),
            "Fairlearn's front": _point(_best_reaching(their_points, floor)),
            "our pick": _point(None if pick is None else measured(pick, reports)),
            "Fairlearn's run": _point(measured(chances, reports)),
            "CPU seconds, ours": f"{our_cpu:.1f}",
            "CPU seconds, Fairlearn": f"{cpu:.1f}",
            "seconds, ours": f"{our_wall:.1f}",
            "seconds, Fairlearn": f"{wall:.1f}",
            "our CPU over this run's": f"{our_cpu / cpu:.2f}",
            "our CPU over its front's": f"{our_cpu / their_cpu:.2f}",
        }


def _best_reaching(points: list[tuple[float, float]], floor: float) -> tuple[float, float] | None:
    return max(((accuracy, ratio) for accuracy, ratio in points if ratio >= floor), default=None)


def _bound(floor: float, low_share: float) -> float:
    """Fairlearn bounds each group's ratio to everyone. This is the bound at which two groups' ratio is the floor."""
    overall = low_share * floor + 1 - low_share  # as a share of the higher group's rate
    return min(floor / overall, overall)


def _point(point: tuple[float, float] | None) -> str:
    return "not reached" if point is None else f"{point[0]:.3f} at {point[1]:.2f}"


def _timed(action: Callable[..., Any], *args: Any, **options: Any) -> tuple[Any, float, float]:
    """What the action returns, and its CPU and wall seconds."""
    cpu, wall = time.process_time(), time.perf_counter()
    result = action(*args, **options)
    return result, time.process_time() - cpu, time.perf_counter() - wall
