"""What each contestant's script shares. It runs in PSyKE's environment too, so it cannot import rulelens."""

import json
import re
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score

warnings.simplefilter("ignore")
BINNED = ("Trepan", "REAL")  # PSyKE's work only on a discretised table, with a black box fitted on that.


def read(name):
    with np.load(f"{name}.npz") as saved:
        return pd.DataFrame(saved["X"], columns=saved["columns"].tolist()), saved["y"] if saved[
            "y"
        ].dtype.kind == "f" else saved["y"].astype(object)


def write(name, X, y):
    np.savez(f"{name}.npz", X=X.to_numpy(dtype=float), columns=np.array(list(X)), y=np.array(list(y)))


def load(method):
    """The training rows and their labels, the test rows and the black box's answers, and the black box."""
    from forests import load_forest  # Importable only from a script in this directory, not from the driver.

    form = "binned" if method in BINNED else "plain"
    forest, (test, answers) = load_forest(form), read(f"{form}_test")
    assert (forest.predict(test.head(1000)) == answers[:1000]).all(), "the black box differs between environments"
    return *read(f"{form}_train"), test, answers, forest


def threshold(y, share):
    """An error threshold: a share of the rows for a classifier, and of the outputs' spread for a regressor."""
    return share * y.std() if y.dtype.kind == "f" else share


def timed(action):
    """The result, the best time in about two seconds of trying, and the memory that it added at its peak."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    times, before = [], _peak()
    while sum(times) < 2:
        start = time.perf_counter()
        result = action()
        times.append(time.perf_counter() - start)
    return result, {"seconds": min(times), "MB added": round(_peak() - before)}


def _peak():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def report(cost, predictions=None, answers=None, rules=None, floor=None):
    fidelity = None
    if predictions is not None and answers.dtype.kind == "f":  # An uncovered row gets the mean.
        fidelity = r2_score(answers, pd.Series(list(predictions), dtype=float).fillna(answers.mean()))
    elif predictions is not None:
        fidelity = float(np.mean(np.array(list(predictions), dtype=object) == answers))
    print(json.dumps(cost | {"fidelity": fidelity, "rules": rules, "floor": floor}))
