import numpy as np
import pandas as pd
import pytest

from rulelens.models.blackbox import BlackBox
from rulelens.models.loading import load_model
from rulelens.models.matching import match_inputs
from rulelens.tables.reading import read_file


@pytest.fixture
def X():
    rng = np.random.default_rng(0)
    columns = {"net pay": rng.normal(size=300).round(2), "sex": rng.choice(["Female", "Male"], 300)}
    return pd.DataFrame(columns).assign(grade=rng.choice([3, 10, 20], 300))


@pytest.fixture
def amounts(X):
    noise = np.random.default_rng(1).normal(0, 0.5, len(X))
    return (X["net pay"] + 1.5 * (X["sex"] == "Male") + (X["grade"] == 10) + noise + 6).to_numpy()


@pytest.fixture
def y(amounts):
    return (amounts > 7).astype(int)


@pytest.fixture
def coded(X):
    return X.assign(sex=(X["sex"] == "Male").astype(int))


@pytest.fixture
def opened(monkeypatch):
    """The first steps of `rulelens audit`: the black box in a file, the table that it is given, and the notes."""
    # These files are sound, and forking a test process for each would be slow.
    monkeypatch.setattr("rulelens.models.native.opening._fault_in_child", lambda opener, path: None)

    def open_both(model_file, table, file="t.csv", trusted=False):
        table.to_csv(file, index=False) if file.endswith(".csv") else table.to_parquet(file)
        read = read_file(file)
        blackbox = BlackBox(load_model(model_file, trusted), read.table)
        return blackbox, *match_inputs(blackbox, read.table, read.written, ["sex"], blackbox.predict)

    return open_both


@pytest.fixture
def assert_agrees(opened):
    """That a model file answers each row of a table as the oracle answers the same row of X. Returns the notes."""

    def check(model_file, table, oracle, X, **options):
        blackbox, rows, notes = opened(model_file, table, **options)
        expected = np.ravel(oracle.predict(X)).tolist()
        is_classifier = hasattr(oracle, "predict_proba") or len(getattr(oracle, "classes_", ())) > 0
        assert len(set(expected)) > 1
        assert blackbox.predict(rows).tolist() == (expected if is_classifier else pytest.approx(expected, abs=1e-4))
        assert blackbox.gives_classes == is_classifier
        scores = blackbox.scores(rows, blackbox.classes[-1:])
        if hasattr(oracle, "predict_proba"):
            assert scores == pytest.approx(oracle.predict_proba(X)[:, -1], abs=1e-5)
        else:
            assert scores is None
        return notes

    return check
