"""RuleSearch at 4 rules, beside STreeD's optimal tree of 4 leaves and our CART."""

import json
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

from benchmarks.environments import create_peer_environment
from benchmarks.tables import generated
from rulelens import load_dataset
from rulelens.extractors import CART, RuleSearch
from rulelens.models.encoding import with_encoding

SEEDS = 10
STREED_SCRIPT = Path(__file__).parent / "contestants/streed.py"
BLACK_BOXES = {
    "forest": lambda seed: RandomForestClassifier(50, max_depth=8, random_state=seed),
    "boosting": lambda seed: HistGradientBoostingClassifier(max_depth=8, random_state=seed),
}


def _tests(X: pd.DataFrame, train: np.ndarray) -> np.ndarray:
    """STreeD takes yes-or-no features: each value of a text column, and up to 31 cuts of a numeric one."""
    parts = [pd.get_dummies(X.select_dtypes("str"))] if len(X.select_dtypes("str").columns) else []
    for _, values in X.select_dtypes("number").items():
        known = values[train].dropna()
        cuts = np.union1d(np.quantile(known, np.arange(1, 16) / 16), np.quantile(known.unique(), np.arange(1, 17) / 17))
        parts.append(values.to_numpy()[:, None] > cuts)
    return np.hstack(parts).astype(np.int32)


def _run_streed(
    X_train: np.ndarray, y_train: np.ndarray, X_test: np.ndarray, scratch_directory: Path
) -> tuple[float, np.ndarray]:
    """Return STreeD's fit time in seconds, measured inside its own process, and its predictions for `X_test`."""
    interpreter = create_peer_environment("streed", python_version="3.11")
    input_path = scratch_directory / "streed.npz"
    np.savez(input_path, X_train=X_train, y_train=y_train, X_test=X_test)
    result = json.loads(subprocess.check_output([interpreter, STREED_SCRIPT, input_path]))
    return result["fit_seconds"], np.array(result["predictions"])


def _measure_seed(
    X: pd.DataFrame, y: pd.Series, estimator: object, seed: int, scratch_directory: Path
) -> dict[str, float]:
    is_train = np.random.default_rng(seed).permutation(len(X)) >= len(X) // 4
    model = with_encoding(estimator, "ordinal").fit(X[is_train], y[is_train])
    predictions, metrics = model.predict(X), {}
    for name, extractor_class in {"RuleSearch": RuleSearch, "CART": CART}.items():
        extractor = extractor_class(model, max_rules=4, random_state=seed)
        start_time = time.perf_counter()
        extractor.fit(X[is_train], predictions[is_train])
        metrics[f"seconds, {name}"] = time.perf_counter() - start_time
        metrics[f"disagreement, {name}"] = np.mean(extractor.predict(X[~is_train]) != predictions[~is_train])
    class_codes, binary_features = pd.factorize(predictions)[0], _tests(X, is_train)
    metrics["seconds, STreeD"], streed_predictions = _run_streed(
        binary_features[is_train], class_codes[is_train], binary_features[~is_train], scratch_directory
    )
    metrics["disagreement, STreeD"] = np.mean(streed_predictions != class_codes[~is_train])
    return metrics


def against_streed(scratch: Path) -> Iterator[dict]:
    datasets = {name: load_dataset(name) for name in ("adult", "compas", "loan", "german")}
    tables = {name: (data.X, data.y) for name, data in datasets.items()}
    for name, (X, y) in (tables | {"generated, 10,000": generated(10_000)}).items():
        for kind, make in BLACK_BOXES.items():
            metrics = [_measure_seed(X, y, make(seed), seed, scratch) for seed in range(SEEDS)]
            means = pd.DataFrame(metrics).mean().sort_index()
            yield {"table": name, "black box": kind, **means.map("{:.3f}".format)}
