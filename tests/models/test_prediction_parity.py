"""Property: for every supported kind of model and storage, our decisions equal those of the library's `predict`."""

import shutil
from dataclasses import dataclass

import joblib
import mlflow
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from skl2onnx import to_onnx
from sklearn import ensemble, linear_model, neighbors, tree
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer, StandardScaler

from rulelens.models.blackbox import BlackBox
from rulelens.models.matching import match_inputs

from .libraries import (
    get_booster,
    get_validation_options,
    import_library,
    make_estimator,
    save_model,
)

ROW_COUNT = 240
# By class count, where 0 means regression.
OBJECTIVES = {
    "lightgbm": {0: ["regression", "poisson"], 2: ["binary"], 3: ["multiclass", "multiclassova"]},
    "xgboost": {
        0: ["reg:squarederror", "count:poisson"],
        2: ["binary:logistic"],
        3: ["multi:softprob", "multi:softmax"],
    },
    "catboost": {0: ["RMSE", "Poisson"], 2: ["Logloss", "CrossEntropy"], 3: ["MultiClass", "MultiClassOneVsAll"]},
}


@dataclass
class Dataset:
    X: pd.DataFrame
    y: np.ndarray
    class_count: int


@st.composite
def generate_datasets(draw, with_categories=True, with_missing=True):
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    X = pd.DataFrame({"sex": rng.integers(0, 2, ROW_COUNT), "children": rng.poisson(1, ROW_COUNT)})
    X["income"] = rng.normal(size=ROW_COUNT).round(3)
    target = 2 * X["sex"] + (X["children"] == 0) + X["income"] + rng.normal(0, 0.7, ROW_COUNT)
    if with_categories and draw(st.booleans()):
        X["team"] = rng.choice(["Zoo", "Büro", "audit"], ROW_COUNT)
        target += X["team"] == "Büro"
    if with_missing and draw(st.booleans()):
        X["income"] = X["income"].mask(rng.random(ROW_COUNT) < 0.2)
        target += X["income"].isna()
    class_count = draw(st.sampled_from([2, 3, 0]))
    y = pd.qcut(target, class_count, labels=False) if class_count else target - target.min()
    return Dataset(X, y.to_numpy(), class_count)


@pytest.fixture
def assert_parity(opened):
    def assert_decisions(model, storage, library, X, expected):
        shutil.rmtree("saved", ignore_errors=True)
        if storage == "object":
            blackbox = BlackBox(model, X)
            rows, _ = match_inputs(blackbox, X, None, ["sex"], blackbox.predict)
        else:
            path = store_model(model, storage, library)
            blackbox, rows, _ = opened(path, X, trusted=storage in ("joblib", "mlflow"))
        assert blackbox.predict(rows) == pytest.approx(np.ravel(expected), abs=1e-4)

    return assert_decisions


def store_model(model, storage, library):
    if storage == "mlflow":
        options = {"serialization_format": "cloudpickle"} if library in ("sklearn", "lightgbm") else {}
        getattr(mlflow, library).save_model(model, "saved", pip_requirements=[], **options)
        return "saved"
    if storage == "joblib":
        joblib.dump(model, "model.bin")
    elif library == "sklearn":
        skops.io.dump(model, "model.bin")
    elif library == "onnx":
        import_library("onnx").save(model, "model.bin")
    else:
        save_model(model)
    return "model.bin"


def fit_boosted_model(draw, library, dataset, X):
    """Fit with a drawn objective, with or without early stopping, and perhaps continue training."""
    kind, y = "Classifier" if dataset.class_count else "Regressor", dataset.y
    objective = draw(st.sampled_from(OBJECTIVES[library][dataset.class_count]))
    options = {"loss_function" if library == "catboost" else "objective": objective}
    if library == "catboost" and "team" in dataset.X:
        options["cat_features"] = ["team"]
    if library == "xgboost" and objective == "multi:softmax":
        options["num_class"] = dataset.class_count
    if draw(st.booleans(), label="early stopping"):
        rounds = {"iterations" if library == "catboost" else "n_estimators": 40, "early_stopping_rounds": 3}
        model = make_estimator(library, kind, **options, **rounds)
        model.fit(X[:160], y[:160], **get_validation_options(library, X[160:], y[160:]))
    else:
        model = make_estimator(library, kind, **options).fit(X, y)
    if draw(st.booleans(), label="continued training"):
        initial_model = {"xgb_model" if library == "xgboost" else "init_model": get_booster(model)}
        model = make_estimator(library, kind, **options).fit(X, y, **initial_model)
    return model


