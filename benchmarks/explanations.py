"""`explain`: whether its changes flip the model, how many it finds, how long it takes, and how small they are."""

import json
import resource
import sys
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.processes import watch
from rulelens import load_dataset
from rulelens.explaining import explain

ROWS = 1_000
TRAINING_ROWS = 10_000
SEED = 2027


def _models(X: pd.DataFrame, y: pd.Series) -> Iterator[tuple[str, Pipeline]]:
    estimators = {
        "forest": RandomForestClassifier(random_state=0),
        "boosting": HistGradientBoostingClassifier(random_state=0),
        "logistic": LogisticRegression(),
        "MLP": MLPClassifier((32,), random_state=0),
        "kNN": KNeighborsClassifier(15),
    }
    for name, estimator in estimators.items():
        dummies = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        text = make_column_selector(dtype_exclude="number")
        model = make_pipeline(make_column_transformer((dummies, text), remainder=StandardScaler()), estimator)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(X, y)
        yield name, model


def _children_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def on_real_tables(scratch: Path) -> Iterator[dict]:
    """Each change is read back from the command's file, made in the input file's row, and put to the model."""
    for table in ("adult", "compas", "german", "bank", "credit"):
        data = load_dataset(table)
        order = np.random.default_rng(SEED).permutation(len(data.X))
        # German has only 1,000 rows, so half of those explained were trained on.
        training = order[min(ROWS, len(order) // 2) :][:TRAINING_ROWS]
        data.X.iloc[order[:ROWS]].to_csv(scratch / "people.csv", index=False)
        people = pd.read_csv(scratch / "people.csv")
        for name, model in _models(data.X.iloc[training], data.y.iloc[training]):
            joblib.dump(model, scratch / "model.joblib")
            options = ["--model", "model.joblib", "--trust-model", "--favorable", data.favorable, "--protected", ""]
            before = _children_seconds()
            done = watch([sys.executable, "-m", "rulelens", "explain", "people.csv", *options], scratch)
            command_seconds = _children_seconds() - before
            if done.fault:
                raise RuntimeError(done.fault)
            start = time.process_time()
            explain(people, model=model, protected=[], favorable=data.favorable)
            python_seconds = time.process_time() - start

            reasons = pd.read_csv(scratch / "explain" / "explanations.csv")
            changes = reasons["change"].dropna().map(json.loads)
            changed = pd.DataFrame([people.loc[row].to_dict() | change for row, change in changes.items()])
            refused = model.predict(people) != data.favorable
            yield {
                "table": table,
                "model": name,
                "refused": refused.sum(),
                "changes": len(changes),
                "that flip it": (model.predict(changed) == data.favorable).sum(),
                "columns, mean": f"{changes.map(len).mean():.2f}",
                "with a rule": reasons["rule"][refused].count(),
                "CPU seconds, command": f"{command_seconds:.1f}",
                "CPU seconds, Python": f"{python_seconds:.1f}",
            }


def against_brute_force(scratch: Path) -> Iterator[dict]:
    """On a table with 14,400 possible rows, all of which are put to the model."""
    rng = np.random.default_rng(SEED)
    X = pd.DataFrame({name: rng.integers(0, size, ROWS) for name, size in zip("abcd", (30, 8, 5, 3), strict=True)})
    X["e"] = rng.choice(list("pqrs"), ROWS)
    score = X["a"] / 9 + X["b"] / 2 - X["c"] + X["d"] * (X["c"] > 2) + 1.5 * (X["e"] == "p") + rng.normal(0, 0.5, ROWS)
    possible = pd.MultiIndex.from_product([X[name].unique() for name in X], names=X.columns).to_frame(index=False)
    spreads = X.std(ddof=0, numeric_only=True)

    def size(rows: pd.DataFrame, own: pd.Series) -> tuple[int, float]:
        """The fewest columns in which any of the rows differs from `own`, and then the least distance."""
        amounts = (rows[spreads.index] - own[spreads.index].astype(float)).abs() / spreads
        steps = amounts.assign(e=1.0 * (rows["e"] != own["e"]))
        columns = (steps > 0).sum(axis=1)
        return columns.min(), steps[columns == columns.min()].sum(axis=1).min()

    for name, model in _models(X, score > score.quantile(0.85)):
        accepted = possible[model.predict(possible)]
        changes = explain(X, model=model, protected=[], favorable=True)["change"].dropna()
        ours = np.array([size(X.loc[[row]].assign(**change), X.loc[row]) for row, change in changes.items()])
        best = np.array([size(accepted, X.loc[row]) for row in changes.index])
        fewest = ours[:, 0] == best[:, 0]
        excess = ours[fewest, 1] / best[fewest, 1] - 1
        yield {
            "model": name,
            "refused": (~model.predict(X)).sum(),
            "fewest columns": fewest.sum(),
            "and least distance": np.isclose(excess, 0).sum(),
            "distance over the least, mean": f"{excess.mean():.1%}",
            "at worst": f"{excess.max():.0%}",
        }
