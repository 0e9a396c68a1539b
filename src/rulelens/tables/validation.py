"""Check a table as scikit-learn's estimators do, without turning its columns into one array."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from rulelens.errors import InputError
from rulelens.tables.columns import aligned, as_frame, check_size


def checked_table(estimator: BaseEstimator, X: Any, *, reset: bool) -> pd.DataFrame:
    """X under the names that `fit` saw. With `reset`, this is the fit, and the estimator records its columns."""
    if hasattr(X, "columns"):
        table = as_frame(X)
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    else:
        dtype = object if isinstance(X, list) else None  # NumPy would turn the numbers beside text into text.
        array = validate_data(estimator, X, reset=reset, dtype=dtype, ensure_all_finite=False)
        table = as_frame(array).infer_objects()
    if reset:
        check_size(table)
    names = getattr(estimator, "feature_names_in_", [f"x{i}" for i in range(table.shape[1])])
    return table.set_axis(list(names), axis=1)


def checked_outcomes(y: Any, X: Any, n_rows: int) -> pd.Series:
    """One outcome for each row of X."""
    values = y if hasattr(y, "__len__") else np.asarray(y)
    rows = X if isinstance(X, pd.DataFrame) else range(n_rows)  # Only a DataFrame has an index to match.
    outcomes = aligned(values, rows, "y").infer_objects()
    if outcomes.hasnans:
        raise InputError(f"{outcomes.isna().sum():,} of the values of y are missing")
    return outcomes
