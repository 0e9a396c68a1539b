"""What a fitted model says about its inputs: their names, categories and types."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rulelens.tables.columns import letters

_NATIVE_LIBRARIES = ("lightgbm", "xgboost", "catboost", "onnxruntime")
_STAND_INS = ("Column_{}", "f{}", "{}")  # what those libraries call the columns of an array


@dataclass
class Declaration:
    """What a model knows of one column.

    Attributes
    ----------
    placeholders
        Values such as "?" that it fills in.
    missing, blank
        Whether it has met a missing value there or fills one in, and whether that is NaN, None or a word.
    partial
        Whether its author listed the categories, and may have left some out on purpose.
    optional
        Whether the column may have blanks although its `dtype` cannot hold them.
    notes
        What a reader of the results should know about how the model takes the column.
    """

    categories: list[Any] = field(default_factory=list)
    placeholders: list[Any] = field(default_factory=list)
    missing: bool = False
    blank: float | str | None = np.nan
    partial: bool = False
    optional: bool = False
    dtype: str | None = None
    notes: list[str] = field(default_factory=list)


def declared_names(model: Any, columns: Collection[str] = ()) -> list[str] | None:
    """The model's inputs in its own order, if it lists them. An optional one counts if it is among `columns`."""
    native = getattr(model, "native", model) if library(model) == "rulelens" else model
    if library(native) in _NATIVE_LIBRARIES:
        names = _native_names(native, columns)
    else:
        names = getattr(model, "feature_names_in_", None)
    if names is not None:
        return list(map(str, names))
    present = set(map(letters, columns))
    schema = input_schema(model)
    if schema:
        return [name for name, column in schema.items() if column.required or letters(name) in present]
    return next(filter(None, map(declared_names, wrapped_parts(model))), None)


def _native_names(model: Any, columns: Collection[str]) -> list[str] | None:
    """The input names of a LightGBM, XGBoost, CatBoost or ONNX model, or None if it was trained on an array."""
    if library(model) == "onnxruntime":
        inputs = model.get_inputs()
        names = [item.name for item in inputs]
        is_one_tensor = len(inputs) == 1 and (inputs[0].shape[1:] not in ([], [1]) or names[0] not in columns)
        return None if is_one_tensor else names
    if hasattr(model, "feature_name"):
        names = model.feature_name()
    else:
        listed = (getattr(model, name, None) for name in ("feature_names_in_", "feature_names", "feature_names_"))
        names = next((list(names) for names in listed if names is not None), [])
    are_stand_ins = any(names == [pattern.format(i) for i in range(len(names))] for pattern in _STAND_INS)
    return None if not names or (are_stand_ins and not set(names) <= set(columns)) else names


def wrapped_parts(model: Any) -> list[Any]:
    """The fitted parts that a known wrapper hands its input to, unchanged."""
    if library(model) not in ("sklearn", "rulelens"):
        return []
    parts = [getattr(model, name, None) for name in ("best_estimator_", "estimator_", "regressor_", "_preprocessor")]
    parts += [fold.estimator for fold in getattr(model, "calibrated_classifiers_", ())]
    parts += getattr(model, "named_estimators_", {}).values()
    if type(model).__name__ == "FrozenEstimator":
        parts.append(model.estimator)
    return [part for part in parts if hasattr(part, "n_features_in_")]


def input_schema(model: Any) -> dict[str, Any]:
    """The columns of an MLflow signature, by name."""
    schema = model.metadata.get_input_schema() if library(model) == "mlflow" else getattr(model, "input_schema_", None)
    if schema is None or not schema.has_input_names() or schema.is_tensor_spec():
        return {}
    return {column.name: column for column in schema.inputs}


def library(model: Any) -> str:
    """The top-level package that defines the model's class, such as "sklearn"."""
    return type(model).__module__.split(".")[0]
