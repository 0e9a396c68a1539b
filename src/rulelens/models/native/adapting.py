"""Choose the adapter for a library's own model."""

from typing import Any

from rulelens.models.declarations import library
from rulelens.models.native.catboost_models import CatBoostModel
from rulelens.models.native.lightgbm_models import LightGBMModel
from rulelens.models.native.onnx_models import OnnxModel
from rulelens.models.native.xgboost_models import XGBoostModel

# By name, so that no library is imported only to find that a model is not one of its own.
_ADAPTERS = {
    ("lightgbm", "Booster"): LightGBMModel,
    ("xgboost", "Booster"): XGBoostModel,
    ("catboost", "CatBoost"): CatBoostModel,
    ("onnxruntime", "InferenceSession"): OnnxModel,
}


def adapted(model: Any) -> Any:
    """The model behind its adapter, or as it is if it needs none."""
    # MLflow's generic predict fails on an ONNX graph whose outputs differ in size, as a classifier's do.
    if library(model) == "mlflow" and "onnx" in getattr(getattr(model, "metadata", None), "flavors", ()):
        onnx_model = OnnxModel(model.get_raw_model())
        onnx_model.input_schema_ = model.metadata.get_input_schema()
        return onnx_model
    for kind in type(model).__mro__:
        package = kind.__module__.split(".")[0]
        if adapter := _ADAPTERS.get((package, kind.__name__)):
            return adapter(model)
        if "predict" in vars(kind) and package != "catboost":  # A subclass with its own predict is taken at its word.
            break
    return model
