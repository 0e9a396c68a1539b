"""Fit STreeD on the arrays in the .npz file `sys.argv[1]`, and print its fit time and predictions as JSON."""

import json
import sys
import time

import numpy as np
from pystreed import STreeDClassifier

WARM_UP_ROW_COUNT = 100


def fit_tree(X: np.ndarray, y: np.ndarray) -> tuple[STreeDClassifier, float]:
    """Return the optimal tree with at most 4 leaves, and the seconds that `fit` took."""
    tree = STreeDClassifier(max_depth=3, max_num_nodes=3)
    start_time = time.perf_counter()
    tree.fit(X, y)
    return tree, time.perf_counter() - start_time


with np.load(sys.argv[1]) as arrays:
    X_train, y_train, X_test = arrays["X_train"], arrays["y_train"], arrays["X_test"]
# Each seed starts a new process here but not for our extractors, so an untimed fit absorbs the first-call overhead.
fit_tree(X_train[:WARM_UP_ROW_COUNT], y_train[:WARM_UP_ROW_COUNT])
tree, fit_seconds = fit_tree(X_train, y_train)
print(json.dumps({"fit_seconds": fit_seconds, "predictions": tree.predict(X_test).tolist()}))
