"""Everyday scikit-learn models load from skops files without trust, and damaged or foreign contents do not."""

import os
from functools import partial

import numpy as np
import pandas as pd
import pytest
import skops.io
from scipy.interpolate import BSpline
from sklearn.cluster import FeatureAgglomeration
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_selection import SelectKBest, r_regression
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor, kernels
from sklearn.impute import IterativeImputer, KNNImputer
from sklearn.linear_model import LogisticRegression, Ridge, TweedieRegressor
from sklearn.model_selection import GridSearchCV, LeaveOneOut
from sklearn.multiclass import OutputCodeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, SplineTransformer, StandardScaler
from sklearn.random_projection import SparseRandomProjection
from sklearn.svm import SVC

from rulelens.errors import InputError
from rulelens.models.loading import load_model


def reload_model(model):
    skops.io.dump(model, "model.skops")
    return load_model("model.skops", trusted=False)


def select_columns(**options):
    return make_column_transformer((StandardScaler(), make_column_selector(**options)))


@pytest.mark.parametrize(
    "steps",
    [
        [select_columns(dtype_include=np.number), Ridge()],
        [select_columns(dtype_include=[np.floating, np.integer]), Ridge()],
        [select_columns(dtype_exclude=[object, bool, np.datetime64, pd.CategoricalDtype]), Ridge()],
        [SplineTransformer(), Ridge()],
        [SplineTransformer(extrapolation="periodic", sparse_output=True), Ridge()],
        [SplineTransformer(degree=0, knots="quantile"), Ridge()],
        [IterativeImputer(), Ridge()],
        [KNNImputer(), Ridge()],
        [FeatureAgglomeration(), Ridge()],
        [SparseRandomProjection(2, random_state=0), Ridge()],
        [SelectKBest(r_regression, k=2), Ridge()],
        [FunctionTransformer(np.clip, kw_args={"a_min": 0, "a_max": 5}), FunctionTransformer(np.nan_to_num), Ridge()],
        [OneHotEncoder(), KNeighborsClassifier()],
        [OneHotEncoder(), SVC()],
        [KNeighborsClassifier(metric="chebyshev")],
        [TweedieRegressor()],
        [GaussianProcessClassifier(optimizer=None)],
        [GaussianProcessRegressor(kernels.Matern() + kernels.WhiteKernel(), optimizer=None)],
        [OutputCodeClassifier(LogisticRegression(), code_size=4, random_state=0)],
        [GridSearchCV(Ridge(), {"alpha": range(1, 3)}, cv=LeaveOneOut(), scoring="neg_mean_squared_error")],
    ],
    ids=lambda steps: "-".join(type(step).__name__ for step in steps),
)
def test_everyday_pipeline_loads_without_trust(coded, y, steps):
    model = make_pipeline(*steps).fit(coded[:20], y[:20])
    assert reload_model(model).predict(coded[:20]) == pytest.approx(model.predict(coded[:20]))


@pytest.mark.parametrize(
    ("attribute", "value"), [("k", 50), ("k", -1), ("t", np.arange(3.0)), ("c", np.ones((1, 7))), ("c", np.float64(1))]
)
def test_spline_with_inconsistent_sizes_is_refused(coded, attribute, value):
    model = SplineTransformer().fit(coded)
    setattr(model.bsplines_[0], attribute, value)
    with pytest.raises(InputError, match="out of range"):
        reload_model(model)


def test_spline_inside_partial_is_validated():
    spline = BSpline.construct_fast(np.arange(8.0), np.ones(1), 3)
    with pytest.raises(InputError, match="out of range"):
        reload_model(FunctionTransformer(partial(spline)))


@pytest.mark.parametrize(("attribute", "value"), [("indices", 10**6), ("indices", -1), ("indptr", 10**6)])
def test_sparse_matrix_with_invalid_index_is_refused(coded, y, attribute, value):
    model = make_pipeline(OneHotEncoder(), KNeighborsClassifier()).fit(coded, y)
    getattr(model[-1]._fit_X, attribute)[1] = value
    with pytest.raises(InputError, match="out of range"):
        reload_model(model)


@pytest.mark.parametrize("function", [os.getcwd, np.load, np.memmap, np.apply_along_axis, pd.read_pickle])
def test_function_that_accesses_files_or_calls_code_needs_trust(function):
    with pytest.raises(InputError, match="--trust-model"):
        reload_model(FunctionTransformer(function))
