"""Import the optional model libraries, and build small models with them."""

import sys
from importlib import import_module
from pathlib import Path

import pytest


def import_library(name):
    """Skip the test if the library has no build for this Python. Any other missing library is an error."""
    if name in ("catboost", "onnxruntime") and sys.version_info >= (3, 15):
        return pytest.importorskip(name, reason=f"{name} has no build for Python 3.15")
    return import_module(name)


def make_estimator(library, kind="Classifier", **options):
    prefix, defaults = {
        "lightgbm": ("LGBM", {"n_estimators": 8, "verbose": -1, "min_data_per_group": 5, "n_jobs": 1}),
        "xgboost": ("XGB", {"n_estimators": 8, "enable_categorical": True, "learning_rate": None}),
        "catboost": ("CatBoost", {"iterations": 12, "verbose": 0, "thread_count": 1, "allow_writing_files": False}),
    }[library]
    return getattr(import_library(library), prefix + kind)(**{"learning_rate": 0.5} | defaults | options)


def get_booster(model):
    if hasattr(model, "get_booster"):
        return model.get_booster()
    return getattr(model, "booster_", model)


def save_model(model, as_json=False):
    """Save a boosted model in its library's format, under a file name that does not reveal the format."""
    library = type(model).__module__.split(".")[0]
    if library == "catboost":
        model.save_model("model.bin", format="json" if as_json else "cbm")
    elif library == "xgboost":
        name = "model.json" if as_json else "model.ubj"
        model.save_model(name)
        Path(name).replace("model.bin")
    else:
        get_booster(model).save_model("model.bin")
    return "model.bin"


def get_validation_options(library, X, y):
    """Return the arguments of `fit` that name a validation set."""
    if library == "lightgbm":
        return {"eval_X": X, "eval_y": y}
    return {"eval_set": [(X, y)], "verbose": False}
