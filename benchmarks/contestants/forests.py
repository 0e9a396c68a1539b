"""The random forest that both contestants explain, pickled once per scikit-learn version.

scikit-learn 1.10 cannot unpickle the trees of 1.7, which PSyKE pins, so each environment fits the forest from the
same rows and seed. `compute_checksum` verifies that the trees are identical.
"""

import hashlib
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import sklearn
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

MAX_TRAINING_ROW_COUNT = 30_000
Forest = RandomForestClassifier | RandomForestRegressor


def fit_forest(X: pd.DataFrame, y: np.ndarray) -> Forest:
    forest_class = RandomForestRegressor if y.dtype.kind == "f" else RandomForestClassifier
    forest = forest_class(50, max_depth=8, random_state=0)
    return forest.fit(X.head(MAX_TRAINING_ROW_COUNT), y[:MAX_TRAINING_ROW_COUNT])


def compute_checksum(forest: Forest) -> str:
    """Return the SHA-256 of every tree's structure, splits and node values."""
    digest = hashlib.sha256()
    for estimator in forest.estimators_:
        for attribute in ("children_left", "children_right", "feature", "threshold", "value"):
            digest.update(getattr(estimator.tree_, attribute).tobytes())
    return digest.hexdigest()


def save_forest(forest: Forest, form: str) -> None:
    _get_pickle_path(form).write_bytes(pickle.dumps(forest))


def load_forest(form: str) -> Forest:
    return pickle.loads(_get_pickle_path(form).read_bytes())


def _get_pickle_path(form: str) -> Path:
    return Path(f"{form}-sklearn-{sklearn.__version__}.pickle")
