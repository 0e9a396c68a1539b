"""An XGBoost model that was fitted on a sparse matrix gets zeros as missing values, and no other model does."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder
from support import audited, selected

from rulelens import explain
from rulelens.errors import InputError
from rulelens.models.blackbox import BlackBox

from .libraries import make_estimator, save_model

tree_methods = pytest.mark.parametrize("tree_method", ["hist", "approx", "exact"])


@pytest.fixture
def table():
    """An indicator, a count, a real number, and a real number that is often 0."""
    rng = np.random.default_rng(0)
    columns = {"sex": rng.integers(0, 2, 600), "children": rng.poisson(1, 600), "score": rng.normal(size=600)}
    return pd.DataFrame(columns).assign(savings=rng.uniform(1, 9, 600) * (rng.random(600) < 0.5))


@pytest.fixture
def labels(table):
    return (2 * table["sex"] + (table["children"] > 0) + table["score"] + (table["savings"] == 0) > 2).astype(int)


def fit_classifier(X, y, **options):
    return make_estimator("xgboost", enable_categorical=False, max_depth=3, **options).fit(X, y)


@tree_methods
@pytest.mark.parametrize("kind", ["booster", "wrapper", "search", "pipeline"])
def test_sparse_model_gets_zeros_as_missing(table, labels, tree_method, kind):
    matrix = sparse.csr_matrix(table.to_numpy())
    model = fit_classifier(matrix, labels, tree_method=tree_method)
    if kind == "search":
        model = GridSearchCV(model, {}, cv=2).fit(matrix, labels)
    if kind == "pipeline":
        model = make_pipeline(MaxAbsScaler(), model).fit(matrix, labels)
    blackbox = BlackBox(model.get_booster() if kind == "booster" else model, table)
    assert (blackbox.predict(table) == model.predict(matrix)).all()
    assert blackbox.scores(table, [1]) == pytest.approx(model.predict_proba(matrix)[:, 1])
    assert "sparse matrix" in blackbox.notes[-1]


def test_audit_command_finds_bias_of_sparse_model(capsys, table, labels):
    matrix = sparse.csr_matrix(table.to_numpy())
    model = fit_classifier(matrix, labels)
    table.to_csv("t.csv", index=False)
    status, report = audited(capsys, "t.csv", "--protected", "sex", "--favorable", 1, "--model", save_model(model))
    expected = pd.Series(model.predict(matrix)).groupby(table["sex"].astype(str)).sum().to_dict()
    assert (status, selected(report)) == (3, expected)


def test_sparse_model_is_recognized_from_one_row(table, labels):
    matrix = sparse.csr_matrix(table.to_numpy())
    model = fit_classifier(matrix, labels)
    for index in table.index[table["sex"] == 0][:20]:
        assert (BlackBox(model, table[index : index + 1]).predict(table) == model.predict(matrix)).all()


@tree_methods
@pytest.mark.parametrize("column", ["sex", "children", "savings"])
@pytest.mark.parametrize("audited_rows", ["all", "complete"])
def test_dense_model_with_nan_keeps_zeros(table, tree_method, column, audited_rows):
    is_missing = np.random.default_rng(1).random(len(table)) < 0.3
    labels = (is_missing | (table["sex"] + table["children"] == 0)).astype(int)
    table[column] = table[column].mask(is_missing)
    model = fit_classifier(table.to_numpy(), labels, tree_method=tree_method)
    rows = table if audited_rows == "all" else table.dropna()
    assert BlackBox(model, rows).scores(rows, [1]) == pytest.approx(model.predict_proba(rows.to_numpy())[:, 1])


@tree_methods
def test_dense_model_that_splits_only_on_nan_keeps_zeros(table, tree_method):
    table["sex"] = table["sex"].mask(table["score"] > 0.5)
    model = fit_classifier(table[["sex"]].to_numpy(), table["sex"].isna(), tree_method=tree_method)
    assert (BlackBox(model, table[["sex"]]).predict(table) == table["sex"].isna()).all()


def test_sparse_model_without_indicator_or_presence_split_is_refused(table):
    table = table[["score"]].mask(table["sex"] == 0, 0)
    model = fit_classifier(sparse.csr_matrix(table.to_numpy()), table["score"].abs() > 0.7)
    with pytest.raises(InputError, match="zero_as_missing"):
        BlackBox(model, table)


def test_indicator_with_other_share_of_missing_values_is_refused(table):
    is_missing = table["score"] > 1.3
    model = fit_classifier(table[["sex"]].mask(is_missing).to_numpy(), is_missing)
    with pytest.raises(InputError, match="zero_as_missing"):
        BlackBox(model, table.loc[~is_missing, ["sex"]])


@pytest.mark.parametrize("zero_as_missing", ["true", "false"])
def test_ambiguous_model_is_refused_until_attribute_is_set(opened, table, zero_as_missing):
    table = table[["score", "savings"]].assign(sex=table["sex"] * 0)
    has_savings = table["savings"] > 0
    # Training on a sparse matrix would give the same trees.
    model = fit_classifier(table.assign(savings=table["savings"].where(has_savings)).to_numpy(), has_savings)
    with pytest.raises(InputError, match=r"column 'savings'.*zero_as_missing"):
        opened(save_model(model), table)
    model.get_booster().set_attr(zero_as_missing=zero_as_missing)
    blackbox, rows, _ = opened(save_model(model), table)
    expected = model.predict((sparse.csr_matrix if zero_as_missing == "true" else np.array)(table.to_numpy()))
    assert (blackbox.predict(rows) == expected).all()


def test_invalid_zero_as_missing_attribute_is_refused(table, labels):
    booster = fit_classifier(table, labels).get_booster()
    booster.set_attr(zero_as_missing="maybe")
    with pytest.raises(InputError, match="'maybe'"):
        BlackBox(booster, table)


def test_wrapper_with_missing_zero_is_not_refused(table):
    table = table[["score", "savings"]]
    model = fit_classifier(table.to_numpy(), table["savings"] > 0, missing=0)
    assert (BlackBox(model, table).predict(table) == (table["savings"] > 0)).all()


def test_pipeline_that_creates_sparse_matrix_gets_dense_rows(table, labels):
    array = table[["sex", "children"]].to_numpy()
    model = make_pipeline(OneHotEncoder(), make_estimator("xgboost")).fit(array, labels)
    blackbox = BlackBox(model, array)
    assert (blackbox.predict(pd.DataFrame(array).add_prefix("x")) == model.predict(array)).all()
    assert blackbox.notes == []


def test_explain_infers_sparse_input_from_background(table, labels):
    model = fit_classifier(sparse.csr_matrix(table.to_numpy()), labels)
    row_without_zeros = table[(table != 0).all(axis=1)].head(1)
    reasons = explain(row_without_zeros, model=model, favorable=1, background=table)
    assert any("sparse matrix" in note for note in reasons.attrs["notes"])