def predict_with_booster(booster, X, class_count):
    is_xgboost = isinstance(booster, xgboost.Booster)
    outputs = booster.predict(xgboost.DMatrix(X, enable_categorical=True) if is_xgboost else X)
    if outputs.ndim == 2:
        return outputs.argmax(axis=1)
    return (outputs > 0.5).astype(int) if class_count == 2 else outputs


@pytest.mark.parametrize("storage", ["object", "file", "joblib", "mlflow"])
@pytest.mark.parametrize("library", OBJECTIVES)
@settings(max_examples=10)
@given(data=st.data())
def test_boosted_model_decisions_equal_library_predictions(assert_parity, library, storage, data):
    import_library(library)
    is_sparse = data.draw(st.booleans(), label="sparse")
    dataset = data.draw(generate_datasets(with_categories=not is_sparse))
    X = dataset.X
    if is_sparse:
        X = sparse.csr_matrix(X.to_numpy())
    elif "team" in X and library != "catboost":
        X = X.astype({"team": "category"})
    model = fit_boosted_model(data.draw, library, dataset, X)
    if library != "catboost" and data.draw(st.booleans(), label="booster"):
        model = get_booster(model)
        expected = predict_with_booster(model, X, dataset.class_count)
    else:
        expected = model.predict(X)
    assert_parity(model, storage, library, dataset.X, expected)


def draw_sklearn_estimator(draw, class_count):
    classifier, regressor, options = draw(
        st.sampled_from(
            [
                (linear_model.LogisticRegression, linear_model.Ridge, {"max_iter": 500}),
                (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor, {"max_depth": 4, "random_state": 0}),
                (
                    ensemble.RandomForestClassifier,
                    ensemble.RandomForestRegressor,
                    {"n_estimators": 3, "random_state": 0},
                ),
                (neighbors.KNeighborsClassifier, neighbors.KNeighborsRegressor, {"n_neighbors": 1}),
            ]
        )
    )
    return (classifier if class_count else regressor)(**options)


@pytest.mark.parametrize("storage", ["object", "skops", "joblib", "mlflow"])
@settings(max_examples=8)
@given(data=st.data())
def test_sklearn_decisions_equal_library_predictions(assert_parity, storage, data):
    dataset = data.draw(generate_datasets())
    numeric_step = data.draw(st.sampled_from([StandardScaler, SplineTransformer]))()
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(), numeric_step), make_column_selector(dtype_include=np.number)),
        (OneHotEncoder(), make_column_selector(dtype_exclude=np.number)),
        sparse_threshold=data.draw(st.sampled_from([0, 1])),
    )
    model = make_pipeline(encoder, draw_sklearn_estimator(data.draw, dataset.class_count)).fit(dataset.X, dataset.y)
    assert_parity(model, storage, "sklearn", dataset.X, model.predict(dataset.X))


@pytest.mark.parametrize("storage", ["object", "file", "mlflow"])
@settings(max_examples=6)
@given(data=st.data())
def test_onnx_decisions_equal_runtime_predictions(assert_parity, storage, data):
    runtime = import_library("onnxruntime")
    dataset = data.draw(generate_datasets(with_categories=False))
    tensor = dataset.X.to_numpy("float32")
    model = make_pipeline(SimpleImputer(), draw_sklearn_estimator(data.draw, dataset.class_count))
    options = {"zipmap": data.draw(st.booleans())} if dataset.class_count else None
    graph = to_onnx(model.fit(tensor, dataset.y), tensor[:1], options=options)
    session = runtime.InferenceSession(graph.SerializeToString())
    expected = session.run(None, {"X": tensor})[0]
    assert_parity(session if storage == "object" else graph, storage, "onnx", dataset.X, expected)
