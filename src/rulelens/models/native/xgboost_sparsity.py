"""Infer whether an XGBoost model was fitted on a sparse matrix, whose zeros XGBoost treats as missing values.

The model does not record this, but its splits constrain it. To separate missing from present values, XGBoost puts
the threshold beyond all present values, at `max + |max| + epsilon` or `min - |min| - epsilon`, and sends missing
values to the empty side. A column that has such a split had missing values in training. If the audited table has
zeros and no NaN in that column, the zeros are candidates for those missing values.
"""

from collections import defaultdict
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline

from rulelens.errors import InputError
from rulelens.models.declarations import wrapped_parts
from rulelens.models.native.xgboost_models import get_booster, read_trees
from rulelens.tables.columns import as_frame, numbers

_ATTRIBUTE = "zero_as_missing"  # a Booster attribute, which is saved in the model file and overrides the inference
_MAX_EPSILON = 1e-4  # XGBoost's epsilon is 1e-5 for tree_method="hist" and 1e-6 for "exact".
_ZERO_ONE_THRESHOLDS = (1, 0.5)  # where "hist" and "exact" separate 0 from 1
# Between the share of zeros in the table and the share of missing values at the column's largest node. Covers are
# weighted by the Hessian and conditional on the parent splits, so the two agree only roughly.
_MAX_SHARE_DIFFERENCE = 0.2


class _Split(NamedTuple):
    threshold: float
    default_left: int
    cover: float  # the sum of the Hessians of the training rows at the node
    missing_cover: float  # the same for the child that missing values go to


class _Evidence(Enum):
    """What the splits on one column show about the training data."""

    NONE = auto()
    DENSE = auto()  # A split separates 0 from 1, so zeros were stored.
    SPARSE = auto()  # The column holds 0 and 1, and its splits separate only missing from present, in that ratio.
    AMBIGUOUS = auto()  # It had missing values, which may have been the zeros or NaN.


def needs_sparse_input(model: Any, table: Any, inputs: list[str]) -> bool:
    """Return whether `model` is, or wraps, an XGBoost model for which the zeros of `table` are missing values.

    `inputs` lists the model's columns in its order. Raises InputError if the splits are consistent with both answers.
    """
    if isinstance(model, Pipeline):
        return _pipeline_needs_sparse_input(model, table, inputs)
    booster = get_booster(model)
    if booster is None:
        return any(needs_sparse_input(part, table, inputs) for part in wrapped_parts(model))
    if (setting := booster.attr(_ATTRIBUTE)) is not None:
        if setting.lower() not in ("true", "false"):
            raise InputError(f"the XGBoost model has {_ATTRIBUTE}={setting!r}; set it to 'true' or 'false'")
        return setting.lower() == "true"
    # XGBoost derives feature_types from a DataFrame, and a wrapper with missing=0 drops the zeros itself.
    if booster.feature_types or getattr(model, "missing", None) == 0 or booster.num_features() != len(inputs):
        return False

    X = as_frame(table)
    columns = {
        _classify_column(numbers(X[inputs[index]]), splits): inputs[index]
        for index, splits in _collect_splits(booster).items()
    }
    if _Evidence.DENSE in columns:
        return False
    if _Evidence.AMBIGUOUS in columns and _Evidence.SPARSE not in columns:
        raise InputError(
            f"the XGBoost model was trained with missing values in column {columns[_Evidence.AMBIGUOUS]!r}, where the "
            f"table has zeros and no empty cells; call set_attr({_ATTRIBUTE}='true') on its Booster if it was fitted "
            f"on a sparse matrix, or set_attr({_ATTRIBUTE}='false') if not, and save it again"
        )
    return _Evidence.SPARSE in columns


def _pipeline_needs_sparse_input(pipeline: Pipeline, table: Any, inputs: list[str]) -> bool:
    """Apply the inference to the last step's input. A pipeline with feature names was fitted on a DataFrame."""
    if get_booster(pipeline[-1]) is None or hasattr(pipeline, "feature_names_in_"):
        return False
    rows = as_frame(table)[inputs].to_numpy(copy=True)
    try:
        rows = pipeline[:-1].transform(rows) if len(pipeline) > 1 else rows
    except Exception:  # BlackBox reports the error when it predicts, without the table's values.
        return False
    if sparse.issparse(rows):
        return False
    transformed = as_frame(rows)
    return needs_sparse_input(pipeline[-1], transformed, list(transformed))


def _collect_splits(booster: Any) -> dict[int, list[_Split]]:
    """Return the splits of all trees, by column index."""
    splits = defaultdict(list)
    for tree in read_trees(booster):
        covers = tree["sum_hessian"]
        for node, (left, right) in enumerate(zip(tree["left_children"], tree["right_children"], strict=True)):
            if left != -1:
                default_left = tree["default_left"][node]
                missing_cover = covers[left if default_left else right]
                split = _Split(tree["split_conditions"][node], default_left, covers[node], missing_cover)
                splits[tree["split_indices"][node]].append(split)
    return splits


def _classify_column(values: np.ndarray, splits: list[_Split]) -> _Evidence:
    thresholds, default_left, covers, missing_covers = np.array(splits).T
    present = values[~np.isnan(values)]
    holds_counts = bool(((present >= 0) & (present == present.round())).all())
    if holds_counts and np.isin(thresholds, _ZERO_ONE_THRESHOLDS).any():
        return _Evidence.DENSE
    if len(present) < len(values) or not (present == 0).any():
        return _Evidence.NONE

    # For a positive column, the thresholds of the module docstring are -epsilon and 2 * max + epsilon.
    is_below_all = (default_left == 1) & (present.min() == 0) & (thresholds <= 0) & (thresholds > -_MAX_EPSILON)
    # The lower thresholds are training values too, and a small table may not reach them.
    max_value = thresholds[thresholds < thresholds.max()].max(initial=present.max())
    is_above_all = (default_left == 0) & (present.max() > 0) & (thresholds >= 2 * max_value)
    is_above_one = (default_left == 0) & (thresholds > 2) & (thresholds < 2 + _MAX_EPSILON)
    if holds_counts and present.max() <= 1 and (is_below_all | is_above_one).all():
        share_difference = abs(missing_covers[covers.argmax()] / covers.max() - np.mean(present == 0))
        is_consistent = share_difference <= _MAX_SHARE_DIFFERENCE + len(present) ** -0.5  # plus two standard errors
        return _Evidence.SPARSE if is_consistent else _Evidence.AMBIGUOUS
    # Without missing values, XGBoost gives every split the same default direction.
    had_missing = (is_below_all | is_above_all).any() or np.ptp(default_left) > 0
    return _Evidence.AMBIGUOUS if had_missing else _Evidence.NONE
