"""The model gets the container that the user gave, and the attribute changes wherever it is held."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from support import biased_hiring

from rulelens import audit


@pytest.fixture
def X():
    return biased_hiring().drop(columns="approved")


def approves(income, is_man):
    return np.asarray(income) > np.where(is_man, 40, 70)


def found(X, model, protected):
    attribute = audit(X, model=model, protected=protected, favorable=True).attributes[0]
    return sorted(group.selected for group in attribute.groups), attribute.treatment.flagged


@pytest.mark.parametrize("protected", ["sex_F", ["sex_F", "sex_M"], "words"])
def test_dummies_change_together(X, protected):
    def model(rows):
        assert (rows["sex_F"] != rows["sex_M"]).all()
        return approves(rows["income"], rows["sex_M"])

    assert found(pd.get_dummies(X), model, X["sex"] if protected == "words" else protected) == ([60, 120], True)


def test_one_row_at_odds_with_its_dummies_does_not_hide_them(X):
    groups = X["sex"].mask(X.index == 0, "M")
    assert found(pd.get_dummies(X), lambda rows: approves(rows["income"], rows["sex_M"]), groups) == ([60, 120], True)


def test_one_dummy_of_three_takes_the_others_with_it(X):
    def model(rows):
        assert (rows.filter(like="race").sum(axis=1) == 1).all()
        return approves(rows["income"], ~rows["race_B"])

    dummies = pd.get_dummies(X.drop(columns="sex").assign(race=list("BABC") * 100))
    assert found(dummies, model, "race_B") == ([60, 120], True)


def test_a_band_or_a_log_of_an_age_changes_with_it():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.uniform(18, 80, 500), "pay": rng.uniform(0, 1, 500)})
    X = X.assign(senior=X["age"] > 60, log_age=np.log(X["age"]))
    treatment = audit(X, model=lambda rows: ~rows["senior"], protected="age", favorable=True).attributes[0].treatment
    assert (treatment.flagged, treatment.columns) == (True, ("age", "senior", "log_age"))


@pytest.mark.parametrize("given", [pd.Series, np.array, list, pl.Series])
def test_unnamed_groups_are_no_column_of_the_table(X, given):
    table = pd.DataFrame({0: X["income"]})
    result = audit(table, model=lambda rows: rows[0] > 50, protected=given(X["sex"].tolist()), favorable=True)
    (attribute,) = result.attributes
    assert ([group.selected for group in attribute.groups], attribute.treatment.reads) == ([100, 100], False)


@pytest.mark.parametrize("container", [np.array, sparse.csr_matrix, sparse.csc_array])
def test_arrays_and_sparse_matrices(X, container):
    matrix = container(np.column_stack([X["income"], X["sex"] == "M"]))

    def model(rows):
        assert type(rows) is type(matrix)
        return approves(*sparse.csr_array(rows).toarray().T)

    assert found(matrix, model, X["sex"].to_numpy()) == ([60, 120], True)


def test_a_polars_frame(X):
    frame = pl.from_pandas(X).cast({"income": pl.Int16, "sex": pl.Enum(["M", "F"])})
    frame = frame.with_columns(children=pl.Series([1, None] * 100 + [2] * 200), score=float("nan"))

    def model(rows):
        assert (rows.schema, rows["score"].null_count()) == (frame.schema, 0)
        return rows.select(pl.col("income") > pl.when(pl.col("sex") == "M").then(40).otherwise(70)).to_series()

    assert found(frame, model, "sex") == ([60, 120], True)
