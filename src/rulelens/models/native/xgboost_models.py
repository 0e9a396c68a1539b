"""XGBoost's Booster, and its JSON and UBJSON files."""

import json
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.pipeline import Pipeline

from rulelens.errors import InputError
from rulelens.models.declarations import library, wrapped_parts
from rulelens.models.native.base import Adapter, check_slices, check_tree, with_numbers
from rulelens.tables.columns import as_frame

_BINARY = ("binary:logistic", "binary:hinge")


class XGBoostModel(Adapter):
    """Predicts with all rounds, like `Booster.predict`, or with `use_best_iteration` like the scikit-learn wrapper."""

    def __init__(self, booster: Any, use_best_iteration: bool = False) -> None:
        super().__init__(booster, booster.num_features())
        learner = json.loads(booster.save_config())["learner"]
        self._objective = learner["objective"]["name"]
        self._is_linear = _is_linear(booster)
        self.use_best_iteration = use_best_iteration
        has_categories = "c" in (booster.feature_types or [])  # XGBoost's letter for a categorical column
        lists = booster.get_categories(export_to_arrow=True).to_arrow() if has_categories else []
        self._listed = [position for position, (_, listed) in enumerate(lists) if listed is not None]

        shape = learner["learner_model_param"]
        saved_as = json.loads(booster.attr("scikit_learn") or "{}").get("_estimator_type")
        is_binary = self._objective in _BINARY or (self._objective == "reg:logistic" and saved_as == "classifier")
        if self._objective.startswith("multi:"):
            self._number_classes(int(shape["num_class"]))
        elif is_binary and saved_as != "regressor" and int(shape["num_target"]) == 1:
            self._number_classes(2)

    def outputs(self, X: Any) -> np.ndarray:
        import xgboost

        rows = X if sparse.issparse(X) else self._typed(X)
        hides_probabilities = self._objective == "multi:softmax"
        options = {"iteration_range": (0, _count_used_rounds(self) or 0), "validate_features": False}
        if self._is_linear:  # It cannot predict in place.
            outputs = self.native.predict(xgboost.DMatrix(rows), output_margin=hides_probabilities, **options)
        else:
            kind = "margin" if hides_probabilities else "value"
            outputs = self.native.inplace_predict(rows, predict_type=kind, **options)
        return softmax(outputs, axis=1) if hides_probabilities else outputs

    def predict_proba(self, X: Any) -> np.ndarray | None:
        return None if self._objective == "binary:hinge" else super().predict_proba(X)

    def _typed(self, X: Any) -> Any:
        X = as_frame(X)
        kinds = self.native.feature_types or [None] * X.shape[1]
        for position in self._listed:
            if X.dtypes.iloc[position] != "category":  # XGBoost would take its numbers for codes.
                raise InputError(f"the model takes column {X.columns[position]!r} as categories; give it that type")
        pairs = zip(kinds, X.dtypes, strict=True)
        return with_numbers(X, [kind == "c" and dtype == "category" for kind, dtype in pairs])


def get_booster(model: Any) -> Any:
    """Return the Booster of an adapter or of a fitted scikit-learn wrapper, or None for any other model."""
    if isinstance(model, XGBoostModel):
        return model.native
    is_wrapper = library(model) == "xgboost" and hasattr(model, "get_booster")
    return model.get_booster() if is_wrapper and model.__sklearn_is_fitted__() else None


def describe_rounds(model: Any) -> list[str]:
    """Return a note on the rounds that each early-stopped XGBoost model inside `model` predicts with."""
    booster = get_booster(model)
    if booster is None:
        parts = [model.steps[-1][1]] if isinstance(model, Pipeline) else wrapped_parts(model)
        return list(dict.fromkeys(note for part in parts for note in describe_rounds(part)))
    if booster.attr("best_iteration") is None or _is_linear(booster):
        return []
    total_count, used_count = booster.num_boosted_rounds(), _count_used_rounds(model)
    if used_count is None:
        return [
            f"The XGBoost model predicts with all {total_count:,} rounds, as Booster.predict does; "
            f"early stopping recorded best_iteration={booster.best_iteration}."
        ]
    return [
        f"The XGBoost model predicts with the first {used_count:,} of its {total_count:,} rounds, "
        "as its scikit-learn interface does after early stopping."
    ]


def _count_used_rounds(model: Any) -> int | None:
    """Return the number of rounds up to `best_iteration`, or None if `model` predicts with all rounds."""
    booster = get_booster(model)
    best_iteration = booster.attr("best_iteration")
    if best_iteration is None or _is_linear(booster) or not getattr(model, "use_best_iteration", True):
        return None
    return int(best_iteration) + 1


def _is_linear(booster: Any) -> bool:
    return json.loads(booster.save_config())["learner"]["gradient_booster"]["name"] == "gblinear"


def read_trees(booster: Any) -> list[dict[str, Any]]:
    """Return the trees in XGBoost's JSON schema. A linear model has none."""
    return _read_model(booster).get("trees", [])


def _read_model(booster: Any) -> dict[str, Any]:
    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    return model.get("gbtree", model)["model"]  # DART holds a gbtree.


def open_xgboost(path: Path) -> Any:
    import xgboost

    # Given a path, XGBoost would choose the format by its suffix.
    content = path.read_bytes()
    is_text = not content[1:2].isalpha()  # In UBJSON, a letter for a type follows the brace.
    if is_text:
        content = json.dumps(json.loads(content), ensure_ascii=False, separators=(",", ":")).encode()
    elif not content.endswith(b"}"):
        raise InputError("it stops short of its end")
    booster = xgboost.Booster(model_file=bytearray(content))

    model = _read_model(booster)
    if "cats" in model:
        _check_categories(model["cats"])
    for tree in model.get("trees", ()):
        left, right, features = (np.array(tree[name]) for name in ("left_children", "right_children", "split_indices"))
        split = left != -1
        check_tree(np.concatenate([left[split], right[split]]), len(left), features[split], booster.num_features())
    # Only the scikit-learn wrapper's save_model writes this attribute.
    return XGBoostModel(booster, use_best_iteration=booster.attr("scikit_learn") is not None)


def _check_categories(stored: dict[str, Any]) -> None:
    bounds, order = stored["feature_segments"], stored["sorted_idx"]
    check_slices(bounds, len(order))
    for column, (start, stop) in zip(stored["enc"], pairwise(bounds), strict=True):
        offsets = column.get("offsets", [])  # Only text has offsets.
        values = column.get("utf8_bytes", column.get("values"))  # XGBoost 3.5 stores text under utf8_bytes.
        check_slices(offsets, len(values))
        count = len(offsets) - 1 if offsets else len(values)
        if sorted(order[start:stop]) != list(range(count)):
            raise InputError("its list of categories is damaged")
