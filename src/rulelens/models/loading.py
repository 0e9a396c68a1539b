"""Load a user's model from a file or from MLflow."""

import re
import sys
import warnings
from pathlib import Path
from typing import Any

import joblib

from rulelens.errors import InputError, describe, import_extra
from rulelens.mlflow_access import redact, tracking_uri
from rulelens.models.native.opening import open_native
from rulelens.models.recognition import PICKLE, SKOPS, kind_of_model
from rulelens.models.skops_files import load_skops

_URI_SCHEME = r"[a-z][a-z0-9+.-]+:/"  # models:/ or s3:/, but not a drive such as c:/
_NATIVE_FLAVOURS = ("sklearn", "lightgbm", "xgboost", "catboost")
_EXTRAS = {"lightgbm": "lightgbm", "xgboost": "xgboost", "catboost": "catboost", "onnxruntime": "onnx"}  # by module


def load_model(source: str, trusted: bool) -> Any:
    """A pickle or an MLflow model runs code as it loads, so it must be `trusted`. Other files are opened as data."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _load(source, trusted)
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name in _EXTRAS:
            import_extra(error.name, _EXTRAS[error.name])  # raises an InputError that names the remedy
        raise InputError(redact(f"cannot load the model {source}: {describe(error)}")) from None


def _load(source: str, trusted: bool) -> Any:
    path = Path(source)
    if trusted:
        sys.path.append(str(Path.cwd()))  # where the model's own classes are most likely to be
    if re.match(_URI_SCHEME, source) or (path / "MLmodel").exists():
        _check_trust("an MLflow model", trusted)
        return _from_mlflow(source)
    if not path.is_file():
        raise InputError(f"there is no model file {source}")
    kind = kind_of_model(path)
    if kind == PICKLE:
        _check_trust("a joblib or pickle file", trusted)
        return joblib.load(path)
    return load_skops(path, trusted) if kind == SKOPS else open_native(path, kind, trusted)


def _check_trust(kind: str, trusted: bool) -> None:
    if not trusted:
        raise InputError(
            f"loading {kind} runs any code inside it; add --trust-model if you trust its author, or use a .skops file"
        )


def _from_mlflow(uri: str) -> Any:
    import mlflow

    mlflow.set_tracking_uri(tracking_uri())
    info = mlflow.models.get_model_info(uri)
    # Unlike the generic flavour, a library's own model has probabilities and says what its categories are.
    if "onnx" in info.flavors:
        model_directory = Path(mlflow.artifacts.download_artifacts(uri))
        model = open_native(model_directory / info.flavors["onnx"]["data"], "ONNX", trusted=True)
    else:
        flavour = next((name for name in _NATIVE_FLAVOURS if name in info.flavors), "pyfunc")
        model = getattr(mlflow, flavour).load_model(uri)
    model.input_schema_ = info.signature.inputs if info.signature else None
    return model
